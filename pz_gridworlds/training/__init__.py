"""Training. `League` and `Seating` need no torch, and suit any trainer."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .. import extras
from ..foundation.settings import setting
from ..policies.specs import NetworkSpec
from .league import League, Seating

if TYPE_CHECKING:
    from .algorithms import IQL, PPO, QMIX, VDN, Algorithm, StateEncoder
    from .policies import Outputs, Policies
    from .replay import ReplayBuffer
    from .rollout import Batch, Rollout, WorldBatch
    from .runs import train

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
    "Policies",
    "ReplayBuffer",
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
    "Batch": "rollout",
    "WorldBatch": "rollout",
    "StateEncoder": "algorithms",
    "Outputs": "policies",
    "Policies": "policies",
    "ReplayBuffer": "replay",
    "Rollout": "rollout",
    "train": "runs",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    extras.require("train", "torch", "safetensors", "tensorboard", "filelock")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
