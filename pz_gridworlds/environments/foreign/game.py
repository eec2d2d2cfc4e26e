"""A function that makes a `ParallelEnv`, with its keywords as options."""

from __future__ import annotations

import contextlib
import copy
import pkgutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import partial, reduce
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

import numpy as np
from pettingzoo import AECEnv

from ...engine.definition.measures import Measures
from ...engine.definition.options import Options, Seat
from ...engine.definition.resolution import Resolved
from ...foundation import checks
from ...foundation.fingerprints import is_library
from ...foundation.layers import Layer, Merged, Standing
from ...foundation.python_files import FILE_MODULES, run_file
from ...foundation.serialise import TUPLE, digest_of
from ...foundation.settings import Scope, Storable
from .spaces import Layout, SpaceError, layout_of

EnvFactory = Callable[..., Any]

_FAILURES = (Exception, SystemExit)  # an environment must not end the program as if all were well
_PARALLEL_API = ("possible_agents", "observation_space", "action_space", "reset", "step")
_ENGINES_OPTIONS = {*Options.names(), "preset", "scenario"} - {"num_agents", "max_cycles"}


class ForeignError(RuntimeError):
    """An environment has raised an error, broken PettingZoo's API, or died."""


@dataclass(frozen=True, kw_only=True)
class ForeignOptions(Options):
    """The `keywords` of the function. The common options only describe what it has made."""

    keywords: Mapping[str, Any]
    layout: Layout = field(compare=False, repr=False)

    @property
    def all_seats(self) -> list[Seat]:
        roles = {seat: k for k, role in enumerate(self.layout.roles) for seat in role.seats}
        return [Seat(agent, seat, roles[seat]) for seat, agent in enumerate(self.layout.agents)]

    @classmethod
    def names(cls, scope: Scope | None = None) -> list[str]:
        """Only the function knows them."""
        return []

    @classmethod
    def check_names(cls, keywords: Mapping[str, Any]) -> None:
        """Likewise."""

    def _keywords(self) -> dict[str, object]:
        return {name: _storable(name, value) for name, value in self.keywords.items()}

    def _values(self) -> dict[str, Any]:
        return dict(self.keywords)

    def _idle(self) -> dict[str, str]:
        return {}

    @classmethod
    def _movable(cls) -> list[str]:
        return []

    @classmethod
    def _takes_text(cls, name: str, text: str) -> bool:
        return False

    @classmethod
    def _as_typed(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return dict(given)


class ForeignGame:
    """What `train`, `evaluate` and studies take in the place of a `Game`.

    Attributes:
        function: What makes the environment.
        id: Where that is defined, which is the same however it was named.
        file: The user's own file that defines it, if there is one.
        name: What the user has called it.
    """

    options = ForeignOptions
    measures = Measures()
    # Its steps are slow beside a game's, so there are few worlds, and updates come often.
    recipe: ClassVar[Mapping[str, Any]] = {
        "rollout_steps": 16,
        "minibatch_size": 768,
        "optimiser": "muon",
        "learning_rate": 0.004,
        "layers": 2,
        "hidden": 64,
    }
    recipes: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "algorithm": {"worlds": 32},
        "iql": {"minibatch_size": 256, "epochs": 2, "exploration_steps": 50_000},
    }
    # It brings none of these.
    bots: ClassVar[Mapping[str, Any]] = {}
    scenarios: ClassVar[Mapping[str, Any]] = {}
    training_options: ClassVar[Mapping[str, Any]] = {}
    interface_options: ClassVar[tuple[str, ...]] = ()
    sensor_options: ClassVar[tuple[str, ...]] = ()

    def __init__(self, function: EnvFactory | str) -> None:
        self.function = _imported(function) if isinstance(function, str) else function
        self.id, self.file = _home_of(self.function)
        self.name = function if isinstance(function, str) else self.id
        self._layouts: dict[str, Layout] = {}

    def resolve(self, layers: Sequence[Layer]) -> Resolved:
        """Tables merge key by key. None is a value like any other, which a function may want.

        What `functools.partial` has bound wins over a run's options, and yields to the user's.
        """
        bound = _bound_in(self.function)
        plain = {name: value for name, value in bound.items() if _is_option(name, value)}
        earlier = [each for each in layers if each.standing <= Standing.INHERITED]
        layers = [
            *(each.without(*bound) for each in earlier),
            Layer("functools.partial", plain),
            *(each for each in layers if each.standing > Standing.INHERITED),
        ]
        keywords: dict[str, Any] = reduce(_over, (layer.values for layer in layers), {})
        stored = digest_of({name: _storable(name, value) for name, value in keywords.items()})
        if stored not in self._layouts:
            self._layouts[stored] = self._layout_with(keywords, layers)
        layout = self._layouts[stored]
        options = ForeignOptions(
            keywords=keywords,
            layout=layout,
            num_agents=len(layout.ids),
            max_cycles=layout.max_cycles,
        )
        return Resolved(options, Merged(layers))

    def make(self, keywords: Mapping[str, Any]) -> Any:
        """A new environment, with copies of any tables and lists, which it may change."""
        if keywords.get("bots"):  # a function might take it, and ignore it
            raise self.lacking("bots")
        try:
            env = self.function(**copy.deepcopy(dict(keywords)))
        except _FAILURES as error:
            ours = (name for name in keywords if name in _ENGINES_OPTIONS)
            if name := next((name for name in ours if f"argument {name!r}" in str(error)), None):
                raise self.lacking(name) from error
            raise ValueError(f"Cannot make {self.name}: it raised {error!r}") from error
        if isinstance(env, AECEnv):
            raise TypeError(
                f"{self.name} makes a turn-taking (AEC) environment. Name its parallel_env, or "
                "convert it with pettingzoo.utils.aec_to_parallel"
            )
        if lacking := [name for name in _PARALLEL_API if not hasattr(env, name)]:
            raise TypeError(
                f"{self.name} must make a PettingZoo ParallelEnv, but its {type(env).__name__} "
                f"has no {lacking[0]}"
            )
        return env

    @staticmethod
    def close(env: Any) -> None:
        if hasattr(env, "close"):  # a class that does not extend `ParallelEnv` may lack it
            env.close()

    def has_bot(self, policy: object) -> bool:
        """Whether this is the name of a compiled bot, of which it has none."""
        return False

    def lacking(self, feature: str) -> ValueError:
        """The refusal of a feature."""
        return ValueError(f"{feature} needs a game on our engine, and {self.name} is not one")

    @contextlib.contextmanager
    def blaming(self, work: str) -> Iterator[None]:
        """Around the environment's own code, and the reading of what that gives."""
        try:
            yield
        except SpaceError as error:
            raise ValueError(f"Cannot use {self.name}: {error}") from None
        except _FAILURES as error:
            raise ForeignError(
                f"The environment {self.name} failed in {work}: {error!r}"
            ) from error

    def _layout_with(self, keywords: Mapping[str, Any], layers: Sequence[Layer]) -> Layout:
        try:
            env = self.make(keywords)
        except ValueError as error:
            brought = (each for each in layers if each.standing is Standing.INHERITED)
            if run := next((each for each in brought if each.values), None):
                raise ValueError(
                    f"{error}. It got {', '.join(run.values)} from {run.source}"
                ) from error
            raise
        try:
            with self.blaming("its first step"):
                return layout_of(env)
        finally:
            self.close(env)


