"""Settings that come in layers, merged into values that each know where they came from."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from .serialise import TYPE

ARGUMENTS = "the arguments"  # of a call from Python
DEFAULT = "the default"
_WHOLE = ("observation",)  # a dict of sensors is one value: the shape of what an agent gets


class Standing(IntEnum):
    """Whose a layer's values are."""

    SUPPLIED = 0  # ours
    INHERITED = 1  # an earlier run's
    NAMED = 2  # a preset's or a scenario's, which the user has named
    STATED = 3  # the user's


@dataclass(frozen=True)
class Layer:
    """`source` says where the `values` stand, as in "--set" or "the preset 'mixed'"."""

    source: str
    values: Mapping[str, Any]
    standing: Standing = Standing.STATED

    def having(self, values: Mapping[str, Any]) -> Layer:
        return replace(self, values=values)

    def without(self, *names: str) -> Layer:
        return self.having({k: value for k, value in self.values.items() if k not in names})


class Merged:
    """The values of some layers, of which a later one wins.

    Tables merge key by key, at any depth. None clears a table, or one of its entries. An empty
    table takes back the user's earlier entries, and leaves ours.
    """

    def __init__(self, layers: Iterable[Layer]) -> None:
        self.layers = list(layers)
        self._places: dict[tuple[str, ...], int] = {}  # in `layers`, by a value's path
        self.values = self._entries([(k, each.values) for k, each in enumerate(self.layers)], ())

    def layer_of(self, *path: str) -> Layer | None:
        return self.layers[self._places[path]] if path in self._places else None

    def has(self, *path: str, least: Standing = Standing.SUPPLIED) -> bool:
        """Whether a layer of that standing, or a higher one, gives this value."""
        layer = self.layer_of(*path)
        return layer is not None and layer.standing >= least

    def is_beneath(self, name: str, other: str) -> bool:
        """Whether both are given, and the first by an earlier layer."""
        places = [self._places[path] for path in ((name,), (other,)) if path in self._places]
        return len(places) == 2 and places[0] < places[1]

    def source_of(self, *path: str) -> str:
        """Of a table, each entry's, unless they all have one."""
        sources = {
            own[-1]: self.source_of(*own) for own in self._places if own[:-1] == path and path
        }
        if len({*sources.values()}) > 1:
            return "; ".join(f"{key}: {source}" for key, source in sources.items())
        layer = self.layer_of(*path)
        return next(iter(sources.values()), layer.source if layer else DEFAULT)

    def drop(self, *path: str) -> None:
        table = self.values
        for key in path[:-1]:
            table = table[key]
        del table[path[-1]]
        self._places = {own: k for own, k in self._places.items() if own[: len(path)] != path}

    def put(self, layer: Layer) -> None:
        """Values that were worked out from the others, and that replace them whole."""
        for name in layer.values.keys() & self.values.keys():
            self.drop(name)
        self.values |= layer.values
        self._places |= {(name,): len(self.layers) for name in layer.values}
        self.layers.append(layer)

    @contextmanager
    def naming_sources(self) -> Iterator[None]:
        """To an error that names several of the values, it adds where each came from."""
        try:
            yield
        except ValueError as error:
            words = dict.fromkeys(re.findall(r"\w+", str(error)))
            sources = {name: self.source_of(name) for name in words if name in self.values}
            if len(sources) < 2 or {*sources.values()} == {ARGUMENTS}:
                raise
            places = ", and ".join(f"{name} is from {source}" for name, source in sources.items())
            raise ValueError(f"{str(error).rstrip('.')}. Here {places}.") from error

    def _entries(self, tables: Sequence[tuple[int, Any]], path: tuple[str, ...]) -> dict[str, Any]:
        entries = {}
        for key in dict.fromkeys(key for _, table in tables for key in table):
            claims = [(place, table[key]) for place, table in tables if key in table]
            place, value = claims[-1]
            if value is None and path:
                continue
            self._places[*path, key] = place
            is_merged = _is_table(value) and key not in _WHOLE
            entries[key] = self._entries(self._live(claims), (*path, key)) if is_merged else value
        return entries

    def _live(self, claims: Sequence[tuple[int, Any]]) -> list[tuple[int, Any]]:
        """The tables that no later layer has cleared."""
        live: list[tuple[int, Any]] = []
        for place, value in claims:
            if not _is_table(value):
                live = []
            elif value:
                live.append((place, value))
            else:
                ours = Standing.SUPPLIED, Standing.NAMED
                live = [claim for claim in live if self.layers[claim[0]].standing in ours]
        return live


def over(*tables: Mapping[str, Any]) -> dict[str, Any]:
    """Each over those before it, where it does not matter whose a value is."""
    return Merged(Layer("", table) for table in tables).values


def check_agree(first: Layer, second: Layer) -> None:
    """For two ways of stating a thing, of which neither is the later word."""
    for name in first.values.keys() & second.values.keys():
        if first.values[name] != second.values[name]:
            raise ValueError(f"{first.source} and {second.source} both set {name}. Keep one")


def _is_table(value: Any) -> bool:
    return isinstance(value, Mapping) and TYPE not in value
