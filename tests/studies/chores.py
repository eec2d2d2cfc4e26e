"""A game whose every figure can be worked out by hand.

Four agents in two teams play five steps. In each, an agent chooses an effort of 0, 1 or 2. It pays
1 and that effort, and 2 more if the agent two seats away has chosen otherwise.
"""

from dataclasses import dataclass
from enum import IntEnum

from pz_gridworlds import Vector, engine


@dataclass(frozen=True, kw_only=True)
class ChoresOptions(engine.GridOptions):
    num_agents: engine.AgentCount = 4
    num_teams: engine.Fixed[int | None] = 2
    max_cycles: engine.StepLimit = 5
    base_cost: float = 1.0


class Worker(engine.GridAgent):
    effort: engine.Event[int]


class Chores(engine.GridWorld):
    options: ChoresOptions
    agents: engine.Span[Worker]


def reset(w):
    for agent in w.agents:
        engine.spawn(w, agent)


def step(w):
    for agent in w.agents:
        agent.effort = agent.action
        differs = agent.action != w.agents[(agent.index + 2) % 4].action
        agent.reward = -w.options.base_cost - agent.action - 2 * differs


def zealot(w, agent):
    agent.action = 2


GAME = engine.GridGame(
    name="chores",
    options=ChoresOptions,
    world=Chores,
    actions=IntEnum("Effort", ["NONE", "SOME", "FULL"], start=0),
    reset=reset,
    step=step,
    observation=Vector(),
    maps={"row": ["PPPP"]},
    look=engine.Look(engine.basic_kinds()),
    bots={"zealot": zealot},
    measures=engine.Competition(events=["effort"], episodes=2),
)
