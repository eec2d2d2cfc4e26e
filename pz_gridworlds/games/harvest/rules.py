"""What Harvest adds to the shared rules: apples that grow back near other apples."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from pz_gridworlds.engine import (
    MAX_STEPS,
    IntList,
    Probability,
    Range,
    Scratch,
    Span,
    draw_free_cells,
    is_free,
    is_given,
    kernel,
    setting,
)

from ..commons.rules import (
    APPLE,
    CommonsOptions,
    CommonsWorld,
    move_eat_and_shoot,
    serve_time_outs,
    start,
)
from ..commons.rules import Action as Action


@dataclass(frozen=True, kw_only=True)
class HarvestOptions(CommonsOptions):
    """The options of Harvest."""

    regrowth_neighbours: int = setting(8, "How many cells count as around, 8 or 12")
    regrowth_prob_0: Probability = setting(
        0.0, "The chance of regrowth in a step, with no apple around"
    )
    regrowth_prob_1: Probability = setting(0.005, "The chance with one apple around")
    regrowth_prob_2: Probability = setting(0.02, "The chance with two")
    regrowth_prob_3: Probability = setting(0.05, "The chance with three or more")
    refresh_rate: Annotated[int, Range(0, MAX_STEPS)] = setting(
        0, "Above 0, an apple returns after this many steps, in place of regrowth"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.regrowth_neighbours not in (8, 12):
            raise ValueError(f"regrowth_neighbours must be 8 or 12, not {self.regrowth_neighbours}")


class HarvestWorld(CommonsWorld, managed=True):
    options: HarvestOptions
    timers: Span[int]  # by site: how many steps it has lain empty with nobody on it
    sprouts: Scratch[IntList]


@kernel
def reset(w: HarvestWorld) -> None:
    start(w)
    if not is_given(w, APPLE):  # the map starts full, so a growth phase would add nothing
        for site in range(len(w.timers)):
            w.timers[site] = 0


@kernel
def step(w: HarvestWorld) -> None:
    move_eat_and_shoot(w)
    if w.options.refresh_rate:
        refresh(w)
    else:
        regrow(w)
    serve_time_outs(w)


@kernel
def regrow(w: HarvestWorld) -> None:
    """All sites grow at once, so no new apple counts towards another's rate."""
    o = w.options
    highest = max(o.regrowth_prob_0, o.regrowth_prob_1, o.regrowth_prob_2, o.regrowth_prob_3)
    draw_free_cells(w, w.sites, regrowth_rate, highest, w.sprouts)
    for site in w.sprouts:
        w.ground[site] = APPLE


@kernel
def regrowth_rate(w: HarvestWorld, site: int) -> float:
    o, near = w.options, apples_near(w, site)
    few = (near == 0) * o.regrowth_prob_0 + (near == 1) * o.regrowth_prob_1
    return few + (near == 2) * o.regrowth_prob_2 + (near >= 3) * o.regrowth_prob_3


@kernel
def apples_near(w: HarvestWorld, cell: int) -> int:
    row = w.stride
    count = 0
    for offset in (1, row - 1, row, row + 1):
        count += (w.ground[cell - offset] == APPLE) + (w.ground[cell + offset] == APPLE)
    if w.options.regrowth_neighbours == 12:
        for offset in (2, 2 * row):
            count += (w.ground[cell - offset] == APPLE) + (w.ground[cell + offset] == APPLE)
    return count


@kernel
def refresh(w: HarvestWorld) -> None:
    """A site's timer waits while someone stands on it."""
    for index in range(len(w.sites)):
        if is_free(w, w.sites[index]):
            w.timers[index] += 1
            if w.timers[index] >= w.options.refresh_rate:
                w.timers[index] = 0
                w.ground[w.sites[index]] = APPLE
