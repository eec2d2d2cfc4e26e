"""The parts of foraging, gathered into one game."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from pz_gridworlds.engine import (
    FLOOR,
    MAX_MAP_SIDE,
    MAX_STEPS,
    Board,
    FieldOfView,
    GridGame,
    Guide,
    Kind,
    Legend,
    Look,
    Maze,
    Scene,
    StateSensor,
    Vector,
    Walker,
    basic_kinds,
    cell_at,
    checks,
    layer,
    row_col,
    scenery,
)

from . import bots, rules, senses
from .briefing import BRIEFING
from .state import FOOD, Action, Forager, ForagingOptions, ForagingWorld
from .tasks import MAPS, MEASURES, PRESETS, SCENARIOS, options_of


class ForagingGame(GridGame):
    uses_spawn_points = False
    interface_options = (*GridGame.interface_options, "sight")
    vector_options = ("num_food",)
    place_options = ("max_agent_level", "food_levels")
    overruled_options: ClassVar = {"map": ("height", "width")}

    def make_options(self, preset: str | None = None, **keywords: Any) -> Any:
        options = super().make_options(preset, **keywords)
        height, width = self.overhead_shape(options)
        for name, size in (("height", height), ("width", width)):
            if keywords.get(name, size) != size:
                raise ValueError(
                    f"The map's {name} is {size}, so {name} cannot be {keywords[name]}"
                )
        room = min(height * width - "".join(rows).count("#") for rows in self.map_rows(options))
        if isinstance(options.map, Maze):  # cells with two odd coordinates are always floor
            room = ((height - 1) // 2) * ((width - 1) // 2)
        if options.num_agents > room:
            raise ValueError(f"{options.num_agents} agents do not fit on {room} open cells")
        return dataclasses.replace(options, height=height, width=width)

    def options_of_task(self, name: str) -> dict[str, Any] | None:
        return options_of(name)

    def default_map(self, options: ForagingOptions) -> Any:
        return ("." * options.width,) * options.height

    def setup(self, options: ForagingOptions) -> dict[str, Any]:
        own = {"pieces": options.num_food, "sight": options.sight or MAX_MAP_SIDE}
        return super().setup(options) | own

    def vector_space(self, options: ForagingOptions) -> spaces.Box:
        row, col, level = options.height - 1, options.width - 1, options.max_agent_level
        high = [row, col, 3 * level] * options.num_food + [row, col, level] * options.num_agents
        low = np.resize(np.array([-1, -1, 0], np.float32), len(high))
        return spaces.Box(low, np.array(high, np.float32))

    def vector_parts(self, options: ForagingOptions) -> dict[str, slice]:
        food = 3 * options.num_food
        parts = {
            "food": np.s_[:food],
            "itself": np.s_[food : food + 3],
            "others": np.s_[food + 3 :],
        }
        return {f"{name}: row, column, level": numbers for name, numbers in parts.items()}

    def state_sensor(self, options: ForagingOptions) -> StateSensor:
        return StateSensor(self.vector_space(options), senses.state)

    def scene(self, w: ForagingWorld, options: Any) -> Scene:
        return super().scene(w, options) | {"food": _food(w), "food_total": w.food_total}

    def load_scene(self, w: ForagingWorld, options: Any, scene: Scene, names: list[str]) -> None:
        total, food = scene.pop("food_total", None), []
        if "food" in scene:
            food = [
                checks.sequence("A piece of food", p, 3)
                for p in checks.sequence("food", scene["food"])
            ]
            scene["food"] = [piece[:2] for piece in food]
        elif total is not None:
            raise ValueError("A scene with food_total must list its food too")
        if len(food) > options.num_food:
            raise ValueError(
                f"The scene has {len(food)} pieces, but num_food is {options.num_food}"
            )
        super().load_scene(w, options, scene, names)
        for row, col, given in food:
            level = checks.whole_number("The level of food", given, 1, 3 * options.max_agent_level)
            rules.add_piece(w, cell_at(w, row, col), level)
        if total is not None:
            w.food_total = checks.whole_number("food_total", total, w.food_total, MAX_STEPS)
        for forager, name in zip(w.agents, names, strict=True):
            if w.ground[forager.cell] == FOOD:
                raise ValueError(f"The scene puts {name} on food")
        if (layer(w, "ground") == FLOOR).sum() < len(names):
            raise ValueError("The scene's food leaves no room for the agents")

    def agent_scene(self, w: ForagingWorld, forager: Forager) -> Scene:
        return {k: value for k, value in super().agent_scene(w, forager).items() if k != "facing"}

    def state_planes(self, options: ForagingOptions) -> dict[str, int]:
        return {"level": 1}

    def load_agent(
        self, w: ForagingWorld, forager: Forager, entry: Mapping[str, Any], name: str
    ) -> None:
        checks.mapping(name, entry, ["row", "col"])
        super().load_agent(w, forager, entry, name)
        checks.whole_number(f"level of {name}", forager.level or 1, 1, w.options.max_agent_level)

    def field_of_view(self, options: ForagingOptions) -> FieldOfView:
        return FieldOfView.around(options.sight)

    def stage(self, w: ForagingWorld) -> Board:
        labels = [(row, col, str(level)) for row, col, level in _food(w)]
        return super().stage(w)._replace(labels=labels)

    def figure(self, w: ForagingWorld, forager: Forager) -> Walker:
        return Walker(*row_col(w, forager.cell), None, label=str(forager.level))


def _food(w: ForagingWorld) -> list[list[int]]:
    pieces = (w.pieces[slot] for slot in range(w.food_count))
    return [[*row_col(w, piece.cell), piece.level] for piece in pieces]


GAME = ForagingGame(
    name="foraging",
    summary="Neighbours add up their levels to lift food.",
    options=ForagingOptions,
    world=ForagingWorld,
    actions=Action,
    reset=rules.reset,
    step=rules.step,
    is_futile=rules.is_futile,
    observation=Vector(),
    vector=senses.vector,
    legend=Legend(open_cell="."),
    maps=MAPS,
    look=Look(
        (
            *basic_kinds(floor=scenery.grass((204, 214, 140)), wall=scenery.hedge((92, 124, 52))),
            Kind(
                "food",
                (0, 140, 100),
                "fruit",
                "o",
                scene_key="food",
                managed=True,
                drawing=scenery.apple((196, 52, 60)),
            ),
        )
    ),
    bots={"greedy": bots.greedy, "team_player": bots.team_player, "loner": bots.loner},
    presets=PRESETS,
    keys={
        "up": "north",
        "down": "south",
        "left": "west",
        "right": "east",
        "fire": "load",
        "use": "stay",
        "idle": "stay",
    },
    steps_per_second=3,
    invariants={
        "the pieces are the food on the field, in order": lambda w: (
            [piece[:2] for piece in _food(w)] == np.argwhere(layer(w, "ground") == FOOD).tolist()
        ),
        "everyone stands on bare floor": lambda w: all(w.ground[f.cell] == FLOOR for f in w.agents),
    },
    guide=Guide(
        aim="Lift all the food. Stand beside a piece and load it. The levels of those who load "
        "must add up to the piece's level.",
        meanings={"food": "food. The numbers on food and on agents are their levels"},
        label="level",
        group_score="sum",
        waits_for_keys=True,
        briefing=BRIEFING,
    ),
    measures=MEASURES,
    scenarios=SCENARIOS,
    recipe={
        "worlds": 256,
        "rollout_steps": 16,
        "epochs": 1,
        "optimiser": "muon",
        "learning_rate": 0.003,
        "hidden": 64,
        "layers": 2,
        "advantage_floor": 0.01,
    },
    earlier_recipes=(
        {"worlds": 512, "rollout_steps": 32, "minibatch_size": 2048, "learning_rate": 0.002},
    ),
    # VDN and QMIX inherit it. A low discount sets the best action well apart from waiting.
    recipes={"iql": {"reward_scale": 10, "gamma": 0.8, "learning_rate": 0.008}},
    training_options={"collective_reward": True},
    trained=Path(__file__).with_name("trained.safetensors"),
)
