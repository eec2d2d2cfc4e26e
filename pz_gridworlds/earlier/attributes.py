"""An algorithm's attributes in checkpoints before format 4, which held no outline of them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

OUTLINE = "$outline"  # the name of the tensor of JSON text that says what the others are


def outline_before_format_4(names: Iterable[str]) -> dict[str, Any]:
    """From its tensors' names: `number`, `tensor`, `module/key` or `optimiser/index/key`."""
    tree: dict[str, Any] = {}
    for name in names:
        *folders, last = name.split("/")
        branch = tree
        for folder in folders:
            branch = branch.setdefault(folder, {})
        branch[last] = name
    return {name: _node(name, branch, ["state"]) for name, branch in tree.items()}


def _node(path: str, branch: Any, kind: list[str]) -> list[Any]:
    if isinstance(branch, str):
        return ["at", path, "tensor", None]
    entries = [
        [["plain", k], _node(f"{path}/{k}", v, ["mapping", "dict"])] for k, v in branch.items()
    ]
    return ["at", path, *kind, entries]
