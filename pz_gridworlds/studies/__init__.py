"""Studies: conditions × seeds, trained and evaluated into one table. See docs/studies.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .. import extras

if TYPE_CHECKING:
    from .study import StudyError, run_study

__all__ = ["StudyError", "run_study"]


def __getattr__(name: str) -> Any:
    """They need torch, which reading a study's file does not."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    extras.require("train", "torch", "safetensors", "tensorboard", "filelock", "loky")
    return getattr(import_module(f"{__name__}.study"), name)
