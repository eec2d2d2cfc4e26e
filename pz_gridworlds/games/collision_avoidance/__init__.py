"""Discs that must reach their goals without touching. See docs/games/collision_avoidance.md."""

from __future__ import annotations

import dataclasses
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from pz_gridworlds.engine import checks, figures, look
from pz_gridworlds.engine.actions import ActionSet, Controls
from pz_gridworlds.engine.core.storage import Table
from pz_gridworlds.engine.game import Game, Scene
from pz_gridworlds.engine.grid.maps import Pool
from pz_gridworlds.engine.sensors.numbers import Vector
from pz_gridworlds.engine.simulation import Simulation
from pz_gridworlds.engine.world import random_controls

from . import bots, generators, neighbours, rules, scenes, sensors
from .cases import MAX_CASES, RANGES, Cases
from .invariants import INVARIANTS
from .orca import LINE_NUMBERS
from .state import (
    LARGEST,
    MAX_COORDINATE,
    SHARING_BOTS,
    Action,
    CollisionOptions,
    Disc,
    Plane,
)
from .walls import MAPS, resolve_walls, wall_cells

_FAR = 4 * MAX_COORDINATE
_STATE = (
    "px",
    "py",
    "gx",
    "gy",
    "vx",
    "vy",
    "heading",
    "radius",
    "pref_speed",
    "time_left",
    "status",
)


class CollisionGame(Game):
    reset_keys = ("case",)
    scenes_show_endings = True
    interface_options = (
        *Game.interface_options,
        "action_mode",
        "max_observed",
        "order",
        "camera_cell",
    )

    def make_options(self, preset: str | None = None, **keywords: Any) -> Any:
        cases = keywords.get("cases")
        if isinstance(cases, str | os.PathLike):
            cases = keywords["cases"] = Cases.load(cases)
        if not isinstance(cases, Cases | None):
            raise TypeError(f"cases must be a CSV file's path or Cases, not {checks.shown(cases)}")
        if cases and keywords.get("roles") is None:
            keywords.setdefault("num_agents", cases.num_agents)
        options = super().make_options(preset, **keywords)
        if cases and cases.num_agents != options.num_agents:
            raise ValueError(f"The cases have {cases.num_agents} agents, not {options.num_agents}")
        return dataclasses.replace(options, map=resolve_walls(options.map, options.map_cells))

    def setup(self, options: CollisionOptions) -> dict[str, Any]:
        count = options.num_agents
        return super().setup(options) | {
            **{f"{name}_bot": self.bot_number(name) for name in SHARING_BOTS if name in self.bots},
            "controls": 2,
            "by_x": count,
            "nearest": count + 1,
            "lines": 2 * count * LINE_NUMBERS,
            "occupied": options.map_cells**2,
            "walls": wall_cells(options.map, options.map_cells),
            "cases": options.cases.table(count) if options.cases else (),
        }

    def action_set(self, options: CollisionOptions) -> ActionSet:
        if options.action_mode == "continuous":
            return Controls(turn=(-1, 1), speed=(-1, 1))
        if options.action_mode == "command":
            return Controls(turn=(-math.pi, math.pi), speed=(0, options.max_command_speed))
        return super().action_set(options)

    def waits_for_bots(self, options: CollisionOptions) -> bool:
        return options.end_mode != "learners"

    def bots_in_play(self, options: CollisionOptions) -> list[str]:
        return [name for name in SHARING_BOTS if getattr(options, f"{name}_share") > 0]

    def overhead_shape(self, options: CollisionOptions) -> tuple[int, int]:
        side = math.ceil(options.map_cells * options.map_resolution / options.camera_cell - 1e-9)
        return side, side

    def vector_space(self, options: CollisionOptions) -> spaces.Box:
        rows = options.observed_rows
        own = [
            (0, 1),
            (0, max(rows, 1)),
            (0, _FAR),
            (-math.pi, math.pi),
            (0, LARGEST),
            (0, LARGEST),
        ]
        low, high = np.array(own + [(-_FAR, _FAR)] * neighbours.ROW_NUMBERS * rows, np.float32).T
        return spaces.Box(low, high, dtype=np.float32)

    def state_space(self, options: CollisionOptions) -> spaces.Box:
        return spaces.Box(-_FAR, _FAR, (options.num_agents * len(_STATE),), np.float32)

    def state(self, worlds: Table) -> NDArray[Any]:
        agents = worlds.spans["agents"]
        numbers = np.stack([agents[name] for name in _STATE], axis=-1).clip(-_FAR, _FAR)
        return numbers.astype(np.float32).reshape(len(agents), -1)

    def scene(self, w: Plane, options: CollisionOptions) -> Scene:
        scene: Scene = {"agents": [scenes.disc_scene(disc) for disc in w.agents]}
        return scene | {"map": w.floor_plan - 1} if isinstance(options.map, Pool) else scene

    def load_scene(
        self, w: Plane, options: CollisionOptions, scene: Scene, names: list[str]
    ) -> None:
        checks.mapping("the scene", scene, ["agents", "case", "map"])
        if "map" in scene:
            count = len(w.walls) // options.map_cells**2
            w.floor_plan = 1 + checks.whole_number("The scene's map", scene["map"], 0, count - 1)
        if "case" in scene:
            if options.cases is None or "agents" in scene:
                raise ValueError(
                    "Choosing a case needs the option cases=, and no agents in the scene"
                )
            w.case = 1 + checks.whole_number("case", scene["case"], 0, len(options.cases) - 1)
        w.scripted = "agents" in scene
        for disc, entry, name in zip(w.agents, scene.get("agents", ()), names, strict=False):
            scenes.load_disc(disc, entry, name)

    def set_agent(self, w: Plane, agent: Disc, values: Mapping[str, Any], name: str) -> None:
        scenes.move_disc(w, agent, values, name)

    def action_of(self, disc: Disc) -> Any:
        """For a bot that steers by itself, its command: a change of heading and a speed."""
        return [disc.turn, disc.speed] if disc.was_steered else super().action_of(disc)

    def stage(self, w: Plane) -> figures.Field:
        cells = w.options.map_cells
        plans = np.ctypeslib.as_array(w.walls).reshape(-1, cells, cells)
        walls = plans[w.floor_plan - 1] if len(plans) else None
        return figures.Field(walls, cells * w.options.map_resolution, w.options.dt)

    def figure(self, w: Plane, disc: Disc) -> figures.Disc:
        goal = (disc.gx, disc.gy)
        return figures.Disc(disc.px, disc.py, disc.radius, disc.heading, goal, disc.status)

    def text(self, w: Plane) -> str:
        return "\n".join(
            f"{d.index}: ({d.px:6.2f}, {d.py:6.2f}) -> ({d.gx:6.2f}, {d.gy:6.2f})  {d.status}"
            for d in w.agents
        )


