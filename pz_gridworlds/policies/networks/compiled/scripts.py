"""A script repeats some chains and other loops for each of several steps, in one compiled call."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from ....engine.core.compiler import Loop, bind, call_loop
from ....engine.core.stages import open_words
from .chains import Binding, Chain

_CALL = 4  # words: a loop's address and its arguments


class Script:
    def __init__(self, steps: int) -> None:
        self._steps = np.arange(steps)
        self._calls: list[NDArray[np.int64]] = []
        self._held: list[object] = []  # all that the calls point to
        self._checks: list[Callable[[int], object]] = []

    def add_chain(
        self, chain: Chain, fixed: Mapping[str, Tensor], by_step: Mapping[str, Tensor], **sizes: int
    ) -> None:
        """The tensors `by_step` are led by the steps. The `sizes` are a `Binding`'s."""
        binding = Binding(chain, **sizes)
        binding.give([*fixed, *by_step], [*fixed.values(), *(each[0] for each in by_step.values())])
        call = binding.as_call()
        words = np.tile(binding.words, (len(self._steps), 1))
        for name, tensor in by_step.items():
            assert len(tensor) >= len(self._steps)
            words[:, chain.slots[name].word] += self._steps * tensor.stride(0) * tensor.itemsize
        self._held += binding, words, fixed, by_step
        self._add(*call, words.ctypes.data + self._steps * words.strides[0], 0)

    def add_loop(self, call: tuple[int, int, int, int], check: Callable[[int], object]) -> None:
        """`check` gets any negative result, and raises the error that it stands for."""
        self._checks.append(check)
        self._add(*call)

    def run(self, steps: range) -> None:
        rows = self._table[steps.start : steps.stop]
        if (result := _runner().entry(rows.ctypes.data, rows.size)) < 0:
            (check,) = self._checks  # the kernels of chains that play never raise
            check(result)

    def _add(self, *words: int | NDArray[np.int64]) -> None:
        self._calls.append(call := np.empty((len(self._steps), _CALL), np.int64))
        for column, word in zip(call.T, words, strict=True):
            column[:] = word

    @cached_property
    def _table(self) -> NDArray[np.int64]:
        return np.concatenate(self._calls, axis=1)


@cache
def _runner() -> Loop:
    return bind(_run, unchecked=True)


def _run(calls_at: int, size: int) -> int:
    calls = open_words(calls_at, size)
    for at in range(0, size, _CALL):
        result = call_loop(calls[at], calls[at + 1], calls[at + 2], calls[at + 3], 0, 0)
        if result < 0:
            return result
    return 0
