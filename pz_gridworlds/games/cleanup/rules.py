"""What Cleanup adds to the shared rules: apples that grow only while the river is clean."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from pz_gridworlds.engine import (
    IntList,
    Probability,
    failures,
    is_free,
    is_given,
    kernel,
    pick,
    setting,
)

from ..commons.rules import (
    APPLE,
    RIVER,
    WASTE,
    CommonsOptions,
    CommonsWorld,
    move_eat_and_shoot,
    serve_time_outs,
    start,
)
from ..commons.rules import Action as Action


@dataclass(frozen=True, kw_only=True)
class CleanupOptions(CommonsOptions):
    """The options of Cleanup."""

    waste_threshold: Probability = setting(
        0.4, "The share of waste in the river at which nothing grows"
    )
    apple_prob: Probability = setting(
        0.05, "The chance of an apple on a site in a step, with a clean river"
    )
    waste_prob: Probability = setting(0.5, "The chance of new waste")
    waste_mode: Literal["per_cell", "per_step"] = setting(
        "per_cell", "Whether that chance is `per_cell` of clean river, or `per_step`"
    )


class CleanupWorld(CommonsWorld, managed=True):
    options: CleanupOptions
    river: IntList


@kernel
def reset(w: CleanupWorld) -> None:
    start(w)
    for cell in w.cells:
        if w.ground[cell] == RIVER or w.ground[cell] == WASTE:
            w.river.append(cell)
            w.waste_count += w.ground[cell] == WASTE
    grow(w, not is_given(w, APPLE), not is_given(w, WASTE))


@kernel
def step(w: CleanupWorld) -> None:
    move_eat_and_shoot(w)
    grow(w, True, True)
    serve_time_outs(w)


@kernel
def pollution(w: CleanupWorld) -> float:
    return w.waste_count / max(len(w.river), 1)


@kernel
def grow(w: CleanupWorld, apples: bool, waste: bool) -> None:
    if pollution(w) >= w.options.waste_threshold:
        return
    if apples:
        rate = w.options.apple_prob * (1 - pollution(w) / w.options.waste_threshold)
        index = failures(w, rate)
        while index < len(w.sites):
            if is_free(w, w.sites[index]):
                w.ground[w.sites[index]] = APPLE
            index += 1 + failures(w, rate)
    if waste:
        clean = len(w.river) - w.waste_count
        tries = clean if w.options.waste_mode == "per_cell" else min(clean, 1)
        if tries > failures(w, w.options.waste_prob):
            w.ground[pick(w, w.river, is_clean)] = WASTE
            w.waste_count += 1


@kernel
def is_clean(w: CleanupWorld, cell: int) -> bool:
    return w.ground[cell] == RIVER
