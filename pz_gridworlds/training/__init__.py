"""Training. `League` and `Seating` need no torch, and suit any trainer."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .. import extras
from ..foundation.settings import setting
from ..policies.specs import NetworkSpec
from .league import League
from .seating import Seating

if TYPE_CHECKING:
    from .algorithms import IQL, PPO, QMIX, VDN, Algorithm
    from .batches import Batch, WorldBatch
    from .outputs import Outputs
    from .rollout import Rollout
    from .run import train
    from .state_encoder import StateEncoder

__all__ = [
    "IQL",
    "PPO",
    "QMIX",
    "VDN",
    "Algorithm",
    "Batch",
    "League",
    "NetworkSpec",
    "Outputs",
    "Rollout",
    "Seating",
    "StateEncoder",
    "WorldBatch",
    "setting",
    "train",
]

# These need torch, so each is imported when it is first asked for.
_MODULES = {
    "PPO": "algorithms",
    "Algorithm": "algorithms",
    "IQL": "algorithms",
    "VDN": "algorithms",
    "QMIX": "algorithms",
    "Batch": "batches",
    "WorldBatch": "batches",
    "StateEncoder": "state_encoder",
    "Outputs": "outputs",
    "Rollout": "rollout",
    "train": "run",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    extras.require("train", "torch", "safetensors", "tensorboard", "filelock")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
