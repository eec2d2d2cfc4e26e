"""A device's copy of tables of records, in which every address leads to the device's memory."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.lib.array_utils import byte_bounds
from numpy.typing import DTypeLike, NDArray

from ...core.fields import SCRATCH_GAP, Mark
from ...core.records import Layout
from ...core.storage import SLACK, Table
from ..device import Region

MOST_THREADS = 2**17  # of a kernel that uses Scratch spans: enough to fill a large GPU
SCRATCH_BYTES = 2**30  # or fewer threads, so that a table's Scratch spans take no more than this


class Block(NamedTuple):
    """The device's twin of an array that owns its memory."""

    start: int  # the array's address on the host
    tensor: torch.Tensor
    name_of: Callable[[int], str]


class DeviceMemory:
    """An array is copied when a table first leads to it, and its twin lives as long as it does."""

    def __init__(self, device: torch.device, threads: int) -> None:
        """`threads` is the most that any kernel could use."""
        self._device, self._threads = device, threads
        self._blocks: dict[int, Block] = {}
        self._scratch: dict[tuple[Table, str], Block] = {}

    def threads_of(self, table: Table) -> int:
        """How many threads can work in its Scratch spans."""
        return threads_for(self._threads, table.scratch_bytes)

    def address_of(self, table: Table) -> int:
        if id(_owner(table.rows)) not in self._blocks:
            self.store(table)
        return self.twin(table.rows.view(np.uint8)).data_ptr()

    def twin(self, view: NDArray[Any]) -> torch.Tensor:
        """The same view of the device's memory."""
        block, size = self._block(view, lambda _: "an array"), view.itemsize
        items = block.tensor.view(torch_type(view.dtype))
        strides = [stride // size for stride in view.strides]
        return items.as_strided(view.shape, strides, (view.ctypes.data - block.start) // size)

    def store(self, table: Table) -> None:
        """Copy a table and the spans of its records to the device."""
        for inner in table.tables.values():
            self.store(inner)
        self._block(table.rows, partial(_field_at, table.layout))
        rows = table.rows.view(np.uint8).copy().view(table.rows.dtype)
        for name in table.pointed_at:
            _address_column(rows, name)[:] = self._moved(table, name)
        self.twin(table.rows.view(np.uint8)).copy_(torch.from_numpy(rows.view(np.uint8)))
        self.store_arrays(span for name, span in table.spans.items() if name not in table.tables)

    def store_fields(self, table: Table, *names: str) -> None:
        """Only these numbers or references. The rest of each record stays as the device has it."""
        for name in names:
            is_pointer = table.layout.fields[name].is_pointer
            values = self._moved(table, name) if is_pointer else table.rows[name].copy()
            self.twin(table.rows[name].view(values.dtype)).copy_(torch.from_numpy(values))

    def store_arrays(self, arrays: Iterable[NDArray[Any]]) -> None:
        for array in arrays:
            self.twin(array).copy_(torch.from_numpy(array))

    def fetch(self, table: Table) -> None:
        """The other way round."""
        for inner in table.tables.values():
            self.fetch(inner)
        self.fetch_arrays(span for name, span in table.spans.items() if name not in table.tables)
        pointers = {name: table.rows[name].copy() for name in table.pointed_at}
        try:
            self.fetch_arrays([table.rows.view(np.uint8)])
        finally:
            for name, column in pointers.items():
                table.rows[name] = column

    def fetch_arrays(self, arrays: Iterable[NDArray[Any]]) -> None:
        for array in arrays:
            torch.from_numpy(array).copy_(self.twin(array))

    def clear_scratch(self) -> None:
        for block in self._scratch.values():
            block.tensor.zero_()

    def regions(self) -> list[Region]:
        blocks = (*self._blocks.values(), *self._scratch.values())
        return [Region(b.tensor.data_ptr(), len(b.tensor), b.name_of) for b in blocks]

    def _moved(self, table: Table, name: str) -> NDArray[np.int64]:
        """Where a field of each record points on the device."""
        addresses = _address_column(table.rows, name).astype(np.int64)
        target, label = table.pointed_at[name], f"{table.layout.cls.__name__}.{name}"
        if isinstance(target, Table):
            return addresses + (self.address_of(target) - target.rows.ctypes.data)
        if Mark.SCRATCH in table.layout.fields[name].marks:
            if (table, name) not in self._scratch:
                items = self.threads_of(table) * (target.shape[1] + SCRATCH_GAP) + 2 * SLACK
                tensor = torch.zeros(
                    items * target.itemsize, dtype=torch.uint8, device=self._device
                )
                self._scratch[table, name] = Block(0, tensor, lambda _: label)
            start = self._scratch[table, name].tensor.data_ptr() + SLACK * target.itemsize
            return np.full_like(addresses, start)
        block = self._block(target, lambda _: label)
        return addresses + (block.tensor.data_ptr() - block.start)

    def _block(self, view: NDArray[Any], name_of: Callable[[int], str]) -> Block:
        owner = _owner(view)
        if id(owner) not in self._blocks:
            start, end = byte_bounds(owner) if owner.size else (owner.ctypes.data,) * 2
            size = end - start
            tensor = torch.zeros(size + 8 - size % 8, dtype=torch.uint8, device=self._device)
            contents = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(start))
            tensor[:size].copy_(torch.from_numpy(contents))
            self._blocks[id(owner)] = Block(start, tensor, name_of)
            weakref.finalize(owner, _forget, weakref.ref(self), id(owner))
        return self._blocks[id(owner)]


def threads_for(wanted: int, scratch_bytes: int) -> int:
    return max(min(wanted, MOST_THREADS, SCRATCH_BYTES // max(scratch_bytes, 1)), 1)


def torch_type(dtype: DTypeLike) -> torch.dtype:
    return torch.from_numpy(np.empty(0, dtype)).dtype


def _forget(memory: weakref.ref[DeviceMemory], owner: int) -> None:
    if alive := memory():
        del alive._blocks[owner]


def _owner(view: NDArray[Any]) -> NDArray[Any]:
    while isinstance(view.base, np.ndarray):
        view = view.base
    return view


def _address_column(rows: NDArray[Any], name: str) -> NDArray[Any]:
    return rows[name]["address"] if rows[name].dtype.names else rows[name]


def _field_at(layout: Layout, offset: int) -> str:
    within = offset % layout.size
    name = max((at, name) for name, at in layout.offsets.items() if at <= within)[1]
    return f"{layout.cls.__name__}.{name}"
