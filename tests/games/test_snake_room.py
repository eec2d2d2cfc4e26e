"""A snake game that was accepted always restarts."""

import pytest

from pz_gridworlds import Maze, Pool

from ..helpers import make, make_batch, room

CORRIDORS = ["*******", "*.....*", "*.***.*", "*.....*", "*******"]


@pytest.mark.parametrize(
    ("source", "snakes"),
    [
        (Maze(11, 11, num_respawns=6), 2),
        (Maze(11, 11, density=1, complexity=1), 4),
        (Maze(8, 10, density=1, complexity=1), 2),
        (Maze(41, 41, density=0.1), 4),
        (Pool([CORRIDORS, room(5, 7, "*", ".")]), 2),
    ],
)
def test_every_draw_of_the_map_holds_the_snakes(source, snakes):
    batch = make_batch("snake", 32, map=source, num_agents=snakes, max_cycles=1)
    batch.reset(seed=0)
    for _ in range(20):
        batch.step(batch.sample_actions())
        lengths = [len(snake["body"]) for k in range(32) for snake in batch.scene(k)["agents"]]
        assert set(lengths) == {3}
    batch.check_consistency()


def test_a_board_that_only_a_scene_could_fill_restarts():
    batch = make_batch("snake", 2, height=5, width=5, num_agents=2, max_cycles=1)
    bodies = [{"body": [[row, 3], [row, 2], [row, 1]]} for row in (1, 3)]
    batch.reset(0, {"scene": {"agents": bodies}})
    assert batch.step(batch.sample_actions())[4]["world_done"].all()
    assert [len(snake["body"]) for snake in batch.scene()["agents"]] == [3, 3]


@pytest.mark.parametrize("source", [Maze(7, 7), Pool([room(4, 7, "*", ".")])])
def test_maps_that_may_not_hold_them_are_refused_at_once(source):
    with pytest.raises(ValueError, match="no room for more than 2 snakes"):
        make("snake", map=source, num_agents=3)
