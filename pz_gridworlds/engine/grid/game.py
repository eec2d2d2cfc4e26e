"""`GridGame`: maps, cameras, scenes and global state for any game on a grid."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ...foundation import checks
from ...foundation.settings import Fixed, setting
from ..definition.columns import ColumnView
from ..definition.figures import Board, Figure, Walker
from ..definition.game import Game, Invariant, Kernel, Scene
from ..definition.gaps import GAPS
from ..definition.look import FLOOR, OUTSIDE, WALL
from ..definition.observations import Sensors
from ..definition.options import Options
from ..definition.state import StateSensor
from ..definition.world import nothing
from ..formats.legend import SPAWN, Legend
from ..formats.map_files import resolve, rows_of
from ..formats.map_rows import checked_maps, checked_rows
from ..formats.maps import Maze, Pool, Rows
from ..sensors.images import Camera
from ..sensors.pixels import Viewer
from . import carrying, layout, scenes
from .canvas import canvas_viewer
from .cells import DIRECTIONS, MARGIN, GridWorld, occupant, place, remove, row_col
from .floods import FLOOD_WORDS
from .layers import layer, unpadded
from .state import MAP_PLANES, no_further_planes, planes_writer
from .text import key_to_text
from .view import POSE_NUMBERS, kind_at, view_column, view_grid, write_pose


@dataclass(frozen=True, kw_only=True)
class GridOptions(Options):
    """The options of every game on a grid."""

    map: Fixed[Any] = setting(
        None, "A built-in map's name, a path, rows of letters, an array, a `Pool` or a `Maze`"
    )
    legend: Fixed[Any] = setting(None, "What other letters in `map` mean")

    def with_map(self, resolved: str | Rows | Pool | Maze) -> Self:
        """With `map` as it has been read, in the game's own letters."""
        return dataclasses.replace(self, map=resolved, legend=None)


