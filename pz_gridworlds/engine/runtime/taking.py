"""The stages that check a group's actions, and write them into its agents' records."""

from __future__ import annotations

import math
from typing import Any

from ..core.fields import Constant, Shared, Single
from ..core.kernels import kernel
from ..core.mistakes import ActionError
from ..core.spans import Span
from ..core.stages import Job, Stage
from ..definition.actions import Choices
from ..definition.roster import Group
from ..definition.world import CALLER, Agent, World
from ..sensors.base import Mount


class Taking(Job):
    seats: Shared[Span[int]]
    numbers: Shared[Span[int]]  # the game's, for each of the group's discrete actions
    lows: Shared[Span[Single]]  # or the ranges of its continuous ones
    highs: Shared[Span[Single]]
    writes: Constant[bool]  # otherwise it only checks


def taking_stage(mount: Mount, group: Group, *, writes: bool) -> Stage:
    """A wrong action is taken for 0, and raises if that agent's action counts."""
    actions, work = group.actions, _take_choice
    setup: dict[str, Any] = {"seats": group.seats, "writes": writes}
    setup |= dict.fromkeys(("numbers", "lows", "highs"), ())
    if isinstance(actions, Choices):
        setup["numbers"] = actions.numbers
    else:
        setup["lows"], setup["highs"], work = actions.low, actions.high, _take_controls
    return mount.stage(
        work, Taking, setup, parts=len(group.seats), shape=group.action_shape, dtype=actions.dtype
    )


@kernel
def _take_choice(w: World, job: Taking, slot: int, actions: Span[int]) -> None:
    action = actions[w.index * len(job.seats) + slot]
    is_wrong = not 0 <= action < len(job.numbers)
    if job.writes:
        w.agents[job.seats[slot]].action = job.numbers[0 if is_wrong else action]
    if is_wrong and _counts(w.agents[job.seats[slot]]):
        raise ActionError("An action is out of range")


@kernel
def _take_controls(w: World, job: Taking, slot: int, actions: Span[float]) -> None:
    agent: Any = w.agents[job.seats[slot]]
    first, is_wrong = (w.index * len(job.seats) + slot) * len(job.lows), False
    for control in range(len(job.lows)):
        value = actions[first + control]
        if not math.isfinite(value):
            value, is_wrong = 0.0, True
        if job.writes:
            agent.controls[control] = min(max(value, job.lows[control]), job.highs[control])
    if is_wrong and _counts(agent):
        raise ActionError("An action is not finite")


@kernel
def _counts(agent: Agent) -> bool:
    return agent.bot == CALLER and not agent.finished
