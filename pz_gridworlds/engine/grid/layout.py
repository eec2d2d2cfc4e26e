"""Laying out a world at the start of an episode, from a pool of maps or as a new maze."""

from __future__ import annotations

from ..core.kernels import kernel
from ..core.primitives import copy, fill, part
from ..definition.randomness import below
from ..formats.legend import SPAWN
from .cells import NOWHERE, UNDECIDED, GridWorld, cell_at, pick, row_col

# In a plan, walls and floor have these letters whatever the game's legend calls them.
WALL_LETTER, FLOOR_LETTER = 1, 2
SPAWN_LETTER = ord(SPAWN)


@kernel
def from_pool(w: GridWorld) -> None:
    size = len(w.plan)
    copy(part(w.plans, below(w, len(w.plans) // size) * size, size), w.plan)
    lay_out(w)


@kernel
def as_maze(w: GridWorld) -> None:
    copy(w.plans, w.plan)  # an empty room
    _grow_walls(w)
    _scatter_spawns(w)
    _plant_patches(w)
    lay_out(w)


@kernel
def lay_out(w: GridWorld) -> None:
    """Make the board that `w.plan` describes, with nobody on it."""
    fill(w.marks, 0)
    fill(w.bodies, 0)
    w.marked.clear()
    w.spawns.clear()
    for cell in range(len(w.plan)):
        w.ground[cell] = w.legend[w.plan[cell]]
        if w.plan[cell] == SPAWN_LETTER:
            w.spawns.append(cell)
    for agent in w.agents:
        agent.facing = UNDECIDED


@kernel
def _grow_walls(w: GridWorld) -> None:
    """Walks over even cells. A wall only ever grows onto floor, so the floor stays connected."""
    even_rows, even_cols = 1 - w.height % 2, 1 - w.width % 2
    last_row, last_col = w.height - 1 - 2 * even_rows, w.width - 1 - 2 * even_cols
    hops = int(w.maze.complexity * 5 * (w.height + w.width))
    for _ in range(int(w.maze.density * (w.height // 2) * (w.width // 2))):
        row = 2 * below(w, (w.height - 3 * even_rows) // 2)
        cell = cell_at(w, row, 2 * below(w, (w.width - 3 * even_cols) // 2))
        w.plan[cell] = WALL_LETTER
        hopped = 0
        while hopped < hops:
            step = w.steps[below(w, 4)]
            row, col = row_col(w, cell + 2 * step)
            if 0 <= row <= last_row and 0 <= col <= last_col:
                cell += 2 * step
                hopped += 1
                if w.plan[cell] == FLOOR_LETTER:
                    w.plan[cell] = w.plan[cell - step] = WALL_LETTER


@kernel
def _scatter_spawns(w: GridWorld) -> None:
    w.spawns.clear()
    while len(w.spawns) < w.maze.num_respawns:
        cell = pick(w, w.cells, _suits_a_spawn)
        if cell == NOWHERE and len(w.spawns) < len(w.agents):
            cell = pick(w, w.cells, _is_bare)  # too close is better than too few
        if cell == NOWHERE:
            return
        w.plan[cell] = SPAWN_LETTER
        w.spawns.append(cell)


@kernel
def _is_bare(w: GridWorld, cell: int) -> bool:
    return w.plan[cell] == FLOOR_LETTER


@kernel
def _suits_a_spawn(w: GridWorld, cell: int) -> bool:
    row, col = row_col(w, cell)
    for spawn in w.spawns:
        other_row, other_col = row_col(w, spawn)
        if max(abs(row - other_row), abs(col - other_col)) <= w.maze.min_respawn_separation:
            return False
    return _is_bare(w, cell)


@kernel
def _plant_patches(w: GridWorld) -> None:
    radius = w.maze.patch_radius
    for _ in range(w.maze.apple_patches):
        centre = pick(w, w.cells, _is_bare)
        if centre == NOWHERE:
            return
        middle_row, middle_col = row_col(w, centre)
        for row in range(max(middle_row - radius, 0), min(middle_row + radius + 1, w.height)):
            reach = radius - abs(row - middle_row)
            for col in range(max(middle_col - reach, 0), min(middle_col + reach + 1, w.width)):
                if _is_bare(w, cell_at(w, row, col)):
                    w.plan[cell_at(w, row, col)] = w.site_letter
