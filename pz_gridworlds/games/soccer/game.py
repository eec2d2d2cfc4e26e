"""The parts of soccer, gathered into one game."""

from __future__ import annotations

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from pz_gridworlds.engine import (
    EVERYTHING,
    FOCAL,
    WALKING_KEYS,
    ActionSet,
    Competition,
    Controls,
    Field,
    FieldOfView,
    Guide,
    Kind,
    Line,
    Look,
    Polygon,
    Scenario,
    Scene,
    agent_colour,
    basic_kinds,
    checks,
)
from pz_gridworlds.engine.plane import FAN, PlaneGame, beyond_arena, distance

from . import bots, rules, scenes, senses
from .state import PITCH, TOP_BALL_SPEED, Action, Pitch, Player, SoccerOptions, role

_CHALK, _GRASS = (250, 252, 248), (150, 204, 130)
_STRIPES = [
    Polygon((140, 196, 120), ((x, -8), (x + 3.1, -8), (x + 3.1, 8), (x, 8)))
    for x in (-15.5, -9.3, -3.1, 3.1, 9.3)
]
_CENTRE_CIRCLE = [(2.5 * math.cos(a), 2.5 * math.sin(a)) for a in np.linspace(0, math.tau, 49)]
_scenario = partial(Scenario, yardsticks=("positional", "chaser"))


class SoccerGame(PlaneGame):
    interface_options = (*PlaneGame.interface_options, "action_mode")

    def setup(self, options: SoccerOptions) -> dict[str, Any]:
        return super().setup(options) | {"controls": 4, "targets": FAN}

    def action_set(self, options: SoccerOptions) -> ActionSet:
        if options.action_mode == "discrete":
            return super().action_set(options)
        return Controls(forward=(-1, 1), sideways=(-1, 1), turn=(-1, 1), kick=(-1, 1))

    def vector_space(self, options: SoccerOptions) -> spaces.Box:
        return spaces.Box(-2, 2, (senses.NUMBERS,), np.float32)

    def scene(self, w: Pitch, options: SoccerOptions) -> Scene:
        return scenes.scene_of(w)

    def load_scene(self, w: Pitch, options: SoccerOptions, scene: Scene, names: list[str]) -> None:
        checks.mapping("the scene", scene, ["agents", "ball"])

    def finish_scene(self, w: Pitch, scene: Scene, names: list[str]) -> None:
        scenes.write_over(w, scene, names)

    def actions_taken(self, players: Any, controls: Any, options: SoccerOptions) -> Any:
        if options.action_mode == "continuous":
            return controls
        nearest = np.square(controls[..., None, :4] - rules.CONTROLS).sum(axis=-1).argmin(axis=-1)
        return np.where(players["steered"], nearest, players["action_as_chosen"])

    def vector_parts(self, options: SoccerOptions) -> dict[str, slice]:
        return senses.PARTS

    def action_of(self, player: Player) -> Any:
        return list(player.controls_as_chosen) if player.steered else super().action_of(player)

    def field_of_view(self, options: SoccerOptions) -> FieldOfView:
        """Its rays cross most of the pitch, and it always knows where the ball is."""
        return EVERYTHING

    def stage(self, w: Pitch) -> Field:
        post, end, side = w.options.goal_width / 2, w.half_width, w.half_height
        markings = [Line([(0, -side), (0, side)], _CHALK), Line(_CENTRE_CIRCLE, _CHALK)]
        goals = [
            Line([(x, -post), (x, post)], agent_colour(team), 7)
            for team, x in enumerate((-end, end))
        ]
        return (
            super()
            .stage(w)
            ._replace(lines=markings + goals, trail_steps=6, floor=_GRASS, patches=_STRIPES)
        )


GAME = SoccerGame(
    name="soccer",
    summary="Two teams with four roles kick a ball at each other's goal.",
    options=SoccerOptions,
    world=Pitch,
    actions=Action,
    reset=rules.reset,
    step=rules.step,
    vector=senses.vector,
    vector_emphasis=senses.EMPHASIS,
    view=senses.view,
    ray=senses.ray,
    ray_targets=senses.RAY_TARGETS,
    arena=PITCH,
    props=[senses.BALL],
    look=Look(
        (
            *basic_kinds(),
            Kind("ball", (255, 208, 40), "dot"),
            Kind("own goal", (0, 158, 115)),
            Kind("other goal", (200, 40, 60)),
        )
    ),
    bots={"positional": bots.positional, "chaser": bots.chaser},
    presets={
        "twos": {"roles": (role("striker"), role("goalie"))},
        "strikers_vs_goalie": {"roles": (role("striker", 2, team=0), role("goalie", team=1))},
    },
    keys=WALKING_KEYS
    | {"fire": "kick", "up+left": "forward_turn_left", "up+right": "forward_turn_right"},
    control_keys={
        "up": (1, 0, 0, 0),
        "down": (-1, 0, 0, 0),
        "left": (0, 0, 0.6, 0),
        "right": (0, 0, -0.6, 0),
        "side_left": (0, 1, 0, 0),
        "side_right": (0, -1, 0, 0),
        "fire": (0, 0, 0, 1),
    },
    invariants={
        "no player is in a wall": lambda w: all(
            beyond_arena(w, p.px, p.py, p.radius)[0] <= 0.001 for p in w.agents
        ),
        "the ball is on the pitch": lambda w: (
            abs(w.props[0].px) <= w.half_width + 0.001
            and abs(w.props[0].py) <= w.half_height + 0.001
        ),
        "the ball is within its top speed": lambda w: (
            distance(w.props[0].vx, w.props[0].vy) <= TOP_BALL_SPEED + 0.001
        ),
    },
    guide=Guide(
        aim="Kick the ball into the goal of the other team's colour. The first goal wins. You "
        "kick the way that you face.",
        captions={"scored": "Goal!"},
    ),
    measures=Competition(
        events=["scored", "kicked"], training_only=["progress_reward", "zone_cost", "save_reward"]
    ),
    scenarios={
        "match_v0": _scenario("A team that holds its positions", [FOCAL] * 4 + ["positional"] * 4),
        "scrum_v0": _scenario("A team that all chase the ball", [FOCAL] * 4 + ["chaser"] * 4),
        "guest_striker_v0": _scenario("Among strangers", [FOCAL] + ["positional"] * 7),
        "penalty_v0": _scenario(
            "Two strikers against a goalie",
            [FOCAL, FOCAL, "positional"],
            {"preset": "strikers_vs_goalie"},
        ),
        "idle_v0": _scenario("A team that stands still", [FOCAL] * 4 + ["idle"] * 4),
    },
    recipe={
        "self_play": True,
        "latest_share": 1.0,
        "worlds": 256,
        "epochs": 1,
        "optimiser": "muon",
        "learning_rate": 0.002,
        "entropy": 0.002,
        "hidden": 64,
    },
    training_options={"progress_reward": 1.0},
    trained=Path(__file__).with_name("trained.safetensors"),
    earlier_trained=(Path(__file__).with_name("trained_v0.safetensors"),),
)
