"""Copies a finished study's policies into the package, where they are named `trained`.

Before you replace a released policy, rename its file, and list it in the game's `earlier_trained`.

python studies/ship.py runs/shipped/*.seed0
"""

import shutil
import sys
from pathlib import Path

from pz_gridworlds import load_policy, registry

PACKAGE = Path(__file__).parent.parent / "pz_gridworlds"

for run in map(Path, sys.argv[1:]):
    last = max(run.glob("history/*.safetensors"))  # the policies, without optimisers and pools
    game = registry.find(load_policy(last).game)
    print(shutil.copyfile(last, PACKAGE / "games" / game.name / "trained.safetensors"))
