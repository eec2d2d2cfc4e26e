"""What a player knows besides its view."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from pz_gridworlds.engine import (
    POSE_NUMBERS,
    Game,
    Kernel,
    Numbers,
    NumberSensor,
    Options,
    kernel,
    write_pose,
)

from .rules import takes_the_row
from .state import COOLDOWN, MOST, MatrixOptions, MatrixWorld, Player


@kernel
def vector(w: MatrixWorld, player: Player, out: Numbers) -> None:
    write_pose(w, player, out)
    at = POSE_NUMBERS
    for held in player.inventory:
        out[at] = held
        at += 1
    out[at] = 1 - player.cooldown / COOLDOWN
    out[at + 1] = 1.0 if w.options.fixed_sides and takes_the_row(w, player) else 0.0


@dataclass(frozen=True)
class InteractionInventories(NumberSensor):
    """Its own inventory and its partner's in the step of a hit, and otherwise -1."""

    def frame_space(self, game: Game, options: Options) -> spaces.Box:
        if not isinstance(options, MatrixOptions):
            raise ValueError("InteractionInventories works only in games in the matrix")
        return spaces.Box(-1, MOST, (2, len(options.payoffs)), np.float32)

    def reading(self, game: Game) -> Kernel:
        return _inventories


@kernel
def _inventories(w: MatrixWorld, player: Player, sensor: Any, out: Numbers) -> None:
    size, partner = len(player.inventory), w.agents[player.partner]
    for kind in range(size):
        out[kind] = player.inventory[kind] if player.interacted else -1
        out[size + kind] = partner.inventory[kind] if player.interacted else -1
