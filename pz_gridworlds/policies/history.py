"""A run's earlier checkpoints. `runs/a@0.5` names the one from half-way."""

from __future__ import annotations

import os
import re
from pathlib import Path

from .. import extras
from ..foundation.files import LATEST, PathLike, StoredText

HISTORY = "history"  # in a run's folder
MILESTONES = 10  # a run keeps its policies at its start, and after each of these equal parts
_AT_SHARE = re.compile(r"(.+)@([-+]?(?:\d+\.?\d*|\.\d+))")
_ROUNDING = 0.005  # of a share that is written with two decimals


def milestones_in(folder: Path) -> dict[int, Path]:
    """By their steps, the earliest first."""
    paths = (folder / HISTORY).glob(f"{'[0-9]' * 10}.safetensors")
    return {int(path.stem): path for path in sorted(paths)}


def split_share(name: str) -> tuple[str, float | None]:
    """What stands before any `@`, and the share after it."""
    if not (match := _AT_SHARE.fullmatch(name)):
        return name, None
    if not 0 <= (share := float(match[2])) <= 1:
        raise ValueError(f"In {name!r}, the share of the run after @ must lie between 0 and 1")
    return match[1], share


def is_kept(share: float) -> bool:
    """Whether every finished run has a checkpoint at this share."""
    return abs(share - round(share * MILESTONES) / MILESTONES) < 1e-9


def located(path: PathLike) -> PathLike:
    """The file that `folder@share` names. Any other path, and any text from a file, stays."""
    name = os.fspath(path)
    folder, share = (name, None) if os.path.exists(name) else split_share(name)
    if share is None or isinstance(path, StoredText) or not os.path.exists(folder):
        return path
    if not Path(folder, LATEST).is_file():
        raise ValueError(f"In {name!r}, a run's folder must stand before @, and {folder!r} is none")
    total, steps_each_update = _length_of(Path(folder))
    kept, target = milestones_in(Path(folder)), round(share * total)
    # A milestone follows the first update that reaches its mark.
    late = [steps for steps in kept if 0 <= steps - target < 2 * steps_each_update]
    near = [steps for steps in kept if abs(steps - target) <= _ROUNDING * total]
    if found := (late if is_kept(share) else []) or near:
        return kept[found[0]]
    shares = ", ".join(dict.fromkeys(f"{round(min(steps / total, 1), 2):g}" for steps in kept))
    raise ValueError(
        f"{folder!r} has no checkpoint at {share:g} of its {total:,} steps. A run keeps one in "
        f"{HISTORY}/ at each tenth, and this one has {f'them at {shares}' if kept else 'none'}"
    )


def _length_of(folder: Path) -> tuple[int, float]:
    """The steps that a run has been asked for, and those of an average update."""
    extras.require("train", "torch", "safetensors")
    from .networks import checkpoints

    header, _ = checkpoints.load(folder)
    with checkpoints.blaming(str(folder)):
        steps = int(header["steps"])
        return max(int(header.get("planned_steps") or steps), 1), steps / max(header["turns"], 1)
