"""The NumPy arrays behind a batch of records."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ...foundation.checks import MAX_MAP_SIDE
from .fields import SCRATCH_GAP, Field, Mark
from .records import layout_of

# Vector loads may read, and then discard, this many items either side of a batch of spans:
# a tile's 16 rows of the widest map.
SLACK = 17 * (MAX_MAP_SIDE + 2)
_CACHE_LINE = 64

Snapshot = dict[str, NDArray[Any]]


class Table:
    """`count` records of one class, and the memory that their spans point at.

    `setup` is looked up by field name. It gives a span its length, a shared span
    its contents, and a constant or a reference its value. A constant's values repeat, if
    there are several. Record `k` works in the scratch spans
    of thread `thread_of[k]`.
    """

    def __init__(
        self,
        cls: type,
        count: int,
        setup: Mapping[str, Any] | None = None,
        thread_of: NDArray[np.int64] | None = None,
    ) -> None:
        setup = setup or {}
        self.layout = layout_of(cls)
        self.is_broken = False  # an error has cut short some work on the records
        self.scratch_bytes = scratch_bytes(cls, setup)
        self.rows = np.zeros(count, self.layout.dtype)
        self.addresses = _row_addresses(self.rows)
        self.spans: dict[str, NDArray[Any]] = {}  # each shaped (count, length)
        self.tables: dict[str, Table] = {}
        self.settings: dict[str, list[Any]] = {}  # by reference: the values that it was made from
        self.pointed_at: dict[str, Table | NDArray[Any]] = {}
        for name, field in self.layout.fields.items():
            if field.form in ("span", "list"):
                if name not in setup:
                    raise TypeError(f"{cls.__name__}.{name} needs an entry in the game's setup")
                self._allocate(field, setup, thread_of)
            elif field.form == "reference" and name in setup:
                self.refer(name, [setup[name]])
            elif Mark.CONSTANT in field.marks and name in setup:
                self.rows[name] = np.resize(setup[name], count)

    def __getitem__(self, index: int) -> Any:
        """A live view of one record, as the rules see it."""
        return self.layout.view.from_buffer(self.rows.view(np.uint8), index * self.layout.size)

    def scratch(self) -> list[NDArray[Any]]:
        """The memory behind each Scratch span."""
        return [cast(NDArray[Any], self.pointed_at[n]) for n in self.layout.marked(Mark.SCRATCH)]

    def share(self, name: str, contents: Any) -> None:
        array = np.ascontiguousarray(contents, self.layout.fields[name].number).reshape(1, -1)
        self._point(name, array, 0)

    def refer(self, name: str, settings: list[Any], which: Any = 0) -> None:
        """Point record `k`'s reference at the numbers of `settings[which[k]]`."""
        table = self.pointed_at[name] = self.referents(name, settings)
        self.settings[name] = settings
        self.rows[name] = table.addresses[which]

    def referents(self, name: str, settings: list[Any]) -> Table:
        """Records of the numbers of `settings`, for a reference to point at."""
        cls = self.layout.fields[name].record
        assert cls is not None
        table = Table(cls, len(settings))
        for index, source in enumerate(settings):
            for field in table.layout.fields:
                setattr(table[index], field, getattr(source, field))
        return table

    def state(self) -> Snapshot:
        """Views of everything that can change, each with one row per record."""
        fields = self.layout.fields.values()
        views = {f.name: self.rows[f.name] for f in fields if not f.is_constant}
        for name, span in self.spans.items():
            if name not in self.tables:
                views[name] = span
                continue
            for inner, view in self.tables[name].state().items():
                views[f"{name}.{inner}"] = view.reshape(*span.shape, *view.shape[1:])
        return views

    @cached_property
    def memory(self) -> list[NDArray[Any]]:
        """The same as `state`, in fewer pieces. They hold addresses, so fit this table alone."""
        spans = [span for name, span in self.spans.items() if name not in self.tables]
        inner = [block for table in self.tables.values() for block in table.memory]
        blocks = (self.rows.view(np.uint8), *spans, *inner)
        return [block.reshape(len(self.rows), -1) for block in blocks if block.size]

    def _allocate(
        self, field: Field, setup: Mapping[str, Any], thread_of: NDArray[np.int64] | None
    ) -> None:
        name, count = field.name, len(self.rows)
        if Mark.SHARED in field.marks:
            self.share(name, setup[name])
            return
        length = setup[name] + (field.form == "list")
        if Mark.SCRATCH in field.marks:
            if thread_of is None:
                raise TypeError(
                    f"{self.layout.cls.__name__}.{name}: only a world has Scratch. Move it there"
                )
            threads = zeros_with_slack(thread_of.max() + 1, length + SCRATCH_GAP, field.number)
            self._point(name, threads[:, :length], thread_of)
            return
        if field.record:
            self.tables[name] = Table(field.record, count * length, setup)
            self.spans[name] = self.tables[name].rows.reshape(count, length)
        else:
            self.spans[name] = zeros_with_slack(count, length, field.number)
        self._point(name, self.spans[name], slice(None))

    def _point(self, name: str, array: NDArray[Any], which: Any) -> None:
        self.rows[name]["address"] = _row_addresses(array)[which]
        self.rows[name]["length"] = array.shape[1]
        self.pointed_at[name] = array


def bytes_per_record(cls: type, setup: Mapping[str, Any]) -> int:
    """What a `Table` allocates for each record, worked out without allocating."""
    layout = layout_of(cls)
    total = layout.size
    for name, field in layout.fields.items():
        if field.form in ("span", "list") and not field.marks & {Mark.SHARED, Mark.SCRATCH}:
            record = field.record
            item = bytes_per_record(record, setup) if record else np.dtype(field.number).itemsize
            total += item * setup.get(name, 0)
    return total


def scratch_bytes(cls: type, setup: Mapping[str, Any]) -> int:
    """What a `Table` allocates for each thread."""
    fields = map(layout_of(cls).fields.get, layout_of(cls).marked(Mark.SCRATCH))
    return sum(
        (setup.get(f.name, 0) + 1 + SCRATCH_GAP) * np.dtype(f.number).itemsize for f in fields if f
    )


def zeros_with_slack(rows: int, length: int, dtype: Any) -> NDArray[Any]:
    """They start on a cache line, so that a vector's load need not straddle two."""
    items = np.zeros(rows * length + 2 * SLACK + _CACHE_LINE, dtype)[SLACK:]
    first = -items.ctypes.data % _CACHE_LINE // items.itemsize
    return items[first : first + rows * length].reshape(rows, length)


def aligned(array: NDArray[Any]) -> NDArray[Any]:
    """A copy that starts on a cache line."""
    copy = zeros_with_slack(1, array.size, array.dtype)
    copy[:] = array.ravel()
    return copy


def _row_addresses(array: NDArray[Any]) -> NDArray[np.int64]:
    first: int = array.ctypes.data
    return first + array.strides[0] * np.arange(len(array), dtype=np.int64)
