"""An algorithm's attributes, as the tensors of a checkpoint and an outline of them in JSON.

Restoring runs no code of the file's. So whatever has code of its own, such as a module or an
optimiser, is restored into the object that `setup` has made again, or into a copy of one.
"""

from __future__ import annotations

import copy
import copyreg
import enum
import functools
import inspect
import logging
import os
import random
import types
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from ...earlier.attributes import OUTLINE
from ...engine.definition.game import Game
from ...foundation.settings import Settings
from ...policies.networks.checkpoints import as_json, from_json
from ...policies.networks.copies import loose_attributes, own_copy
from ...policies.networks.network import Tensors
from ..policies import Policies
from ..replay import ReplayBuffer
from ..rollout import Axes, Batch, GroupIndex, Rollout, WorldBatch

Node = list[Any]  # of the outline: its kind, and then what that kind needs

_PLAIN = (type(None), bool, int, float, str)
_SEQUENCES = (list, tuple, set, frozenset, deque, torch.Size)
_MAPPINGS = (dict, OrderedDict, Counter, defaultdict)
_OURS = (Batch, WorldBatch, Rollout, Axes, GroupIndex, ReplayBuffer)
# These hold nothing that a run changes, so it is enough that `setup` makes them again.
_CONSTANT = (
    type, types.FunctionType, types.BuiltinFunctionType, types.MethodType, types.ModuleType,
    functools.partial, enum.Enum, range, slice, bytes, os.PathLike, logging.Logger, torch.device,
    torch.dtype, np.dtype, spaces.Space, Settings, Game,
)  # fmt: skip
# Of an optimiser's settings, those that follow the device.
_BY_DEVICE = ("capturable", "foreach", "fused", "params")


class Attributes:
    """Those of an `owner` whose `setup` has just run. `given` are the trainer's, by name."""

    def __init__(self, owner: object, given: Mapping[str, object], device: torch.device) -> None:
        self._owner, self._given, self._device = owner, given, device
        self._classes = _classes_of(type(owner))
        self._made: dict[str, Any] = {}  # by path: everything that `setup` has made
        self._made = self._written().values | dict(given)

    def saved(self, refuses: bool) -> Tensors:
        """With `refuses`, an attribute that could not be restored raises, and is not left out."""
        written = self._written()
        if refuses and written.refusals:
            raise ValueError(
                f"its attribute {written.refusals[0]}. Or save it yourself, by extending "
                "state_dict and load_state_dict"
            )
        if not written.outline:
            return {}
        return written.tensors | {OUTLINE: as_json(written.outline)}

    def restore(self, tensors: Tensors) -> None:
        reader = _Reader(self._made, self._classes, tensors, self._device)
        for name, node in (from_json(tensors[OUTLINE]) if OUTLINE in tensors else {}).items():
            vars(self._owner)[name] = reader.read(name, node)

    def weights(self) -> dict[str, Tensors]:
        """Of each of its own modules and parameters, by path. A new run may start from them."""
        weights = {}
        for path, value in self._written().values.items():
            if isinstance(value, Tensor) and _is_learnt(value):
                weights[path] = {path: value.detach()}
            elif isinstance(value, nn.Module) and not isinstance(value, Policies):
                state = value.state_dict().items()
                weights[path] = {f"{path}/{k}": t for k, t in state if isinstance(t, Tensor)}
        return weights

    def _written(self) -> _Writer:
        writer = _Writer(self._made, self._classes, {**self._given, "self": self._owner})
        for name, value in vars(self._owner).items():
            if name not in self._given or value is not self._given[name]:
                refusals = len(writer.refusals)
                node = writer.write(name, value)
                writer.values.setdefault(name, value)
                if len(writer.refusals) == refusals:
                    writer.outline[name] = node
        return writer


