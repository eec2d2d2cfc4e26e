"""Large blocks of memory that are used again once nothing refers to them.

The allocator would give such a block back to the system, and each of its pages would then cost a
fault in every update: a tenth of the time of training.
"""

from __future__ import annotations

import weakref

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_MOST_SPARES = 4


class Recycler:
    def __init__(self) -> None:
        self._spares: list[NDArray[np.uint8]] = []

    def take(self, size: int) -> NDArray[np.uint8]:
        """At least so many bytes. They are zeros, or as their last user has left them."""
        try:
            block = self._spares.pop()
        except IndexError:
            block = np.empty(0, np.uint8)
        if len(block) < size:
            block = torch.zeros(size, dtype=torch.uint8, device="cpu").numpy()  # which is aligned
        weakref.finalize(lent := block[:], self._keep, block).atexit = False
        return lent

    def clone(self, tensor: Tensor) -> Tensor:
        if not tensor.is_cpu:
            return tensor.clone()
        block = torch.from_numpy(self.take(tensor.nbytes))[: tensor.nbytes]
        return block.view(tensor.dtype).view(tensor.shape).copy_(tensor)

    def _keep(self, block: NDArray[np.uint8]) -> None:
        if len(self._spares) < _MOST_SPARES:
            self._spares.append(block)
