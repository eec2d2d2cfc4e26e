"""The checkpoint file: tensors and one JSON description, in the safetensors format."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from ..engine.files import PathLike, checked_path, write_atomically

FORMAT_VERSION = 1
LATEST = "checkpoint.safetensors"  # in a run's folder
MAX_BYTES = 4 * 2**30
_KEY = "pz_gridworlds"

Tensors = dict[str, Tensor]


def save(path: Path, description: dict[str, Any], tensors: Tensors) -> None:
    metadata = {_KEY: json.dumps({"format": FORMAT_VERSION, **description})}
    own = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    write_atomically(path, safetensors.torch.save(own, metadata))


def load(path: PathLike) -> tuple[dict[str, Any], Tensors]:
    """From a file, or a run's folder."""
    file = checked_path(
        Path(path, LATEST) if os.path.isdir(path) else path, "checkpoint", MAX_BYTES
    )
    try:
        with safetensors.safe_open(file, "pt") as opened:
            description = json.loads(opened.metadata()[_KEY])
            version = description["format"]
            names = opened.keys()
            tensors = {name: opened.get_tensor(name) for name in names}
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise ValueError(
            f"{str(file)!r} is damaged, or no checkpoint of ours: {error!r}"
        ) from error
    if version != FORMAT_VERSION:
        raise ValueError(f"{str(file)!r} has format {version!r}. Upgrade pz_gridworlds to open it.")
    return description, tensors


def prefixed(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Tensors) -> Tensors:
    start = f"{prefix}/"
    return {k.removeprefix(start): tensor for k, tensor in tensors.items() if k.startswith(start)}
