"""Each stated limit works, and one past it is refused, under a cap on memory and time."""

import sys

import pytest

from ..helpers import EXHAUSTIVE, ROOT, python

CASES = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
from pz_gridworlds import Camera, Maze, Overhead
from tests.helpers import make, make_batch, play, room

def open_room(height, width):
    return room(height, width, floor="P")

for game, options, limit in [
    ("harvest", lambda n: {"map": open_room(n, n), "observation": Overhead()}, 512),
    ("harvest", lambda n: {"map": open_room(30, 30), "num_agents": n}, 240),
    ("harvest", lambda n: {"observation": Camera(n, n, n)}, 256),
    ("harvest", lambda n: {"observation": Camera(stack=n)}, 64),
    ("harvest", lambda n: {"observation": Camera(scale=n)}, 64),
    ("harvest", lambda n: {"observation": Camera(n, 64, 1, scale=32)}, 63),
    ("snake", lambda n: {"height": n, "width": n}, 512),
    ("snake", lambda n: {"height": 60, "width": 60, "num_agents": n}, 63),
    ("lasertag", lambda n: {"map": Maze(n, n)}, 512),
    ("collision_avoidance", lambda n: {"num_agents": n}, 240),
]:
    env = make(game, **options(limit))
    env.reset(seed=0)
    assert len(play(env, 2)) == 2
    try:
        make(game, **options(limit + 1))
    except ValueError as error:
        assert str(limit) in str(error) or "4096" in str(error), error
        print("refused")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
@EXHAUSTIVE
def test_at_and_past_each_limit():
    assert python(CASES, cwd=ROOT, timeout=300).split() == ["refused"] * 10