@dataclass(frozen=True, kw_only=True, eq=False)
class GridGame(Game):
    """A game on a grid of cells, with maps, cameras, scenes and a global state.

    Its class may set `uses_spawn_points = False`, which frees the letter `P`. It sets
    `saves_managed_kinds = True` if its scenes have keys of their own for the managed kinds. Those
    then stay out of `cells`, where a scene lists the other changes to the map.

    Attributes:
        extra_numbers: How many numbers `vector` writes after the pose, each in [0, 1].
        legend: What the letters of its maps mean.
    """

    options: type[GridOptions] = GridOptions
    world: type[GridWorld] = GridWorld
    observation: Sensors = Camera()
    view: Kernel = view_grid
    vector: Kernel = write_pose
    extra_numbers: int = 0
    legend: Legend = Legend()

    uses_spawn_points: ClassVar[bool] = True
    saves_managed_kinds: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "maps", checked_maps(self.maps, self.letters))

    @cached_property
    def letters(self) -> Legend:
        """`legend`, with the letters of the kinds that it does not list."""
        taken = {"?", self.legend.wall, self.legend.floor, *SPAWN * self.uses_spawn_points}
        declared = {
            kind.letter: number
            for number, kind in enumerate(self.look.kinds)
            if len(kind.letter) == 1 and not (kind.managed or kind.mark or kind.letter in taken)
        }
        return dataclasses.replace(self.legend, ground={**declared, **self.legend.ground})

    @property
    def column_view(self) -> ColumnView | None:
        return ColumnView(view_column, kind_at) if self.view is view_grid else None

    def canvas_viewer(self, options: Any, window: dict[str, int], seats: int) -> Viewer | None:
        is_usual = self.view is view_grid
        return canvas_viewer(self.overhead_shape(options), window, seats) if is_usual else None

    @property
    def all_invariants(self) -> dict[str, Invariant]:
        return {
            "each agent on the board has a cell to itself": _agents_are_drawn,
            "the ground holds only the look's kinds": _kinds_are_known,
            **self.invariants,
        }

    def make_options(self, preset: str | None = None, **keywords: Any) -> Any:
        options = super().make_options(preset, **keywords)
        reading = self.letters.reading(options.legend)
        if options.map is not None:
            options = options.with_map(resolve(options.map, reading, self.maps))
        if self.uses_spawn_points:
            check_spawn_points(self._fewest_spawn_points(options), options.num_agents)
        for rows in self.map_rows(options):
            self.check_map(rows, options)
        return options

    def with_defaults(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """A built-in map goes by its name."""
        values = super().with_defaults(keywords)
        source = values["map"] or (self.default_map(self.options()) if self.maps else None)
        if not (values["map"] or isinstance(source, str)):  # it follows from other options
            return values
        rows = tuple(source) if isinstance(source, list | tuple) else None
        return values | {"map": next((k for k, own in self.maps.items() if own == rows), source)}

    def check_map(self, rows: Rows, options: Any) -> None:
        """Raise a ValueError if the game cannot be played on these rows. A maze's are bare."""

    def default_map(self, options: Any) -> Any:
        if not self.maps:
            raise ValueError(f"{self.name} has no built-in maps, so it needs map=")
        return next(iter(self.maps))

    def map_rows(self, options: Any) -> list[Rows]:
        """Every map in play. For mazes, the empty room that they grow in."""
        if isinstance(options.map, Maze):
            return [self.empty_room(options.map.height, options.map.width)]
        return rows_of(options.map or self.default_map(options), self.maps)  # type: ignore[arg-type]

    def empty_room(self, height: int, width: int) -> Rows:
        wall, floor = self.letters.wall, self.letters.floor
        return wall * width, *[wall + floor * (width - 2) + wall] * (height - 2), wall * width

    def most(self, options: Any, letters: str) -> int:
        """The most cells with these letters that any map in play can have."""
        maze = options.map
        if isinstance(maze, Maze):
            patch = 2 * maze.patch_radius * (maze.patch_radius + 1) + 1
            sites = min(maze.apple_patches * patch, maze.height * maze.width)
            return (SPAWN in letters) * maze.num_respawns + (self.legend.site in letters) * sites
        return max(sum(map("".join(rows).count, letters)) for rows in self.map_rows(options))

    def setup(self, options: Any) -> dict[str, Any]:
        height, width = self.overhead_shape(options)
        stride = width + MARGIN
        size = (height + 2 * MARGIN) * stride + MARGIN
        legend = np.full(256, FLOOR)
        legend[[0, layout.WALL_LETTER]] = OUTSIDE, WALL
        for letter, kind in self.letters.ground.items():
            legend[ord(letter.translate(self._plan_letters))] = kind
        blocking = np.zeros(256, bool)
        blocking[: len(self.look.kinds)] = [kind.blocks for kind in self.look.kinds]
        blocking[[WALL, OUTSIDE]] = True
        layers = ("ground", "marks", "bodies", "plan", "claims", "trail", "queue")
        return {
            **super().setup(options),
            **dict.fromkeys(layers, size),
            "bitboards": FLOOD_WORDS,
            "drawn_gaps": GAPS,
            "order": options.num_agents,
            "marked": height * width,
            "spawns": self.most(options, SPAWN),
            "height": height,
            "width": width,
            "stride": stride,
            "row_factor": 2**32 // stride + 1,
            "first_body": len(self.look.kinds),
            "num_poses": len(self.look.poses),
            "cells": unpadded(np.arange(size), height, width),
            "steps": (stride, -1, -stride, 1),
            "legend": legend,
            "blocking_kinds": blocking,
            "site_letter": ord(self.legend.site),
            "plans": self.plans(self.map_rows(options)),
            "maze": options.map if isinstance(options.map, Maze) else Maze(),
        }

    def plans(self, maps: list[Rows]) -> NDArray[np.uint8]:
        height, width = len(maps[0]), len(maps[0][0])
        text = "".join("".join(rows) for rows in maps).translate(self._plan_letters)
        plans = np.zeros((len(maps), (height + 2 * MARGIN) * (width + MARGIN) + MARGIN), np.uint8)
        letters = np.frombuffer(text.encode("latin-1"), np.uint8)
        unpadded(plans, height, width)[:] = letters.reshape(-1, height, width)
        return plans

    def clear(self, options: Any) -> Kernel:
        return layout.as_maze if isinstance(options.map, Maze) else layout.from_pool

    def after_rules(self, options: Any) -> Kernel:
        carried = sum(kind.carried for kind in self.look.kinds)
        own_poses = len(self.look.poses) - carried
        return carrying.pose_setter(self.look.kinds, own_poses) if self._carries else nothing

    def overhead_shape(self, options: Any) -> tuple[int, int]:
        rows = self.map_rows(options)[0]
        return len(rows), len(rows[0])

    def vector_space(self, options: Any) -> spaces.Box:
        return spaces.Box(0, 1, (POSE_NUMBERS + self.extra_numbers,), np.float32)

    def vector_parts(self, options: Any) -> dict[str, slice]:
        if self.vector_space(options).shape != (POSE_NUMBERS + self.extra_numbers,):
            return {}
        pose = {"row, column": np.s_[:2], "facing": np.s_[2:6], "time": np.s_[6:7]}
        return pose | ({"the game's own": np.s_[POSE_NUMBERS:]} if self.extra_numbers else {})

    def state_planes(self, options: Any) -> dict[str, int]:
        """The agents' fields that `state()` shows, and how many numbers each holds."""
        return {}

    def further_planes(self, options: Any) -> tuple[int, Kernel]:
        """How many planes `state()` ends with, and a kernel `(w, out, depth)` that writes them."""
        return 0, no_further_planes

    def state_sensor(self, options: Any) -> StateSensor:
        """Planes: top kind, ground, then at each agent's cell its facing + 1 and `state_planes`."""
        planes, (further, write_further) = self.state_planes(options), self.further_planes(options)
        depth = MAP_PLANES + 1 + sum(planes.values()) + further
        space = spaces.Box(0, 255, (*self.overhead_shape(options), depth), np.uint8)
        return StateSensor(space, planes_writer(tuple(planes), depth, write_further))

    def scene(self, w: Any, options: Any) -> Scene:
        scene: Scene = {"agents": [self.agent_scene(w, agent) for agent in w.agents]}
        for number, kind in enumerate(self.look.kinds):
            if kind.scene_key:
                cells = layer(w, "marks" if kind.mark else "ground") == number
                scene[kind.scene_key] = np.argwhere(cells).tolist()
        cells = scenes.unkeyed_cells(w, self.look.kinds) or {}
        if cells := {name: own for name, own in cells.items() if name not in self._saved_kinds}:
            scene["cells"] = cells
        if isinstance(options.map, Pool | Maze):
            letters = {code: letter for letter, code in self._plan_letters.items()}
            scene["map"] = [
                row.tobytes().decode("latin-1").translate(letters) for row in layer(w, "plan")
            ]
        return scene

    def load_scene(self, w: Any, options: Any, scene: Scene, names: list[str]) -> None:
        kinds = {
            k.scene_key: (number, k) for number, k in enumerate(self.look.kinds) if k.scene_key
        }
        checks.mapping("the scene", scene, ["agents", *kinds, "cells", "map"])
        if "map" in scene:
            self._load_map(w, options, scene["map"])
        if "cells" in scene:
            if saved := self._saved_kinds & {*checks.mapping("the scene's cells", scene["cells"])}:
                raise ValueError(
                    f"The scene's cells cannot place {min(saved)!r}. Use its other keys"
                )
            scenes.load_unkeyed_cells(w, self.look.kinds, scene["cells"])
        for key, (number, kind) in kinds.items():
            if key in scene:
                scenes.load_kind(w, number, kind, self.look.kinds, scene[key])
        for agent, entry, name in zip(w.agents, scene.get("agents", ()), names, strict=False):
            self.load_agent(w, agent, checks.mapping(name, entry), name)

    def finish_scene(self, w: Any, scene: Scene, names: list[str]) -> None:
        if "cells" in scene:
            scenes.load_unkeyed_cells(w, self.look.kinds, scene["cells"])
        for agent, entry in zip(w.agents, scene.get("agents", ()), strict=False):
            if agent.finished and agent.on_board and entry.get("row", 0) is None:
                remove(w, agent)

    def agent_scene(self, w: Any, agent: Any) -> Scene:
        row, col = row_col(w, agent.cell) if agent.on_board else (None, None)
        facing = DIRECTIONS[agent.facing] if agent.on_board else None
        entry = {"row": row, "col": col, "facing": facing}
        if self._carries:
            entry["holding"] = carrying.name_of_held(agent, self.look.kinds)
        return entry

    def load_agent(self, w: Any, agent: Any, entry: Mapping[str, Any], name: str) -> None:
        keys = ["row", "col", "facing", *["holding"] * self._carries]
        checks.mapping(name, entry, keys)
        if self._carries:
            carrying.load_held(agent, entry, self.look.kinds, name)
        if entry.get("row") is not None or entry.get("col") is not None:
            place(w, agent, scenes.vacant_cell(w, (entry.get("row"), entry.get("col")), name))
        scenes.load_facing(agent, entry, name)

    def stage(self, w: Any) -> Board:
        sites = layer(w, "plan") == w.site_letter
        return Board(layer(w, "ground"), layer(w, "marks"), sites=sites)

    def figure(self, w: Any, agent: Any) -> Figure:
        held = self.look.kinds[agent.holding] if self._carries and agent.holding else None
        return Walker(*row_col(w, agent.cell), agent.facing, holding=held)

    def text(self, w: Any) -> str:
        letters = [kind.letter for kind in self.look.kinds]
        letters += [np.base_repr(a.index % 36, 36) for a in w.agents for _ in self.look.poses]
        top = np.maximum.reduce([layer(w, name) for name in ("ground", "marks", "bodies")])
        rows = ["".join(letters[kind] for kind in row) for row in top]
        return "\n".join([*rows, "", *key_to_text(self, w, np.unique(top).tolist())])

    @property
    def _saved_kinds(self) -> set[str]:
        return {kind.name for kind in self.look.kinds if kind.managed and self.saves_managed_kinds}

    @property
    def _carries(self) -> bool:
        return issubclass(self.agent, carrying.Carrier)

    @property
    def _plan_letters(self) -> dict[int, int]:
        """The byte that stands in a plan for each letter that is not its own."""
        legend = self.letters
        wide = (ord(letter) for letter in legend.ground if not letter.isascii())
        return dict(zip(wide, range(128, 256), strict=False)) | {
            ord(legend.wall): layout.WALL_LETTER,
            ord(legend.floor): layout.FLOOR_LETTER,
        }

    def _fewest_spawn_points(self, options: Any) -> int:
        maze = options.map
        if isinstance(maze, Maze):  # cells with two odd coordinates are always floor
            return min(maze.num_respawns, ((maze.height - 1) // 2) * ((maze.width - 1) // 2))
        return min("".join(rows).count(SPAWN) for rows in self.map_rows(options))

    def _load_map(self, w: Any, options: Any, given: Any) -> None:
        # A maze has spawn points even in a game that makes no use of them.
        legend = dataclasses.replace(self.letters, open_cell=SPAWN, strict=False)
        is_unused = not (
            self.uses_spawn_points or SPAWN in legend.ground or self.most(options, SPAWN)
        )
        rows = checked_rows(given, legend.reading({SPAWN: "floor"} if is_unused else None))
        if (len(rows), len(rows[0])) != (w.height, w.width):
            raise ValueError(f"The scene's map must be {w.height} × {w.width}, like the game's")
        self.check_map(rows, options)
        text = "".join(rows)
        for letter in (SPAWN, *self.letters.ground):
            if text.count(letter) > self.most(options, letter):
                raise ValueError(f"The scene's map has more {letter!r} cells than the game's maps")
        if self.uses_spawn_points:
            check_spawn_points(text.count(SPAWN), options.num_agents)
        np.ctypeslib.as_array(w.plan)[:] = self.plans([rows])[0]
        layout.lay_out(w)


def check_spawn_points(count: int, num_agents: int) -> None:
    if count < num_agents:
        raise ValueError(f"{num_agents} agents do not fit on a map with {count} spawn points (P)")


def _agents_are_drawn(w: GridWorld) -> bool:
    return all(occupant(w, agent.cell) == agent.index for agent in w.agents if agent.on_board)


def _kinds_are_known(w: GridWorld) -> bool:
    return bool(max(layer(w, "ground").max(), layer(w, "marks").max()) < w.first_body)
