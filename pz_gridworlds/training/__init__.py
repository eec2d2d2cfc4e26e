"""Training with PPO. `league` and `seating` need no torch, and suit any trainer."""

from typing import TYPE_CHECKING, Any

from .league import League
from .seating import Seating

if TYPE_CHECKING:
    from .run import train

__all__ = ["League", "Seating", "train"]


def __getattr__(name: str) -> Any:
    if name != "train":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .run import train

    return train
