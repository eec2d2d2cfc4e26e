"""Copies a finished study's policies into the package, where they are named `trained`.

Before you replace a released policy, rename its file, and list it in the game's `earlier_trained`.
For a run that has trained in a variant, name the game that it is for.

python studies/ship.py runs/shipped/*.seed0 matrix=runs/matrix/default.seed0
"""

import sys
from pathlib import Path

from pz_gridworlds import registry
from pz_gridworlds.policies.history import located
from pz_gridworlds.policies.networks import checkpoints

PACKAGE = Path(__file__).parent.parent / "pz_gridworlds"

for name, _, run in (argument.rpartition("=") for argument in sys.argv[1:]):
    description, tensors = checkpoints.load(located(f"{run}@1"))  # without optimisers and pools
    game = registry.find(name or description["game"])
    path = PACKAGE / "games" / game.name / "trained.safetensors"
    checkpoints.save(path, description | {"game": game.id}, tensors)
    print(path)