class _Writer:
    def __init__(
        self, made: dict[str, Any], classes: dict[str, type], given: Mapping[str, object]
    ) -> None:
        self._made, self._classes = made, classes
        self.outline: dict[str, Node] = {}
        self.tensors: Tensors = {}
        self.values: dict[str, Any] = dict(given)
        self.refusals: list[str] = []
        self._given = {id(value): name for name, value in given.items()}
        self._paths: dict[int, str] = {}

    def write(self, path: str, value: Any) -> Node:
        if type(value) in _PLAIN:
            return ["plain", value]
        if id(value) in self._given:
            return ["made", self._given[id(value)]]
        if id(value) in self._paths:
            return ["same", self._paths[id(value)]]
        while path in self.values and self.values[path] is not value:  # as for the keys 1 and "1"
            path += "'"
        refusals, self.values[path] = len(self.refusals), value
        self._paths[id(value)] = path
        node = self._node(path, value)
        if len(self.refusals) > refusals:
            del self._paths[id(value)]
        return ["at", path, *node]

    def _node(self, path: str, value: Any) -> Node:
        kind, made = type(value), self._made.get(path)
        if isinstance(value, Tensor) and value.layout == torch.strided and not value.is_complex():
            self.tensors[path] = value.detach()
            return ["tensor", _is_learnt(value)]
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufcU":
            self.tensors[path] = torch.from_numpy(np.frombuffer(value.tobytes(), np.uint8).copy())
            return ["array", value.dtype.str, value.shape, isinstance(value, np.generic)]
        if kind in _SEQUENCES or (isinstance(value, tuple) and self._is_known(kind)):
            items = [self.write(f"{path}/{k}", item) for k, item in enumerate(value)]
            return ["sequence", kind.__qualname__, items, getattr(value, "maxlen", None)]
        if kind in _MAPPINGS and (kind is not defaultdict or type(made) is kind):
            return ["mapping", kind.__name__, self._entries(path, value)]
        if isinstance(value, nn.Module):
            return self._module(path, value)
        if isinstance(value, enum.Enum) and self._is_known(kind):
            return ["enum", kind.__qualname__, value.name]
        if isinstance(value, _CONSTANT):
            places = (k for k, each in self._made.items() if type(each) is kind and each == value)
            if (place := next(places, None)) is not None:
                return ["made", place]
        elif (state := _state_of(value)) is not None and value is made:
            return ["state", self._entries(path, state)]
        elif state is not None and not self._made:  # for the paths of what it holds
            self._entries(path, state)
        elif (fields := _fields_of(value)) is not None and state is None:
            if type(made) is kind or self._is_known(kind) or not self._made:
                return ["object", kind.__qualname__, self._entries(path, fields)]
        elif state is None:
            return self._refuse(path, value, "which no checkpoint can hold. Keep it elsewhere")
        return self._refuse(
            path, value, "which cannot be saved unless setup makes it. Make it there"
        )

    def _module(self, path: str, module: nn.Module) -> Node:
        """One that `setup` has not made needs a twin that it has, as a target network does."""
        twin = None
        if module is not self._made.get(path):
            shape = _shape_of(module)
            twins = (
                [place, name]
                for place, made in self._made.items()
                if isinstance(made, nn.Module)
                for name, part in made.named_modules()
                if type(part) is type(module) and _shape_of(part) == shape
            )
            if (twin := next(twins, None)) is None:
                reason = (
                    "which cannot be saved unless setup makes it, or one like it. Make it there"
                )
                return self._refuse(path, module, reason)
        modes = [part.training for part in module.modules()]
        learns = [weight.requires_grad for weight in module.parameters()]
        state = self._entries(path, module.state_dict())
        loose = {} if isinstance(module, Policies) else loose_attributes(module)
        loose = {name: value for name, value in loose.items() if self._holds(path, name, value)}
        return ["module", state, twin, modes, learns, self._entries(path, loose)]

    def _holds(self, path: str, name: str, value: Any) -> bool:
        """A module's hooks and the like stay as `setup` makes them."""
        trial = _Writer(
            self._made, self._classes, {k: self.values[k] for k in self._given.values()}
        )
        trial._paths = dict(self._paths)
        trial.write(f"{path}/{name}", value)
        return not trial.refusals

    def _entries(self, path: str, entries: Mapping[Any, Any]) -> list[list[Node]]:
        return [
            [self.write(f"{path}/{key}/key", key), self.write(f"{path}/{key}", value)]
            for key, value in entries.items()
        ]

    def _is_known(self, kind: type) -> bool:
        return self._classes.get(kind.__qualname__) is kind

    def _refuse(self, path: str, value: object, reason: str) -> Node:
        self.refusals.append(f"{path!r} is a {type(value).__name__}, {reason}")
        return []


