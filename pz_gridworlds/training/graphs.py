"""CUDA graphs, with which the thousands of small kernels of an update need one call."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from torch.optim.optimizer import Optimizer, register_optimizer_step_pre_hook

from ..engine.runtime.device import Device

T = TypeVar("T")


class Graphed(Generic[T]):
    """`work`, whose Python runs twice: once to load its kernels, and once to be captured.

    A replay writes over the tensors that the capture has given. It follows weights, memories and
    options, since they change in place. Whenever `key` gives something new, all starts again.
    """

    def __init__(self, work: Callable[[], T], device: Device, key: Callable[[], object]) -> None:
        self._work, self._device, self._key = work, device, key
        self._last_key: object = None
        self._replay: Callable[[], None] | None = None

    def __call__(self) -> T:
        if (key := self._key()) != self._last_key:
            self._last_key, self._replay = key, None
            with self._device.warming_up(), _capturable_optimisers():
                return self._work()
        if self._replay is None:
            self._replay = self._device.capture(self._captured)
        else:
            self._replay()
        return self._result

    def _captured(self) -> None:
        self._result = self._work()


@contextmanager
def _capturable_optimisers() -> Iterator[None]:
    """Each of torch's optimisers that steps in here counts its steps on the device from now on."""
    with register_optimizer_step_pre_hook(_make_capturable), warnings.catch_warnings():
        # Torch takes a warm-up for a sign that no capture will follow.
        warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
        yield


def _make_capturable(optimiser: Optimizer, *_: object) -> None:
    for group in optimiser.param_groups:
        if group.get("capturable") is False:
            group["capturable"] = True
            for weight in group["params"]:
                if "step" in (state := optimiser.state.get(weight, {})):  # as after resuming
                    state["step"] = state["step"].to(weight.device)
