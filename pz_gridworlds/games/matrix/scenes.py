"""Resources and players as parts of a scene."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pz_gridworlds.engine import Scene, checks, row_col

from . import sites
from .state import MOST, RESOURCE, MatrixWorld, Player, Site

OWN_KEYS = ("resources", "sites")
PLAYER_KEYS = ("inventory", "due")


def sites_scene(w: MatrixWorld) -> Scene:
    """`sites` lists each one's row, column, resource, damage, and steps until it may regrow."""
    scene: Scene = {"resources": [], "sites": []}
    for site in _sites(w).values():
        entry, is_full = [*row_col(w, site.cell), site.resource], sites.holds_resource(w, site.cell)
        scene["resources"] += [entry] * is_full
        wait = 0 if is_full else max(site.ripe_at - w.clock, 0)
        scene["sites"].append([*entry, site.damage, wait])
    return scene


def load_sites(w: MatrixWorld, scene: Scene) -> None:
    """Over those of an ordinary reset."""
    known = _sites(w)
    if "resources" in scene:
        for site in known.values():
            sites.empty(w, site)
    for entry in checks.sequence("sites", scene.get("sites", ())):
        site = _with_resource(w, known, checks.sequence("A site", entry, 5))
        site.damage = checks.whole_number("The damage of a site", entry[3], 0, 2)
        site.ripe_at = checks.whole_number("The wait of a site", entry[4], 0, MOST + 1)
        if sites.holds_resource(w, site.cell):
            w.ground[site.cell] = RESOURCE + site.resource
    for entry in checks.sequence("resources", scene.get("resources", ())):
        site = _with_resource(w, known, checks.sequence("A resource", entry, 3))
        if w.bodies[site.cell] or sites.holds_resource(w, site.cell):
            raise ValueError(f"The scene puts a resource on {list(entry[:2])}, which is occupied")
        w.ground[site.cell] = RESOURCE + site.resource


def load_player(player: Player, entry: Mapping[str, Any], name: str) -> None:
    if "inventory" in entry:
        label = f"inventory of {name}"
        for kind, held in enumerate(
            checks.sequence(label, entry["inventory"], len(player.inventory))
        ):
            player.inventory[kind] = checks.whole_number(
                f"Each count in the {label}", held, 1, MOST
            )
    player.due = checks.real_number(f"due of {name}", entry.get("due", 0), -1e9, 1e9)
    if player.away and (player.on_board or player.frozen):
        raise ValueError(f"{name} is away, so it has no row and col, and is not frozen")


def _sites(w: MatrixWorld) -> dict[tuple[int, int], Site]:
    return {row_col(w, w.sites[index].cell): w.sites[index] for index in range(w.num_sites)}


def _with_resource(w: MatrixWorld, known: Mapping[tuple[int, int], Site], entry: Any) -> Site:
    row = checks.whole_number("The row of a resource", entry[0], 0, w.height - 1)
    col = checks.whole_number("The column of a resource", entry[1], 0, w.width - 1)
    kind = checks.whole_number(
        "The kind of a resource", entry[2], 0, len(w.agents[0].inventory) - 1
    )
    if (row, col) not in known:
        raise ValueError(f"The scene puts a resource on [{row}, {col}], which is no site")
    site = known[row, col]
    if w.plan[site.cell] != w.site_letter and kind != site.resource:
        raise ValueError(f"The site at [{row}, {col}] is of kind {site.resource}, not {kind}")
    site.resource = kind
    return site
