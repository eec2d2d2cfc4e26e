"""`list`."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from .. import registry
from ..engine.definition.game import Game
from ..engine.definition.roster import Roster
from ..engine.sensors.observer import space_of
from ..foundation.serialise import to_plain
from .arguments import AsJson, find_game
from .terminal import print_json, print_table


def command(
    game: Annotated[str | None, typer.Argument(help="Show this game's options too.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the games, with their bots, maps, presets and scenarios."""
    games = [find_game(name) for name in ([game] if game else registry.names())]
    facts = {each.name: _facts(each) for each in games}
    if as_json:
        print_json({"games": facts})
    elif game:
        (only,) = facts.values()
        options = only.pop("options")
        print_table([games[0].name, ""], ([key, _joined(value)] for key, value in only.items()))
        print_table(["option", "default"], ([name, str(value)] for name, value in options.items()))
    else:
        keys = ("summary", "agents", "bots")
        rows = ([name, *(_joined(each[key]) for key in keys)] for name, each in facts.items())
        print_table(["game", *keys], rows)


def _facts(game: Game) -> dict[str, Any]:
    options = game.make_options()
    roster = Roster(game, options)
    defaults = {name: to_plain(getattr(options, name)) for name in options.names()}
    return {
        "id": game.id,
        "summary": game.summary,
        "agents": options.num_agents,
        "actions": list(game.action_set(options).names),
        "observation": list(space_of(roster.sensors[0], game, options).shape or ()),
        "bots": list(game.all_bots),
        "maps": list(game.maps),
        "presets": list(game.presets),
        "scenarios": list(game.scenarios),
        "options": {name: "inf" if v == float("inf") else v for name, v in defaults.items()},
    }


def _joined(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
