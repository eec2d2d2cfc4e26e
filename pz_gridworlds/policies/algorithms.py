"""Finding a user's algorithm, which the trainer needs, and so does a checkpoint of its network."""

from __future__ import annotations

import pkgutil
from typing import Any

from ..foundation import checks
from ..foundation.python_files import run_file

AlgorithmSpec = str | type  # a built-in one's name, `file.py:Class`, `module:Class`, or the class


def own_algorithm(spec: AlgorithmSpec) -> Any:
    """The class. None if `spec` is a plain name, as those of the built-in ones are."""
    if isinstance(spec, type):
        return spec
    if not isinstance(spec, str):
        raise TypeError(f"An algorithm is a name or a class, not {checks.shown(spec)}")
    source, _, name = spec.rpartition(":")
    if spec.endswith(".py"):
        raise ValueError(f"Name the algorithm's class too, as in {spec}:Mine")
    if not source:
        return None
    try:
        if source.endswith(".py"):
            return getattr(run_file(source, "algorithm"), name)
        return pkgutil.resolve_name(spec)
    except Exception as error:
        raise ValueError(f"Cannot load the algorithm {spec!r}: {error}") from error
