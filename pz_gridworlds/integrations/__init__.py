"""Thin adapters. Each loads its library only when it is first used."""

from importlib import import_module
from types import ModuleType

_ADAPTERS = ("benchmarl", "gymnasium", "rllib", "sb3", "supersuit", "torchrl")


def __getattr__(name: str) -> ModuleType:
    if name not in _ADAPTERS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
