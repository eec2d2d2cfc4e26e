"""A study's conditions: what each run is trained with, and how it is then evaluated."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle

from .. import __version__, registry
from ..engine.definition.game import Game
from ..engine.definition.options import DoubtfulOptionsError
from ..evaluation.evaluate import MAX_EPISODES, Evaluation, options_for
from ..foundation import checks
from ..foundation.files import PathLike
from ..foundation.fingerprints import fingerprint
from ..foundation.serialise import as_typed, digest_of, to_plain
from ..policies.networks.building import usual_settings
from ..policies.networks.checkpoints import LATEST
from ..policies.networks.trained import Trained
from ..training import provenance, starting, sweeps
from ..training.algorithms import Algorithm, find_algorithm
from ..training.config import blaming, options_in, read_conditions
from ..training.run import check_size
from ..training.trainer import Method
from .columns import columns_of

_ARGUMENTS = ("opponents", "episodes", "seed", "schelling", "scenario")  # of `Evaluation`
_COMPARE_KEYS = ("measure", "tasks", "normalise")


@dataclass(frozen=True)
class Condition:
    """One combination of a sweep's values, within a condition of the file. It can be pickled."""

    label: str
    name: str  # that of the file's condition
    swept: dict[str, Any]
    place: str  # in the file, for messages
    game_name: str  # as the file gives it
    packed_game: str | bytes
    packed_algorithm: bytes
    steps: int
    seeds: list[int]
    recipe: dict[str, Any]
    options: dict[str, Any]
    evaluations: dict[str, Evaluation]  # by the prefix of their columns
    cross_play: bool
    compare: Mapping[str, Any]
    digests: dict[str, str] = dataclasses.field(default_factory=dict)  # as in a run's provenance
    evaluation_digest: str = ""
    inherited: dict[str, Any] = dataclasses.field(default_factory=dict)  # an older release's recipe

    @property
    def game(self) -> Game:
        return registry.unpack(self.packed_game)

    @property
    def algorithm(self) -> type[Algorithm]:
        return _unpickled(self.packed_algorithm)

    @property
    def stem(self) -> str:
        """For file names. Two conditions' differ even where letter case does not count."""
        stem = _safe(self.name)
        if stem != self.name:
            stem += f".{digest_of(self.name)[:6]}"
        if swept := sweeps.identity_of(self.swept):
            stem += f".{_safe('_'.join(swept.values()))}.{digest_of(swept)[:8]}"
        return stem

    def folder(self, out: Path, seed: int) -> Path:
        return out / f"{self.stem}.seed{seed}"

    def request(self, seed: int | None = None, device: str = "cpu") -> starting.Request:
        recipe, method = self.inherited | self.recipe, Method(self.algorithm)
        return starting.Request(self.game, self.options, recipe, seed, device, method, self.digests)

    def tested_options(self, evaluation: Evaluation) -> Any:
        """The game's options in an evaluation, apart from what a scenario changes."""
        trained = starting.settled(self.request())[0]
        base = {name: getattr(trained, name) for name in to_plain(trained)}
        return options_for(self.game, base, evaluation.options)

    def rehearse(self) -> None:
        """Build a run, and play a step of each evaluation, to find whatever would stop them."""
        with blaming(self.place), usual_settings():
            trainer, notes = starting.begin(self.request(self.seeds[0]))
            check_size(trainer)
            if self.cross_play and len(set(trainer.worlds.teams % 2)) < 2:
                raise ValueError("cross_play needs learners in two or more teams")
            code = trainer.method.code(trainer.recipe)
            policy = Trained("the policy", trainer.description() | notes, trainer.weights(), code)
            columns: list[str] = []
            for prefix, evaluation in self.evaluations.items():
                with blaming("evaluate"):
                    brief = dataclasses.replace(evaluation, episodes=1, most_steps=1)
                    report = brief.of(self.game, policy, self.algorithm)
                columns += [prefix + name for name in columns_of(report, self.game)]
            measure = self.compare.get("measure")
            if measure and not re.search("extra_time_|^with_|^share_lost", measure):
                checks.one_of("measure to compare:", measure, columns)


def read_study(
    path: PathLike, find_game: Callable[[str], Game], out: Path | None = None
) -> list[Condition]:
    """It checks all that can be checked without building a run. `out` may hold earlier runs."""
    conditions, games, algorithms = [], cache(find_game), cache(_packed_algorithm)
    for label, own in read_conditions(path).items():
        place = f"{os.fspath(path)!r}, condition {checks.printable(label)[:200]!r}"
        with blaming(place):
            if missing := {"game", "steps", "seeds"} - own.keys():
                raise ValueError(f"the key {min(missing)!r} is missing")
            algorithm = algorithms(own.get("algorithm", "ppo"))
            conditions.append(_checked(label, place, games(own["game"]), algorithm, own, out))
    swept = {key for condition in conditions for key in condition.swept}
    with blaming(repr(os.fspath(path))):
        _check_compare(conditions[0].compare, sorted(swept))
    return conditions


