"""The parts of games in the matrix, gathered into one game."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from pz_gridworlds.engine import (
    FOCAL,
    POSE_NUMBERS,
    CrossPlay,
    GridGame,
    Guide,
    Kind,
    Legend,
    Look,
    Note,
    Pose,
    Scenario,
    Scene,
    Walker,
    basic_kinds,
    checks,
    row_col,
    scenery,
)

from . import bots, rules, scenes, senses, sites
from .briefing import BRIEFING, ICE, READY_HALO
from .maps import MAPS, missing_sites
from .presets import OBSERVATION, PRESETS, described
from .state import FROZEN_POSES, MOST, RESOURCE, Action, MatrixOptions, MatrixWorld, Player

_COLOURS = ((0, 158, 115), (200, 40, 60), (126, 47, 142))  # of the resources


class MatrixGame(GridGame):
    saves_managed_kinds = True
    seat_fields = ("partner",)
    place_options = ("allow_missing_sites",)
    paired_options: ClassVar = {"payoffs": "column_payoffs"}

    def make_options(self, preset: str | None = None, **keywords: Any) -> Any:
        options = super().make_options(preset, **keywords)
        if len(options.payoffs) == 2 and self.most(options, "c"):
            raise ValueError("The map has sites of a third kind (c), but the payoffs have two")
        missing = missing_sites(self.map_rows(options), len(options.payoffs))
        if missing and not options.allow_missing_sites:
            raise ValueError(
                f"The payoffs have {len(options.payoffs)} strategies, but the map has no sites of "
                f"the kind {' or '.join(missing)}. Add some, or choose a map such as "
                f"{'three' if len(options.payoffs) == 3 else 'two'}_repeated. To play with that "
                "resource rare or absent, pass allow_missing_sites=True"
            )
        if options.fixed_sides and not (
            options.num_teams or options.roles or options.num_agents % 2
        ):
            return dataclasses.replace(options, num_teams=2)  # so that colours tell the two sorts
        return options

    def setup(self, options: MatrixOptions) -> dict[str, Any]:
        payoffs = np.array(
            [options.payoffs, options.column_payoffs or np.transpose(options.payoffs)]
        )
        room = sum(self.most(options, letter) for letter in "abc?")
        return super().setup(options) | {
            "sites": room,
            "inventory": len(options.payoffs),
            "payoffs": payoffs,
            "lowest_payoff": payoffs.min(),
            "highest_payoff": payoffs.max(),
        }

    def vector_space(self, options: MatrixOptions) -> spaces.Box:
        high = np.array([1] * POSE_NUMBERS + [MOST] * len(options.payoffs) + [1, 1], np.float32)
        return spaces.Box(0 * high, high)

    def vector_sizes(self, options: MatrixOptions) -> NDArray[Any]:
        return np.asarray(super().vector_sizes(options).clip(max=20))

    def state_planes(self, options: MatrixOptions) -> dict[str, int]:
        return {"cooldown": 1, "frozen": 1, "away": 1, "inventory": len(options.payoffs)}

    def scene(self, w: MatrixWorld, options: Any) -> Scene:
        return super().scene(w, options) | scenes.sites_scene(w)

    def load_scene(self, w: MatrixWorld, options: Any, scene: Scene, names: list[str]) -> None:
        checks.mapping("the scene", scene, ["agents", *scenes.OWN_KEYS, "beams", "cells", "map"])
        rest = {key: value for key, value in scene.items() if key not in scenes.OWN_KEYS}
        super().load_scene(w, options, rest, names)

    def finish_scene(self, w: MatrixWorld, scene: Scene, names: list[str]) -> None:
        super().finish_scene(w, scene, names)
        scenes.load_sites(w, scene)

    def agent_scene(self, w: MatrixWorld, player: Player) -> Scene:
        own = {"inventory": list(player.inventory), "due": player.due}
        return super().agent_scene(w, player) | own

    def load_agent(
        self, w: MatrixWorld, player: Player, entry: Mapping[str, Any], name: str
    ) -> None:
        checks.mapping(name, entry, ["row", "col", "facing", *scenes.PLAYER_KEYS])
        rest = {key: value for key, value in entry.items() if key not in scenes.PLAYER_KEYS}
        super().load_agent(w, player, rest, name)
        scenes.load_player(player, entry, name)

    def notes(self, options: MatrixOptions) -> list[Note]:
        """The game's name, and the payoffs of each side."""
        name, strategies = described(options.payoffs)
        sides = {"Your pay": options.payoffs}
        if options.column_payoffs:
            who = "The first half" if options.fixed_sides else "Whoever fires"
            who = (
                "Blue"
                if options.fixed_sides and options.num_teams == 2 and not options.roles
                else who
            )
            sides = {f"{who} is paid": options.payoffs}
            sides["The other is paid"] = np.transpose(options.column_payoffs).tolist()
        notes = [Note(f"{name}.")]
        for side, payoffs in sides.items():
            notes.append(Note(f"{side}, against {' / '.join(strategies)}:"))
            for k, (strategy, row) in enumerate(zip(strategies, payoffs, strict=True)):
                pay = " / ".join(f"{value:g}" for value in row)
                notes.append(Note(f"{strategy}: {pay}", self.look.kinds[RESOURCE + k]))
        return notes

    def vector_parts(self, options: MatrixOptions) -> dict[str, slice]:
        own = {"inventory": np.s_[POSE_NUMBERS:-2], "can fire, takes the row": np.s_[-2:]}
        return {"pose and time": np.s_[:POSE_NUMBERS], **own}

    def figure(self, w: MatrixWorld, player: Player) -> Walker:
        load = list(zip(_COLOURS, player.inventory, strict=False)) if rules.is_ready(player) else []
        halo = ICE if player.frozen else None
        return Walker(*row_col(w, player.cell), player.facing, load=load, halo=halo)

    def seen_by_others(self, figure: Any) -> Any:
        """They see that it is ready to play, but not with what."""
        if figure.load:
            figure = figure._replace(halo=figure.halo or READY_HALO)
        return super().seen_by_others(figure)


