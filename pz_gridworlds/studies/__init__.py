"""Studies: conditions × seeds, trained and evaluated into one table. See docs/studies.md."""

from .. import extras

extras.require("train", "torch", "safetensors", "tensorboard", "filelock", "loky")

from .study import StudyError, run_study  # noqa: E402

__all__ = ["StudyError", "run_study"]
