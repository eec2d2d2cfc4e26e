"""What holds in every position of snake."""

from __future__ import annotations

import numpy as np

from pz_gridworlds.engine import layer, occupant

from .rules import FOOD, SnakeWorld, body_cells


def _bodies_are_whole(w: SnakeWorld) -> bool:
    for snake in w.agents:
        cells = body_cells(w, snake)
        if snake.on_board and (len(cells) < 3 or cells[0] != snake.cell):
            return False
        if any(occupant(w, cell) != snake.index for cell in cells):
            return False
    return bool(np.count_nonzero(layer(w, "bodies")) == sum(snake.length for snake in w.agents))


INVARIANTS = {
    "the bodies on the board are unbroken snakes of three or more cells": _bodies_are_whole,
    "snakes lie on bare floor": lambda w: not layer(w, "ground")[layer(w, "bodies") > 0].any(),
    "the count of food is right": lambda w: w.food_count == (layer(w, "ground") == FOOD).sum(),
}