def is_foreign(game: object) -> bool:
    """Whether it is a function, or is written as `module:function`."""
    return ":" in game and not game.endswith(".py") if isinstance(game, str) else callable(game)


def _imported(name: str) -> EnvFactory:
    source, _, attribute = name.rpartition(":")
    try:
        is_file = source.endswith(".py")
        found = (
            getattr(run_file(source, "game"), attribute) if is_file else pkgutil.resolve_name(name)
        )
    except _FAILURES as error:
        reason = repr(error) if isinstance(error, SystemExit) else error
        raise ValueError(f"Cannot load the environment {checks.shown(name)}: {reason}") from error
    if not callable(found):
        raise TypeError(f"{checks.shown(name)} must be a function that makes a ParallelEnv")
    return found  # type: ignore[no-any-return]


def _home_of(function: Any) -> tuple[str, Path | None]:
    """A closure's is the first module that had it: all PettingZoo's own are called `par_fn`."""
    while isinstance(function, partial):
        function = function.func
    named = function if hasattr(function, "__qualname__") else type(function)
    module, name = sys.modules.get(named.__module__), named.__qualname__
    if "<" in name:  # `sys.modules` is in the order in which imports have finished
        others = (m for k, m in list(sys.modules.items()) if k != "__main__")
        modules = (each for each in others if isinstance(each, ModuleType))
        holders = ((m, key) for m in modules for key, own in [*vars(m).items()] if own is function)
        module, name = next(holders, (module, name))
    home, file = getattr(module, "__name__", named.__module__), getattr(module, "__file__", None)
    if home == "__main__" or home.startswith(FILE_MODULES):  # as it would be imported
        home = Path(file or home).stem
    is_own = file and Path(file).is_file() and not is_library(file)
    return f"{home}:{name}", Path(file).resolve() if file and is_own else None


def _bound_in(function: Any) -> dict[str, Any]:
    return _bound_in(function.func) | function.keywords if isinstance(function, partial) else {}


def _is_option(name: str, value: Any) -> bool:
    """Any other stays the function's own business. Among options, `bots` would mean ours."""
    try:
        _storable(name, value)
    except TypeError:
        return False
    return name != "bots"


def _over(old: Any, new: Any) -> Any:
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
        return new
    return {**old, **{key: _over(old.get(key), value) for key, value in new.items()}}


def _storable(name: str, value: Any) -> Any:
    """In a form that comes back from JSON exactly as it is now."""
    if type(value) in (list, tuple):
        items = [_storable(name, item) for item in value]
        return items if type(value) is list else {TUPLE: items}
    if type(value) is dict and all(isinstance(key, str) for key in value):
        return {key: _storable(name, item) for key, item in value.items()}
    is_plain = isinstance(value, str | int | float | np.number | np.bool_ | Storable | None)
    if is_plain and not isinstance(value, Enum):
        return value
    raise TypeError(
        f"A checkpoint cannot hold {name}={checks.shown(value)}. Options must be numbers, texts, "
        "or lists and dicts of those. Give it in a function of your own, or with functools.partial"
    )
