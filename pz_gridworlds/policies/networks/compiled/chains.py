"""A chain lists calls of kernels on matrices. One compiled call then runs them all.

Layers add their calls in order, each with the calls that take its gradient backwards. The chain
runs on each member in turn, a block of rows at a time, which stays in the processor's cache from
one kernel to the next. It holds no sizes of a batch and no addresses, so it serves any batch.
"""

from __future__ import annotations

import ctypes
import math
import threading
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache, cached_property
from itertools import accumulate
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

from ....engine.core.compiler import Loop, bind, call_loop
from ....engine.core.primitives import span_opener
from .vectors import LANES, Matrix, matrix_reader

Kernel = Callable[..., None]
Words: TypeAlias = "array[int]"

BLOCK = 128
_ROWS, _SEQUENCES = -1, -2  # as a matrix's size: the rows of this block; a member's sequences
_LINE = 64  # bytes, at which each matrix of the chain's own starts
_ARGUMENTS = 1024  # bytes at the start of the scratch, where a kernel finds its matrices
# A binding's first words: the batch's sizes, and the addresses of the chain's own memory.
_MEMBERS, _COUNT, _SEQUENCE_COUNT, _BLOCK_SIZE, _SCRATCH, _KEPT, _TENSORS = range(7)


class Pace(IntEnum):
    """What a matrix moves on with."""

    NEVER, MEMBER, ROW, SEQUENCE, BLOCK = range(5)


@dataclass(frozen=True)
class Operand:
    """Where a kernel's `Matrix` will lie."""

    home: Slot | _Own
    offset: int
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
        """If it is the chain's own, with what fills its last vector."""
        is_own = isinstance(self.home, _Own)
        return replace(self, cols=_rounded(self.cols, LANES)) if is_own else self


class _Call(NamedTuple):
    kernel: Kernel
    operands: Sequence[Operand]
    is_once: bool


class Slot(NamedTuple):
    """A tensor that a binding gives."""

    name: str
    word: int
    dtype: torch.dtype
    pace: Pace
    size: int  # its numbers for each step of that pace


@dataclass(eq=False)
class _Own:
    """The memory of one of the chain's own matrices."""

    size: int
    is_gradient: bool
    is_by_row: bool
    also_in: Slot | None = None  # an output that could hold it in its place


class _Place(NamedTuple):
    word: int
    offset: int
    pace: Pace
    stride: int  # the bytes that it moves at that pace


