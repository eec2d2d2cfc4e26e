"""What every world and agent has, and how their episodes end."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any

from ..core.fields import (
    Constant,
    Domain,
    Finite,
    Info,
    PerStep,
    Record,
    Shared,
    Single,
    Small,
    Wide,
)
from ..core.kernels import kernel
from ..core.primitives import clear_step_fields
from ..core.spans import Span
from .options import Options
from .randomness import Dice, below, scramble, uniform

CALLER = 0  # the value of `Agent.bot` for a seat that no bot has taken
EXTERNAL = -1  # and for one whose policy is no compiled bot, but runs in Python


class Agent(Record, managed=True):
    """One seat. A game's subclass adds its own fields, which a reset zeroes.

    Scenes hold those fields under their own names, within any `Range`. The fields of a class that
    is declared with `managed=True` are left to the game's `scene` and `load_scene` instead.
    """

    options: Options  # the game's, with the settings of this agent's role
    index: Constant[Small]
    team: Constant[Small]
    allowed_actions: Constant[Wide]  # one bit for each
    num_controls: Constant[Small]  # 0 if its actions are discrete
    seated_bot: Constant[Small]
    bot: Small  # who plays this episode: CALLER, EXTERNAL, or a position in `Game.bots`, from 1
    colour: Small
    action: Annotated[Small, Domain.ACTION]
    action_as_chosen: Small  # as it was before the rules, which may write over `action`
    on_board: bool
    finished: bool
    cut_short: bool
    score: float  # the episode's return so far
    alive: Info[bool]
    sits_out: bool  # it has been finished since the episode began
    smoothed_reward: float
    reward: PerStep[Finite]
    bonus: PerStep[Finite]  # the rules' own shaping: it is paid, but is no part of a return
    unshaped_reward: PerStep[float]
    terminated: PerStep[bool]
    truncated: PerStep[bool]


class ContinuousAgent(Agent, managed=True):
    """The base for games that offer a Box of actions."""

    controls: Annotated[Span[Finite], Domain.ACTION]
    controls_as_chosen: Span[float]


class World(Dice, managed=True):
    """One world. A game's subclass adds its own fields, which a reset zeroes."""

    options: Options
    agents: Span[Agent]
    index: Constant[int]
    step_limit: Constant[int]
    waits_for_bots: Constant[bool]
    num_colours: Constant[Small]
    control_ranges: Shared[Span[float]]  # for each seat and control, its low and high end
    time: int  # steps completed
    done: bool

    @staticmethod
    @kernel
    def audit(w: Any) -> None:
        """After a user's code: raise if it has left what stages without checks would trip over."""


Numbers = Span[Single]


@kernel
def terminate(agent: Agent) -> None:
    """End an agent's episode for good. It stays in `w.agents`, as `finished`, and unpaid."""
    if not agent.finished:
        agent.finished = agent.terminated = True


@kernel
def truncate(agent: Agent) -> None:
    """End an agent's episode for good, because its time is up."""
    if not agent.finished:
        agent.finished = agent.truncated = agent.cut_short = True


@kernel
def has_left(agent: Agent) -> bool:
    """Whether its episode ended before this step."""
    return agent.finished & (not agent.terminated) & (not agent.truncated)


@kernel
def is_alive(agent: Agent) -> bool:
    """A seat that the game has lent to a bot for this episode reports nothing."""
    return agent.on_board & (not agent.finished) & (agent.bot == agent.seated_bot)


@kernel
def settle(w: World) -> None:
    """After the rules of a step: count it, and decide whether the episode is over."""
    w.time += 1
    playing = False
    for agent in w.agents:
        agent.score += agent.reward
        agent.alive = is_alive(agent)
        playing |= (not agent.finished) & (w.waits_for_bots | (agent.bot == CALLER))
    w.done = not playing or w.time >= w.step_limit
    for agent in w.agents:
        if w.done:
            truncate(agent)
        if agent.bot != agent.seated_bot:
            clear_step_fields(agent)
        if w.options.fixed_roster:
            agent.terminated = w.done & (not agent.cut_short)
            agent.truncated = w.done & agent.cut_short


@kernel
def redraw_colour(w: World, agent: Agent) -> None:
    """In the `random` colour mode, give an agent a colour that nobody else has.

    It leaves the world's stream alone, so that colours never change an episode.
    """
    if w.options.colour_mode == "random":
        colour = scramble(w.stream ^ (agent.index + 1)) % w.num_colours
        for other in w.agents:
            if other.colour == colour:
                other.colour = agent.colour
        agent.colour = colour


@kernel
def random_bot(w: World, agent: Agent) -> None:
    """Uniform over the actions that the agent's role allows."""
    count = 0
    while agent.allowed_actions >> count:
        count += 1
    agent.action = below(w, count)
    while not agent.allowed_actions >> agent.action & 1:
        agent.action = below(w, count)


@kernel
def random_controls(w: World, agent: ContinuousAgent) -> None:
    """The random bot, for an `agent` of a game with continuous actions."""
    random_bot(w, agent)
    for control in range(len(agent.controls)):
        at = 2 * (agent.index * len(agent.controls) + control)
        agent.controls[control] = uniform(w, w.control_ranges[at], w.control_ranges[at + 1])


@cache
def waiting_bot(action: int, controls: tuple[float, ...]) -> Callable[[World, Any], None]:
    """One that always takes this action, or holds these controls."""

    @kernel
    def wait(w: World, agent: Agent) -> None:
        """Always waits."""
        agent.action = action

    @kernel
    def hold_still(w: World, agent: ContinuousAgent) -> None:
        """Always waits."""
        agent.action = action
        for control in range(len(agent.controls)):
            agent.controls[control] = controls[control] if control < len(controls) else 0.0

    return hold_still if controls else wait


@kernel
def keep_action(agent: Agent) -> None:
    agent.action_as_chosen = agent.action


@kernel
def keep_action_and_controls(agent: ContinuousAgent) -> None:
    keep_action(agent)
    for control in range(len(agent.controls)):
        agent.controls_as_chosen[control] = agent.controls[control]


@kernel
def nothing(w: World) -> None:
    """For a stage that a game does not need."""
