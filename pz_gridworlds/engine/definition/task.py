"""A task: what is played, whoever plays it and however they see it or are paid for it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...foundation.serialise import brief_text, to_plain
from .game import Game
from .options import Options, Role

_OF_SEATS = ("bots", "fixed_roster")


@dataclass(frozen=True)
class Task:
    """A game with its options, apart from sensors, colours, shaping and who holds the seats.

    Figures are averaged or ranked only within one task.

    Attributes:
        game: The game's name and version.
        options: Those that differ from the game's defaults, as JSON holds them.
        values: All of its options.
    """

    game: str
    options: Mapping[str, Any] = field(hash=False)
    values: Mapping[str, Any] = field(compare=False, repr=False)

    @classmethod
    def of(cls, game: Game, options: Options | Mapping[str, Any]) -> Task:
        """Returns the task of a `game` with these `options`, or with the keywords for them."""
        keywords = options._keywords() if isinstance(options, Options) else options
        values, usual = (_task_values(game, each) for each in (keywords, {}))
        plain = {name: to_plain(value) for name, value in values.items()}
        changed = {k: value for k, value in plain.items() if value != to_plain(usual.get(k))}
        return cls(game.id, changed, values)

    def differences(self, other: Task) -> list[str]:
        """Returns the names of the options in which the `other` task differs."""
        mine, theirs, same = self.options, other.options, object()
        return [name for name in self.values if mine.get(name, same) != theirs.get(name, same)]

    def text(self, *names: str) -> str:
        """Returns the options of these `names`, as in `height=4, width=4`."""
        return ", ".join(f"{name}={brief_text(self.values.get(name))}" for name in names)

    def __str__(self) -> str:
        return f"{self.game}({self.text(*self.options)})" if self.options else self.game


def what_is_played(game: Game, options: Options) -> dict[str, Any]:
    """What every report says of itself: its task, and the options that are not the defaults."""
    return {"task": str(Task.of(game, options)), "options": to_plain(options)}


def task_names(game: Game) -> list[str]:
    """Of the options that are part of a task."""
    others = {*game.sensor_options, *game.options.shaping_names(), *_OF_SEATS}
    return [name for name in game.options.names() if name not in others]


def _task_values(game: Game, keywords: Mapping[str, Any]) -> dict[str, Any]:
    names, given = task_names(game), game.with_defaults(keywords)
    values = {name: given.get(name) for name in names}
    if values["roles"]:
        values["roles"] = [_bare(role, names) for role in values["roles"]]
    return values


def _bare(role: Role, names: list[str]) -> Role:
    settings = {name: value for name, value in role.settings.items() if name in names}
    return Role(role.name, role.count, None, role.actions, team=role.team, **settings)
