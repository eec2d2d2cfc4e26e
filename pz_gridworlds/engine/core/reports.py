"""Each step's rewards, flags and infos, gathered from the agents' records into arrays."""

from __future__ import annotations

import ctypes
import struct
from functools import cache, lru_cache
from itertools import starmap
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numpy.typing import NDArray

from .fields import Mark
from .kernels import WHOLE_RECORD
from .lowering import I64, check_index, offset
from .primitives import compiles
from .records import Layout
from .spans import Span

_RESULTS = ("reward", "terminated", "truncated")


@cache
def columns(layout: Layout) -> list[tuple[str, Any, int]]:
    """Each reported field's name, type and offset. Wide ones lead, so all stay aligned."""
    types = {}
    for name in (*_RESULTS, *layout.marked(Mark.INFO), "unshaped_reward"):
        number = layout.fields[name].number
        types[name] = np.dtype(np.float32 if number is ctypes.c_double else number)
    ordered = sorted(types.items(), key=lambda item: -item[1].itemsize)
    offsets = np.cumsum([0] + [dtype.itemsize for _, dtype in ordered]).tolist()
    return [(name, dtype, start) for (name, dtype), start in zip(ordered, offsets, strict=False)]


@cache
def as_struct(layout: Layout, shape: tuple[int, ...]) -> np.dtype[Any]:
    """A whole report: columns with an entry for every slot, and then one for every world."""
    fields = [(name, dtype, shape) for name, dtype, _ in columns(layout)]
    return np.dtype([*fields, ("world_done", bool, shape[:1])], align=True)


class RowReader:
    """The same report for a single world, as Python's own numbers."""

    def __init__(self, layout: Layout, records: NDArray[Any], infos: list[str]) -> None:
        names = sorted({*_RESULTS, *infos}, key=layout.offsets.__getitem__)
        codes, end = "=", 0
        for name in names:
            number = np.dtype(layout.fields[name].number)
            codes += f"{layout.offsets[name] - end}x{'q' if number == np.int64 else number.char}"
            end = layout.offsets[name] + number.itemsize
        self._rows = struct.Struct(f"{codes}{layout.size - end}x").iter_unpack
        self._memory = records.view(np.uint8).data

        @lru_cache(maxsize=1024)  # most steps repeat a few rows
        def sort_out(*row: Any) -> tuple[float, bool, bool, dict[str, Any]]:
            info = dict(zip(names, row, strict=True))
            return info.pop("reward"), info.pop("terminated"), info.pop("truncated"), info

        self._sort_out = sort_out

    def read(self) -> list[tuple[float, bool, bool, dict[str, Any]]]:
        """Each seat's reward, two flags, and an info that must be copied."""
        return list(starmap(self._sort_out, self._rows(self._memory)))


def write_report(agent: Any, report: Span[int], slot: int, slots: int) -> None:
    for name, dtype, start in columns(agent._layout):
        np.frombuffer(report, dtype, slots, start * slots)[slot] = getattr(agent, name)  # type: ignore[call-overload]


WHOLE_RECORD.add(write_report)


@compiles(write_report)
def _write(
    context: Any, builder: Any, sig: Any, agent: Any, report: Any, slot: Any, slots: Any
) -> None:
    layout = sig.args[0].layout
    data, length = cgutils.unpack_tuple(builder, report, 2)
    for name, dtype, start in columns(layout):
        is_double = layout.fields[name].number is ctypes.c_double
        stored = ir.DoubleType() if is_double else ir.IntType(8 * dtype.itemsize)
        value = builder.load(
            builder.bitcast(offset(builder, agent, layout.offsets[name]), stored.as_pointer())
        )
        value = builder.fptrunc(value, ir.FloatType()) if is_double else value
        at = builder.add(builder.mul(slots, I64(start)), builder.mul(slot, I64(dtype.itemsize)))
        check_index(context, builder, at, length)
        builder.store(value, builder.bitcast(offset(builder, data, at), value.type.as_pointer()))