def _checked(
    label: str, place: str, game: Game, algorithm: bytes, own: Mapping[str, Any], out: Path | None
) -> Condition:
    steps = checks.whole_number("steps", own["steps"], 1, 2**53)
    seeds = [
        checks.whole_number("Each of seeds", s, 0, 2**63)
        for s in checks.sequence("seeds", own["seeds"])
    ]
    cross_play = checks.truth("cross_play", own.get("cross_play", False))
    if len(set(seeds)) < max(len(seeds), 1 + cross_play):
        raise ValueError("seeds must list one or more, each once, and for cross_play two or more")
    options = options_in(own["options"], game)
    partners = checks.mapping("bots", options.get("bots") or {})
    condition = Condition(
        label, own["condition"], own["swept"], place, own["game"], registry.pack(game), algorithm,
        steps, seeds, as_typed(_unpickled(algorithm).Recipe, own["recipe"]),
        options, _evaluations(game, own["evaluate"], partners), cross_play, own.get("compare", {}),
    )  # fmt: skip
    if out and any((condition.folder(out, seed) / LATEST).exists() for seed in seeds):
        condition = _with_remedies(condition)
    request = condition.request()
    digests = provenance.digests(game, *starting.settled(request), request.method)
    with blaming("evaluate"):
        tests = [[k, _inputs(condition, each)] for k, each in condition.evaluations.items()]
    return dataclasses.replace(
        condition,
        recipe=request.settings,
        digests=digests,
        evaluation_digest=digest_of([__version__, tests]),
    )


def _with_remedies(condition: Condition) -> Condition:
    """An earlier release trained on options that are now refused as doubtful.

    This guesses nothing: the stored runs are then checked against the result.
    """
    while True:
        try:
            starting.settled(condition.request())
        except DoubtfulOptionsError as error:
            if error.remedy.items() <= condition.options.items():
                raise
            condition = dataclasses.replace(condition, options=condition.options | error.remedy)
        else:
            return condition


def _evaluations(
    game: Game, tables: list[dict[str, Any]], partners: Mapping[str, Any]
) -> dict[str, Evaluation]:
    evaluations = {}
    for table in tables:
        with blaming("evaluate"):
            known = ("name", *_ARGUMENTS, "preset", *game.options.names())
            options = options_in(checks.mapping("evaluate", table, known), game)
            prefix = f"{options.pop('name')}/" if "name" in options else ""
            if prefix in evaluations:
                raise ValueError("each of several evaluations needs a name of its own")
            given = {key: options.pop(key) for key in _ARGUMENTS if key in options}
            given = {key: None if value == "none" else value for key, value in given.items()}
            evaluations[prefix] = evaluation = Evaluation(
                **given, options=options, partners=partners
            )
            if evaluation.episodes is not None:
                checks.whole_number("episodes", evaluation.episodes, 1, MAX_EPISODES)
    if not evaluations:
        raise ValueError("evaluate must be a table, or a list of one or more")
    return evaluations


def _inputs(condition: Condition, evaluation: Evaluation) -> list[Any]:
    """All that decides an evaluation's figures, besides the policy."""
    game, options = condition.game, condition.tested_options(evaluation)
    opponents = checks.sequence("opponents", evaluation.opponents or ())
    policies = [*opponents, *(options.bots or {}).values()]
    return [
        [getattr(evaluation, name) for name in _ARGUMENTS],
        [options, provenance.files_named_in(options)],
        [provenance.policy_digest(game, policy) for policy in policies],
        provenance.game_digest(game, game.bots),
        fingerprint(game.measures, game.scenarios, game.presets if evaluation.scenario else None),
    ]


def _check_compare(compare: Any, swept: list[str]) -> None:
    checks.mapping("compare", compare, _COMPARE_KEYS)
    checks.truth("compare.normalise", compare.get("normalise", False))
    if not isinstance(compare.get("measure", ""), str):
        raise TypeError("compare.measure must be the name of a column of results.csv")
    for key in checks.sequence("compare.tasks", compare.get("tasks", ())):
        checks.one_of("swept key in compare.tasks:", key, swept)


def _packed_algorithm(spec: str) -> bytes:
    """Unpickled here, it is the class that was read, whose digest is that of its source."""
    algorithm = find_algorithm(spec)
    _algorithms[packed := cloudpickle.dumps(algorithm)] = algorithm
    return bytes(packed)


_algorithms: dict[bytes, type[Algorithm]] = {}


def _unpickled(packed: bytes) -> type[Algorithm]:
    if packed not in _algorithms:
        _algorithms[packed] = cloudpickle.loads(packed)
    return _algorithms[packed]


def _safe(text: str) -> str:
    return re.sub("[^a-z0-9_-]+", "_", text.lower())[:40].lstrip("-")
