"""The parts of treasure hunt, gathered into one game."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from pz_gridworlds.engine import (
    FOCAL,
    WALKING_KEYS,
    Camera,
    CrossPlay,
    Dot,
    GridGame,
    Guide,
    Kind,
    Legend,
    Look,
    Maze,
    Scenario,
    Scene,
    basic_kinds,
    row_col,
    scenery,
)

from . import bots, rules
from .briefing import BRIEFING
from .maps import MAPS
from .rules import PLANT, Action, TreasureOptions, TreasureWorld

_PLANT = (  # a bush with golden fruit
    *(Dot((24, 112, 64), x, y, 0.46) for x, y in ((-0.36, 0.26), (0.36, 0.26), (0, -0.3))),
    Dot((48, 150, 84), 0, 0.05, 0.5),
    *(Dot((255, 206, 40), x, y, 0.17) for x, y in ((-0.36, 0.22), (0.34, 0.26), (0, -0.3))),
)


class TreasureGame(GridGame):
    def setup(self, options: TreasureOptions) -> dict[str, Any]:
        return super().setup(options) | dict.fromkeys(("sites", "rested"), self.most(options, "T"))

    def load_scene(self, w: TreasureWorld, options: Any, scene: Scene, names: list[str]) -> None:
        super().load_scene(w, options, scene, names)
        if strays := _stray_plants(w):
            cell = strays[0]
            raise ValueError(f"The scene puts a plant on {list(row_col(w, cell))}, which is no T")
        for picker, name in zip(w.agents, names, strict=True):
            if w.ground[picker.cell] == PLANT:
                raise ValueError(f"The scene puts {name} on a ripe plant")


def _stray_plants(w: TreasureWorld) -> list[int]:
    return [c for c in w.cells if w.ground[c] == PLANT and w.plan[c] != w.site_letter]


GAME = TreasureGame(
    name="treasure_hunt",
    summary="It takes two to pick a plant, and everyone is paid for it.",
    options=TreasureOptions,
    world=TreasureWorld,
    actions=Action,
    reset=rules.reset,
    step=rules.step,
    is_futile=rules.is_futile,
    observation=Camera(in_front=9, behind=2, side=4),
    legend=Legend(wall="*", ground={"T": PLANT}, walled=True, site="T"),
    maps=MAPS,
    look=Look(
        (
            *basic_kinds(floor=scenery.sand((226, 196, 146)), wall=scenery.bricks((164, 96, 64))),
            Kind("faced cell", (178, 178, 170), "floor", ",", mark=True, managed=True),
            Kind(
                "plant",
                (0, 158, 115),
                "star",
                "T",
                scene_key="plants",
                managed=True,
                drawing=_PLANT,
            ),
        ),
        site=scenery.hollow((168, 128, 84)),
    ),
    bots={"gatherer": bots.gatherer, "follower": bots.follower, "stubborn": bots.stubborn},
    keys=WALKING_KEYS | {"fire": "harvest"},
    invariants={
        "plants grow only on their sites": lambda w: not _stray_plants(w),
        "nobody stands on a ripe plant": lambda w: all(w.ground[p.cell] != PLANT for p in w.agents),
    },
    guide=Guide(
        aim="Stand beside a plant with your partner, and harvest it together. Everyone is paid. "
        "Picked plants grow back on their sites.",
        meanings={"plant": "a ripe plant: it takes two"},
        captions={"picked": "Picked"},
        group_score="mean",
        briefing=BRIEFING,
    ),
    measures=CrossPlay(events=["picked"]),
    scenarios={
        "lead_v0": Scenario("A partner that follows", [FOCAL, "follower"]),
        "follow_v0": Scenario("A partner that goes its own way", [FOCAL, "stubborn"]),
        "abroad_v0": Scenario(
            "A good partner, on a wider map", [FOCAL, "gatherer"], {"map": "small3"}
        ),
        "mazes_v0": Scenario(
            "Two of its copies, in a new maze each time",
            [FOCAL, FOCAL],
            {"map": Maze(11, 11, apple_patches=5, patch_radius=0)},
        ),
        "idle_v0": Scenario("Two, and one that stands still", [FOCAL, FOCAL, "idle"]),
    },
    recipe={
        "worlds": 256,
        "epochs": 1,
        "optimiser": "muon",
        "learning_rate": 0.002,
        "hidden": 64,
        "advantage_floor": 0.03,
    },
    training_options={"colour_mode": "relative"},
    trained=Path(__file__).with_name("trained.safetensors"),
)
