"""What the worlds need of a device."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import torch

from ...core.compiler import CompiledLoop


class Region(NamedTuple):
    """Some of a device's memory. `name_of` says what lies at an offset into it."""

    address: int
    size: int
    name_of: Callable[[int], str]


# Takes the number of blocks, the kernel's parameters, and what gives the memory that it may use.
Launch = Callable[[int, Sequence[int], Callable[[], Iterable[Region]]], None]


class Device:
    """Work is queued on it, and runs in that order."""

    name: str
    torch_device: torch.device
    has_graphs = False

    def load(self, loop: CompiledLoop) -> Launch:
        raise NotImplementedError

    def free_bytes(self) -> float:
        raise NotImplementedError

    def host_memory(self, size: int) -> torch.Tensor:
        """Zeroed bytes that kernels write to, and that the host reads without a copy."""
        return torch.zeros(size, dtype=torch.uint8, device="cpu")

    def wait(self) -> None:
        """Until all its work is done."""

    def keep_pace(self) -> None:
        """Wait for the work that was queued before the previous call of this."""

    def warming_up(self) -> AbstractContextManager[None]:
        """Around the first run of some work that will be captured."""
        return nullcontext()

    def capture(self, work: Callable[[], None]) -> Callable[[], None]:
        """With `has_graphs`: do `work`, and give what queues the same kernels in one call."""
        raise NotImplementedError
