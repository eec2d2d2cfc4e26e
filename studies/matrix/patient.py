"""The matrix with two more bots, which gather a little and then wait somewhere to be found."""

from dataclasses import replace

from pz_gridworlds import matrix_v0
from pz_gridworlds.engine import UNDECIDED, is_walkable, kernel, neighbour, search, turned
from pz_gridworlds.games.matrix import bots, rules
from pz_gridworlds.games.matrix.state import Action

STEPS = tuple(map(int, (Action.FORWARD, Action.STEP_RIGHT, Action.BACKWARD, Action.STEP_LEFT)))


@kernel
def is_home(w, player, cell):
    """It differs between worlds, and moves now and then. If it is a wall, the bot stays put."""
    return cell == w.cells[(w.index * 131 + w.time // 300 * 57) % len(w.cells)]


@kernel
def go_home(w, player):
    player.action = Action.STAY
    way = search(w, player, player.cell, is_home, is_walkable, len(w.cells))[0]
    if way != UNDECIDED and not is_home(w, player, player.cell):
        if is_walkable(w, player, neighbour(w, player.cell, way)):
            player.action = STEPS[turned(way, -player.facing)]


def patient_0(w, player):
    if rules.is_ready(player):
        go_home(w, player)
    else:
        bots.pure_0(w, player)


def patient_1(w, player):
    if rules.is_ready(player):
        go_home(w, player)
    else:
        bots.pure_1(w, player)


GAME = replace(
    matrix_v0.GAME,
    name="patient_matrix",
    bots={**matrix_v0.GAME.bots, "patient_0": patient_0, "patient_1": patient_1},
)
