"""A chain lists calls of kernels on matrices. One compiled call then runs them all.

Layers add their calls in order, each with the calls that take its gradient backwards. The chain
runs on each member in turn, a block of rows at a time, which stays in the processor's cache from
one kernel to the next. It holds no sizes of a batch and no addresses, so it serves any batch.
"""

from __future__ import annotations

import ctypes
import math
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache, cached_property
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

from ....engine.core.compiler import Loop, bind, call_loop
from ....engine.core.primitives import span_opener
from .recycling import Recycler
from .vectors import LANES, Matrix, matrix_reader

Kernel = Callable[..., None]
Words: TypeAlias = "array[int]"

BLOCK = 64
_ROWS, _SEQUENCES = -1, -2  # as a matrix's size: the rows of this block; a member's sequences
_LINE = 64  # bytes, at which each matrix of the chain's own starts
_ARGUMENTS = 1024  # bytes at the start of the scratch, where a kernel finds its matrices
# A binding's first words: the batch's sizes, and the addresses of the chain's own memory.
_MEMBERS, _COUNT, _SEQUENCE_COUNT, _BLOCK_SIZE, _SCRATCH, _KEPT, _GRADIENTS, _TENSORS = range(8)


class Pace(IntEnum):
    """What a matrix moves on with."""

    NEVER, MEMBER, ROW, SEQUENCE, BLOCK = range(5)


@dataclass(frozen=True)
class Operand:
    """Where a kernel's `Matrix` will lie."""

    word: int  # of a binding, which holds its tensor's address
    offset: int
    pace: Pace
    stride: int  # the bytes that it moves at that pace
    rows: int
    cols: int
    row_step: int
    col_step: int
    gradient: Operand | None = None  # to which the backward calls add

    @property
    def grad(self) -> Operand:
        assert self.gradient
        return self.gradient

    @property
    def T(self) -> Operand:
        turned = {"row_step": self.col_step, "col_step": self.row_step, "gradient": None}
        return replace(self, rows=self.cols, cols=self.rows, **turned)  # type: ignore[arg-type]

    def columns(self, start: int, stop: int) -> Operand:
        gradient = self.gradient and self.gradient.columns(start, stop)
        offset = self.offset + start * self.col_step
        return replace(self, offset=offset, cols=stop - start, gradient=gradient)

    def repeated(self) -> Operand:
        """Its first row, as every row."""
        return replace(self, row_step=0)

    def padded(self) -> Operand:
        """In the chain's scratch, with the zeros that fill its last vector."""
        is_scratch = self.word in (_SCRATCH, _GRADIENTS)
        return replace(self, cols=_rounded(self.cols, LANES)) if is_scratch else self


class _Call(NamedTuple):
    kernel: Kernel
    operands: Sequence[Operand]
    is_once: bool


class Slot(NamedTuple):
    """A tensor that a binding gives."""

    word: int
    dtype: torch.dtype
    pace: Pace
    size: int  # its numbers for each step of that pace


