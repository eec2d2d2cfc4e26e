"""The state of a policy with memory: a row for each seat of each world."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .policy import Actor, has_memory


class Memory:
    """A state is an array or a tensor, or tuples and dicts of them, all led by the same rows."""

    def __init__(self, count: int) -> None:
        self._is_stale = np.ones(count, bool)
        self._state: Any = None

    def renew(self, rows: Any) -> None:
        """These rows start again from the policy's initial state."""
        self._is_stale[rows] = True

    def act(self, actor: Actor, rows: NDArray[np.intp], observations: Any) -> Any:
        """The actions for these rows, one observation each. A plain function is just called."""
        if not has_memory(actor):
            return actor(observations)  # type: ignore[operator]
        if self._state is None:
            self._state = _map(_own_copy, self._initial(actor, len(self._is_stale)))
            self._is_stale[:] = False
        if len(stale := rows[self._is_stale[rows]]):
            self._write(stale, self._initial(actor, len(stale)))
            self._is_stale[stale] = False
        answer = actor.act(observations, _map(lambda leaf: leaf[rows], self._state))
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise TypeError("act must return a pair: the actions, and the new state")
        self._write(rows, answer[1])
        return answer[0]

    @staticmethod
    def _initial(actor: Any, count: int) -> Any:
        state = actor.initial_state(count)
        _map(lambda leaf: _check_rows(leaf, count), state)
        return state

    def _write(self, rows: NDArray[np.intp], state: Any) -> None:
        def put(kept: Any, new: Any) -> Any:
            new = _own_copy(new)
            if new.shape != (wanted := (len(rows), *kept.shape[1:])):
                raise ValueError(f"A part of its state is shaped {tuple(new.shape)}, not {wanted}")
            if new.dtype != kept.dtype:  # a state that starts as whole numbers may not stay so
                kept, new = (
                    kept + new[:0].sum(0, dtype=new.dtype),
                    new + kept[:0].sum(0, dtype=kept.dtype),
                )
            kept[rows] = new
            return kept

        self._state = _map(put, self._state, state)


def _map(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    if first is None:
        return None
    if isinstance(first, Mapping):
        return {key: _map(function, first[key], *(each[key] for each in others)) for key in first}
    if isinstance(first, tuple | list):
        parts = [_map(function, *each) for each in zip(first, *others, strict=True)]
        return getattr(first, "_make", type(first))(parts)
    return function(first, *others)


def _own_copy(leaf: Any) -> Any:
    """A tensor stays one, on its device, but leaves its graph behind."""
    return leaf.detach().clone() if hasattr(leaf, "detach") else np.array(leaf)


def _check_rows(leaf: Any, count: int) -> None:
    if np.shape(leaf)[:1] != (count,):
        raise ValueError(f"initial_state({count}) has a part shaped {tuple(np.shape(leaf))}")
