"""A run's settings from a TOML file, with the keys of a study."""

from __future__ import annotations

import os
import tomllib
from typing import Any

from ..engine import checks
from ..engine.files import PathLike, read_text
from ..engine.serialise import from_plain, with_calls

_KEYS = ("game", "steps", "seeds", "recipe", "options", "evaluate", "cross_play")
_MAX_BYTES = 2**20


def read_config(path: PathLike, condition: str | None = None) -> dict[str, Any]:
    """`game`, `steps`, `seed`, `recipe` and `options`. A condition's keys override the others."""
    try:
        config = tomllib.loads(read_text(path, "config", _MAX_BYTES))
        checks.mapping("the file", config, (*_KEYS, "conditions"))
        conditions = checks.mapping("conditions", config.pop("conditions", {}))
        if condition is None and len(conditions) > 1:
            raise ValueError(
                f"choose one of its conditions with --condition: {', '.join(conditions)}"
            )
        changes: Any = next(iter(conditions.values()), {})
        if condition is not None:
            changes = conditions[checks.one_of("condition", condition, conditions)]
        checks.mapping("the condition", changes, _KEYS)
        tables = {
            key: {
                **checks.mapping(key, config.get(key, {})),
                **checks.mapping(key, changes.get(key, {})),
            }
            for key in ("recipe", "options")
        }
        config |= changes
        if not isinstance(config.get("game", ""), str):
            raise TypeError("game must be a name or the path of a .py file")
        return {
            "game": config.get("game"),
            "steps": config.get("steps"),
            "seed": next(iter(checks.sequence("seeds", config.get("seeds", ()))), None),
            "recipe": tables["recipe"],
            "options": with_calls(from_plain(tables["options"], str)),
        }
    except (ValueError, TypeError) as error:
        raise ValueError(f"In {os.fspath(path)!r}: {error}") from error
