"""Action sets: the space that a role acts in, and the checks on what callers send."""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ...foundation import checks

MAX_ACTIONS = 62  # one bit each in `Agent.allowed_actions`
_USUAL_INTS: tuple[Any, ...] = (int, np.int64, np.int32)


class Choices:
    """Discrete actions. The caller's action `k` is the game's action `options[k]`."""

    dtype = np.dtype(np.int64)  # in which compiled code takes them

    def __init__(self, options: Sequence[IntEnum]) -> None:
        if not all(0 <= option < MAX_ACTIONS for option in options):
            raise ValueError(f"Action numbers must lie between 0 and {MAX_ACTIONS - 1}")
        self.names = tuple(option.name.lower() for option in options)
        self.numbers = tuple(int(option) for option in options)
        self.rule = f"between 0 and {len(options) - 1}"
        self.mask = sum(1 << number for number in self.numbers)
        # By the type and value of a caller's action: the game's number for it.
        self.usual = {
            kind: {kind(k): n for k, n in enumerate(self.numbers)} for kind in _USUAL_INTS
        }
        self._options = tuple(options)

    def space(self) -> spaces.Discrete[np.int64]:
        return spaces.Discrete(len(self.numbers))

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[Any]:
        return rng.integers(len(self.numbers), size=shape)

    def only(self, wanted: Sequence[str | int], role: str) -> Choices:
        label = f"action of role {role!r}:"
        numbers = [str(number) for number in self.numbers]
        positions = [
            self.names.index(checks.one_of(label, action, self.names))
            if isinstance(action, str)
            else numbers.index(checks.one_of(label, f"{action}", numbers))
            for action in wanted
        ]
        if not positions or len(set(positions)) < len(positions):
            raise ValueError(f"Role {role!r} needs one or more actions, each listed once")
        return Choices([self._options[position] for position in positions])

    def check_one(self, action: Any, agent: str) -> int:
        if isinstance(action, np.ndarray) and action.shape == ():
            action = action.item()
        label = f"The action of {agent}"
        return self.numbers[checks.whole_number(label, action, 0, len(self.numbers) - 1)]

    def check_many(
        self, actions: NDArray[Any], agents: Sequence[str], ignored: Any
    ) -> NDArray[Any]:
        """`actions` is (worlds, agents). `ignored()` says whose do not matter."""
        converted = self.converted(actions)
        is_wrong = (actions < 0) | (actions >= len(self.numbers))
        if is_wrong.any() and len(wrong := np.argwhere(is_wrong & ~ignored())):
            world, seat = wrong[0]
            self.check_one(int(actions[world, seat]), f"{agents[seat]} in world {world}")
        return converted

    def converted(self, actions: NDArray[Any]) -> NDArray[Any]:
        if actions.dtype.kind not in "iu":
            raise TypeError(f"Actions must be whole numbers, not {actions.dtype}")
        return actions.astype(self.dtype, order="C")

    @property
    def shape(self) -> tuple[int, ...]:
        return ()


class Controls:
    """Continuous actions.

    `ranges` names each number with its low and high end, to which it is clipped.
    """

    mask = 1
    rule = "finite"
    dtype = np.dtype(np.float64)

    def __init__(self, **ranges: tuple[float, float]) -> None:
        self.names = tuple(ranges)
        self.usual: dict[Any, dict[Any, int]] = {}
        if not ranges:
            raise ValueError("Controls needs one or more names with ranges, as in turn=(-1, 1)")
        for name, ends in ranges.items():
            low, high = checks.sequence(f"The range of {name}", ends, 2)
            checks.real_number(f"The low end of {name}", low, -1e9, 1e9)
            checks.real_number(f"The high end of {name}", high, low, 1e9)
        self.ranges = np.array(list(ranges.values()), float)
        self.low, self.high = bounds = self.ranges.astype(np.float32).T
        self._lows, self._highs = bounds.tolist()

    def space(self) -> spaces.Box:
        return spaces.Box(self.low, self.high, dtype=np.float32)

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[Any]:
        return rng.uniform(self.low, self.high, (*shape, *self.shape)).astype(np.float32)

    def only(self, wanted: Sequence[str | int], role: str) -> Controls:
        raise ValueError(f"Role {role!r} has continuous actions, so it cannot list a subset")

    def check_one(self, action: Any, agent: str) -> list[float]:
        try:
            values = np.asarray(action)
        except ValueError:  # ragged
            values = np.asarray(None)
        if values.shape != self.shape or values.dtype.kind not in "fiu":
            wanted = f"{len(self.names)} numbers ({', '.join(self.names)})"
            error = TypeError if values.shape == self.shape else ValueError
            raise error(f"The action of {agent} must be {wanted}, not {checks.shown(action)}")
        numbers = values.tolist()  # with so few, Python is quicker than NumPy
        if not all(map(math.isfinite, numbers)):
            raise ValueError(f"The action of {agent} must be finite, not {numbers}")
        return list(map(min, map(max, numbers, self._lows), self._highs))

    def check_many(
        self, actions: NDArray[Any], agents: Sequence[str], ignored: Any
    ) -> NDArray[Any]:
        converted = self.converted(actions)
        is_wrong = ~np.isfinite(actions).all(axis=2)
        if is_wrong.any() and len(wrong := np.argwhere(is_wrong & ~ignored())):
            world, seat = wrong[0]
            self.check_one(actions[world, seat], f"{agents[seat]} in world {world}")
        return converted

    def converted(self, actions: NDArray[Any]) -> NDArray[Any]:
        if actions.dtype.kind not in "fiu":
            raise TypeError(f"Actions must be numbers, not {actions.dtype}")
        return actions.astype(self.dtype, order="C")

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.names),)


ActionSet = Choices | Controls
