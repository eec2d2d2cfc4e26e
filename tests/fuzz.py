"""Fuzzes a reader with atheris: python -m tests.fuzz map|cases|scene|replay -max_total_time=60

Each input must be refused with a ValueError or TypeError, or else play.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")

import atheris

with atheris.instrument_imports(include=["pz_gridworlds"], exclude=["pz_gridworlds.engine.core"]):
    import pz_gridworlds.collision_avoidance_v0
    import pz_gridworlds.viewer

from .helpers import DATA, GAMES, make, play
from .test_files import CSV, MAPS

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
    game, _, text = data.decode().partition(" ")
    return started(ENVS.get(game) or ENVS["snake"], scene=json.loads(text))


def read_replay(data):
    replay = pz_gridworlds.viewer.Replay(FILE)
    for position in range(len(replay)):
        replay.load(position)


SEEDS = {
    "map": list(MAPS.values()),
    "cases": [CSV],
    "scene": [f"{game} {json.dumps(started(env).scene())}" for game, env in ENVS.items()],
    "replay": ["".join((DATA / "pinned" / "replay_1.jsonl").read_text().splitlines(True)[:3])],
}


def try_one(data):
    FILE.write_bytes(data)
    try:
        env = globals()[f"read_{sys.argv[1]}"](data)
    except (ValueError, TypeError):
        return
    if env:
        play(env, 3)


if __name__ == "__main__":
    (corpus := FOLDER / "corpus").mkdir()
    for index, seed in enumerate(SEEDS[sys.argv[1]]):
        (corpus / str(index)).write_text(seed)
    atheris.Setup([sys.argv[0], str(corpus), *sys.argv[2:]], try_one)
    atheris.Fuzz()
