"""The floor plans of the warehouse, and the tasks of Papoudakis et al. (2021)."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from pz_gridworlds.engine import MAX_MAP_SIDE, Legend

from .state import BAY, GOAL, WarehouseOptions

LEGEND = Legend(
    ground={"x": BAY, "g": GOAL},
    open_cell=".",
    aliases=str.maketrans({"X": "x", "G": "g"}),
    trim_rows=True,
)
MAPS = {
    "pillars": (
        "..........",
        ".xx....xx.",
        ".xx.##.xx.",
        ".xx....xx.",
        "..........",
        ".xx.##.xx.",
        ".xx....xx.",
        ".xx....xx.",
        ".xx....xx.",
        "..........",
        "....gg....",
    ),
}
_STANDARD = {"shelf_columns": 3, "column_height": 8, "sight": 1, "max_cycles": 500}
PRESETS = {
    "tiny-2ag": _STANDARD | {"shelf_rows": 1, "num_agents": 2},
    "tiny-4ag": _STANDARD | {"shelf_rows": 1, "num_agents": 4},
    "small-4ag": _STANDARD | {"shelf_rows": 2, "num_agents": 4},
}
_SIZES = {"tiny": (1, 3), "small": (2, 3), "medium": (2, 5), "large": (3, 5)}
# The prefix is how `gymnasium.make`, and so EPyMARL, names the package to import.
_ID = re.compile(
    r"(rware:)?rware(?P<image>-img|-imgdict)?(?P<unturned>-Nd)?(-(?P<sight>\d{1,2})s)?"
    r"-((?P<size>tiny|small|medium|large)|(?P<rows>\d{1,2})x(?P<columns>\d{1,2}))"
    r"(-(?P<height>\d{1,2})h)?-(?P<agents>\d{1,3})ag"
    r"((?P<difficulty>-easy|-hard)|-(?P<requests>\d{1,3})req-(?P<pay>indiv|global|twostage))?"
    r"-v(?P<version>[0-2])"
)


def options_of(name: str) -> dict[str, Any] | None:
    """From an id of rware."""
    if not (task := _ID.fullmatch(name)):
        return None
    agents = int(task["agents"])
    usual = {"-easy": 2 * agents, "-hard": agents // 2}.get(task["difficulty"], agents)
    requests = int(task["requests"] or usual)
    lacking = {
        "image observations (-img, -imgdict, -Nd)": task["image"] or task["unturned"],
        "observations that show every request (-v0)": task["version"] == "0",
        "tasks with no requests": requests == 0,
    }
    if parts := [part for part, is_needed in lacking.items() if is_needed]:
        raise ValueError(
            f"The warehouse cannot play {name!r}, since it lacks {' and '.join(parts)}"
        )
    rows, columns = _SIZES.get(task["size"]) or map(int, task.group("rows", "columns"))
    options = _STANDARD | {
        "shelf_rows": rows,
        "shelf_columns": columns,
        "column_height": int(task["height"] or _STANDARD["column_height"]),
        "sight": int(task["sight"] or _STANDARD["sight"]),
        "num_agents": agents,
        "num_requests": None if requests == agents else requests,
        "two_stage": task["pay"] == "twostage",
    }
    return options | ({"collective_reward": task["pay"] == "global"} if task["pay"] else {})


def standard(options: WarehouseOptions) -> tuple[str, ...]:
    """Blocks of bays between aisles, without the block in front of the two goals."""
    period = options.column_height + 1
    height, width = period * options.shelf_rows + 2, 3 * options.shelf_columns + 1
    if max(height, width) > MAX_MAP_SIDE:
        raise ValueError(
            f"The floor would be {height} × {width}. A side has at most {MAX_MAP_SIDE}"
        )
    middle = (width // 2 - 1, width // 2)

    def letter(row: int, col: int) -> str:
        if row == height - 1:
            return "g" if col in middle else "."
        is_cleared = col in middle and row > period * (options.shelf_rows - 1)
        return "." if col % 3 == 0 or row % period == 0 or is_cleared else "x"

    return tuple("".join(letter(row, col) for col in range(width)) for row in range(height))


def check(rows: Sequence[str], options: WarehouseOptions) -> None:
    text = "".join(rows)
    if "g" not in text:
        raise ValueError("A warehouse needs a goal (g), and the map has none")
    if (bays := text.count("x")) < 2:
        raise ValueError(f"A warehouse needs two or more bays (x), and the floor has {bays}")
    if options.num_agents > (room := len(text) - text.count("#")):
        raise ValueError(f"{options.num_agents} agents do not fit on {room} open cells")
    if options.requests >= bays:
        raise ValueError(
            f"There must be fewer requests than the {bays} shelves, not {options.requests}. "
            "Lower num_requests, which by default is num_agents"
        )
