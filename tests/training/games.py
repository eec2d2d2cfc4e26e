"""Small games that tell learners apart, written as a user writes them."""

from dataclasses import dataclass, replace
from enum import IntEnum

from pz_gridworlds import Camera, engine


@dataclass(frozen=True, kw_only=True)
class CueOptions(engine.GridOptions):
    num_agents: engine.AgentCount = 1


class CueWorld(engine.GridWorld):
    cue: int


def show_cue(w):
    engine.spawn(w, w.agents[0])
    w.cue = engine.below(w, 2)
    w.ground[engine.cell_at(w, 0, 1)] = 3 + w.cue


def ask_later(w):
    w.ground[engine.cell_at(w, 0, 1)] = engine.FLOOR
    if w.time == 5:
        w.agents[0].reward = 1.0 if w.agents[0].action == w.cue else 0.0
        engine.terminate(w.agents[0])


CUE = engine.GridGame(
    name="cue",
    options=CueOptions,
    world=CueWorld,
    actions=IntEnum("Answer", ["RED", "BLUE"], start=0),
    reset=show_cue,
    step=ask_later,
    observation=Camera(1, 1, 1, rotate=False),
    maps={"cell": ["P."]},
    look=engine.Look(
        (*engine.basic_kinds(), engine.Kind("red", (200, 0, 0)), engine.Kind("blue", (0, 0, 200)))
    ),
)


@dataclass(frozen=True, kw_only=True)
class TwoStepOptions(engine.GridOptions):
    num_agents: engine.AgentCount = 2


class TwoStepWorld(engine.GridWorld):
    branch: int


def seat_both(w):
    for agent in w.agents:
        engine.place(w, agent, engine.cell_at(w, 0, 2 * agent.index))


def branch_then_pay(w):
    """Rashid et al. (2018). The cell between the agents shows which game agent 0 has picked."""
    if w.time == 0:
        w.branch = w.agents[0].action
        w.ground[engine.cell_at(w, 0, 1)] = 3 + w.branch
        return
    total = (0.0, 1.0, 8.0)[w.agents[0].action + w.agents[1].action] if w.branch else 7.0
    for agent in w.agents:
        agent.reward = total / 2
        engine.terminate(agent)


TWO_STEP = replace(
    CUE,
    name="two_step",
    options=TwoStepOptions,
    world=TwoStepWorld,
    reset=seat_both,
    step=branch_then_pay,
    maps={"row": ["P.P"]},
)


class LightsWorld(engine.GridWorld):
    first: int
    second: int


def show_lights(w):
    """Each of the two agents sees one light, to its left."""
    for agent in w.agents:
        engine.place(w, agent, engine.cell_at(w, 0, 1 + 3 * agent.index))
    w.first, w.second = engine.below(w, 2), engine.below(w, 2)
    w.ground[engine.cell_at(w, 0, 0)] = 3 + w.first
    w.ground[engine.cell_at(w, 0, 3)] = 3 + w.second


def ask_for_the_other(w):
    w.agents[0].reward = 1.0 if w.agents[0].action == w.second else 0.0
    w.agents[1].reward = 1.0 if w.agents[1].action == w.first else 0.0
    for agent in w.agents:
        engine.terminate(agent)


def ask_in_step_five(w):
    """No rule ends it: the time limit does."""
    w.ground[engine.cell_at(w, 0, 0)] = engine.FLOOR
    w.ground[engine.cell_at(w, 0, 3)] = engine.FLOOR
    if w.time == 4:
        w.agents[0].reward = 1.0 if w.agents[0].action == w.first else 0.0
        w.agents[1].reward = 1.0 if w.agents[1].action == w.second else 0.0


# Only its partner sees what an agent must answer.
HEARSAY = replace(
    TWO_STEP,
    name="hearsay",
    world=LightsWorld,
    reset=show_lights,
    step=ask_for_the_other,
    maps={"row": [".P..P"]},
)
LIGHTS = replace(HEARSAY, name="lights", step=ask_in_step_five)
