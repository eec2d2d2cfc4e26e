"""Between another library's spaces and a network's arrays, in training and in all play."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from .specs import ALONE, Input

MASK = "action_mask"  # PettingZoo's key, in an observation or an info
_OBSERVATION = "observation"  # the name of one that is in no dict, beside a mask from the infos
_LEAST_PICTURE_SIDE = 32  # below this, a dense layer is quicker than convolutions
_MID_GREY = 128


@dataclass(frozen=True)
class Part:
    """One array of an observation. With a `key`, it is that entry of a dict."""

    input: Input
    key: Hashable | None = None
    flattened: spaces.Space[Any] | None = None  # its space, unless that is an array's

    @cached_property
    def dtype(self) -> Any:
        return np.dtype(self.input.dtype)

    def read(self, observation: Any) -> NDArray[Any]:
        """A copy, since an environment may write over what it has given."""
        value, shape = observation if self.key is None else observation[self.key], self.input.shape
        value = value if self.flattened is None else spaces.flatten(self.flattened, value)
        if (array := np.array(value, self.dtype, ndmin=1)).shape != shape:
            raise ValueError(f"it gave an array shaped {array.shape}, not {shape}")
        return array


@dataclass(frozen=True)
class AgentSpaces:
    """What one agent observes, by name, and what it can do."""

    observed: spaces.Space[Any]
    actions: spaces.Discrete[Any] | spaces.Box
    has_mask: bool
    is_mask_in_infos: bool

    @classmethod
    def from_facts(cls, facts: Mapping[str, Any]) -> AgentSpaces:
        observed, actions = _space(facts["observation space"]), _space(facts["action space"])
        return cls(observed, actions, facts["mask"] != "none", facts["mask"] == "infos")

    @cached_property
    def parts(self) -> dict[str, Part]:
        if isinstance(observed := self.observed, spaces.Dict):
            keys = [key for key in observed if key != MASK or not self.has_mask]
            parts = {str(key): part_of(observed[key], key) for key in keys}
        else:
            parts = {_OBSERVATION if self.is_mask_in_infos else ALONE: part_of(observed)}
        return {name: part for name, part in parts.items() if all(part.input.shape)}

    @cached_property
    def inputs(self) -> dict[str, Input]:
        mask = {MASK: Input("mask", (self.outputs,))} if self.has_mask else {}
        return {name: part.input for name, part in self.parts.items()} | mask

    @property
    def outputs(self) -> int:
        actions = self.actions
        return int(actions.n) if isinstance(actions, spaces.Discrete) else actions.low.size

    @property
    def ranges(self) -> tuple[tuple[float, float], ...]:
        """A number that lacks a bound is on the network's own scale."""
        if isinstance(self.actions, spaces.Discrete):
            return ()
        ends = zip(
            self.actions.low.ravel().tolist(), self.actions.high.ravel().tolist(), strict=True
        )
        return tuple(own if math.isfinite(own[1] - own[0]) else (-1.0, 1.0) for own in ends)

    @cached_property
    def facts(self) -> dict[str, Any]:
        shapes = {name: f"{each.form} {each.shape}" for name, each in self.inputs.items()}
        actions = _described(space := self.actions)
        if isinstance(space, spaces.Box):  # as texts, since JSON has no infinity
            ends = (end.astype(str).tolist() for end in (space.low, space.high))
            actions = ["Bounded", str(space.dtype), *ends]
        return {
            "observation": shapes.get(ALONE, shapes),
            "actions": str(space),
            "observation space": _described(self.observed),
            "action space": actions,
            "mask": "infos" if self.is_mask_in_infos else "observed" if self.has_mask else "none",
        }

    @cached_property
    def blank(self) -> dict[str, NDArray[Any]]:
        """The arrays of an agent that is yet to come."""
        inputs = self.inputs.items()
        return {k: np.full(each.shape, each.form == "mask", each.dtype) for k, each in inputs}

    def read(self, observation: Any, info: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
        """A mask that is missing or allows nothing, as at an episode's end, rules out nothing."""
        arrays = {name: part.read(observation) for name, part in self.parts.items()}
        if not self.has_mask:
            if MASK in info and not self.ranges:
                raise ValueError(f"its infos must hold an {MASK} from the start, or never")
            return arrays
        mask = info.get(MASK) if self.is_mask_in_infos else observation[MASK]
        if mask is None or not (allowed := np.asarray(mask) != 0).any():
            return arrays | {MASK: self.blank[MASK]}
        if allowed.shape != (self.outputs,):
            raise ValueError(f"it gave an {MASK} shaped {allowed.shape}, not {(self.outputs,)}")
        return arrays | {MASK: allowed.view(np.int8)}

    def for_the_environment(self, chosen: NDArray[Any]) -> list[Any]:
        """From numbers that count from 0, or rows of continuous ones."""
        space = self.actions
        if isinstance(space, spaces.Discrete):
            return list((chosen + space.start).tolist())
        numbers = chosen.reshape(len(chosen), *space.shape)
        return list(numbers.clip(space.low, space.high).astype(space.dtype))


def part_of(space: Any, key: Hashable | None = None) -> Part:
    """Discrete values are one-hot, and nested spaces are joined into one row."""
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return Part(array_input(space.shape, space.dtype), key)
    return Part(Input("numbers", (spaces.flatdim(space),)), key, space)


def array_input(shape: tuple[int, ...], dtype: Any) -> Input:
    """A picture is bytes, with any channels last."""
    shape = tuple(map(int, shape)) or (1,)
    if dtype == np.uint8 and len(shape) in (2, 3) and min(shape[:2]) >= _LEAST_PICTURE_SIDE:
        return Input("pixels", shape, levels=(_MID_GREY,) * math.prod(shape[2:]))
    return Input("numbers", shape)


def _described(space: Any) -> list[Any]:
    """As JSON holds it, without the bounds of a Box, which change no observation's reading."""
    if isinstance(space, spaces.Dict):
        keys = (key if type(key) is int else str(key) for key in space)
        return ["Dict", *map(list, zip(keys, map(_described, space.values()), strict=True))]
    if isinstance(space, spaces.Tuple):
        return ["Tuple", *map(_described, space)]
    if isinstance(space, spaces.Discrete):
        return ["Discrete", int(space.n), int(space.start)]
    if isinstance(space, spaces.MultiDiscrete):
        return ["MultiDiscrete", space.nvec.tolist(), space.start.tolist()]
    return ["Bytes" if space.dtype == np.uint8 else "Box", *map(int, space.shape)]


def _space(description: list[Any]) -> Any:
    match description:
        case ["Dict", *entries]:
            return spaces.Dict([(key, _space(each)) for key, each in entries])
        case ["Tuple", *entries]:
            return spaces.Tuple(map(_space, entries))
        case ["Discrete", count, start]:
            return spaces.Discrete(count, start=start)
        case ["MultiDiscrete", counts, starts]:
            return spaces.MultiDiscrete(counts, start=starts)
        case ["Bytes", *shape]:
            return spaces.Box(0, 255, shape, np.uint8)
        case ["Box", *shape]:
            return spaces.Box(-np.inf, np.inf, shape)
        case ["Bounded", dtype, low, high]:
            return spaces.Box(np.array(low, dtype), np.array(high, dtype), dtype=dtype)
    raise ValueError("it describes an unknown space")
