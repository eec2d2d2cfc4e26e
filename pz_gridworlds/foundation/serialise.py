"""Options as JSON-ready data, and as the text of a command line.

Either form can name only the dataclasses that options are made of, so reading one
runs no code of its author's.
"""

from __future__ import annotations

import ast
import hashlib
import io
import json
import math
import os
import re
import tokenize
from collections.abc import Mapping
from typing import Any

from . import checks
from .files import StoredText
from .settings import Settings, Storable

TYPE = "$type"
TUPLE = "$tuple"  # the only key of a list that must come back as a tuple
_FIRST_CALL = re.compile(r"(?:\[|\{[^:]*:)?\s*(\w+)\(")  # alone, in a list or in a dict
_MOST_LETTERS = 80
_WORDS = {"true": True, "false": False, "none": None, "null": None, "inf": math.inf}


class StoredClassError(ValueError):
    """Stored data may be sound, but a class that it names is missing here or has changed."""


def to_plain(value: Any) -> Any:
    if isinstance(value, Storable):
        name = {TYPE: type(value).__name__} if value._is_named else {}
        return name | to_plain(value._keywords())
    if isinstance(value, Mapping):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, str):
        return str(value)
    return value.item() if hasattr(value, "item") else value


def digest_of(value: Any) -> str:
    """Of its plain form, in any process."""
    return hashlib.sha256(json.dumps(to_plain(value), sort_keys=True).encode()).hexdigest()


def from_plain(data: Any, text: type[str] = StoredText) -> Any:
    """Its texts can name no file, unless the caller trusts them as `text=str`."""
    if isinstance(data, list):
        return [from_plain(item, text) for item in data]
    if not isinstance(data, dict):
        return text(data) if isinstance(data, str) else data
    fields = {key: from_plain(item, text) for key, item in data.items() if key != TYPE}
    if data.keys() == {TUPLE}:
        return tuple(fields[TUPLE])
    return _rebuilt(data[TYPE], fields) if TYPE in data else fields


def from_text(text: str) -> Any:
    """A Python literal, in which sensors, roles and maps may be called and words are strings.

    What is none of these, such as a path, is a string too.
    """
    try:
        tree = ast.parse(text := text.strip(), mode="eval").body
        if _has_comment(text):  # Python would drop the rest of the line
            raise SyntaxError("a text with # in it needs quotes")
    except (SyntaxError, ValueError) as error:
        is_structured = any(each in text for each in "[{") or text.partition("(")[0] in _types()
        if is_structured and not os.path.exists(text):
            raise ValueError(f"Cannot read {checks.shown(text)}: {error.args[0]}") from None
        return text
    if isinstance(tree, ast.Name):  # as it was typed, since Python folds some letters into others
        return _WORDS.get(text.lower(), text)
    is_path = not isinstance(tree, ast.Constant) and os.path.exists(text)
    return text if is_path or isinstance(tree, ast.BinOp | ast.Attribute) else _value(tree)


def to_text(value: Any) -> str:
    """As `from_text` reads it."""
    if isinstance(value, Storable):
        keywords = ", ".join(
            f"{name}={to_text(each)}"
            for name, each in value._keywords().items()
            if each is not None
        )
        return f"{type(value).__name__}({keywords})"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {to_text(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(to_text, value))}]"
    return f"{value:g}" if isinstance(value, float) else str(value)


def brief_text(value: Any) -> str:
    """As `to_text`, for a label. A long value is cut, and ends in its digest."""
    text = to_text(value)
    return text if len(text) <= _MOST_LETTERS else f"{text[:32]}…{digest_of(value)[:6]}"


def typed(settings: type[Settings], texts: Mapping[str, str]) -> dict[str, Any]:
    """Texts of a command line, each read as its own setting's type asks."""
    values = {
        name: text if settings._takes_text(name, text) else from_text(text)
        for name, text in texts.items()
    }
    return as_typed(settings, values)


def as_typed(settings: type[Settings], values: Mapping[str, Any]) -> dict[str, Any]:
    """Values from a TOML file, which has no None, and reads 1e3 as a float."""
    unset = {key: None for key in ("preset", "scenario") if values.get(key) == "none"}
    return settings._as_typed({**values, **unset})


def with_calls(data: Any) -> Any:
    """Data from a file, with each text such as `Camera(5, 5, 5)` read as on the command line."""
    if isinstance(data, dict):
        return {key: with_calls(item) for key, item in data.items()}
    if isinstance(data, list):
        return [with_calls(item) for item in data]
    call = _FIRST_CALL.match(data) if isinstance(data, str) else None
    return from_text(data) if call and call[1] in _types() else data


def _has_comment(text: str) -> bool:
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    return any(token.type == tokenize.COMMENT for token in tokens)


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Name(word):
            return _WORDS.get(word.lower(), word)
        case ast.List(items) | ast.Tuple(items):
            return [_value(item) for item in items]
        case ast.Dict(keys, items):
            return {_value(key): _value(item) for key, item in zip(keys, items, strict=True)}
        case ast.Call(ast.Name(name), args, keywords):
            named = {str(keyword.arg): _value(keyword.value) for keyword in keywords}
            return _type_named(name)(*map(_value, args), **named)
        case ast.Constant() | ast.UnaryOp(ast.USub() | ast.UAdd(), ast.Constant()):
            return ast.literal_eval(node)
    raise ValueError(f"Cannot read {ast.unparse(node) if node else '**'}. If it is text, quote it.")


def _rebuilt(name: str, fields: Mapping[str, Any]) -> Any:
    if (cls := _types().get(name)) is None:
        raise StoredClassError(
            f"The class {checks.shown(name)} is not defined here. Import the module that defines "
            "it first. On the command line, name the game by a file that imports it."
        )
    try:
        return cls(**fields)
    except (TypeError, ValueError) as error:
        raise StoredClassError(f"The class {name} refuses its stored fields: {error}") from error


def _type_named(name: str) -> Any:
    types = _types()
    if name not in types:
        unknown = checks.unknown("kind of value", name, sorted(types))
        raise ValueError(f"{unknown} If it is a class of your own, import its file first.")
    return types[name]


def _types() -> dict[str, type]:
    found: list[type[Storable]] = [Storable]
    for cls in found:  # it grows
        found += (sub for sub in cls.__subclasses__() if sub._is_named)
    return {cls.__name__: cls for cls in found if cls not in (Storable, Settings)}
