"""Moving rows of any type between the worlds' order and the members'."""

from __future__ import annotations

import ctypes
import math
from functools import cache

import torch
from torch import Tensor

from ....engine.core.compiler import Loop, bind
from ....engine.core.kernels import kernel
from ....engine.core.primitives import copy, span_opener
from ....engine.core.stages import open_words
from . import passes
from .chains import Chain, Operand, check_widths
from .vectors import Matrix, byte_at, long_at, number_at, prefetch, put_byte, put_double

_AHEAD, _MOST_FETCHED = 12, 1024  # rows and bytes. A minibatch's rows lie all over a rollout
_open_bytes = span_opener(ctypes.c_uint8)


@kernel
def _move(target: int, source: int, size: int) -> None:
    """A copy of a known size is no call, so the usual ones are spelt out."""
    if size == 4:
        copy(_open_bytes(source, 4), _open_bytes(target, 4))
    elif size == 8:
        copy(_open_bytes(source, 8), _open_bytes(target, 8))
    else:
        copy(_open_bytes(source, size), _open_bytes(target, size))


def takes_rows(tensor: Tensor, places: Tensor) -> bool:
    """Whether `take_rows` can."""
    is_plain = tensor.is_cpu and tensor.is_contiguous() and not tensor.requires_grad
    are_plain = places.is_cpu and places.is_contiguous() and places.dtype is torch.int64
    return passes.IS_ON and is_plain and are_plain


def take_rows(tensor: Tensor, axes: int, places: Tensor) -> Tensor:
    """`tensor.flatten(0, axes - 1)[places]`."""
    shape, count = tensor.shape, math.prod(tensor.shape[:axes])
    out = tensor.new_empty(places.shape + shape[axes:])
    size = tensor.nbytes // max(count, 1)
    _taker()(out.data_ptr(), tensor.data_ptr(), count, size, places.data_ptr(), places.numel())
    return out


@cache
def _taker() -> Loop:
    return bind(_take, unchecked=True)


def _take(out: int, source: int, count: int, size: int, places_at: int, length: int) -> None:
    places = open_words(places_at, length)
    for i in range(length):
        if not 0 <= places[i] < count:
            raise IndexError("A batch's tensor has fewer steps than its others")
        later = source + places[min(i + _AHEAD, length - 1)] * size
        for line in range(later, later + min(size, _MOST_FETCHED) * (size > 8), 64):
            prefetch(line)
        _move(out + i * size, source + places[i] * size, size)


def gather(chain: Chain, out: Operand, source: Operand, places: Operand, sharers: int = 1) -> None:
    """out = source[places // sharers]"""
    check_widths(out, source)
    chain.call(_gather, out, source, places, chain.constant([sharers]))


@kernel
def _gather(out: Matrix, source: Matrix, places: Matrix, sharers: Matrix) -> None:
    count, size = int(number_at(sharers, 0, 0)), out.cols * out.col_step
    for i in range(out.rows):
        place = long_at(places, i, 0) // count if count > 1 else long_at(places, i, 0)
        _move(out.address + i * out.row_step, source.address + place * source.row_step, size)


def scatter(chain: Chain, out: Operand, source: Operand, places: Operand) -> None:
    """out[places] = source"""
    check_widths(out, source)
    chain.call(_scatter, out, source, places)


@kernel
def _scatter(out: Matrix, source: Matrix, places: Matrix) -> None:
    size = source.cols * source.col_step
    for i in range(source.rows):
        target = out.address + long_at(places, i, 0) * out.row_step
        _move(target, source.address + i * source.row_step, size)


def either(chain: Chain, out: Operand, first: Operand, second: Operand) -> None:
    """Whether any byte of two rows is set."""
    chain.call(_either, out, first, second)


@kernel
def _either(out: Matrix, first: Matrix, second: Matrix) -> None:
    for i in range(out.rows):
        bits = 0
        for flags in (first, second):
            for j in range(flags.cols):
                bits |= byte_at(flags, i, j)
        put_byte(out, i, 0, bits != 0)


def rescale(chain: Chain, out: Operand, x: Operand, middle: Operand, reach: Operand) -> None:
    """out = middle + x × reach, as float64. What is not finite counts as 0."""
    chain.call(_rescale, out, x, middle, reach)


@kernel
def _rescale(out: Matrix, x: Matrix, middle: Matrix, reach: Matrix) -> None:
    for i in range(out.rows):
        for j in range(out.cols):
            number = number_at(x, i, j) if math.isfinite(number_at(x, i, j)) else 0.0
            put_double(out, i, j, number_at(middle, 0, j) + number * number_at(reach, 0, j))
