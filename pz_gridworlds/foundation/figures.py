"""Matplotlib as it starts, whatever the caller's program or `matplotlibrc` has set."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def usual_style(function: Callable[P, T]) -> Callable[P, T]:
    @wraps(function)
    def styled(*args: P.args, **keywords: P.kwargs) -> T:
        from matplotlib import style  # only now, since it is slow to import

        with style.context("default"):
            return function(*args, **keywords)

    return styled
