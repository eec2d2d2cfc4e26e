"""The stages that check a group's actions, and write them into its agents' records."""

from __future__ import annotations

import math
from typing import Any

from ..core.fields import Constant, Shared, Single
from ..core.kernels import kernel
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
    """It raises at a wrong action of an agent whose action counts, which it never writes."""
    actions, work = group.actions, _take_choices
    setup: dict[str, Any] = {"seats": group.seats, "writes": writes}
    setup |= dict.fromkeys(("numbers", "lows", "highs"), ())
    if isinstance(actions, Choices):
        setup["numbers"] = actions.numbers
    else:
        setup["lows"], setup["highs"], work = actions.low, actions.high, _take_controls
    return mount.stage(work, Taking, setup, shape=group.action_shape, dtype=actions.dtype)


@kernel
def _take_choices(w: World, job: Taking, _: int, actions: Span[int]) -> None:
    at, is_wrong = w.index * len(job.seats), False
    for seat in job.seats:
        action = actions[at]
        if not 0 <= action < len(job.numbers):
            action, is_wrong = 0, is_wrong | _counts(w.agents[seat])
        if job.writes:
            w.agents[seat].action = job.numbers[action]
        at += 1
    if is_wrong:
        raise ValueError("An action is out of range")


@kernel
def _take_controls(w: World, job: Taking, _: int, actions: Span[float]) -> None:
    at, is_wrong = w.index * len(job.seats) * len(job.lows), False
    for seat in job.seats:
        agent: Any = w.agents[seat]
        for control in range(len(job.lows)):
            value = actions[at]
            if not math.isfinite(value):
                value, is_wrong = 0.0, is_wrong | _counts(agent)
            if job.writes:
                agent.controls[control] = min(max(value, job.lows[control]), job.highs[control])
            at += 1
    if is_wrong:
        raise ValueError("An action is not finite")


@kernel
def _counts(agent: Agent) -> bool:
    return agent.bot == CALLER and not agent.finished
