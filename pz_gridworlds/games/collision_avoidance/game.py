"""The parts of collision avoidance, gathered into one game."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from pz_gridworlds.engine import (
    ActionSet,
    Circle,
    Controls,
    Episodes,
    Field,
    FieldOfView,
    Guide,
    Kind,
    Look,
    NeighbourRows,
    Scene,
    Simulation,
    basic_kinds,
    checks,
    random_controls,
)
from pz_gridworlds.engine.plane import FAR, LARGEST, PlaneGame

from . import bots, neighbours, paths, rules, scenes
from .cases import MAX_CASES, RANGES, Cases, check_starts
from .evaluation import MEASURES, SCENARIOS
from .invariants import INVARIANTS
from .maps import MAPS
from .orca import LINE_NUMBERS
from .state import (
    SHARING_BOTS,
    Action,
    CollisionOptions,
    Disc,
    Plane,
)
from .view import view

_BADGES: dict[str, Any] = {"goal": "star", "collision": "cross", "timeout": "bar"}
_TRAIL_STEPS = 400


class CaseEpisodes(Episodes):
    reset_keys = ("case",)
    always_ends = True

    def fixed_cases(self, options: CollisionOptions) -> list[Scene] | None:
        return [{"case": case} for case in range(len(options.cases))] if options.cases else None

    def bots_in_play(self, options: CollisionOptions) -> list[str]:
        return [name for name in SHARING_BOTS if getattr(options, f"{name}_share") > 0]

    def waits_for_bots(self, options: CollisionOptions) -> bool:
        return options.end_mode != "learners"

    def set_agent(self, w: Plane, agent: Disc, values: Mapping[str, Any], name: str) -> None:
        scenes.move_disc(w, agent, values, name)


class CollisionGame(PlaneGame):
    scenes_show_endings = steers = True
    sensor_options = (*PlaneGame.sensor_options, "max_observed", "order")
    interface_options = (*sensor_options, "action_mode")
    overruled_options: ClassVar = {"cases": ("num_agents", "generator")}
    state_fields = (
        *("px", "py", "gx", "gy", "vx", "vy", "heading"),
        *("radius", "pref_speed", "time_left", "status"),
    )

    def make_options(self, preset: str | None = None, **keywords: Any) -> Any:
        cases = keywords.get("cases")
        is_file = isinstance(cases, str | os.PathLike)
        if isinstance(cases, str | os.PathLike):
            cases = keywords["cases"] = Cases.load(cases)
        if not isinstance(cases, Cases | None):
            raise TypeError(f"cases must be a CSV file's path or Cases, not {checks.shown(cases)}")
        if cases and keywords.get("roles") is None:
            keywords.setdefault("num_agents", cases.num_agents)
        options = super().make_options(preset, **keywords)
        if cases and cases.num_agents != options.num_agents:
            raise ValueError(f"The cases have {cases.num_agents} agents, not {options.num_agents}")
        if is_file and options.map is not None:  # recordings and checkpoints hold `Cases`
            check_starts(options.cases, super().setup(options)["walls"], options.map_resolution)
        return options

    def setup(self, options: CollisionOptions) -> dict[str, Any]:
        count, usual = options.num_agents, super().setup(options)
        return usual | {
            **paths.setup(options, usual["walls"]),
            **{f"{name}_bot": self.bot_number(name) for name in SHARING_BOTS if name in self.bots},
            "controls": 2,
            "by_x": count,
            "sort_keys": neighbours.FEW,
            "sightings": count * neighbours.SIGHTING_NUMBERS,
            "nearest": count + 1,
            "lines": 2 * count * LINE_NUMBERS,
            "cases": options.cases.table(count) if options.cases else (),
        }

    def action_set(self, options: CollisionOptions) -> ActionSet:
        if options.action_mode == "continuous":
            return Controls(turn=(-1, 1), speed=(-1, 1))
        if options.action_mode == "command":
            return Controls(turn=(-math.pi, math.pi), speed=(0, options.max_command_speed))
        return super().action_set(options)

    def vector_space(self, options: CollisionOptions) -> spaces.Box:
        rows = options.observed_rows
        own = [
            (0, 1),
            (0, max(rows, 1)),
            (0, FAR),
            (-math.pi, math.pi),
            (0, LARGEST),
            (0, LARGEST),
        ]
        low, high = np.array(own + [(-FAR, FAR)] * neighbours.ROW_NUMBERS * rows, np.float32).T
        return spaces.Box(low, high, dtype=np.float32)

    def vector_sizes(self, options: CollisionOptions) -> Any:
        far, fast, wide, rows = 20.0, 2.0, 1.0, options.observed_rows
        own = [1, max(rows, 1), far, math.pi, fast, wide]
        return np.array(own + [far, far, fast, fast, wide, 2 * wide, far] * rows, np.float32)

    def load_scene(
        self, w: Plane, options: CollisionOptions, scene: Scene, names: list[str]
    ) -> None:
        checks.mapping("the scene", scene, ["agents", "case", "map"])
        if "case" in scene:
            if options.cases is None or "agents" in scene:
                raise ValueError(
                    "Choosing a case needs the option cases=, and no agents in the scene"
                )
            w.case = 1 + checks.whole_number("case", scene.pop("case"), 0, len(options.cases) - 1)
        w.scripted = "agents" in scene
        super().load_scene(w, options, scene, names)

    def finish_scene(self, w: Plane, scene: Scene, names: list[str]) -> None:
        """`reset` keeps all that a scene has given, and a disc may have hit a wall."""

    def disc_scene(self, disc: Disc) -> Scene:
        return scenes.disc_scene(disc)

    def load_disc(self, disc: Disc, entry: Mapping[str, Any], name: str) -> None:
        scenes.load_disc(disc, entry, name)

    def actions_taken(self, discs: Any, controls: Any, options: CollisionOptions) -> Any:
        """For a bot's command, the nearest that the action mode has."""
        turn, share = discs["turn"], discs["speed"] / discs["pref_speed"].clip(1e-9)
        if options.action_mode == "discrete":
            misses = np.abs(turn[..., None] - rules.TURNS * options.discrete_turn)
            nearest = (misses + np.abs(share[..., None] - rules.SPEEDS)).argmin(axis=-1)
            return np.where(discs["was_steered"], nearest, discs["action_as_chosen"])
        command = turn, discs["speed"]
        if options.action_mode == "continuous":
            command = turn / (options.continuous_turn or 1), 2 * share - 1
        return np.where(discs["was_steered"][..., None], np.stack(command, -1), controls[..., :2])

    def vector_parts(self, options: CollisionOptions) -> dict[str, slice]:
        own, width = neighbours.OWN_NUMBERS, neighbours.ROW_NUMBERS
        names = (
            "is learning",
            "neighbours",
            "goal's distance",
            "heading error",
            "top speed",
            "radius",
        )
        rows = {
            f"neighbour {k + 1}": np.s_[own + k * width : own + (k + 1) * width]
            for k in range(min(options.observed_rows, 9))
        }
        return {name: np.s_[k : k + 1] for k, name in enumerate(names)} | rows

    def action_of(self, disc: Disc) -> Any:
        """For a bot that steers by itself, its command: a change of heading and a speed."""
        return [disc.turn, disc.speed] if disc.was_steered else super().action_of(disc)

    def field_of_view(self, options: CollisionOptions) -> FieldOfView:
        return FieldOfView.around(options.sensing_horizon)

    def stage(self, w: Plane) -> Field:
        return super().stage(w)._replace(trail_steps=_TRAIL_STEPS, floor=(228, 238, 246))

    def figure(self, w: Plane, disc: Disc) -> Circle:
        goal, badge = (disc.gx, disc.gy), _BADGES.get(disc.status)
        return super().figure(w, disc)._replace(goal=goal, badge=badge)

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
    reset=rules.reset,
    step=rules.step,
    vector=neighbours.vector,
    episodes=CaseEpisodes(),
    neighbour_rows=NeighbourRows(neighbours.OWN_NUMBERS, neighbours.ROW_NUMBERS, count_at=1),
    view=view,
    look=Look((*basic_kinds(), Kind("goal", (0, 158, 115), "star"))),
    bots={
        "orca": bots.orca,
        "noncoop": bots.noncoop,
        "static": bots.static,
        "random": random_controls,
        "navigator": bots.navigator,
    },
    idle_bot=bots.idle,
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
    invariants=INVARIANTS,
    guide=Guide(
        aim="Steer your disc to the star of its colour, without touching another disc.",
        captions={"at_goal": "Arrived", "collided": "Collision", "timed_out": "Out of time"},
        group_score="mean",
    ),
    measures=MEASURES,
    scenarios=SCENARIOS,
    recipe={
        "worlds": 256,
        "epochs": 1,
        "optimiser": "muon",
        "learning_rate": 0.003,
        "gamma": 0.98,
        "entropy": 0.01,
        "advantage_floor": 0.03,
        "hidden": 64,
        "layers": 2,
        "greedy": True,
    },
    training_options={"time_ratio": 3.0, "initial_heading": "goal"},
    trained=Path(__file__).with_name("trained.safetensors"),
    earlier_trained=(Path(__file__).with_name("trained_v0.safetensors"),),
)


def generate_cases(count: int, *, seed: int | None = None, **options: Any) -> Cases:
    """Returns `count` cases from the game's own generators, which `options` choose and adjust.

    A `seed` gives the same ones each time.
    """
    checks.whole_number("count", count, 1, MAX_CASES)
    sim = Simulation(GAME, GAME.make_options(**options), count)
    sim.reset(seed)
    numbers = np.stack([sim.agents[name] for name in RANGES], axis=-1)
    return Cases(
        [rows[present] for rows, present in zip(numbers, sim.agents["on_board"], strict=True)]
    )
