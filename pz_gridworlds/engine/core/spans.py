"""Rows of numbers inside a record, as Python sees them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Any, Protocol, TypeVar

T_co = TypeVar("T_co", covariant=True)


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
        return int(self._slots[self._slot(index)])

    def __setitem__(self, index: int, value: int) -> None:
        self._slots[self._slot(index)] = value

    def __iter__(self) -> Iterator[int]:
        return map(int, self._slots[1 : len(self) + 1])

    @property
    def capacity(self) -> int:
        return len(self._slots) - 1

    def append(self, value: int) -> None:
        self._slots[len(self) + 1] = value
        self._slots[0] += 1

    def clear(self) -> None:
        self._slots[0] = 0

    def _slot(self, index: int) -> int:
        if not 0 <= index < len(self):
            raise IndexError("index is out of bounds")
        return index + 1


@cache
def array_type(number: Any, length: int) -> Any:
    """A ctypes array that refuses a negative index, which compiled code would not wrap round."""

    plain: Any = number * length

    class Items(plain):
        def __getitem__(self, index: Any) -> Any:
            return super().__getitem__(_not_negative(index))

        def __setitem__(self, index: Any, value: Any) -> None:
            super().__setitem__(_not_negative(index), value)

    return Items


def _not_negative(index: Any) -> Any:
    if not isinstance(index, slice) and index < 0:
        raise IndexError(f"index {index} is out of bounds")
    return index
