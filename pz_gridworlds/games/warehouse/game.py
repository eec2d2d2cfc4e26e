"""The parts of the warehouse, gathered into one game."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from pz_gridworlds.engine import (
    FOCAL,
    FieldOfView,
    GridGame,
    Guide,
    Measures,
    Scenario,
    Scene,
    Vector,
    checks,
)

from . import bots, floors, rules, scenes, senses
from .briefing import BRIEFING
from .look import LOOK
from .state import FLOOR_OPTIONS, REQUESTED, Action, Robot, Warehouse, WarehouseOptions


class WarehouseGame(GridGame):
    uses_spawn_points = False
    saves_managed_kinds = True
    place_options = ("num_requests", "two_stage")
    overruled_options: ClassVar = {"map": FLOOR_OPTIONS}

    def options_of_task(self, name: str) -> dict[str, Any] | None:
        return floors.options_of(name)

    def default_map(self, options: WarehouseOptions) -> Any:
        return floors.standard(options)

    def check_map(self, rows: Sequence[str], options: WarehouseOptions) -> None:
        floors.check(rows, options)

    def setup(self, options: WarehouseOptions) -> dict[str, Any]:
        own = {"bays": self.most(options, "x"), "goals": self.most(options, "g")}
        return super().setup(options) | own | {"requests": options.requests}

    def vector_space(self, options: WarehouseOptions) -> spaces.Box:
        cells = (2 * options.sight + 1) ** 2
        high = np.ones(senses.OWN_NUMBERS + senses.CELL_NUMBERS * cells, np.float32)
        high[1], high[0] = (max(side - 1, 1) for side in self.overhead_shape(options))
        return spaces.Box(0 * high, high)

    def vector_parts(self, options: WarehouseOptions) -> dict[str, slice]:
        own = {
            "column, row": np.s_[:2],
            "loaded": np.s_[2:3],
            "facing": np.s_[3:7],
            "off the bays": np.s_[7:8],
        }
        around = {"robots": 0, "shelves": 5, "requests": 6}
        first, stride = senses.OWN_NUMBERS, senses.CELL_NUMBERS
        return own | {f"{name} around it": np.s_[first + k :: stride] for name, k in around.items()}

    def field_of_view(self, options: WarehouseOptions) -> FieldOfView:
        return FieldOfView.around(options.sight)

    def state_planes(self, options: WarehouseOptions) -> dict[str, int]:
        return {"owed": 1}

    def scene(self, w: Warehouse, options: Any) -> Scene:
        return super().scene(w, options) | scenes.shelves_and_requests(w)

    def load_scene(self, w: Warehouse, options: Any, scene: Scene, names: list[str]) -> None:
        checks.mapping("the scene", scene, ["agents", *scenes.KEYS, "cells", "map"])
        rest = {key: value for key, value in scene.items() if key not in scenes.KEYS}
        super().load_scene(w, options, rest, names)

    def finish_scene(self, w: Warehouse, scene: Scene, names: list[str]) -> None:
        super().finish_scene(w, scene, names)
        scenes.load(w, scene, names)

    def agent_scene(self, w: Warehouse, robot: Robot) -> Scene:
        entry = super().agent_scene(w, robot)
        del entry["holding"]  # `requests` tells which kind of shelf it is
        return entry | {"loaded": bool(robot.holding), "owed": robot.owed}

    def load_agent(self, w: Warehouse, robot: Robot, entry: Mapping[str, Any], name: str) -> None:
        checks.mapping(name, entry, ["row", "col", "facing", *scenes.ROBOT_KEYS])
        rest = {key: value for key, value in entry.items() if key not in scenes.ROBOT_KEYS}
        super().load_agent(w, robot, rest, name)


def _shelves_are_counted(w: Warehouse) -> bool:
    kinds = [*scenes.shelves_of(w).values()]
    return (len(kinds), kinds.count(REQUESTED)) == (len(w.bays), w.requests)


GAME = WarehouseGame(
    name="warehouse",
    summary="Robots carry requested shelves to a goal, and park them again.",
    options=WarehouseOptions,
    world=Warehouse,
    actions=Action,
    reset=rules.reset,
    step=rules.step,
    is_futile=rules.is_futile,
    observation=Vector(),
    vector=senses.vector,
    legend=floors.LEGEND,
    maps=floors.MAPS,
    presets=floors.PRESETS,
    look=LOOK,
    bots={"courier": bots.courier, "meddler": bots.meddler},
    keys={
        "up": "forward",
        "left": "turn_left",
        "right": "turn_right",
        "fire": "toggle_load",
        "idle": "stay",
    },
    unrepeated_keys=("fire", "left", "right"),
    steps_per_second=5,
    invariants={
        "each bay has its shelf somewhere, and the requests are full": _shelves_are_counted
    },
    guide=Guide(
        aim="Drive under a yellow shelf, lift it, and take it to a goal. Then park it in an empty "
        "bay, before you lift the next.",
        meanings={
            "requested": "requested shelf",
            "shelf": "shelf",
            "bay": "empty bay",
            "goal": "goal",
        },
        captions={"delivered": "Delivered"},
        group_score="sum",
        briefing=BRIEFING,
    ),
    measures=Measures(events=["delivered", "lifted"], training_only=["collective_reward"]),
    scenarios={
        "with_courier_v0": Scenario("A partner that knows every request", [FOCAL, "courier"]),
        "with_meddler_v0": Scenario("A partner that misplaces shelves", [FOCAL, "meddler"]),
        "crowd_v0": Scenario("Six of its copies", [FOCAL] * 6),
        "pillars_v0": Scenario("Two of its copies, among walls", [FOCAL] * 2, {"map": "pillars"}),
        "idle_v0": Scenario("A partner that stands still", [FOCAL, "idle"]),
    },
    recipe={
        "worlds": 512,
        "rollout_steps": 64,
        "minibatch_size": 4096,
        "epochs": 1,
        "gamma": 0.98,
        "gae_lambda": 0.95,
        "optimiser": "muon",
        "learning_rate": 0.002,
        "hidden": 64,
        "layers": 2,
        "advantage_floor": 0.01,
    },
    training_options={"collective_reward": True},
    trained=Path(__file__).with_name("trained.safetensors"),
)