class Chain:
    def __init__(self) -> None:
        self.slots: dict[str, Slot] = {}
        self.is_sequential = False  # whether a block must not hold two steps of one sequence
        self._constants: dict[str, Tensor] = {}
        self._owns: list[_Own] = []
        self._forward: list[_Call] = []
        self._backward: list[_Call] = []
        self._calls = self._forward
        self._thread = threading.local()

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
        slot = self.slots.setdefault(
            name, Slot(name, _TENSORS + len(self.slots), dtype, pace, size)
        )
        cols = size if pace in (Pace.ROW, Pace.SEQUENCE) or not shape else shape[-1]
        rows = {Pace.ROW: _ROWS, Pace.SEQUENCE: _SEQUENCES}.get(pace, size // max(cols, 1))
        gradient = self.tensor(gradient_of(name), pace, shape) if has_gradient else None
        return Operand(slot, 0, rows, cols, cols * item, item, gradient)

    def constant(self, values: Tensor | Sequence[float]) -> Operand:
        tensor = values if isinstance(values, Tensor) else torch.tensor(values, dtype=torch.float32)
        self._constants[name := f"constant {len(self._constants)}"] = tensor.contiguous()
        return self.tensor(name, Pace.NEVER, tensor.shape, tensor.dtype)

    def matrix(
        self, cols: int, dtype: torch.dtype = torch.float32, has_gradient: bool = False
    ) -> Operand:
        """With a row for each of the batch's. It is kept for any backward calls that read it."""
        gradient = self._own(_ROWS, cols, 4, is_gradient=True) if has_gradient else None
        return replace(self._own(_ROWS, cols, dtype.itemsize), gradient=gradient)

    def scratch(self, cols: int, rows: int) -> Operand:
        """It lasts from block to block. What no call writes stays zero."""
        return self._own(rows, cols, 4)

    def zeros(self, cols: int) -> Operand:
        return self.scratch(cols, 1).repeated()

    def may_move(self, matrix: Operand, output: Operand) -> None:
        """Rather than keep a matrix and copy it to this output, the chain may keep it there."""
        is_alike = matrix.offset == 0 and matrix.row_step == output.row_step
        if is_alike and isinstance(matrix.home, _Own) and isinstance(output.home, Slot):
            matrix.home.also_in = output.home

    def _own(self, rows: int, cols: int, item: int, is_gradient: bool = False) -> Operand:
        row_step, is_by_row = _rounded(cols * item, _LINE), rows == _ROWS
        self._owns.append(
            own := _Own(row_step * (BLOCK if is_by_row else rows), is_gradient, is_by_row)
        )
        return Operand(own, 0, rows, cols, row_step, item)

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
        """The tensors that must stay as they are until the backward pass."""
        homes = (each.home for call in self._backward for each in call.operands)
        slots = (home if isinstance(home, Slot) else home.also_in for home in homes)
        return {slot.name for slot in slots if slot}

    # Programs, as `_run` reads them.

    @cached_property
    def _acting(self) -> Words:
        return self._program(self._forward, self._in_scratch)

    @cached_property
    def _learning(self) -> Words:
        moved = {own.also_in for own in self._kept[0]}
        calls = [call for call in self._forward if call.operands[0].home not in moved]
        return self._program(calls, self._in_scratch | self._kept[0])

    @cached_property
    def _returning(self) -> Words:
        cleared = sum(own.size for own in self._owns if own.is_gradient)
        return self._program(self._backward, self._in_scratch | self._kept[0], True, cleared)

    def _program(
        self, calls: Sequence[_Call], places: Places, is_backwards: bool = False, cleared: int = 0
    ) -> Words:
        words = [len(calls), is_backwards, cleared // 8]
        for kernel, operands, is_once in calls:
            words += [_loop_of(kernel).address, is_once, len(operands)]
            for each in operands:
                word, start, *pace = (
                    places[each.home] if isinstance(each.home, _Own) else _place_of(each.home)
                )
                words += [word, start + each.offset, *pace]
                words += [each.rows, each.cols, each.row_step, each.col_step]
        return array("q", words)

    @cached_property
    def _in_scratch(self) -> Places:
        """After a kernel's arguments come the gradients, which are cleared for each block."""
        owns = sorted(self._owns, key=lambda own: not own.is_gradient)
        starts = accumulate((own.size for own in owns), initial=_ARGUMENTS)
        return {
            own: _Place(_SCRATCH, start, Pace.NEVER, 0)
            for own, start in zip(owns, starts, strict=False)
        }

    @cached_property
    def _kept(self) -> tuple[Places, int]:
        """The matrices that the backward calls read, and their bytes for each block."""
        read = {each.home for call in self._backward for each in call.operands}
        owns = [own for own in self._owns if own in read and own.is_by_row and not own.is_gradient]
        places = {own: _place_of(own.also_in) for own in owns if own.also_in}
        owns = [own for own in owns if not own.also_in]
        *starts, size = accumulate((own.size for own in owns), initial=0)
        return places | {
            own: _Place(_KEPT, at, Pace.BLOCK, size) for own, at in zip(owns, starts, strict=True)
        }, size

    @cached_property
    def _words(self) -> Words:
        """A binding's, with only the constants given."""
        words = array("q", [0] * (_TENSORS + len(self.slots)))
        for name, tensor in self._constants.items():
            words[self.slots[name].word] = tensor.data_ptr()
        return words

    def _scratch(self) -> int:
        """The address of this thread's."""
        if not (own := vars(self._thread)):
            size = _ARGUMENTS + sum(each.size for each in self._owns)
            own["bytes"] = torch.zeros(size, dtype=torch.uint8, device="cpu")
        address: int = own["bytes"].data_ptr()
        return address


Places = dict[_Own, _Place]


def _place_of(slot: Slot) -> _Place:
    return _Place(slot.word, 0, slot.pace, slot.size * slot.dtype.itemsize)


class Binding:
    """A chain's tensors for one batch. They must outlive its runs."""

    def __init__(self, chain: Chain, members: int = 1, rows: int = 1, sequences: int = 0) -> None:
        self._chain, self.words = chain, chain._words[:]
        self._counts = 1, members, members * rows, members * sequences
        block = max(min(BLOCK, sequences), 1) if chain.is_sequential else BLOCK
        self.words[:_SCRATCH] = array("q", (members, rows, sequences, block))

    def give(self, names: Iterable[str], tensors: Iterable[Tensor | None]) -> None:
        """None takes one back. All that the kernels trust is checked here."""
        slots, words, counts = self._chain.slots, self.words, self._counts
        for name, tensor in zip(names, tensors, strict=True):
            _, word, dtype, pace, size = slots[name]
            if tensor is None:
                words[word] = 0
                continue
            is_plain = tensor.is_cpu and tensor.is_contiguous() and tensor.dtype is dtype
            if not is_plain or tensor.numel() != size * counts[pace]:
                raise ValueError(
                    f"{name} must hold {size * counts[pace]} numbers of {dtype} side by side, but "
                    f"is a {tensor.dtype} tensor on {tensor.device}, shaped {tuple(tensor.shape)}"
                )
            words[word] = tensor.data_ptr()

    def run(self, rows: int | None = None) -> None:
        """Forwards, for good. A single member's single step may be cut to its first `rows`."""
        if rows is not None:
            assert self._counts[Pace.MEMBER] == 1
            assert rows <= self._counts[Pace.ROW]
            self.words[_COUNT] = self.words[_SEQUENCE_COUNT] = rows
        self._run(self._chain._acting)

    def forward(self) -> Tensor:
        """Gives what `backward` needs."""
        members, rows, _, block = self.words[:_SCRATCH]
        size = members * -(-rows // block) * self._chain._kept[1]
        kept = torch.empty(size, dtype=torch.uint8, device="cpu")
        self._run(self._chain._learning, kept.data_ptr())
        return kept

    def backward(self, kept: Tensor) -> None:
        """It adds to the gradients that it has been given."""
        self._run(self._chain._returning, kept.data_ptr())

    def as_call(self) -> tuple[int, int]:
        """The loop that `run` calls on this thread, and its argument before `words`."""
        self.words[_SCRATCH] = self._chain._scratch()
        return _runner().address, self._chain._acting.buffer_info()[0]

    def _run(self, program: Words, kept: int = 0) -> None:
        self.words[_SCRATCH], self.words[_KEPT] = self._chain._scratch(), kept
        _runner()(program.buffer_info()[0], self.words.buffer_info()[0])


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
    arguments = open_words(binding[_SCRATCH], _ANY)
    gradients = open_words(binding[_SCRATCH] + _ARGUMENTS, _ANY)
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
