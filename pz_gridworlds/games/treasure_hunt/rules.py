"""The rules of treasure hunt, for one world."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated

from pz_gridworlds.engine import (
    FLOOR,
    MAX_STEPS,
    NOBODY,
    NOWHERE,
    Event,
    GridAgent,
    GridOptions,
    GridWorld,
    IntList,
    Range,
    Small,
    Span,
    clear_marks,
    is_wall,
    kernel,
    list_sites,
    mark_faced,
    occupant,
    setting,
    spawn,
    walk_and_turn,
    walk_target,
)

FACED, PLANT = 3, 4


class Action(IntEnum):
    NOOP = 0
    TURN_RIGHT = 1
    TURN_LEFT = 2
    FORWARD = 3
    BACK = 4
    STEP_RIGHT = 5
    STEP_LEFT = 6
    HARVEST = 7
    FORWARD_TURN_RIGHT = 8
    FORWARD_TURN_LEFT = 9


@dataclass(frozen=True, kw_only=True)
class TreasureOptions(GridOptions):
    """The options of treasure hunt."""

    refresh_rate: Annotated[int, Range(1, MAX_STEPS)] = setting(
        50, "The steps that a picked plant takes to ripen again"
    )
    pickers: Annotated[int, Range(1, MAX_STEPS)] = setting(
        2, "The agents that it takes to pick a plant"
    )


class Picker(GridAgent, managed=True):
    aim: int  # for bots: the site that it is heading for
    picked: Event[Small]  # plants that it helped with


class _Garden(GridWorld, managed=True):
    sites: IntList


class TreasureWorld(_Garden):
    options: TreasureOptions
    agents: Span[Picker]
    rested: Span[Annotated[int, Range(0, MAX_STEPS)]]  # by site: steps towards its next plant


@kernel
def reset(w: TreasureWorld) -> None:
    list_sites(w, w.sites)
    for picker in w.agents:
        spawn(w, picker)
        mark_faced(w, picker, FACED)


@kernel
def step(w: TreasureWorld) -> None:
    clear_marks(w)
    walk_and_turn(w, PLANT)
    willing = 0
    for picker in w.agents:
        willing += picker.action == Action.HARVEST
        mark_faced(w, picker, FACED)
    for index in range(len(w.sites)):
        site = w.sites[index]
        if w.ground[site] != PLANT:
            rest(w, index)
        elif willing >= w.options.pickers and count_pickers(w, site) >= w.options.pickers:
            pick_plant(w, index)


@kernel
def rest(w: TreasureWorld, index: int) -> None:
    """Standing on an empty site pauses its wait."""
    if occupant(w, w.sites[index]) == NOBODY:
        w.rested[index] += 1
        if w.rested[index] >= w.options.refresh_rate:
            w.ground[w.sites[index]], w.rested[index] = PLANT, 0


@kernel
def count_pickers(w: TreasureWorld, site: int) -> int:
    count = 0
    for picker in w.agents:
        count += picker.action == Action.HARVEST and touches(w, picker.cell, site)
    return count


@kernel
def pick_plant(w: TreasureWorld, index: int) -> None:
    site = w.sites[index]
    w.ground[site], w.rested[index] = FLOOR, 0
    for picker in w.agents:
        picker.reward += 1
        picker.picked += picker.action == Action.HARVEST and touches(w, picker.cell, site)


@kernel
def touches(w: TreasureWorld, cell: int, site: int) -> bool:
    """Whether a cell is one of the eight around a site."""
    apart = abs(cell - site)
    return apart == 1 or abs(apart - w.stride) <= 1


@kernel
def is_futile(w: TreasureWorld, picker: Picker, action: int) -> bool:
    """Walking into a wall or a plant, or harvesting where no plant is."""
    if action == Action.HARVEST:
        for site in w.sites:
            if w.ground[site] == PLANT and touches(w, picker.cell, site):
                return False
        return True
    cell = walk_target(w, picker, action)
    return cell != NOWHERE and (is_wall(w, cell) or w.ground[cell] == PLANT)
