"""The fields that a game adds to its records, as parts of a scene."""

from __future__ import annotations

import inspect
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args

import numpy as np

from ...foundation import checks
from ...foundation.hints import cached_by_class, hints_of, split_hint
from ...foundation.settings import Range
from ..core.fields import Field
from ..core.records import layout_of


class Write(NamedTuple):
    """A checked value from a scene, and where it goes."""

    record: Any
    field: Field
    value: Any

    def apply(self) -> None:
        if self.field.form == "list":
            items = getattr(self.record, self.field.name)
            items.clear()
            for item in self.value:
                items.append(item)
        elif self.field.form == "span":
            getattr(self.record, self.field.name)[:] = self.value
        else:
            setattr(self.record, self.field.name, self.value)


@cached_by_class
def own_fields(cls: type) -> list[Field]:
    """Those that last an episode, and that no managed class has declared."""
    managed = (base for base in cls.__mro__ if vars(base).get("_is_managed"))
    taken = {name for base in managed for name in inspect.get_annotations(base)}
    fields = layout_of(cls).fields.values()
    return [f for f in fields if f.name not in taken and 1 in (f.lifetime, f.items_lifetime)]


def add_own_fields(record: Any, entry: dict[str, Any]) -> None:
    """Add to a record's entry in a scene the fields that it has not left to the game."""
    cls = record._layout.cls
    for field in own_fields(cls):
        value = getattr(record, field.name)
        if field.is_pointer:
            value = [{} if field.record else item for item in value]
        if field.name in entry:
            raise TypeError(
                f"The game's scene has the key {field.name!r}, which is also a field of "
                f"{cls.__name__}. To save it yourself, declare that class with managed=True"
            )
        entry[field.name] = value
    for name, _ in _held(cls):
        for inner, inner_entry in _pairs(record, name, entry):
            add_own_fields(inner, inner_entry)


def take_own_fields(
    record: Any, entry: Mapping[str, Any], owner: str, agents: Sequence[str] = ()
) -> tuple[dict[str, Any], list[Write]]:
    """What is left of an entry for the game to read, and the rest, checked."""
    cls, rest, writes = record._layout.cls, dict(entry), []
    for name, _ in _held(cls):
        if pairs := _pairs(record, name, entry):
            names = (
                agents
                if agents and name == "agents"
                else [f"{name}[{k}]" for k in range(len(pairs))]
            )
            parts = [take_own_fields(*pair, own) for pair, own in zip(pairs, names, strict=True)]
            rest[name] = [left for left, _ in parts]
            writes += [write for _, taken in parts for write in taken]
    for field in own_fields(cls):
        if field.name in rest:
            value = _checked(record, field, rest.pop(field.name), f"{field.name} of {owner}")
            writes += [] if field.record else [Write(record, field, value)]
    return rest, writes


def _held(cls: type) -> list[tuple[str, type]]:
    fields = layout_of(cls).fields.values()
    return [(f.name, f.record) for f in fields if f.record and f.form == "span"]


def _pairs(record: Any, name: str, entry: Mapping[str, Any]) -> list[tuple[Any, Any]]:
    """Each record of a span with its entry, if the scene lists them in the usual way."""
    records, entries = getattr(record, name), entry.get(name)
    is_usual = isinstance(entries, list | tuple) and len(entries) == len(records)
    if is_usual and all(isinstance(each, Mapping) for each in entries or ()):
        return list(zip(records, entries or (), strict=True))
    return []


def _checked(record: Any, field: Field, value: Any, label: str) -> Any:
    if field.form == "choice":
        return checks.one_of(f"{label}:", value, field.choices)
    hint = hints_of(record._layout.cls)[field.name]
    notes = (
        note for each in (hint, *get_args(split_hint(hint)[0])) for note in split_hint(each)[1]
    )
    bounds = next((note for note in notes if isinstance(note, Range)), None)
    if field.form == "number":
        return _number(field, value, label, bounds)
    room = getattr(record, field.name)
    items = checks.sequence(label, value, len(room) if field.form == "span" else None)
    if field.record:  # its fields have been taken, so any that are left are unknown
        return [checks.mapping(label, item, ()) for item in items]
    if field.form == "list":
        checks.whole_number(f"The length of {label}", len(items), 0, room.capacity)
    return [_number(field, item, f"An item of {label}", bounds) for item in items]


def _number(field: Field, value: Any, label: str, bounds: Range | None) -> Any:
    dtype = np.dtype(field.number)
    if dtype.kind == "b":
        return checks.truth(label, value)
    if dtype.kind == "f":
        bounds = bounds or Range(-math.inf, math.inf)
        return checks.real_number(label, value, bounds.low, bounds.high)
    bounds = bounds or Range(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return checks.whole_number(label, value, bounds.low, bounds.high)
