"""What a seat may know."""

import dataclasses

import numpy as np
import pytest

from pz_gridworlds import Camera, Overhead, Rays
from pz_gridworlds.engine import FieldOfView
from pz_gridworlds.policies import Policy
from pz_gridworlds.policies.policy import Function
from pz_gridworlds.registry import find
from pz_gridworlds.rooms.knowledge import UNSEEN, Sight
from pz_gridworlds.web.screen import Screen

from ..helpers import at, disc, few, make
from .helpers import room_of, setup_of, tap


def known(room, seat=0):
    return room.setup.sight.view(room.view, seat)


def sent(room):
    """All that a page would be told of the position."""
    screen, view = Screen(), known(room)
    screen.show_game(room.sim)
    screen.show_view(view, {0: "you"})
    screen.show_scores(view, room.scores, {})
    return screen.take()


@pytest.mark.parametrize(
    "game", ["snake", "lasertag", "harvest", "cleanup", "treasure_hunt", "matrix"]
)
@few("snake", "matrix")
def test_the_cells_that_are_known_are_those_in_the_default_camera(game):
    default = find(game).observation
    camera = dataclasses.replace(default["view"] if game == "matrix" else default, mode="symbolic")
    room = room_of(game, players=0, policies=["random"])
    env = make(game, observation=camera)
    for _ in range(15):
        room.advance()
        picture = env.reset(0, {"scene": room.sim.scene()})[0]["agent_0"][..., 0]
        facing = room.sim.agents["facing"][0, 0] if camera.rotate else 2
        picture = np.rot90(picture, 2 - facing)
        on_map, board = picture != UNSEEN, known(room).stage
        cells = np.maximum(board.ground, board.marks)[board.ground != UNSEEN]
        is_ground = picture[on_map] < len(find(game).look.kinds)
        assert len(cells) == on_map.sum()
        assert (cells == picture[on_map])[is_ground].all()


def snake(*cells):
    return {"body": [list(cell) for cell in cells]}


def forager(row, col, level=1):
    return {"row": row, "col": col, "level": level}


MINE = snake((3, 3), (3, 2), (3, 1))
# Two positions that differ only in what the first agent cannot know, and one that it can tell.
SECRETS = {
    "harvest: far away": (
        {"num_agents": 2, "map": ["P" + " " * 8 + "AAPP"]},
        {"agents": [at(0, 0), at(0, 12)], "apples": [[0, 9]]},
        {"agents": [at(0, 0), at(0, 8, "left")], "apples": [[0, 10]]},
        {"agents": [at(0, 0), at(0, 7)], "apples": [[0, 9]]},
    ),
    "matrix: an inventory": (
        {},
        *({"agents": [at(2, 1), at(1, 1, inventory=own)]} for own in ([5, 1], [1, 9], [1, 1])),
    ),
    "lasertag: health": (
        {},
        *({"agents": [at(1, 1, hp=a), at(1, 2, hp=b)]} for a, b in ((2, 2), (2, 1), (1, 2))),
    ),
    "snake: where a body leads": (
        {"num_agents": 2},
        {"agents": [MINE, snake((5, 9), (5, 8), (6, 8), (6, 9))], "food": [[15, 15]]},
        {"agents": [MINE, snake((7, 9), (6, 9), (6, 8), (5, 8), (5, 9))], "food": [[16, 15]]},
        {"agents": [MINE, snake((5, 8), (6, 8), (6, 9))], "food": [[15, 15]]},
    ),
    "foraging: levels": (
        {"sight": 1},
        *(
            {"agents": [forager(0, 0), forager(5, 5, other)], "food": [[1, 1, near], [3, 3, far]]}
            for other, near, far in ((1, 1, 1), (2, 1, 3), (1, 2, 1))
        ),
    ),
    "warehouse: two cells off": (
        {},
        *({"agents": [at(0, 0), at(0, col)]} for col in (2, 5, 1)),
    ),
    "collision_avoidance: goals, and discs beyond the horizon": (
        {"num_agents": 3, "sensing_horizon": 3.0},
        *(
            {"agents": [disc(0, 0, 1, 1), disc(near, 0, goal, 9, heading=0), disc(far, 0, 9, 0)]}
            for near, goal, far in ((2, 1, 5), (2, -30, 40), (-2, 1, 5))
        ),
    ),
}


@pytest.mark.parametrize("case", SECRETS)
def test_what_a_seat_cannot_know_changes_nothing_that_it_is_sent(case):
    options, *scenes = SECRETS[case]
    first, alike, other = (
        sent(room_of(case.split(":")[0], scene=scene, **options)) for scene in scenes
    )
    assert first == alike
    assert first != other


def test_a_seat_has_its_own_numbers_and_only_the_words_of_events_in_sight():
    agents = [at(0, 0, "right"), at(0, 2), at(0, 12, "right"), at(0, 13)]
    hall = {"num_agents": 4, "map": ["PPP" + " " * 9 + "PP"]}
    room = room_of("harvest", players=4, scene={"agents": agents}, **hall)
    room.toggle_pause()
    tap(room, "fire"), tap(room, "fire", seat=2)
    room.advance()
    assert [event.text for event in room.view.events] == ["-1", "Hit -50", "-1", "Hit -50"]
    assert [(event.seat, event.text) for event in known(room).events] == [(0, "-1"), (1, "Hit")]
    assert known(room).scores == {0: -1}


def count_known(room):
    return (known(room).stage.ground != UNSEEN).sum()


def test_the_users_camera_sets_the_reach_and_a_partners_does_not():
    class Trained(Function):
        def match_options(self, game):
            return {"observation": Overhead()}

    partner = Trained("partner", lambda observation: 0)
    assert isinstance(partner, Policy)
    assert count_known(room_of("harvest", observation=Camera(0, 0, 1))) == 3
    assert (
        count_known(room_of("harvest", policies=[partner])) == count_known(room_of("harvest")) < 226
    )


def test_a_game_may_declare_its_reach(monkeypatch):
    room = room_of("kitchen", scene={"agents": [at(1, 2), at(2, 1)]})
    assert count_known(room) == 20
    monkeypatch.setattr(type(room.game), "field_of_view", lambda *_: FieldOfView(1, 0, 0, True))
    view = Sight(room.game, room.sim.options).view(room.view, 0)
    assert np.argwhere(view.stage.ground != UNSEEN).tolist() == [[0, 2], [1, 2]]


@pytest.mark.parametrize(
    ("sensor", "seen"),
    [
        (Rays(max_range=9), [0, 2, 3]),
        (Rays(max_range=9, field_of_view=2), [0, 3]),
        (Camera(90, 2, 5), [0, 1]),
    ],
)
def test_on_the_plane_walls_stop_rays_and_a_fan_or_a_window_has_edges(sensor, seen):
    places = (-2, 2), (2, 2), (-4, 2), (2, -3)  # the first heads east, at a wall
    agents = [disc(x, y, 0, -4, heading=0, radius=0.2) for x, y in places]
    plan = ["." * 10] * 2 + ["....##...."] * 2 + ["." * 10] * 6
    walls = {"map": plan, "map_cells": 10, "map_resolution": 1.0, "camera_cell": 0.1}
    setup = setup_of("collision_avoidance", observation=sensor, **walls)
    whole = room_of("collision_avoidance", scene={"agents": agents}, **walls).view
    assert [seat for seat, _, _ in setup.sight.view(whole, 0).figures] == seen
