"""An NVIDIA GPU. Torch owns its memory, and kernels join torch's current stream."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property

import torch

from ...core.compiler import CompiledLoop, no_garbage_collection
from ..device import Device, Launch
from . import driver
from .ptx import libdevice, ptx_of

OLDEST = (7, 5)  # the compute capability for which the PTX is made


class Gpu(Device):
    holds_worlds = has_graphs = True

    def __init__(self, ordinal: int | None) -> None:
        """By default, torch's current one. Raises with whatever is missing."""
        if missing := _missing():
            raise RuntimeError(
                f'device="cuda" cannot be used: {"; ".join(missing)}. '
                'device="cudasim" runs the same kernels on the CPU.'
            )
        self._ordinal = torch.cuda.current_device() if ordinal is None else ordinal
        self.name = f"cuda:{self._ordinal}"
        if self._ordinal >= (count := torch.cuda.device_count()):
            raise ValueError(f"There is no GPU {self.name}. The last one is cuda:{count - 1}")
        if (capability := torch.cuda.get_device_capability(self._ordinal)) < OLDEST:
            raise RuntimeError(f"{self.name} has compute capability {capability}, below {OLDEST}")
        libdevice()
        self.torch_device = torch_device(self._ordinal)
        self._context = driver.context(self._ordinal)
        self._milestone: torch.cuda.Event | None = None

    def load(self, loop: CompiledLoop) -> Launch:
        function = _function(self._context, ptx_of(loop))

        def launch(blocks: int, values: Sequence[int], regions: object) -> None:
            stream = torch.cuda.current_stream(self._ordinal).cuda_stream
            self._context.launch(function, blocks, stream, values)

        return launch

    def free_bytes(self) -> float:
        unused = torch.cuda.memory_reserved(self._ordinal) - torch.cuda.memory_allocated(
            self._ordinal
        )
        return torch.cuda.mem_get_info(self._ordinal)[0] + unused

    def host_memory(self, size: int) -> torch.Tensor:
        """With unified addressing, pinned memory has the same address on every GPU."""
        return super().host_memory(size).pin_memory()

    def wait(self) -> None:
        torch.cuda.synchronize(self._ordinal)

    def keep_pace(self) -> None:
        if torch.cuda.is_current_stream_capturing():
            return
        if self._milestone is not None:
            self._milestone.synchronize()
        self._milestone = torch.cuda.current_stream(self._ordinal).record_event()

    @contextmanager
    def warming_up(self) -> Iterator[None]:
        """On the capture's stream, since autograd remembers where it first met each weight."""
        current = torch.cuda.current_stream(self._ordinal)
        self._side_stream.wait_stream(current)
        try:
            with torch.cuda.stream(self._side_stream):
                yield
        finally:
            current.wait_stream(self._side_stream)

    def capture(self, work: Callable[[], None]) -> Callable[[], None]:
        graph = torch.cuda.CUDAGraph()
        capturing = torch.cuda.graph(graph, stream=self._side_stream)
        # Freeing an older graph would spoil the capture.
        with torch.cuda.device(self._ordinal), no_garbage_collection(), capturing:
            work()
        graph.replay()
        return graph.replay

    @cached_property
    def _side_stream(self) -> torch.cuda.Stream:
        """CUDA cannot capture the default stream."""
        return torch.cuda.Stream(self._ordinal)  # type: ignore[no-untyped-call]


def torch_device(ordinal: int) -> torch.device:
    return torch.device("cuda", ordinal)


_function = cache(driver.Context.load)


def _missing() -> list[str]:
    missing = []
    if torch.version.cuda is None:
        missing.append(f"torch {torch.__version__} is a CPU-only build, without CUDA")
    try:
        driver.initialise()
    except OSError:
        missing.append(f"there is no NVIDIA driver ({driver.LIBRARY})")
    except driver.DriverError as error:
        is_absent = error.code == driver.NO_DEVICE
        missing.append("the driver finds no GPU" if is_absent else f"the driver's {error}")
    if not missing and not torch.cuda.is_available():
        missing.append(f"the driver is too old for torch's CUDA {torch.version.cuda}")
    return missing
