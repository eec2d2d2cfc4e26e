"""Fuzzes a reader with atheris: python -m tests.fuzz map|cases|scene|replay -max_total_time=60

Each input must be refused with a ValueError or TypeError, or else play.
"""

import inspect
import json
import os
import sys
import tempfile
from pathlib import Path

os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")

import atheris

from pz_gridworlds.engine import checks, options, serialise, settings
from pz_gridworlds.engine.formats import map_files
from pz_gridworlds.engine.grid import game, scenes
from pz_gridworlds.games import collision_avoidance, snake
from pz_gridworlds.recordings import replay as recording

from .engine.test_files import CSV, MAPS
from .helpers import DATA, GAMES, make, play

FOLDER = Path(tempfile.mkdtemp())
FILE = FOLDER / "input.txt"
ENVS = {game: make(game) for game in GAMES}


def started(env, **options):
    env.reset(seed=0, options=options)
    return env


def read_map(data):
    return started(make("lasertag" if b"*" in data else "harvest", map=FILE, num_agents=1))


def read_cases(data):
    return started(make("collision_avoidance", cases=FILE))


def read_scene(data):
    name, _, text = data.decode().partition(" ")
    return started(ENVS.get(name) or ENVS["snake"], scene=json.loads(text))


def read_replay(data):
    replay = recording.Replay(FILE)
    for position in range(len(replay)):
        replay.load(position)


SEEDS = {
    "map": list(MAPS.values()),
    "cases": [CSV],
    "scene": [f"{game} {json.dumps(started(env).scene())}" for game, env in ENVS.items()],
    "replay": [
        "".join(
            (DATA / "pinned" / "replay_1.jsonl").read_text(encoding="utf-8").splitlines(True)[:3]
        )
    ],
}


def try_one(data):
    FILE.write_bytes(data)
    try:
        env = globals()[f"read_{sys.argv[1]}"](data)
    except (ValueError, TypeError):
        return
    if env:
        play(env, 3)


def instrument(owner, home):
    """Only the readers: Numba cannot compile a kernel that atheris has rewritten."""
    for value in vars(owner).values():
        if getattr(value, "__module__", None) == home and inspect.isclass(value):
            instrument(value, home)
        elif getattr(value, "__module__", None) == home and inspect.isfunction(value):
            atheris.instrument_func(value)


if __name__ == "__main__":
    readers = [checks, options, serialise, settings, game, map_files, scenes, recording]
    for module in (*readers, collision_avoidance.cases, collision_avoidance.scenes):
        instrument(module, module.__name__)
    instrument(snake.game.SnakeGame, snake.game.__name__)
    (corpus := FOLDER / "corpus").mkdir()
    for index, seed in enumerate(SEEDS[sys.argv[1]]):
        (corpus / str(index)).write_text(seed)
    atheris.Setup([sys.argv[0], str(corpus), *sys.argv[2:]], try_one)
    atheris.Fuzz()
