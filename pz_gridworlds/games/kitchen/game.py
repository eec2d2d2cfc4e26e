"""The parts of the kitchen, gathered into one game."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pz_gridworlds.engine import (
    EVERYTHING,
    FLOOR,
    FOCAL,
    Board,
    CrossPlay,
    FieldOfView,
    GridGame,
    Guide,
    Kernel,
    Scenario,
    Scene,
    checks,
    row_col,
)

from . import bots, maps, rules, scenes, senses
from .briefing import BRIEFING
from .look import LOOK
from .state import POT_COOKING, Action, Kitchen, KitchenOptions


class KitchenGame(GridGame):
    uses_spawn_points = False
    saves_managed_kinds = True

    def check_map(self, rows: Sequence[str], options: KitchenOptions) -> None:
        maps.check(rows, options.num_agents)

    def setup(self, options: KitchenOptions) -> dict[str, Any]:
        lengths = super().setup(options)
        return lengths | {"pots": self.most(options, "P"), "rooms": lengths["ground"]}

    def further_planes(self, options: KitchenOptions) -> tuple[int, Kernel]:
        return 2, senses.pots_in_state

    def scene(self, w: Kitchen, options: Any) -> Scene:
        return super().scene(w, options) | scenes.pots_and_counters(w)

    def load_scene(self, w: Kitchen, options: Any, scene: Scene, names: list[str]) -> None:
        checks.mapping("the scene", scene, ["agents", *scenes.KEYS, "cells", "map"])
        rest = {key: value for key, value in scene.items() if key not in scenes.KEYS}
        super().load_scene(w, options, rest, names)

    def finish_scene(self, w: Kitchen, scene: Scene, names: list[str]) -> None:
        super().finish_scene(w, scene, names)
        scenes.load(w, scene)

    def field_of_view(self, options: KitchenOptions) -> FieldOfView:
        return EVERYTHING

    def stage(self, w: Kitchen) -> Board:
        pots = (w.pots[index] for index in range(w.num_pots))
        cooking = (pot for pot in pots if w.ground[pot.cell] == POT_COOKING)
        timers = [(*row_col(w, p.cell), str(w.options.cook_time - p.cooked)) for p in cooking]
        return super().stage(w)._replace(labels=timers)


def _pots_are_sound(w: Kitchen) -> bool:
    pots = (w.pots[index] for index in range(w.num_pots))
    return all(p.is_lit == (p.cooked > 0) and p.is_lit <= p.onions <= 3 for p in pots)


_FADING_SUBGOALS = {"schedule": {"subgoal_weight": [1, 0, 5_000_000]}}

GAME = KitchenGame(
    name="kitchen",
    summary="Two cooks fill pots with onions, and serve the soup.",
    options=KitchenOptions,
    world=Kitchen,
    actions=Action,
    reset=rules.reset,
    step=rules.step,
    is_futile=rules.is_futile,
    observation=senses.KitchenPlanes(),
    legend=maps.LEGEND,
    maps=maps.MAPS,
    presets={name: {"map": name} for name in maps.MAPS},
    look=LOOK,
    bots={"chef": bots.chef, "prep_cook": bots.prep_cook, "waiter": bots.waiter},
    keys={
        "up": "north",
        "down": "south",
        "left": "west",
        "right": "east",
        "fire": "interact",
        "idle": "stay",
    },
    unrepeated_keys=("fire",),
    steps_per_second=6,
    invariants={
        "a pot is lit just if it has cooked, and then holds onions": _pots_are_sound,
        "cooks stand on the floor": lambda w: all(w.ground[c.cell] == FLOOR for c in w.agents),
    },
    guide=Guide(
        aim="Put three onions in a pot. When the soup is ready, take it with a dish, and carry it "
        "to the bell. Face a thing to use it.",
        meanings={
            "onions": "onions",
            "pot": "pot",
            "pot_ready": "ready soup",
            "dishes": "dishes",
            "hatch": "serve here",
        },
        captions={"served": "Served!"},
        group_score="mean",
        briefing=BRIEFING,
    ),
    measures=CrossPlay(events=["served", "subgoal_points"], training_only=["subgoal_weight"]),
    scenarios={
        "with_chef_v0": Scenario("A partner that does any job", [FOCAL, "chef"]),
        "with_prep_cook_v0": Scenario("A partner that only fills pots", [FOCAL, "prep_cook"]),
        "with_waiter_v0": Scenario("A partner that only serves", ["waiter", FOCAL]),
        "random_start_v0": Scenario(
            "Two of its copies, from anywhere", [FOCAL, FOCAL], {"random_start": True}
        ),
        "idle_v0": Scenario("A partner that stands still", [FOCAL, "idle"]),
        "strangers_v0": Scenario("One of six trained partners", [FOCAL, "strangers_v0"]),
    },
    recipe={
        "worlds": 256,
        "minibatch_size": 4096,
        "epochs": 1,
        "learning_rate": 0.005,
        "entropy": 0.05,  # with less, cooks in the circuit never find the way to the hatch
        "gamma": 0.98,
        "hidden": 64,
        "layers": 2,
        "optimiser": "muon",
        "reward_scale": 0.1,
        **_FADING_SUBGOALS,
    },
    recipes={"iql": _FADING_SUBGOALS},
    trained=Path(__file__).with_name("trained.safetensors"),
    earlier_trained=(Path(__file__).with_name("trained_v0.safetensors"),),
    strangers={"strangers_v0": Path(__file__).with_name("strangers_v0.safetensors")},
)
