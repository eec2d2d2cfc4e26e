"""The parts of Harvest, gathered into one game."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from pz_gridworlds.engine import Choices, Guide, Legend, Scene, checks, scenery

from ..commons.bots import eat_nearest
from ..commons.game import INVARIANTS, KEYS, RECIPE, CommonsGame, look
from ..commons.rules import APPLE, Action, is_futile
from . import bots, rules
from .briefing import BRIEFING
from .evaluation import MEASURES, SCENARIOS
from .maps import MAPS
from .rules import HarvestOptions, HarvestWorld


class HarvestGame(CommonsGame):
    def setup(self, options: HarvestOptions) -> dict[str, Any]:
        setup = super().setup(options)
        return setup | {"timers": setup["sites"], "sprouts": setup["sites"]}

    def action_set(self, options: HarvestOptions) -> Choices:
        return Choices([action for action in self.all_actions if action.name != "CLEAN"])

    def scene(self, w: HarvestWorld, options: HarvestOptions) -> Scene:
        scene = super().scene(w, options)
        return scene | {"timers": list(w.timers)} if options.refresh_rate else scene

    def load_scene(
        self, w: HarvestWorld, options: HarvestOptions, scene: Scene, names: list[str]
    ) -> None:
        timers = checks.sequence("timers", scene.pop("timers", [0] * len(w.timers)), len(w.timers))
        np.ctypeslib.as_array(w.timers)[:] = [
            checks.whole_number("A timer", timer, 0, checks.MAX_STEPS) for timer in timers
        ]
        super().load_scene(w, options, scene, names)


_OWN_RECIPE = {"worlds": 160, "minibatch_size": 5120, "learning_rate": 0.006, "entropy": 0.005}

GAME = HarvestGame(
    name="harvest",
    summary="Apples grow back only near other apples. Can the group hold back?",
    options=HarvestOptions,
    world=HarvestWorld,
    actions=Action,
    reset=rules.reset,
    step=rules.step,
    is_futile=is_futile,
    legend=Legend(wall="@", floor=" ", ground={"A": APPLE}),
    maps=MAPS,
    look=look(
        "apples", "beams", floor=scenery.grass((176, 208, 128)), wall=scenery.hedge((58, 122, 70))
    ),
    bots={"sustainable": bots.sustainable, "greedy": eat_nearest, "punisher": bots.punisher},
    keys=KEYS,
    invariants=INVARIANTS,
    guide=Guide(
        aim="Eat as many apples as you can. Apples regrow only near other apples, so a patch that "
        "is eaten bare stays bare.",
        meanings={"apple": "apple: +1", "fire beam": "beam: fines whoever it hits"},
        captions={"hits_taken": "Hit"},
        group_score="sum",
        briefing=BRIEFING,
    ),
    measures=MEASURES,
    scenarios=SCENARIOS,
    recipe=RECIPE | _OWN_RECIPE,
    earlier_recipes=(
        {"worlds": 128, "minibatch_size": 1280, "learning_rate": 0.002, "entropy": 0.01},
    ),
    training_options={"colour_mode": "relative"},
    trained=Path(__file__).with_name("trained.safetensors"),
)
