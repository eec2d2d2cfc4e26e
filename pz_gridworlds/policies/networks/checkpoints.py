"""The checkpoint file: tensors and a JSON description, in the safetensors format."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from ...earlier.attributes import OUTLINE, outline_before_format_4
from ...earlier.recipes import as_format_4
from ...foundation.files import LATEST as LATEST
from ...foundation.files import PathLike, checked_path, refuse_other_kinds, write_atomically
from ...foundation.serialise import StoredClassError
from .format_1 import migrate
from .network import Tensors

FORMAT_VERSION = 4
MAX_BYTES = 4 * 2**30
_KEY = "pz_gridworlds"
# Each is a tensor of JSON text, since maps and cases may outgrow the header.
_TEXTS = ("options", "first_options")
_DAMAGE = (LookupError, TypeError, ValueError, AttributeError, RuntimeError)
_FOREIGN = (
    "It holds pickles, which can run any code, so we never open it. Load it in a function of "
    "your own and name that as module:function: see docs/integrations.md."
)
_ADVICE = {
    "a zip archive": f"Stable-Baselines3 and torch.save write those. {_FOREIGN}",
    "a Python pickle": _FOREIGN,
}


def save(path: Path, description: dict[str, Any], tensors: Tensors) -> None:
    header = {"format": FORMAT_VERSION, **description}
    own = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    for name in (_TEXTS[0], *header.keys() & _TEXTS[1:]):
        own[name] = as_json(header.pop(name, {}))
    write_atomically(path, safetensors.torch.save(own, {_KEY: json.dumps(header)}))


def load(path: PathLike) -> tuple[dict[str, Any], Tensors]:
    """From a file, or a run's folder. An earlier format comes as the present one would."""
    named = Path(path, LATEST) if os.path.isdir(path) else path
    if os.path.isdir(path) and Path(path, "rllib_checkpoint.json").exists():
        raise ValueError(f"{os.fspath(path)!r} is RLlib's checkpoint, not ours. {_FOREIGN}")
    file = checked_path(named, "checkpoint", MAX_BYTES)
    try:
        with blaming(str(file), "is damaged, or no checkpoint of ours"):
            version, description, tensors = _read(file)
    except ValueError:
        refuse_other_kinds(file, "checkpoint", _ADVICE)
        raise
    if version not in (1, 2, 3, FORMAT_VERSION):
        raise ValueError(f"{str(file)!r} has format {version!r}. Upgrade pz_gridworlds to open it.")
    return description, tensors


@contextmanager
def blaming(name: str, verdict: str = "is damaged") -> Iterator[None]:
    """Around the reading of a checkpoint. What this process lacks is not the file's fault."""
    try:
        yield
    except StoredClassError as error:
        raise ValueError(f"Cannot open the checkpoint {name!r}. {error}") from error
    except (safetensors.SafetensorError, *_DAMAGE) as error:
        if "allocate memory" in str(error):  # on the CPU, torch has no class for it
            raise MemoryError(f"Out of memory, in opening the checkpoint {name!r}") from error
        raise ValueError(f"The checkpoint {name!r} {verdict}: {error!r}") from error


def _read(file: Path) -> tuple[object, dict[str, Any], Tensors]:
    with safetensors.safe_open(file, "pt") as opened:
        description = json.loads(opened.metadata()[_KEY])
        version, names = description.pop("format"), opened.keys()
        # Cloned, since Windows cannot replace a file that is still mapped.
        tensors = {name: opened.get_tensor(name).clone() for name in names}
    if version == 1:
        description, tensors = migrate(description, tensors)
    elif version in (2, 3, FORMAT_VERSION):
        texts = [name for name in _TEXTS if name in tensors or name == _TEXTS[0]]
        description |= {name: from_json(tensors.pop(name)) for name in texts}
    if version in (1, 2, 3):
        description = as_format_4(description, version)
        if outline := outline_before_format_4(under("algorithm", tensors)):
            tensors[f"algorithm/{OUTLINE}"] = as_json(outline)
    return version, description, tensors


def is_ours(path: Path) -> bool:
    try:
        with safetensors.safe_open(path, "pt") as opened:
            return _KEY in (opened.metadata() or {})
    except (safetensors.SafetensorError, OSError):
        return False


def as_json(data: object) -> torch.Tensor:
    """Its JSON text, as bytes."""
    return torch.frombuffer(bytearray(json.dumps(data).encode()), dtype=torch.uint8)


def from_json(text: torch.Tensor) -> Any:
    return json.loads(text.numpy().tobytes())


def prefixed(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Tensors) -> Tensors:
    start = f"{prefix}/"
    return {k.removeprefix(start): tensor for k, tensor in tensors.items() if k.startswith(start)}
