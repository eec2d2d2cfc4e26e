"""What the options in an earlier release's recordings and checkpoints meant.

Each step spells out what that release played, where today's would refuse the same options or
read them otherwise. Today's files pass through unchanged, so no format needs a new number.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..engine import MAX_MAP_SIDE, Game, GridGame
from ..engine.definition.options import COMPARISONS
from ..engine.plane import PlaneGame
from ..games.collision_avoidance.state import CollisionOptions
from ..games.kitchen.state import KitchenOptions, count_starts
from ..games.matrix.maps import missing_sites
from ..games.matrix.state import MatrixOptions
from ..games.warehouse.state import FLOOR_OPTIONS, WarehouseOptions

Plain = dict[str, Any]  # as JSON holds options: only those that differ from the defaults
_ROLE_FIELDS = ("name", "count", "observation", "actions", "team")  # beside its settings
# Beside the first of these options, the others had no effect.
_IGNORED = (WarehouseOptions, "map", FLOOR_OPTIONS), (CollisionOptions, "cases", ("generator",))


def as_played(game: Game, stored: Mapping[str, Any]) -> Plain:
    """The options that play today what these played when they were stored."""
    options = _without_overruled(game, _without_cancelled(game, stored))
    if isinstance(game, PlaneGame):
        cells = options.get("map_cells", game.options.map_cells)
        _edit_maps(game, options, lambda rows: _shrunk(_without_spawns(rows, "."), cells))
    elif isinstance(game, GridGame) and "P" not in game.letters.meanings:
        _edit_maps(game, options, lambda rows: _without_spawns(rows, game.letters.floor))

    if issubclass(game.options, KitchenOptions):  # a map's starts decided nothing
        own = [each for each in _members(options) if isinstance(each, list)]
        if any(count_starts(rows) != game.options.num_agents for rows in own):
            options.setdefault("num_agents", game.options.num_agents)
    if issubclass(game.options, MatrixOptions) and _lacks_sites(game, options):
        options["allow_missing_sites"] = True
    for kind, ruler, ignored in _IGNORED:
        if issubclass(game.options, kind) and options.get(ruler) is not None:
            options = {name: value for name, value in options.items() if name not in ignored}
    return options


def _without_cancelled(game: Game, stored: Mapping[str, Any]) -> Plain:
    """`collective_reward` cancelled the other shapings."""

    def unweighted(values: Mapping[str, Any]) -> Plain:
        return {name: value for name, value in values.items() if name not in COMPARISONS}

    if not stored.get("collective_reward", game.options.collective_reward):
        return dict(stored)
    roles = {"roles": [*map(unweighted, stored["roles"])]} if stored.get("roles") else {}
    return unweighted(stored) | roles


def _without_overruled(game: Game, options: Plain) -> Plain:
    """An option that every role set otherwise had no effect."""
    roles = options.get("roles", [role._keywords() for role in game.options.roles or ()]) or ()
    settings = [
        {**role, "action_mode": role["actions"]} if isinstance(role["actions"], str) else role
        for role in roles
    ]

    def is_overruled(name: str) -> bool:
        is_set_by_all = name not in _ROLE_FIELDS and all(name in own for own in settings)
        return is_set_by_all and any(own[name] != options[name] for own in settings)

    return {name: value for name, value in options.items() if not is_overruled(name)}


def _members(options: Plain) -> list[Any]:
    """Each is a name, rows, a maze, or None for the game's own map."""
    source = options.get("map")
    return list(source.get("maps", [source])) if isinstance(source, dict) else [source]


def _rows_of(game: Game, member: Any) -> list[str]:
    """Empty for a maze, and for whatever the game will refuse."""
    rows = game.maps.get(member, ()) if isinstance(member, str) else member
    is_rows = isinstance(rows, list | tuple) and all(isinstance(row, str) for row in rows)
    return list(rows) if is_rows else []


def _edit_maps(game: Game, options: Plain, edit: Callable[[list[str]], list[str]]) -> None:
    def edited(member: Any) -> Any:
        rows = _rows_of(game, member)
        return new if rows and (new := edit(rows)) != rows else member

    source = options.get("map")
    if isinstance(source, dict) and "maps" in source:
        options["map"] = source | {"maps": [*map(edited, source["maps"])]}
    elif source is not None:
        options["map"] = edited(source)


def _without_spawns(rows: list[str], floor: str) -> list[str]:
    """A game without spawn points kept a map's, and made no use of them."""
    return [row.replace("P", floor) for row in rows]


def _shrunk(rows: list[str], cells: int) -> list[str]:
    """Rows that outgrew the square were stored whole, and shrunk whatever that lost."""
    height, width = len(rows), min(map(len, rows))
    if not (width and 0 < cells < max(height, width) <= MAX_MAP_SIDE):
        return rows
    centres = range(1, 2 * cells, 2)
    return [
        "".join(rows[i * height // (2 * cells)][j * width // (2 * cells)] for j in centres)
        for i in centres
    ]


def _lacks_sites(game: Any, options: Plain) -> bool:
    source = options.get("map", game.options.map) or next(iter(game.maps))
    maps = [_rows_of(game, member) for member in _members({"map": source})]
    return bool(missing_sites(maps, len(options.get("payoffs", game.options.payoffs))))
