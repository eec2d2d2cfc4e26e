"""A view as a GPU reads it: each thread walks down one column of the window."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

# The place of its first cell, what each row adds to that, and the range of its rows on the map.
Column = tuple[int, int, int, int]


class ColumnView(NamedTuple):
    column: Callable[..., Column]  # from a world, an agent, a lens, the agent's slot and a column
    kind_at: Callable[..., int]  # from a world, a lens and a place, which may always be 0
