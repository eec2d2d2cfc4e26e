"""The commands, and what they share: plain placeholders, and errors that name the right flag."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, get_args, get_type_hints

import typer
from typer.core import TyperCommand, TyperGroup

from .. import registry
from .examples import epilog

# By name: the module that has its function `command`, and its line in the program's help.
_COMMANDS = {
    "list": ("games", "List the games, or describe one."),
    "run": ("run", "Play episodes without a window."),
    "play": ("play", "Play in a window."),
    "serve": ("serve", "Play in a browser, or run an experiment with people."),
    "replay": ("replay", "Watch a recording, or turn it into a page, a table or a video."),
    "bench": ("bench", "Measure speed and memory."),
    "eval": ("evaluate", "Measure a policy as the game's papers do."),
    "train": ("train", "Train with PPO, IQL, VDN, QMIX or a method of your own."),
    "study": ("study", "Train and evaluate every condition and seed of a study."),
}
_PLACEHOLDERS = {int: "N", float: "X", Path: "PATH"}


class Group(TyperGroup):
    """Imports only the command that runs."""

    def __init__(self, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.commands = _LazyCommands()  # type: ignore[assignment]

    def format_commands(self, context: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, line) for name, (_, line) in _COMMANDS.items()])


class _LazyCommands(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        module = import_module(f"{__package__}.{_COMMANDS[name][0]}")
        alone = typer.Typer(add_completion=False, rich_markup_mode=None)
        alone.command(name, cls=Command, epilog=epilog(name))(module.command)
        return typer.main.get_command(alone)

    def __iter__(self) -> Iterator[str]:
        return iter(_COMMANDS)

    def __len__(self) -> int:
        return len(_COMMANDS)


class Command(TyperCommand):
    def __init__(self, *args: Any, **keywords: Any) -> None:
        super().__init__(*args, **keywords)
        hints = get_type_hints(self.callback)
        for param in self.params:
            if param.param_type_name == "argument":
                param.metavar = param.metavar or str(param.name).upper()
            elif not getattr(param, "is_flag", False):
                param.metavar = param.metavar or _placeholder(hints[str(param.name)])

    def parse_args(self, context: Any, args: list[str]) -> list[str]:
        flags = {flag for param in self.params for flag in (*param.opts, *param.secondary_opts)}
        for flag in (word.partition("=")[0] for word in args if word.startswith("--")):
            if flag not in flags and (right := _flag_for(flag[2:].replace("-", "_"), flags)):
                raise ValueError(f"There is no flag {flag}. {right}")
        return super().parse_args(context, args)


def is_setting(name: str) -> bool:
    """Of a built-in algorithm."""
    from ..training.recipes import PPORecipe, QRecipe

    return any(name in recipe.names() for recipe in (PPORecipe, QRecipe))


def count(text: str) -> int:
    """As in 1000000, 1_000_000 or 1e6."""
    try:
        number = float(text)
    except ValueError:
        number = 0
    if number < 1 or not float(number).is_integer():
        raise typer.BadParameter(f"{text!r} is no whole number above 0, such as 2000000 or 2e6")
    return int(number)


def _placeholder(hint: object) -> str:
    kinds = (hint, *get_args(hint))
    return next((word for kind, word in _PLACEHOLDERS.items() if kind in kinds), "NAME")


def _flag_for(name: str, flags: set[str]) -> str | None:
    if "--recipe" in flags and is_setting(name):
        return f"Use --recipe {name}=VALUE"
    games = map(registry.find, registry.names())
    if "--set" in flags and name != "help" and any(name in game.options.names() for game in games):
        return f"Use --set {name}=VALUE"
    return None
