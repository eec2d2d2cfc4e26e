"""The three ways to make a game's environment."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import wraps
from typing import Any, Literal, ParamSpec, TypeVar

from .. import extras, registry
from ..engine.definition.game import Game
from ..engine.definition.options import Options
from ..engine.runtime.device import kind_of
from .batch import BatchEnv
from .parallel import GameEnv, TurnEnv

P = ParamSpec("P")
Env = TypeVar("Env")


@dataclass(frozen=True)
class Factories:
    """Further keywords of each method are the game's options, `preset=` or `scenario=`."""

    name: str

    def parallel_env(self, *, render_mode: str | None = None, **options: Any) -> GameEnv:
        """One world, with PettingZoo's parallel API. The game's page explains each option.

        Args:
            render_mode: `human`, `rgb_array` or `ansi`.
            **options: The game's options, `preset` or `scenario`.

        Returns:
            The environment, which needs a `reset`.
        """
        game = registry.find(self.name)
        return GameEnv(game, game.make_options(**options), render_mode)

    def env(self, *, render_mode: str | None = None, **options: Any) -> TurnEnv:
        """One world, with PettingZoo's turn-taking (AEC) API.

        Args:
            render_mode: `human`, `rgb_array` or `ansi`.
            **options: The game's options, `preset` or `scenario`.

        Returns:
            The environment, which needs a `reset`.
        """
        return TurnEnv(self.parallel_env(render_mode=render_mode, **options))

    def batch_env(
        self,
        num_worlds: int = 256,
        *,
        num_threads: int = 1,
        autoreset: bool = True,
        return_state: bool = False,
        render_mode: str | None = None,
        device: Any = None,
        **options: Any,
    ) -> BatchEnv:
        """Many worlds, stepped together as arrays.

        Args:
            num_worlds: How many there are.
            num_threads: How many of the CPU's threads share them.
            autoreset: Whether a world restarts in the step in which it ends.
            return_state: Whether the infos hold each world's global state.
            render_mode: `human`, `rgb_array` or `ansi`.
            device: With `cpu`, `cuda` or `cudasim`, the batch takes and gives torch tensors there.
            **options: The game's options, `preset` or `scenario`.

        Returns:
            The batch, which needs a `reset`.
        """
        game = registry.find(self.name)
        engine = {"num_worlds": num_worlds, "num_threads": num_threads}
        chosen = game.make_options(**options)
        return make_batch(
            game, chosen, render_mode, autoreset, return_state=return_state, device=device, **engine
        )


@dataclass(frozen=True, kw_only=True)
class Keywords:
    """What every factory takes beside the game's options."""

    preset: str | None = None
    scenario: str | None = None
    render_mode: Literal["human", "rgb_array", "ansi"] | None = None


@dataclass(frozen=True)
class BatchKeywords(Keywords):
    """And what `batch_env` takes too."""

    num_worlds: int = 256
    _: KW_ONLY
    num_threads: int = 1
    autoreset: bool = True
    return_state: bool = False
    device: Any = None


def make_batch(game: Game, options: Options, *args: Any, device: Any, **keywords: Any) -> BatchEnv:
    """Takes the arguments of `BatchEnv`. Only a batch with a device needs torch."""
    if device is None:
        return BatchEnv(game, options, *args, **keywords)
    extras.require("cuda" if kind_of(device) == "cuda" else "train", "torch")
    from .tensor_batch import TensorBatchEnv

    return TensorBatchEnv(game, options, *args, device=device, **keywords)


def taking(keywords: Callable[P, Options], factory: Callable[..., Env]) -> Callable[P, Env]:
    """A factory whose parameters, for `help`, editors and type checkers, are a dataclass's fields.

    The dataclass joins a game's options with `Keywords`, so that each is declared once.
    """

    @wraps(factory)
    def make(*args: P.args, **options: P.kwargs) -> Env:
        return factory(*args, **options)

    fields = inspect.signature(keywords).parameters.values()
    rest = inspect.Parameter("options", inspect.Parameter.VAR_KEYWORD)
    shown = [field.replace(annotation=field.empty) for field in fields]
    vars(make)["__signature__"] = inspect.Signature([*shown, rest])
    make.__module__, make.__qualname__ = keywords.__module__, factory.__name__
    return make


def register(game: Game) -> Factories:
    """Make a `game` of your own known to the registry, PettingZoo and Gymnasium.

    Returns:
        Its three factories: `parallel_env`, `env` and `batch_env`.
    """
    registry.add(game)
    registry.announce(game.name, game.version)
    return Factories(game.id)


def make_parallel(game: str, **options: Any) -> GameEnv:
    """What `pettingzoo.make("parallel", ...)` calls."""
    return Factories(game).parallel_env(**options)


def make_turn_taking(game: str, **options: Any) -> TurnEnv:
    """What `pettingzoo.make("aec", ...)` calls."""
    return Factories(game).env(**options)
