"""`list`."""

from __future__ import annotations

from typing import Annotated, Any

import typer
from gymnasium import spaces

from .. import registry
from ..engine.definition.game import Game
from ..engine.definition.roster import Roster
from ..engine.sensors.observer import space_of
from ..foundation.serialise import to_plain, to_text
from .arguments import AsJson, find_game
from .terminal import print_json, print_table


def command(
    game: Annotated[str | None, typer.Argument(help="Describe this game in full.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the games, or one game's options, bots, maps, presets and scenarios."""
    games = [find_game(name) for name in ([game] if game else registry.names())]
    if as_json:
        print_json({"games": {each.name: _facts(each) for each in games}})
    elif game:
        _describe(games[0])
    else:
        rows = ([each.name, each.make_options().num_agents, each.summary] for each in games)
        print_table(["game", "agents", "summary"], rows)
        print("For one game's options and bots: pz-gridworlds list GAME")


def _describe(game: Game) -> None:
    facts, options = _facts(game), game.make_options()
    sensors = Roster(game, options).sensors[0]
    space = space_of(sensors, game, options)
    boxes = space.values() if isinstance(space, spaces.Dict) else [space]
    shapes = " and ".join(" × ".join(map(str, box.shape or ())) for box in boxes)
    is_continuous = bool(game.action_set(options).shape)
    rows = [
        ["agents", ", ".join(seat.name for seat in options.all_seats)],
        ["actions", "continuous: " * is_continuous + ", ".join(facts["actions"])],
        ["observation", f"{to_text(sensors)}, shaped {shapes}"],
        *([key, ", ".join(facts[key])] for key in ("bots", "maps", "presets") if facts[key]),
    ]
    print_table([game.id, game.summary], rows)
    if game.scenarios:
        print_table(["scenario", "meaning"], ([k, s.about] for k, s in game.scenarios.items()))
    defaults = {name: to_text(getattr(options, name)) for name in options.names()}
    if options.roles:
        defaults["roles"] = ", ".join(role.name for role in options.roles)
    meanings = game.options._meanings().items()
    print_table(["option", "default", "meaning"], ([k, defaults[k], text] for k, text in meanings))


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