def _resources_lie_on_their_sites(w: MatrixWorld) -> bool:
    own = {w.sites[i].cell: RESOURCE + w.sites[i].resource for i in range(w.num_sites)}
    return all(own.get(c) == w.ground[c] for c in w.cells if sites.holds_resource(w, c))


GAME = MatrixGame(
    name="matrix",
    summary="Gather a mixed strategy, then meet another player to play a matrix game.",
    options=MatrixOptions,
    world=MatrixWorld,
    actions=Action,
    reset=rules.reset,
    step=rules.step,
    is_futile=rules.is_futile,
    observation=OBSERVATION,
    vector=senses.vector,
    legend=Legend(
        wall="@",
        ground={"a": RESOURCE, "b": RESOURCE + 1, "c": RESOURCE + 2, "?": RESOURCE},
        site="?",
        dialects={"melting_pot": dict(zip("123rpsa", "abcabc?", strict=True)) | {"n": "spawn"}},
    ),
    maps=MAPS,
    look=Look(
        kinds=(
            *basic_kinds(
                floor=scenery.tiles((226, 222, 240)),
                wall=scenery.panels((62, 54, 96), (124, 112, 176)),
            ),
            *(
                Kind(f"resource {k}", c, "dot", "abc"[k], managed=True, drawing=scenery.gem(c))
                for k, c in enumerate(_COLOURS)
            ),
            Kind("beam", (255, 208, 40), "glow", "+", scene_key="beams", mark=True, managed=True),
        ),
        poses=(
            Pose("plain"),
            Pose("ready", -0.35),
            *(Pose(f"frozen {k}", 0.2 + 0.15 * k) for k in range(FROZEN_POSES)),
        ),
    ),
    bots={
        "tit_for_tat": bots.tit_for_tat,
        "grudger": bots.grudger,
        "best_response": bots.best_response,
        "pure_0": bots.pure_0,
        "pure_1": bots.pure_1,
        "pure_last": bots.pure_last,
    },
    presets=PRESETS,
    keys={
        "up": "forward",
        "down": "backward",
        "left": "turn_left",
        "right": "turn_right",
        "side_left": "step_left",
        "side_right": "step_right",
        "fire": "interact",
        "idle": "stay",
    },
    invariants={
        "resources lie only on their own sites": _resources_lie_on_their_sites,
        "exactly those who are away are off the board": lambda w: all(
            player.on_board == (player.away == 0) for player in w.agents
        ),
        "every inventory has its starting ones": lambda w: all(
            min(player.inventory) >= 1 for player in w.agents
        ),
    },
    guide=Guide(
        aim="Collect resources: the mix that you hold is your strategy. Then fire at another "
        "player, and both of you are paid by the matrix.",
        captions={"interacted": "Played"},
        briefing=BRIEFING,
    ),
    measures=CrossPlay(events=["interacted", "took_0", "took_1", "took_2"], episodes=20),
    scenarios={
        "cooperator_v0": Scenario("A partner that always cooperates", [FOCAL, "pure_0"]),
        "defector_v0": Scenario("A partner that always defects", [FOCAL, "pure_1"]),
        "tit_for_tat_v0": Scenario("A partner that copies the last move", [FOCAL, "tit_for_tat"]),
        "grudger_v0": Scenario("A partner that never forgives", [FOCAL, "grudger"]),
        # Whoever has gathered nothing cannot play, so beside an idle partner alone nobody earns.
        "idle_v0": Scenario("A bystander that stands still", [FOCAL, "tit_for_tat", "idle"]),
    },
    recipe={
        "worlds": 256,
        "epochs": 1,
        "optimiser": "muon",
        "learning_rate": 0.002,
        "hidden": 64,
        "gamma": 0.99,
        "gae_lambda": 0.95,
        "rollout_steps": 64,
        "reward_scale": 0.3,
    },
    trained=Path(__file__).with_name("trained.safetensors"),
    earlier_trained=(Path(__file__).with_name("trained_v0.safetensors"),),
)
