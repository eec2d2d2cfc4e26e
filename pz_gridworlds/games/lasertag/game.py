"""The parts of LaserTag, gathered into one game."""

from __future__ import annotations

from pathlib import Path

from pz_gridworlds.engine import (
    POSE_NUMBERS,
    WALKING_KEYS,
    Camera,
    GridGame,
    Guide,
    Kind,
    Legend,
    Look,
    Numbers,
    Overhead,
    Role,
    Vector,
    Walker,
    basic_kinds,
    kernel,
    row_col,
    scenery,
    write_pose,
)

from . import bots, rules
from .briefing import BRIEFING
from .evaluation import MEASURES, SCENARIOS
from .maps import MAPS
from .rules import Action, LaserTagOptions, LaserTagWorld, Player

SQUAD = (
    Role("soldier", observation={"view": Camera(6, 2, 4)}),
    Role(
        "scout",
        observation={"view": Camera(4, 4, 4), "map": Overhead(mode="grey"), "self": Vector()},
        initial_hp=1,
    ),
    Role(
        "sniper",
        observation={"view": Camera(12, 1, 2)},
        actions=["noop", "turn_right", "turn_left", "forward", "back", "fire"],
        initial_hp=1,
        damage=2,
    ),
    Role(
        "tank", observation={"view": Camera(4, 2, 3), "self": Vector()}, initial_hp=4, beam_length=4
    ),
)


@kernel
def vector(w: LaserTagWorld, player: Player, out: Numbers) -> None:
    write_pose(w, player, out)
    out[POSE_NUMBERS] = player.hp / player.options.initial_hp


class LaserTagGame(GridGame):
    def state_planes(self, options: LaserTagOptions) -> dict[str, int]:
        return {"hp": 1}

    def figure(self, w: LaserTagWorld, player: Player) -> Walker:
        health = min(player.hp / player.options.initial_hp, 1.0)
        return Walker(*row_col(w, player.cell), player.facing, health)


GAME = LaserTagGame(
    name="lasertag",
    summary="Tag the others with a beam before they tag you.",
    options=LaserTagOptions,
    world=LaserTagWorld,
    actions=Action,
    reset=rules.reset,
    step=rules.step,
    is_futile=rules.is_futile,
    observation=Camera(in_front=17, behind=2, side=10),
    vector=vector,
    extra_numbers=1,
    legend=Legend(wall="*", walled=True),
    maps=MAPS,
    look=Look(
        kinds=(
            *basic_kinds(
                floor=scenery.tiles((46, 52, 74)), wall=scenery.panels((20, 22, 36), (64, 200, 220))
            ),
            Kind("faced cell", (178, 178, 170), "floor", ",", mark=True, managed=True),
            Kind("beam", (255, 208, 40), "beam", "+", scene_key="beams", mark=True, managed=True),
        )
    ),
    bots={"hunter": bots.hunter, "dodger": bots.dodger, "sentry": bots.sentry},
    invariants={
        "everyone is on the board, with health left": lambda w: all(
            player.on_board and player.hp > 0 for player in w.agents
        ),
    },
    presets={
        "squads": {"roles": SQUAD, "num_teams": 2, "map": "arena", "colour_mode": "relative"},
    },
    keys=WALKING_KEYS | {"fire": "fire"},
    guide=Guide(
        aim="Hit the others with your beam before they hit you. Each player that you tag out "
        "earns a point.",
        captions={"tagged_out": "Tagged out"},
        briefing=BRIEFING,
    ),
    measures=MEASURES,
    scenarios=SCENARIOS,
    recipe={
        "self_play": True,
        "worlds": 128,
        "optimiser": "muon",
        "gamma": 0.95,
        "epochs": 1,
        "learning_rate": 0.004,
        "hidden": 64,
    },
    training_options={"colour_mode": "relative"},
    trained=Path(__file__).with_name("trained.safetensors"),
    earlier_trained=(Path(__file__).with_name("trained_v0.safetensors"),),
    strangers={"strangers_v0": Path(__file__).with_name("strangers_v0.safetensors")},
)