class Chain:
    def __init__(self) -> None:
        self.slots: dict[str, Slot] = {}
        self._constants: dict[str, Tensor] = {}
        self.is_sequential = False  # whether a block must not hold two steps of one sequence
        self._bytes = {_SCRATCH: _ARGUMENTS, _KEPT: 0, _GRADIENTS: 0}
        self._memories = Recycler()
        self._forward: list[_Call] = []
        self._backward: list[_Call] = []
        self._calls = self._forward

    # Matrices.

    def tensor(
        self,
        name: str,
        pace: Pace,
        shape: Sequence[int],
        dtype: torch.dtype = torch.float32,
        has_gradient: bool = False,
    ) -> Operand:
        """One that a binding gives, with this `shape` for each step of its `pace`.

        Calls are skipped if they need one that it has not given.
        """
        size, item = math.prod(shape), dtype.itemsize
        slot = self.slots.setdefault(name, Slot(_TENSORS + len(self.slots), dtype, pace, size))
        cols = size if pace in (Pace.ROW, Pace.SEQUENCE) or not shape else shape[-1]
        rows = {Pace.ROW: _ROWS, Pace.SEQUENCE: _SEQUENCES}.get(pace, size // max(cols, 1))
        gradient = self.tensor(gradient_of(name), pace, shape) if has_gradient else None
        return Operand(slot.word, 0, pace, size * item, rows, cols, cols * item, item, gradient)

    def constant(self, values: Tensor | Sequence[float]) -> Operand:
        tensor = values if isinstance(values, Tensor) else torch.tensor(values, dtype=torch.float32)
        self._constants[name := f"constant {len(self._constants)}"] = tensor.contiguous()
        return self.tensor(name, Pace.NEVER, tensor.shape, tensor.dtype)

    def matrix(
        self, cols: int, dtype: torch.dtype = torch.float32, has_gradient: bool = False
    ) -> Operand:
        """With a row for each of the batch's. It is kept for the backward calls."""
        gradient = self._own(_GRADIENTS, _ROWS, cols, 4) if has_gradient else None
        return replace(self._own(_KEPT, _ROWS, cols, dtype.itemsize), gradient=gradient)

    def scratch(self, cols: int, rows: int = _ROWS) -> Operand:
        """It lasts from block to block. What no call writes stays zero."""
        return self._own(_SCRATCH, rows, cols, 4)

    def zeros(self, cols: int) -> Operand:
        return self.scratch(cols, 1).repeated()

    def _own(self, word: int, rows: int, cols: int, item: int) -> Operand:
        offset, row_step = self._bytes[word], _rounded(cols * item, _LINE)
        self._bytes[word] += row_step * (BLOCK if rows == _ROWS else rows)
        return Operand(word, offset, Pace.NEVER, 0, rows, cols, row_step, item)

    # Calls.

    def call(self, kernel: Kernel, *operands: Operand, once: bool = False) -> None:
        """With `once`, only for a member's first block."""
        self._calls.append(_Call(kernel, operands, once))

    @contextmanager
    def backwards(self) -> Iterator[None]:
        """The calls within run in the backward pass, before those of any earlier layer."""
        self._calls = []
        yield
        self._backward[:0], self._calls = self._calls, self._forward

    @cached_property
    def read_backwards(self) -> set[str]:
        words = {each.word for call in self._backward for each in call.operands}
        return {name for name, slot in self.slots.items() if slot.word in words}

    @cached_property
    def _words(self) -> Words:
        """A binding's, with only the constants given."""
        words = array("q", [0] * (_TENSORS + len(self.slots)))
        for name, tensor in self._constants.items():
            words[self.slots[name].word] = tensor.data_ptr()
        return words

    @cached_property
    def _acting(self) -> Words:
        return self._program(self._forward, keeps=False)

    @cached_property
    def _learning(self) -> Words:
        return self._program(self._forward, keeps=True)

    @cached_property
    def _returning(self) -> Words:
        return self._program(self._backward, keeps=True, is_backwards=True)

    def _program(self, calls: Sequence[_Call], keeps: bool, is_backwards: bool = False) -> Words:
        """As `_run` reads it."""
        words = [len(calls), is_backwards, self._bytes[_GRADIENTS] // 8 * is_backwards]
        for kernel, operands, is_once in calls:
            words += [_loop_of(kernel).address, is_once, len(operands)]
            for each in operands:
                moves = keeps and each.word == _KEPT
                pace = (Pace.BLOCK, self._bytes[_KEPT]) if moves else (each.pace, each.stride)
                words += [each.word, each.offset, *pace]
                words += [each.rows, each.cols, each.row_step, each.col_step]
        return array("q", words)


class Binding:
    """A chain's tensors for one batch. With `keeps`, it can run backwards too."""

    def __init__(
        self,
        chain: Chain,
        tensors: Mapping[str, Tensor],
        members: int = 1,
        rows: int = 1,
        sequences: int = 0,
        keeps: bool = False,
    ) -> None:
        block = max(min(BLOCK, sequences), 1) if chain.is_sequential else BLOCK
        sizes, frames = chain._bytes, members * -(-rows // block) if keeps else 1
        before_kept = sizes[_SCRATCH] + sizes[_GRADIENTS]
        self._chain, self._keeps = chain, keeps
        self._counts = 1, members, members * rows, members * sequences
        self._memory = chain._memories.take(before_kept + frames * sizes[_KEPT])
        self.words, start = chain._words[:], self._memory.ctypes.data
        own = members, rows, sequences, block, start, start + before_kept, start + sizes[_SCRATCH]
        self.words[:_TENSORS] = array("q", own)
        self.give(tensors)

    def give(self, tensors: Mapping[str, Tensor]) -> None:
        """They must outlive the runs. All that the kernels trust is checked here."""
        slots, words, counts = self._chain.slots, self.words, self._counts
        for name, tensor in tensors.items():
            word, dtype, pace, size = slots[name]
            wanted = size * counts[pace]
            is_plain = tensor.is_cpu and tensor.is_contiguous() and tensor.dtype == dtype
            if not is_plain or tensor.numel() != wanted:
                raise ValueError(
                    f"{name} must hold {wanted} numbers of {dtype} side by side, but is a "
                    f"{tensor.dtype} tensor on {tensor.device}, shaped {tuple(tensor.shape)}"
                )
            words[word] = tensor.data_ptr()

    def forward(self, rows: int | None = None) -> None:
        """A single member's single step may be cut to its first `rows`."""
        if rows is not None:
            assert self._counts[Pace.MEMBER] == 1
            assert rows <= self._counts[Pace.ROW]
            self.words[_COUNT] = self.words[_SEQUENCE_COUNT] = rows
        self._run(self._chain._learning if self._keeps else self._chain._acting)

    def backward(self, tensors: Mapping[str, Tensor]) -> None:
        """It adds to the gradients among `tensors`, which serve for this run alone."""
        assert self._keeps
        before = self.words[:]
        try:
            self.give(tensors)
            self._run(self._chain._returning)
        finally:
            self.words = before

    @property
    def call(self) -> tuple[int, int]:
        """The loop that `forward` calls, and its first argument. The second is `words`."""
        return _runner().address, _address(self._chain._acting)

    def _run(self, program: Words) -> None:
        _runner()(_address(program), _address(self.words))


def _address(words: Words) -> int:
    return words.buffer_info()[0]


def check_widths(*operands: Operand) -> None:
    if len(widths := {each.cols for each in operands}) > 1:
        raise ValueError(f"A layer was given rows of {' and '.join(map(str, widths))} numbers")


def gradient_of(name: str) -> str:
    return f"the gradient of {name}"


def _rounded(size: int, unit: int) -> int:
    return -(-size // unit) * unit


@cache
def _loop_of(kernel: Kernel) -> Loop:
    reader = matrix_reader(kernel.__code__.co_argcount)
    return bind(_apply, unchecked=True, work=kernel, matrices_at=reader)


@cache
def _runner() -> Loop:
    return bind(_run, unchecked=True)


work: Kernel
matrices_at: Callable[[int], tuple[Matrix, ...]]
open_words = span_opener(ctypes.c_int64)
_ANY = 2**40  # the length of a span whose end the program knows


def _apply(arguments: int) -> None:
    work(*matrices_at(arguments))


def _run(program_at: int, binding_at: int) -> int:
    program, binding = open_words(program_at, _ANY), open_words(binding_at, _ANY)
    arguments, gradients = (
        open_words(binding[_SCRATCH], _ANY),
        open_words(binding[_GRADIENTS], _ANY),
    )
    rows, sequences, size = binding[_COUNT], binding[_SEQUENCE_COUNT], binding[_BLOCK_SIZE]
    blocks = (rows + size - 1) // size
    for turn in range(binding[_MEMBERS] * blocks):
        member, done = turn // blocks, turn % blocks
        block = blocks - 1 - done if program[1] else done
        first = block * size
        moves = 0, member, member * rows + first, member * sequences, member * blocks + block
        sizes = min(size, rows - first), sequences
        for word in range(program[2]):
            gradients[word] = 0
        at = 3
        for _ in range(program[0]):
            loop, is_due, count = program[at], done == 0 or not program[at + 1], program[at + 2]
            at += 3
            for place in range(0, 6 * count, 6):
                address = binding[program[at]]
                is_due = is_due and address != 0
                arguments[place] = (
                    address + program[at + 1] + moves[program[at + 2]] * program[at + 3]
                )
                for field in range(1, 5):
                    value = program[at + 3 + field]
                    arguments[place + field] = value if value >= 0 else sizes[-1 - value]
                arguments[place + 5] = first
                at += 8
            failure = call_loop(loop, binding[_SCRATCH], 0, 0, 0, 0) if is_due else 0
            if failure < 0:
                return failure
    return 0
