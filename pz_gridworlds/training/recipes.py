"""How to train: the settings of PPO, the network and self-play. Each game has its departures."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from ..engine.definition.game import Game
from ..foundation.settings import Probability, Range, Settings
from ..policies.specs import Depth, Memory, Width

Count = Annotated[int, Range(1, 2**20)]
Small = Annotated[float, Range(0, 1)]


@dataclass(frozen=True, kw_only=True)
class Recipe(Settings):
    """The settings of a run. docs/training.md explains each."""

    sharing: Literal["all", "role", "none"] = "role"  # who shares a policy
    population: Annotated[int, Range(1, 100)] = 1  # independent members of each policy
    self_play: bool = False
    window: Annotated[int, Range(1, 100)] = 8  # snapshots in each pool
    latest_share: Probability = 0.5
    snapshot_every: Count = 10  # updates

    worlds: Count = 64
    rollout_steps: Annotated[int, Range(2, 2**14)] = 32  # of each world, for one update
    batch_size: Annotated[int, Range(2, 2**20)] = 1024  # agent steps of each member
    epochs: Annotated[int, Range(1, 100)] = 2
    optimiser: Literal["adam", "muon"] = "adam"
    learning_rate: Small = 1e-3  # falls to a twentieth by the end
    gamma: Probability = 0.97
    gae_lambda: Probability = 0.9
    clip_range: Probability = 0.2
    entropy: Small = 0.01
    reward_scale: Annotated[float, Range(0, 1e6)] = 1.0
    advantage_floor: Annotated[float, Range(0, 1e6)] = 0.0  # added to their deviation

    hidden: Width = 128
    layers: Depth = 1
    memory: Memory = "none"
    critic: Literal["own", "team", "central"] = "own"
    greedy: bool = False  # once trained, take the likeliest action instead of sampling


def recipe_for(game: Game, options: Any, given: Mapping[str, Any]) -> Recipe:
    """The caller's settings, over those of the game that suit these options."""
    usual = dict(game.recipe)
    if options.bots or options.num_agents == 1 or options.num_teams == 1:
        usual["self_play"] = False
    wanted = Recipe(**usual | dict(given))
    shares_nothing = wanted.sharing == "none" or wanted.population > 1
    if usual.get("critic") == "team" and (shares_nothing or not options.collective_reward):
        usual["critic"] = "own"
    return Recipe(**usual | dict(given))
