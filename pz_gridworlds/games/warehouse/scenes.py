"""The shelves, requests and loads of a warehouse's scene."""

from __future__ import annotations

from pz_gridworlds.engine import NOTHING, Scene, checks, open_cell, row_col

from . import rules
from .state import BAY, REQUESTED, SHELF, Warehouse

KEYS, ROBOT_KEYS = ("shelves", "requests"), ("loaded", "owed")


def shelves_of(w: Warehouse) -> dict[int, int]:
    """Each shelf's kind by its cell, in reading order. A carried one is at its robot's."""
    parked = {cell: w.ground[cell] for cell in w.bays if rules.is_shelf(w.ground[cell])}
    carried = {robot.cell: robot.holding for robot in w.agents if robot.holding != NOTHING}
    return dict(sorted((parked | carried).items()))


def shelves_and_requests(w: Warehouse) -> Scene:
    shelves = shelves_of(w)
    return {
        "shelves": [[*row_col(w, cell)] for cell in shelves],
        "requests": [[*row_col(w, cell)] for cell, kind in shelves.items() if kind == REQUESTED],
    }


def load(w: Warehouse, scene: Scene, names: list[str]) -> None:
    """Over the full bays and the requests that `reset` has left."""
    shelves = _cells(w, scene, "shelves", len(w.bays)) if "shelves" in scene else [*w.bays]
    kinds = dict.fromkeys(shelves, SHELF)
    for cell in _cells(w, scene, "requests", w.requests) if "requests" in scene else ():
        if cell not in kinds:
            raise ValueError(f"The scene requests {list(row_col(w, cell))}, where no shelf is")
        kinds[cell] = REQUESTED
    for robot, entry, name in zip(w.agents, scene.get("agents", ()), names, strict=False):
        robot.owed = checks.truth(f"owed of {name}", entry.get("owed", False))
        if checks.truth(f"loaded of {name}", entry.get("loaded", False)):
            if robot.cell not in kinds:
                raise ValueError(f"The scene has {name} loaded, but no shelf on its cell")
            robot.holding = kinds.pop(robot.cell)
    if astray := kinds.keys() - {*w.bays}:
        raise ValueError(
            f"The scene parks a shelf on {list(row_col(w, min(astray)))}, which is no bay"
        )
    for cell in w.bays:
        w.ground[cell] = kinds.get(cell, BAY)
    for requests in range(0 if "requests" in scene else w.requests):
        rules.request_a_shelf(w, len(w.bays) - requests)


def _cells(w: Warehouse, scene: Scene, key: str, count: int) -> list[int]:
    positions = checks.sequence(f"The scene's {key}", scene[key], count)
    cells = [open_cell(w, position, key) for position in positions]
    if len(set(cells)) < count:
        raise ValueError(f"The scene's {key} list a cell twice")
    return cells
