"""`list`."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer
from gymnasium import spaces

from .. import registry
from ..engine.core.fields import Mark
from ..engine.core.records import layout_of
from ..engine.definition.game import Game
from ..engine.definition.look import Look
from ..engine.definition.roster import Roster
from ..engine.sensors.observer import space_of
from ..foundation.serialise import to_plain, to_text
from ..foundation.settings import Scope
from ..policies.naming import shipped_checkpoints
from .arguments import AsJson, find_game
from .terminal import print_json, print_table

_NAMED = ("infos", "policies", "maps", "presets")


def command(
    game: Annotated[str | None, typer.Argument(help="Describe this game in full.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the games, or one game's options, bots, maps, scenarios and kinds of cell."""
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
        ["kinds", _kinds(game.look)],
        ["masked", _summary(game.is_futile)],
        *([key, ", ".join(facts[key])] for key in _NAMED),
        ["trains with", ", ".join(f"{k}={to_text(v)}" for k, v in game.training_options.items())],
    ]
    print_table([game.id, game.summary], (row for row in rows if row[1]))
    print_table(["bot", "plays"], ([name, _summary(bot)] for name, bot in game.all_bots.items()))
    if game.scenarios:
        print_table(["scenario", "meaning"], ([k, s.about] for k, s in game.scenarios.items()))
    defaults = {name: to_text(getattr(options, name)) for name in options.names()}
    if options.roles:
        defaults["roles"] = ", ".join(role.name for role in options.roles)
    of_roles = options.names(Scope.PER_AGENT)
    print_table(
        ["option († a role may set it)", "default", "meaning"],
        (
            [name + " †" * (name in of_roles), defaults[name], text]
            for name, text in game.options._meanings().items()
        ),
    )


def _kinds(look: Look) -> str:
    """The numbers in a symbolic view."""
    things = ", ".join(f"{number} {kind.name}" for number, kind in enumerate(look.kinds))
    if len(look.poses) == 1:
        return f"{things}. Agent i is {len(look.kinds)} + i"
    poses = ", ".join(f"{number} {pose.name}" for number, pose in enumerate(look.poses))
    return f"{things}. Agent i is {len(look.kinds)} + {len(look.poses)}i + its pose: {poses}"


def _summary(function: Callable[..., Any]) -> str:
    return " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split())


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
        "infos": layout_of(game.agent).marked(Mark.INFO),
        "bots": list(game.all_bots),
        "policies": list(shipped_checkpoints(game)),
        "maps": list(game.maps),
        "presets": list(game.presets),
        "scenarios": list(game.scenarios),
        "options": {name: "inf" if v == float("inf") else v for name, v in defaults.items()},
    }
