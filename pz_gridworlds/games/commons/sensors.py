"""What an agent of Harvest or Cleanup may know about the others, in their order."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from pz_gridworlds.engine import (
    Game,
    Kernel,
    Numbers,
    NumberSensor,
    Options,
    Reach,
    kernel,
    row_col,
)

from .rules import Action, Commoner, CommonsWorld


@dataclass(frozen=True)
class LastActions(NumberSensor):
    """Each other agent's latest action; `stay` at reset and during a time-out."""

    def frame_space(self, game: Game, options: Options) -> spaces.Box:
        return _one_per_other(self, game, options, max(Action))

    def reading(self, game: Game) -> Kernel:
        return _last_actions


@dataclass(frozen=True)
class InView(NumberSensor):
    """Whether each other agent is inside a turning camera's window.

    With `stack=2`, the flags of one step earlier come first.

    The window reaches `in_front`, `behind` and to each `side` as a `Camera`'s does.
    """

    in_front: Reach = 7
    behind: Reach = 7
    side: Reach = 7

    def frame_space(self, game: Game, options: Options) -> spaces.Box:
        return _one_per_other(self, game, options, 1)

    def reading(self, game: Game) -> Kernel:
        return _in_view


def _one_per_other(sensor: NumberSensor, game: Game, options: Options, high: int) -> spaces.Box:
    if not issubclass(game.world, CommonsWorld) or options.num_agents < 2:
        raise ValueError(
            f"{type(sensor).__name__} needs Harvest or Cleanup with two or more agents"
        )
    return spaces.Box(0, int(high), (options.num_agents - 1,), np.float32)


@kernel
def _last_actions(w: CommonsWorld, agent: Commoner, sensor: LastActions, out: Numbers) -> None:
    for slot in range(len(out)):
        out[slot] = w.agents[slot + (slot >= agent.index)].action


@kernel
def _in_view(w: CommonsWorld, agent: Commoner, sensor: InView, out: Numbers) -> None:
    row, col = row_col(w, agent.cell)
    for slot in range(len(out)):
        other = w.agents[slot + (slot >= agent.index)]
        other_row, other_col = row_col(w, other.cell)
        ahead, aside = other_row - row, other_col - col  # for an agent that faces down
        for _ in range(agent.facing):
            ahead, aside = -aside, ahead
        inside = -sensor.behind <= ahead <= sensor.in_front and abs(aside) <= sensor.side
        out[slot] = 1.0 if inside and other.on_board else 0.0
