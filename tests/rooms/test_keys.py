"""From a person's buttons to a game's actions."""

import math

import pytest

from pz_gridworlds.engine import DIRECTIONS, LEFT, UP
from pz_gridworlds.registry import find
from pz_gridworlds.rooms.compass import action_towards

from ..helpers import at, disc, few, room
from .helpers import room_of, tap

OFFSETS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
HALLS = {
    "lasertag": {"map": room(7, 7, "*")},
    "treasure_hunt": {"map": ["*******", "*T....*", *["*PPPPP*"] * 4, "*******"]},
    "harvest": {"map": room(7, 7)},
    "cleanup": {},
    "matrix": {},
    "warehouse": {},
    "kitchen": {"map": ["XOPDSXX", "X1...2X", *["X.....X"] * 4, "XXXXXXX"]},
}
MIDDLES = {"cleanup": (5, 8), "matrix": (7, 9), "warehouse": (4, 4)}


@pytest.mark.parametrize("game", HALLS)
@few("lasertag", "harvest", "warehouse", "kitchen")
def test_a_tap_on_an_arrow_moves_one_cell_that_way_on_the_screen(game):
    row, col = MIDDLES.get(game, (3, 3))
    played = room_of(game, policies=["idle"], num_agents=2, **HALLS[game])
    other = {"matrix": at(1, 1), "cleanup": at(1, 9), "warehouse": at(0, 0)}.get(game, at(5, 5))
    for facing in DIRECTIONS:
        for arrow, (down, across) in OFFSETS.items():
            played.sim.reset(0, scenes=[{"agents": [at(row, col, facing), other]}])
            played._keep()
            tap(played, arrow)
            for _ in range(4):
                played.advance()
            assert played.view.figures[0][2][:2] == (row + down, col + across), (facing, arrow)


@pytest.mark.parametrize(
    ("game", "options", "start"),
    [
        ("collision_avoidance", {"num_agents": 1}, {"agents": [disc(0, 0, 50, 50, heading=1.0)]}),
        ("soccer", {"policies": ["idle"]}, None),
    ],
)
@pytest.mark.parametrize(
    ("arrows", "degrees"), [(["up"], 90), (["left"], 180), (["down", "right"], -45)]
)
def test_a_disc_goes_the_way_of_the_arrows(game, options, start, arrows, degrees):
    played, path = room_of(game, scene=start, **options), []
    for arrow in arrows:
        played.press(0, arrow)
    for _ in range(10):
        played.advance()
        path.append(played.view.figures[0][2])
    went = math.atan2(path[-1].y - path[-3].y, path[-1].x - path[-3].x)
    assert abs(math.remainder(went - math.radians(degrees), math.tau)) < math.radians(25)


def test_the_side_buttons_turn_once_and_the_flag_gives_the_agents_own_keys():
    def actions(relative_keys):
        played, taken = room_of("lasertag", relative_keys=relative_keys), []
        played.press(0, "side_left")
        for _ in range(2):
            played.advance()
            taken.append(played.sim.agents["action_as_chosen"][0, 0])
        return taken

    assert (actions(False), actions(True)) == ([2, 0], [6, 6])


def test_of_twenty_quick_taps_the_last_two_wait():
    played, taken = room_of("kitchen"), []
    tap(played, *["left"] * 18, "up", "right")
    for _ in range(3):
        played.advance()
        taken.append(played.sim.agents["action_as_chosen"][0, 0])
    assert taken == [0, 2, 4]


@pytest.mark.parametrize(
    ("game", "lacks", "action"),
    [
        ("kitchen", None, "west"),
        ("harvest", None, "step_left"),
        ("lasertag", "step_left", "turn_left"),
        ("warehouse", None, "turn_left"),
    ],
)
def test_a_step_west_for_an_agent_that_faces_north(game, lacks, action):
    found = find(game)
    names = [each.name.lower() for each in found.all_actions if each.name.lower() != lacks]
    assert action_towards(found, names, UP, LEFT) == action
