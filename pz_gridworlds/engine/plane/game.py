"""`PlaneGame`: walls, cameras, rays, scenes and drawing for any game of discs."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from ...foundation import checks
from ...foundation.checks import MAX_COORDINATE
from ...foundation.layers import ARGUMENTS, Layer
from ..core.field_copies import field_copier
from ..definition.figures import Circle, Field, Token
from ..definition.game import Game, Invariant, Kernel, Scene
from ..definition.look import OUTSIDE, Look, basic_kinds
from ..definition.observations import Sensors
from ..definition.resolution import merge_options
from ..definition.state import StateSensor
from ..definition.world import Numbers
from ..formats.map_rows import checked_maps
from ..formats.maps import Pool
from ..formats.wall_files import LEGEND, resolve_walls, wall_cells
from ..sensors.numbers import Vector
from .discs import FAN, Arena, PlaneOptions, PlaneWorld
from .rays import RAY_TARGETS, cast_ray
from .scenes import DISC_RANGES, disc_numbers
from .view import POSE_NUMBERS, view_plane, write_pose
from .walls import beyond_arena, covers_wall, draw_floor_plan, leeway_of

FAR = 4 * MAX_COORDINATE  # the bound of any length in an observation or a state
_TOLERANCE = 0.001  # how far a scene's disc may reach past the arena


@dataclass(frozen=True, kw_only=True, eq=False)
class PlaneGame(Game):
    """A game of discs in continuous space.

    Its walls are the cells of the option `map`, and the edge of any `arena`. A scene lists `agents`
    and `props`, each with any of a disc's six numbers, or `"absent": true`. For several modes of
    action, declare a `PerAgent` option `action_mode`, and override `action_set`.

    Attributes:
        extra_numbers: How many numbers `vector` writes after the pose, each in [-1, 1].
        arena: Any wall all round.
        props: The kind of each disc that is no agent.
        ray: The kernel `(w, agent, dx, dy, reach)` that gives a distance, and which of
            `ray_targets` lies there, or -1.
        ray_targets: Their names. By default, those of `cast_ray`.
    """

    options: type[PlaneOptions] = PlaneOptions
    world: type[PlaneWorld] = PlaneWorld
    look: Look = Look(basic_kinds())
    observation: Sensors = Vector()
    view: Kernel = view_plane
    vector: Kernel = write_pose
    extra_numbers: int = 0
    steps_per_second: float = 10
    arena: Arena | None = None
    props: Sequence[int] = ()
    ray: Callable[..., tuple[float, int]] = cast_ray
    ray_targets: Sequence[str] | None = None

    interface_options = (*Game.interface_options, "camera_cell")
    sensor_options = interface_options
    place_options: ClassVar[tuple[str, ...]] = ("map_cells", "map_resolution", "lossy_map")
    state_fields: ClassVar[tuple[str, ...]] = (
        "px",
        "py",
        "vx",
        "vy",
        "heading",
        "radius",
        "on_board",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        checked_maps(self.maps, LEGEND)
        self.adopt_kernel("ray", self.ray, "w, agent, dx, dy, reach")
        for kind in self.props:
            checks.whole_number("The kind of a prop", kind, OUTSIDE + 1, len(self.look.kinds) - 1)

    @property
    def all_ray_targets(self) -> tuple[str, ...]:
        kinds = self.look.kinds[OUTSIDE + 1 : max(self.props, default=0) + 1]
        return tuple(self.ray_targets or (*RAY_TARGETS, *(kind.name for kind in kinds)))

    @property
    def all_invariants(self) -> dict[str, Invariant]:
        return {"every disc's numbers are finite": _discs_are_finite, **self.invariants}

    def make_options(self, preset: str | None = None, **keywords: Any) -> Any:
        options = super().make_options(preset, **keywords)
        given = merge_options(self, [Layer(ARGUMENTS, {"preset": preset, **keywords})]).values
        return dataclasses.replace(options, **resolve_walls(options, given, self.maps))

    def extent(self, options: Any) -> tuple[float, float]:
        """The width and height of the arena, or else of the map's square."""
        side = options.map_cells * options.map_resolution
        return (self.arena.width, self.arena.height) if self.arena else (side, side)

    def setup(self, options: Any) -> dict[str, Any]:
        width, height = self.extent(options)
        walls = wall_cells(options.map, options.map_cells, self.maps)
        return super().setup(options) | {
            "props": len(self.props),
            "kind": self.props,
            "half_width": width / 2,
            "half_height": height / 2,
            "corner_radius": self.arena.corner_radius if self.arena else 0,
            "has_arena": self.arena is not None,
            "fan": 4 * FAN,
            "walls": walls,
            "leeway": leeway_of(np.reshape(walls, (-1, options.map_cells, options.map_cells))),
        }

    def prepare(self, options: Any) -> Kernel:
        return draw_floor_plan

    def overhead_shape(self, options: Any) -> tuple[int, int]:
        cols, rows = (math.ceil(side / options.camera_cell - 1e-9) for side in self.extent(options))
        return rows, cols

    def vector_space(self, options: Any) -> spaces.Box:
        return spaces.Box(-1, 1, (POSE_NUMBERS + self.extra_numbers,), np.float32)

    def state_sensor(self, options: Any) -> StateSensor:
        """`state_fields` of each agent, and then of each prop."""
        size = (options.num_agents + len(self.props)) * len(self.state_fields)
        copy_agent = field_copier(tuple(self.state_fields), -FAR, FAR)
        copy_prop = field_copier(tuple(self.state_fields) if self.props else (), -FAR, FAR)

        def write_discs(w: PlaneWorld, out: Numbers) -> None:
            at = 0
            for agent in w.agents:
                at = copy_agent(agent, out, at)
            for prop in w.props:
                at = copy_prop(prop, out, at)

        return StateSensor(spaces.Box(-FAR, FAR, (size,), np.float32), write_discs)

    def scene(self, w: Any, options: Any) -> Scene:
        scene: Scene = {"agents": [self.disc_scene(agent) for agent in w.agents]}
        if self.props:
            scene["props"] = [self.disc_scene(prop) for prop in w.props]
        return scene | {"map": w.floor_plan - 1} if isinstance(options.map, Pool) else scene

    def load_scene(self, w: Any, options: Any, scene: Scene, names: list[str]) -> None:
        checks.mapping("the scene", scene, ["agents", *["props"] * bool(self.props), "map"])
        if "map" in scene:
            count = len(w.walls) // options.map_cells**2
            w.floor_plan = 1 + checks.whole_number("The scene's map", scene["map"], 0, count - 1)
        for disc, entry, name in _listed(w, scene, names):
            self.load_disc(disc, checks.mapping(name, entry), name)

    def finish_scene(self, w: Any, scene: Scene, names: list[str]) -> None:
        """So `reset` may draw everything, and the scene still has its way."""
        for disc, entry, name in _listed(w, scene, names):
            self.load_disc(disc, entry, name)
            place = disc.px, disc.py, disc.radius
            is_outside = hasattr(disc, "team") and beyond_arena(w, *place)[0] > _TOLERANCE
            if "px" in entry and (is_outside or covers_wall(w, *place)):
                raise ValueError(f"The scene puts {name} in a wall")

    def disc_scene(self, disc: Any) -> Scene:
        return (
            {key: getattr(disc, key) for key in DISC_RANGES} if disc.on_board else {"absent": True}
        )

    def load_disc(self, disc: Any, entry: Mapping[str, Any], name: str) -> None:
        checks.mapping(name, entry, [*DISC_RANGES, "absent"])
        for key, value in disc_numbers(entry, name, DISC_RANGES).items():
            setattr(disc, key, value)
        is_absent = checks.truth(f"absent of {name}", entry.get("absent", False))
        disc.on_board = (disc.on_board or "px" in entry) and not is_absent

    def stage(self, w: Any) -> Field:
        cells = w.options.map_cells
        plans = np.ctypeslib.as_array(w.walls).reshape(-1, cells, cells)
        return Field(
            walls=plans[w.floor_plan - 1] if len(plans) else None,
            side=cells * w.options.map_resolution,
            dt=w.options.dt,
            arena=dataclasses.astuple(self.arena) if self.arena else None,
            tokens=[
                Token(prop.px, prop.py, prop.radius, self.look.kinds[prop.kind].colour)
                for prop in w.props
                if prop.on_board
            ],
        )

    def figure(self, w: Any, agent: Any) -> Circle:
        return Circle(agent.px, agent.py, agent.radius, agent.heading)

    def text(self, w: Any) -> str:
        discs = [(a.index, a) for a in w.agents]
        discs += [(self.look.kinds[prop.kind].name, prop) for prop in w.props]
        return "\n".join(f"{n}: ({d.px:6.2f}, {d.py:6.2f})" for n, d in discs if d.on_board)


def on_plane(sensor: object, game: Game) -> PlaneGame:
    if not isinstance(game, PlaneGame):
        raise ValueError(f"{type(sensor).__name__} works only in games on the plane")
    return game


def _listed(w: Any, scene: Scene, names: list[str]) -> Iterator[tuple[Any, Any, str]]:
    """Each disc that a scene lists, with its entry and its name."""
    yield from zip(w.agents, scene.get("agents", ()), names, strict=False)
    if "props" in scene:
        for index, entry in enumerate(checks.sequence("props", scene["props"], len(w.props))):
            yield w.props[index], entry, f"prop {index}"


def _discs_are_finite(w: PlaneWorld) -> bool:
    discs = (*w.agents, *w.props)
    return all(math.isfinite(getattr(disc, key)) for disc in discs for key in DISC_RANGES)
