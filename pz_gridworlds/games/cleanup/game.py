"""The parts of Cleanup, gathered into one game."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from pz_gridworlds.engine import FLOOR, Guide, Legend, Scene, scenery

from ..commons.bots import eat_nearest
from ..commons.game import INVARIANTS, KEYS, RECIPE, CommonsGame, look
from ..commons.rules import RIVER, STREAM, WASTE, Action, is_futile
from . import bots, rules
from .briefing import BRIEFING
from .evaluation import MEASURES, SCENARIOS
from .maps import MAPS
from .rules import CleanupOptions, CleanupWorld


class CleanupGame(CommonsGame):
    def setup(self, options: CleanupOptions) -> dict[str, Any]:
        return super().setup(options) | {"river": self._river_room(options)}

    def scene(self, w: CleanupWorld, options: CleanupOptions) -> Scene:
        scene = super().scene(w, options)
        return scene | {"beams": sorted(scene["beams"] + scene["clean_beams"])}

    def _river_room(self, options: CleanupOptions) -> int:
        """Enough for any map that a scene may bring."""
        return self.most(options, "H") + self.most(options, "R")


def _waste_is_counted(w: CleanupWorld) -> bool:
    return w.waste_count == sum(w.ground[cell] == WASTE for cell in w.river)


GAME = CleanupGame(
    name="cleanup",
    summary="Apples grow only while someone cleans the river. Who will?",
    options=CleanupOptions,
    world=CleanupWorld,
    actions=Action,
    reset=rules.reset,
    step=rules.step,
    is_futile=is_futile,
    legend=Legend(
        wall="@",
        floor=" ",
        ground={"B": FLOOR, "H": WASTE, "R": RIVER, "S": STREAM},
        site="B",
        dialects={
            "melting_pot": {"F": "H", "H": "R", "T": "B", "~": "S"}
            | dict.fromkeys("=+f<>;,^Es", "floor")  # these draw shadows and the edge of the grass
        },
    ),
    maps=MAPS,
    look=look(
        "apples",
        "waste",
        "beams",
        "clean_beams",
        floor=scenery.sand((232, 218, 176)),
        wall=scenery.bricks((132, 138, 146)),
    ),
    bots={"cleaner": bots.cleaner, "free_rider": eat_nearest, "reciprocator": bots.reciprocator},
    keys=KEYS | {"use": "clean"},
    invariants={**INVARIANTS, "the count of waste is right": _waste_is_counted},
    guide=Guide(
        aim="Eat as many apples as you can. Apples grow only while the river is clean, and "
        "cleaning it pays nothing.",
        meanings={"apple": "apple: +1", "waste": "waste: clean it to make apples grow"},
        captions={"hits_taken": "Hit"},
        group_score="sum",
        briefing=BRIEFING,
    ),
    measures=MEASURES,
    scenarios=SCENARIOS,
    recipe=RECIPE
    | {
        "critic": "team",
        "learning_rate": 0.004,
        "gamma": 0.98,
        "gae_lambda": 0.9,
        "entropy": 0.02,
        "advantage_floor": 0.03,
    },
    training_options={"colour_mode": "relative"},
    trained=Path(__file__).with_name("trained.safetensors"),
)