GAME = CollisionGame(
    name="collision_avoidance",
    summary="Discs on a plane must reach their goals without touching.",
    options=CollisionOptions,
    world=Plane,
    actions=Action,
    reset=generators.reset,
    step=rules.step,
    observation=Vector(),
    vector=neighbours.vector,
    view=sensors.view,
    look=look.Look((*look.basic_kinds(), look.Kind("goal", (0, 158, 115), "star"))),
    bots={
        "orca": bots.orca,
        "noncoop": bots.noncoop,
        "static": bots.static,
        "random": random_controls,
    },
    maps=MAPS,
    presets={
        "evaluation": {"dt": 0.1, "time_ratio": 8.0, "initial_heading": "goal", "end_mode": "all"},
        "mixed": {"min_agents": 2, "noncoop_share": 0.05, "static_share": 0.05},
    },
    keys={
        "up": "straight",
        "up+left": "hard_left",
        "up+right": "hard_right",
        "down": "slow_straight",
        "down+left": "slow_left",
        "down+right": "slow_right",
        "left": "stop_left",
        "right": "stop_right",
        "idle": "stop",
    },
    control_keys={
        "up": (0, 1),
        "up+left": (0.5, 1),
        "up+right": (-0.5, 1),
        "left": (0.5, -1),
        "right": (-0.5, -1),
        "idle": (0, -1),
    },
    steps_per_second=10,
    invariants=INVARIANTS,
)


def generate_cases(count: int, *, seed: int | None = None, **options: Any) -> Cases:
    """A suite from the game's own generators, which `options` choose and adjust."""
    checks.whole_number("count", count, 1, MAX_CASES)
    sim = Simulation(GAME, GAME.make_options(**options), count)
    sim.reset(seed)
    numbers = np.stack([sim.agents[name] for name in RANGES], axis=-1)
    return Cases(
        [rows[present] for rows, present in zip(numbers, sim.agents["on_board"], strict=True)]
    )