class _Reader:
    def __init__(
        self, made: dict[str, Any], classes: dict[str, type], tensors: Tensors, device: torch.device
    ) -> None:
        self._made, self._tensors, self._device = made, tensors, device
        self._classes: dict[str, Any] = {**classes, **{k.__qualname__: k for k in _SEQUENCES}}
        self._values: dict[str, Any] = {}

    def read(self, name: str, node: Node) -> Any:
        """`name` is the attribute's, for errors."""
        try:
            return self._read(node, self._device)
        except (LookupError, TypeError, AttributeError, RuntimeError, ValueError) as error:
            if isinstance(error, torch.OutOfMemoryError):
                raise
            raise ValueError(
                f"the saved attribute {name!r} does not fit what its setup makes now: {error!r}"
            ) from error

    def _read(self, node: Node, device: torch.device) -> Any:
        match node:
            case ["plain", value]:
                return value
            case ["made", path]:
                return self._made[path]
            case ["same", path]:
                return self._values[path]
            case ["at", path, *rest]:
                self._values[path] = self._value(path, rest, device)
                return self._values[path]
        raise ValueError("its outline is damaged")

    def _value(self, path: str, node: Node, device: torch.device) -> Any:
        made: Any = self._made.get(path)
        host = torch.device("cpu")  # for a state, which its owner moves
        match node:
            case ["tensor", is_learnt]:
                return _tensor(self._tensors[path], made, is_learnt, device)
            case ["array", dtype, shape, is_scalar]:
                array = np.frombuffer(self._tensors[path].numpy().tobytes(), dtype).reshape(shape)
                return array[()] if is_scalar else array.copy()
            case ["sequence", name, nodes, most]:
                items, kind = [self._read(each, device) for each in nodes], self._classes[name]
                if kind is deque:
                    return deque(items, most)
                return kind(items) if kind in _SEQUENCES else tuple.__new__(kind, items)
            case ["mapping", name, entries]:
                kind = {each.__name__: each for each in _MAPPINGS}[name]
                mapping = copy.copy(self._made[path]) if kind is defaultdict else kind()
                mapping.clear()
                for key, value in self._entries(entries, device).items():
                    mapping[key] = value
                return mapping
            case ["module", entries, twin, modes, learns, loose]:
                module = own_copy(self._made[twin[0]].get_submodule(twin[1])) if twin else made
                module.load_state_dict(self._entries(entries, host))
                self._values[path] = module
                for name, value in self._entries(loose, device).items():
                    owner, _, own_name = name.rpartition(".")
                    setattr(module.get_submodule(owner), own_name, value)
                for part, mode in zip(module.modules(), modes, strict=True):
                    part.training = mode
                for weight, flag in zip(module.parameters(), learns, strict=True):
                    weight.requires_grad_(flag)
                return module
            case ["enum", name, member]:
                return self._classes[name].__members__[member]
            case ["state", entries]:
                _load_state(self._made[path], self._entries(entries, host))
                return made
            case ["object", name, entries]:
                is_made = made is not None and type(made).__qualname__ == name
                self._values[path] = value = (
                    made if is_made else object.__new__(self._classes[name])
                )
                vars(value).update(self._entries(entries, device))
                return value
        return self._read(node, device)

    def _entries(self, entries: list[list[Node]], device: torch.device) -> dict[Any, Any]:
        return {self._read(key, device): self._read(value, device) for key, value in entries}


def _tensor(saved: Tensor, made: Any, is_learnt: bool | None, device: torch.device) -> Any:
    """An outline from an earlier format knows neither what is learnt, nor what was a number."""
    if is_learnt is None and type(made) in _PLAIN and made is not None:
        return saved.item()
    if is_learnt is not False and isinstance(made, Tensor) and _is_learnt(made):
        made.detach().copy_(saved)  # an optimiser may hold it
        return made
    return saved.to(device).requires_grad_(bool(is_learnt))


def _is_learnt(tensor: Tensor) -> bool:
    return tensor.is_leaf and tensor.requires_grad


def _state_of(value: Any) -> Mapping[Any, Any] | None:
    """Of an optimiser, a generator of random numbers, or anything with a `state_dict`."""
    if isinstance(value, torch.optim.Optimizer):
        state = value.state_dict()
        groups = [
            {key: each for key, each in group.items() if key not in _BY_DEVICE}
            for group in state["param_groups"]
        ]
        return {str(index): own for index, own in state["state"].items()} | {"groups": groups}
    if isinstance(value, torch.Generator):
        return {"state": value.get_state()}
    if isinstance(value, np.random.Generator):
        return {"state": value.bit_generator.state}
    if isinstance(value, np.random.RandomState):
        return {"state": value.get_state()}
    if isinstance(value, random.Random):
        return {"state": value.getstate()}
    has_state = hasattr(value, "state_dict") and hasattr(value, "load_state_dict")
    return value.state_dict() if has_state else None


def _load_state(value: Any, state: dict[Any, Any]) -> None:
    if isinstance(value, torch.optim.Optimizer):
        groups = value.state_dict()["param_groups"]
        for group, saved in zip(groups, state.pop("groups", ()), strict=False):
            group.update(saved)
        by_index = {int(index): own for index, own in state.items()}
        value.load_state_dict({"state": by_index, "param_groups": groups})
    elif isinstance(value, torch.Generator | np.random.RandomState):
        value.set_state(state["state"])
    elif isinstance(value, np.random.Generator):
        value.bit_generator.state = state["state"]
    elif isinstance(value, random.Random):
        value.setstate(state["state"])
    else:
        value.load_state_dict(state)


def _fields_of(value: Any) -> dict[str, Any] | None:
    """Of an ordinary Python object, which is nothing but these."""
    try:
        make, arguments, fields, *items = value.__reduce_ex__(2)
    except (TypeError, ValueError, RuntimeError, NotImplementedError):
        return None
    is_ordinary = make is copyreg.__newobj__ and len(arguments) == 1 and not any(items)  # type: ignore[attr-defined]
    return fields or {} if is_ordinary and isinstance(fields, dict | None) else None


def _shape_of(module: nn.Module) -> object:
    return repr(module), {
        name: getattr(t, "shape", None) for name, t in module.state_dict().items()
    }


def _classes_of(algorithm: type) -> dict[str, type]:
    """Ours, and those that the files of an algorithm's code define. A file can name no others."""

    def defined() -> Iterator[type]:
        for base in algorithm.__mro__:
            yield from (each for each in vars(base).values() if isinstance(each, type))
            for function in filter(inspect.isfunction, vars(base).values()):
                for each in function.__globals__.values():
                    if isinstance(each, type) and each.__module__ == base.__module__:
                        yield each

    return {kind.__qualname__: kind for kind in (*defined(), *_OURS)}
