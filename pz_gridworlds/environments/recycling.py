"""Large blocks of memory that are used again once nothing refers to them.

The allocator would give such a block back to the system, and each of its pages would then cost a
fault in every update: a tenth of the time of training.
"""

from __future__ import annotations

import weakref
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

_MOST_SPARES = 4


class Recycler:
    """For tensors of one shape and type."""

    def __init__(self) -> None:
        self._spares: list[NDArray[Any]] = []

    def clone(self, tensor: Tensor) -> Tensor:
        if not tensor.is_cpu:
            return tensor.clone()
        block = self._spares.pop() if self._spares else torch.empty_like(tensor).numpy()
        weakref.finalize(lent := block[:], self._keep, block).atexit = False
        return torch.from_numpy(lent).copy_(tensor)

    def _keep(self, block: NDArray[Any]) -> None:
        if len(self._spares) < _MOST_SPARES:
            self._spares.append(block)
