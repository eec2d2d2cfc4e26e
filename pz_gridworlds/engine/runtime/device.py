"""What the worlds and the trainer need of a device. Only its tensors need torch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ..core.compiler import CompiledLoop

if TYPE_CHECKING:
    import torch


class Region(NamedTuple):
    """Some of a device's memory. `name_of` says what lies at an offset into it."""

    address: int
    size: int
    name_of: Callable[[int], str]


# Takes the number of blocks, the kernel's parameters, and what gives the memory that it may use.
Launch = Callable[[int, Sequence[int], Callable[[], Iterable[Region]]], None]


class Device:
    """By itself it holds tensors, and leaves the worlds to the CPU. A subclass holds them too.

    Work is queued on it, and runs in that order.
    """

    name = "cpu"
    holds_worlds = False
    has_graphs = False

    def __init__(self, name: str | None = None) -> None:
        self.name = name or self.name

    @cached_property
    def torch_device(self) -> torch.device:
        import torch

        return torch.empty(0, device=self.name).device

    def load(self, loop: CompiledLoop) -> Launch:
        raise NotImplementedError

    def free_bytes(self) -> float:
        raise NotImplementedError

    def host_memory(self, size: int) -> torch.Tensor:
        """Zeroed bytes that kernels write to, and that the host reads without a copy."""
        import torch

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


CPU = Device()


def kind_of(name: object) -> str:
    """Without its number, as in `cuda` for `cuda:1`."""
    return str(name).partition(":")[0]
