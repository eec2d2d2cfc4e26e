"""Copies a finished study's policies into the package. Several runs of one game become one file.

Before you replace a released policy, rename its file, and list it in the game's `earlier_trained`.

python studies/ship.py runs/shipped/*.seed0
python studies/ship.py runs/matrix/default.seed0 --game matrix
python studies/ship.py runs/zero_shot/*cook.*
python studies/ship.py runs/frozen_*/*.seed* --name strangers_v0 --half
"""

from __future__ import annotations

import argparse
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from pz_gridworlds import registry
from pz_gridworlds.engine import Game
from pz_gridworlds.policies.history import located
from pz_gridworlds.policies.networks import checkpoints
from pz_gridworlds.policies.networks.network import Tensors

GAMES = Path(__file__).parent.parent / "pz_gridworlds" / "games"


class Run(NamedTuple):
    label: str
    description: dict[str, Any]
    tensors: Tensors


def gathered(game: Game, runs: list[Run]) -> tuple[dict[str, Any], Tensors]:
    """Each run's one policy becomes a member, named for its map and, if need be, its run."""
    usual = next(iter(game.maps))
    places = [run.description["options"].get("map", usual) for run in runs]
    members, interfaces, tensors = {}, {}, {}
    for run, place in zip(runs, places, strict=True):
        name = f"{place}.{run.label}" if places.count(place) > 1 else place
        ((old, entry),) = run.description["members"].items()
        members[name] = entry if place == usual else entry | {"map": place}
        interfaces[name] = run.description["interfaces"][old]
        weights = checkpoints.under(f"policy/{old}", run.tensors)
        tensors |= checkpoints.prefixed(f"policy/{name}", weights)
    description = runs[places.index(usual)].description
    return description | {"members": members, "interfaces": interfaces}, tensors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--game", help="the game that runs in a variant are for")
    parser.add_argument("--name", default="trained")
    parser.add_argument("--half", action="store_true", help="store the weights in 16 bits")
    asked = parser.parse_args()

    by_game = defaultdict(list)
    for folder in asked.runs:
        description, tensors = checkpoints.load(located(f"{folder}@1"))  # it has no optimiser
        condition, *_, seed = folder.name.split(".")
        run = Run(f"{condition}.{seed}", description, tensors)
        by_game[asked.game or description["game"]].append(run)
    for name, runs in by_game.items():
        game = registry.find(name)
        description, tensors = gathered(game, runs) if len(runs) > 1 else runs[0][1:]
        if asked.half:
            tensors = {key: tensor.half() for key, tensor in tensors.items()}
        path = GAMES / game.name / f"{asked.name}.safetensors"
        checkpoints.save(path, description | {"game": game.id}, tensors)
        print(path)


if __name__ == "__main__":
    main()
