"""Rows of numbers inside a record, as Python sees them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Any, Protocol, TypeVar

from .mistakes import LIST_IS_FULL, OUT_OF_RANGE, limits_of

T_co = TypeVar("T_co", covariant=True)
ITEM = "An item of this span"  # in a message, where its field is not known


class Span(Protocol[T_co]):
    """A fixed number of items in a row. Indices are never negative."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> T_co: ...
    def __setitem__(self, index: int, value: Any, /) -> None: ...
    def __iter__(self) -> Iterator[T_co]: ...


class IntList:
    """A list of ints with a fixed capacity. The first of its `slots` holds its length."""

    def __init__(self, slots: Any) -> None:
        self._slots = slots

    def __len__(self) -> int:
        return int(self._slots[0])

    def __getitem__(self, index: int) -> int:
        return int(self._slots[1 + checked_index(index, len(self))])

    def __setitem__(self, index: int, value: int) -> None:
        self._slots[1 + checked_index(index, len(self))] = value

    def __iter__(self) -> Iterator[int]:
        return map(int, self._slots[1 : len(self) + 1])

    @property
    def capacity(self) -> int:
        return len(self._slots) - 1

    def append(self, value: int) -> None:
        if len(self) == self.capacity:
            raise IndexError(LIST_IS_FULL)
        self._slots[len(self) + 1] = value
        self._slots[0] += 1

    def clear(self) -> None:
        self._slots[0] = 0


@cache
def array_type(number: Any, length: int) -> Any:
    """A ctypes array that refuses what checked code does, and would not wrap round."""

    plain: Any = number * length
    limits = limits_of(ITEM, number)

    class Items(plain):
        def __getitem__(self, index: Any) -> Any:
            is_slice = isinstance(index, slice)
            return super().__getitem__(index if is_slice else checked_index(index, length))

        def __iter__(self) -> Iterator[Any]:
            return map(super().__getitem__, range(length))

        def __setitem__(self, index: Any, value: Any) -> None:
            if not isinstance(index, slice):
                index, value = (
                    checked_index(index, length),
                    limits.checked(value) if limits else value,
                )
            super().__setitem__(index, value)

    return Items


def checked_index(index: int, length: int) -> int:
    if not 0 <= index < length:
        raise IndexError(OUT_OF_RANGE)
    return index
