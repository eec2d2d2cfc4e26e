"""A study's file, checked in full before anything is trained."""

from __future__ import annotations

import dataclasses
import hashlib
import inspect
import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from .. import registry
from ..engine.definition.game import Game
from ..evaluation.evaluate import MAX_EPISODES, evaluate
from ..foundation import checks
from ..foundation.files import PathLike
from ..foundation.serialise import to_plain
from ..policies.networks.building import usual_settings
from ..training import starting
from ..training.algorithms import PPO, find_algorithm, name_of
from ..training.config import blaming, read_conditions
from ..training.trainer import Method

MAX_RUNS = 10_000
# The settings that release 0.2 lacked, with the values that it had built in.
_AS_RELEASED = {
    "normalise_values": False,
    "layer_norm": False,
    "value_weight": 0.5,
    "max_gradient_norm": 0.5,
    "schedule": None,
}
_EVALUATION_KEYS = ("name", "opponents", "episodes", "seed", "schelling", "scenario", "preset")


@dataclass(frozen=True)
class Condition:
    name: str
    game: str | bytes  # packed, so that any process can play it
    algorithm: bytes  # pickled, likewise
    steps: int
    seeds: list[int]
    recipe: dict[str, Any]
    options: dict[str, Any]
    evaluations: dict[str, dict[str, Any]]  # keywords of `evaluate`, by the prefix of its columns
    cross_play: bool
    # Digests of all that decides a run's weights, and of all that then decides its measures.
    training_digest: str
    evaluation_digest: str
    # If release 0.2 could have read it, what it may have meant then.
    as_released: tuple[Condition, ...] = ()

    @property
    def stem(self) -> str:
        """For file names. Two conditions' differ even where letter case does not count."""
        safe = re.sub("[^a-z0-9_-]+", "_", self.name.lower())[:40].lstrip("-")
        return safe if safe == self.name else f"{safe}.{digest_of(self.name)[:6]}"

    def folder(self, out: Path, seed: int) -> Path:
        return out / f"{self.stem}.seed{seed}"


def read_study(path: PathLike, find_game: Callable[[str], Game]) -> list[Condition]:
    settings, games, conditions = read_conditions(path), {}, []
    runs = sum(
        len(each["seeds"]) for each in settings.values() if isinstance(each.get("seeds"), list)
    )
    checks.whole_number("The number of runs in a study", max(runs, len(settings)), 0, MAX_RUNS)
    for name, own in settings.items():
        with blaming(f"{os.fspath(path)!r}, condition {checks.shown(name)}"):
            if missing := {"game", "steps", "seeds"} - own.keys():
                raise ValueError(f"the key {min(missing)!r} is missing")
            if own["game"] not in games:
                games[own["game"]] = find_game(own["game"])
            conditions.append(_checked(name, games[own["game"]], own))
    return conditions


def digest_of(data: Any) -> str:
    return hashlib.sha256(json.dumps(to_plain(data), sort_keys=True).encode()).hexdigest()


def _checked(name: str, game: Game, own: Mapping[str, Any]) -> Condition:
    steps = checks.whole_number("steps", own["steps"], 1, 2**53)
    seeds = [
        checks.whole_number("Each of seeds", s, 0, 2**63)
        for s in checks.sequence("seeds", own["seeds"])
    ]
    cross_play = checks.truth("cross_play", own.get("cross_play", False))
    if len(set(seeds)) < max(len(seeds), 1 + cross_play):
        raise ValueError("seeds must list one or more, each once, and for cross_play two or more")
    recipe, algorithm = dict(own["recipe"]), find_algorithm(own.get("algorithm", "ppo"))
    request = starting.Request(game, own["options"], recipe, seeds[0], method=Method(algorithm))
    with usual_settings():
        trainer, _ = starting.begin(request)
    if cross_play and len(set(trainer.worlds.teams % 2)) < 2:
        raise ValueError("cross_play needs learners in two or more teams")

    evaluations = {}
    for keywords in map(dict, own["evaluate"]):
        with blaming("evaluate"):
            checks.mapping("evaluate", keywords, (*_EVALUATION_KEYS, *game.options.names()))
            prefix = f"{keywords.pop('name')}/" if "name" in keywords else ""
            if prefix in evaluations:
                raise ValueError("each of several evaluations needs a name of its own")
            _rehearse(game, own["options"], keywords)
            evaluations[prefix] = keywords
    if not evaluations:
        raise ValueError("evaluate must be a table, or a list of one or more")

    settings = dataclasses.asdict(trainer.recipe)
    training = [game.id, _with_contents(own["game"]), steps, trainer.options]
    method = [name_of(algorithm), _code_of(algorithm)]
    condition = Condition(
        name, registry.pack(game), cloudpickle.dumps(algorithm), steps, seeds,
        recipe, own["options"], evaluations, cross_play,
        digest_of([*training, settings, method]), digest_of(_with_contents(evaluations)),
    )  # fmt: skip
    if algorithm is not PPO or any(recipe.get(k, v) != v for k, v in _AS_RELEASED.items()):
        return condition
    meanings = []
    for usual in ({}, *game.earlier_recipes):
        then = {k: v for k, v in usual.items() if k not in request.settings}
        known = {k: v for k, v in (settings | then).items() if k not in _AS_RELEASED}
        changes: Any = {
            "recipe": then | recipe | _AS_RELEASED,
            "training_digest": digest_of([*training, known]),
        }
        meanings.append(dataclasses.replace(condition, **changes))
    return dataclasses.replace(condition, as_released=tuple(meanings))


def _code_of(algorithm: type) -> list[Any]:
    """The contents of the files that define a user's algorithm and its bases."""
    own = (
        cls
        for cls in algorithm.__mro__
        if cls.__module__.partition(".")[0] not in ("pz_gridworlds", "builtins")
    )
    return [_with_contents(getattr(inspect.getmodule(cls), "__file__", None)) for cls in own]


def _rehearse(game: Game, options: Mapping[str, Any], keywords: Mapping[str, Any]) -> None:
    """One episode of the random bot finds whatever would stop the real evaluation."""
    checks.whole_number("episodes", keywords.get("episodes", 1), 1, MAX_EPISODES)
    unsized = ("scenario", "num_agents") if "cases" in keywords else ("scenario",)
    usual = {} if "scenario" in keywords else {k: v for k, v in options.items() if k not in unsized}
    usual = {k: value for k, value in usual.items() if k not in game.measures.training_only}
    evaluate(game, "random", **{**usual, **keywords, "episodes": 1})


def _with_contents(data: Any) -> Any:
    """A path stands for what its file holds, so that an edit there counts as a change."""
    if isinstance(data, dict):
        return {key: _with_contents(item) for key, item in data.items()}
    if isinstance(data, list):
        return [_with_contents(item) for item in data]
    if isinstance(data, str) and os.path.isfile(data):
        return hashlib.sha256(Path(data).read_bytes()).hexdigest()
    return data
