"""A study's conditions: what each run is trained with, and how it is then evaluated."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from .. import __version__
from ..engine.definition.game import Game
from ..evaluation.evaluate import MAX_EPISODES, Evaluation
from ..foundation import checks
from ..foundation.files import PathLike
from ..foundation.fingerprints import fingerprint
from ..foundation.layers import Layer, Merged, Standing
from ..foundation.python_files import importing_from
from ..foundation.serialise import digest_of
from ..policies.networks.building import usual_settings
from ..training.algorithms import Algorithm
from ..training.runs import checkpoint, provenance, starting
from ..training.runs.settling import Request, Settled, settled
from .columns import CROSS_PLAY_COLUMNS, columns_of
from .file import blaming, identity_of, options_in, read_conditions, settings_in
from .packing import Packed, packed_algorithm, packed_game

_ARGUMENTS = ("opponents", "episodes", "seed", "schelling", "scenario")  # of `Evaluation`


@dataclass(frozen=True)
class Condition:
    """One combination of a sweep's values, within a condition of the file. It can be pickled."""

    label: str
    name: str  # that of the file's condition
    swept: dict[str, Any]
    place: str  # in the file, for messages
    game_name: str  # as the file gives it
    algorithm_name: str
    packed_game: Packed
    packed_algorithm: Packed
    steps: int
    seeds: list[int]
    recipe: list[Layer]
    options: list[Layer]
    tests: dict[str, Evaluation]  # by the prefix of their columns
    cross_play: bool
    compare: Mapping[str, Any]
    # For one that an earlier release began:
    inherited: dict[str, Any] = dataclasses.field(default_factory=dict)  # its default recipe
    earlier_digests: dict[str, str] = dataclasses.field(default_factory=dict)  # as it took them
    outdated: str = ""  # why no run can join those that it trained

    @property
    def game(self) -> Game:
        game: Game = self.packed_game.value
        return game

    @property
    def algorithm(self) -> type[Algorithm]:
        algorithm: type[Algorithm] = self.packed_algorithm.value
        return algorithm

    @property
    def stem(self) -> str:
        """For file names. Two conditions' differ even where letter case does not count."""
        stem = _safe(self.name)
        if stem != self.name:
            stem += f".{digest_of(self.name)[:6]}"
        if swept := identity_of(self.swept):
            stem += f".{_safe('_'.join(swept.values()))}.{digest_of(swept)[:8]}"
        return stem

    @cached_property
    def settled(self) -> Settled:
        return settled(self._request())

    @cached_property
    def digests(self) -> dict[str, str]:
        """As in a run's provenance."""
        return self.digests_by(fingerprint)

    @cached_property
    def evaluations(self) -> dict[str, Evaluation]:
        """The `tests`, each with the options that a run brings to it."""
        options, _, _, _, chose_sensors = self.settled
        names = options._keywords().keys() - ({"observation"} if chose_sensors else set())
        values = {name: getattr(options, name) for name in options.names() if name in names}
        training = Layer("the run", values, Standing.INHERITED)
        return {k: dataclasses.replace(test, training=training) for k, test in self.tests.items()}

    @cached_property
    def tested_options(self) -> dict[str, dict[str | None, Any]]:
        """By each evaluation's prefix, and then by scenario or under None."""
        with blaming("evaluate"):
            return {prefix: self.options_in(each) for prefix, each in self.evaluations.items()}

    @cached_property
    def evaluation_digest(self) -> str:
        """Of all that decides its figures, besides the policy."""
        with blaming("evaluate"):
            return digest_of([__version__, [[k, self._inputs(k)] for k in self.evaluations]])

    def options_in(self, evaluation: Evaluation) -> dict[str | None, Any]:
        return evaluation.options_for(
            self.game, [evaluation.training] if evaluation.training else []
        )

    def digests_by(self, read: provenance.Fingerprint) -> dict[str, str]:
        options, recipe, *_ = self.settled
        return provenance.digests(self._request(), options, recipe, read=read)

    def folder(self, out: Path, seed: int) -> Path:
        return out / f"{self.stem}.seed{seed}"

    def request(self, seed: int, device: str = "cpu") -> Request:
        return dataclasses.replace(self._request(), seed=seed, device=device, digests=self.digests)

    @contextmanager
    def importing(self) -> Iterator[None]:
        """Around whatever runs or reads its code, which may import the modules beside it."""
        with importing_from([*self.packed_algorithm.folders, *self.packed_game.folders]):
            yield

    def check(self) -> None:
        """All that can be checked without building a run. It reads the user's code as it is now."""
        with blaming(self.place), self.importing():
            _ = self.digests, self.tested_options, self.evaluation_digest

    def rehearse(self) -> None:
        """Build a run, and play a step of each evaluation, to find whatever would stop them."""
        with blaming(self.place), self.importing(), usual_settings():
            trainer, notes = starting.begin(self.request(self.seeds[0]))
            if self.cross_play and len(set(trainer.worlds.teams % 2)) < 2:
                raise ValueError("cross_play needs learners in two or more teams")
            policy = checkpoint.as_policy("the policy", trainer, notes)
            if self.cross_play and policy.is_joint and not trainer.options.num_teams:
                raise ValueError("cross_play would split a joint policy, as there are no teams")
            columns = ["steps", "seconds", *(CROSS_PLAY_COLUMNS if self.cross_play else ())]
            for prefix, evaluation in self.evaluations.items():
                with blaming("evaluate"):
                    brief = dataclasses.replace(evaluation, episodes=1, most_steps=1)
                    report = brief.of(self.game, policy, self.algorithm)
                columns += [prefix + name for name in columns_of(report, self.game, evaluation)]
            measure = self.compare.get("measure")
            if measure and "extra_time_" not in measure:  # one step solves no case
                checks.one_of("measure to compare:", measure, columns)

    def _request(self) -> Request:
        earlier = Layer("an earlier release's recipe", self.inherited, Standing.INHERITED)
        recipe = [earlier, *self.recipe]
        return Request(self.game, self.options, recipe, None, algorithm=self.algorithm)

    def _inputs(self, prefix: str) -> list[Any]:
        game, evaluation = self.game, self.evaluations[prefix]
        tested = [*self.tested_options[prefix].values()]
        opponents = checks.sequence("opponents", evaluation.opponents or ())
        bots = (
            bot for each in (self.settled.options, *tested) for bot in (each.bots or {}).values()
        )
        return [
            [getattr(evaluation, name) for name in _ARGUMENTS],
            [[options, provenance.files_named_in(options)] for options in tested],
            [provenance.policy_digest(game, policy) for policy in (*opponents, *bots)],
            provenance.game_digest(game, game.bots),
            fingerprint(game.measures, game.scenarios),
        ]


def read_study(path: PathLike) -> list[Condition]:
    """Their settings are not yet resolved, since a folder may hold runs that settle them."""
    games, algorithms = cache(packed_game), cache(packed_algorithm)
    conditions = []
    for label, own in read_conditions(path).items():
        place = f"{os.fspath(path)!r}, condition {checks.printable(label)!r}"
        with blaming(place):
            if missing := {"game", "steps", "seeds"} - own.keys():
                raise ValueError(f"the key {min(missing)!r} is missing")
            algorithm = algorithms(own.get("algorithm", "ppo"))
            conditions.append(_read(label, place, games(own["game"]), algorithm, own))
    return conditions


def _read(
    label: str, place: str, game: Packed, algorithm: Packed, own: Mapping[str, Any]
) -> Condition:
    seeds = [
        checks.whole_number("Each of seeds", s, 0, 2**63)
        for s in checks.sequence("seeds", own["seeds"])
    ]
    cross_play = checks.truth("cross_play", own.get("cross_play", False))
    if len(set(seeds)) < max(len(seeds), 1 + cross_play):
        raise ValueError("seeds must list one or more, each once, and for cross_play two or more")
    return Condition(
        label=label,
        name=own["condition"],
        swept=own["swept"],
        place=place,
        game_name=own["game"],
        algorithm_name=own.get("algorithm", "ppo"),
        packed_game=game,
        packed_algorithm=algorithm,
        steps=checks.whole_number("steps", own["steps"], 1, 2**53),
        seeds=seeds,
        recipe=settings_in(own["recipe"], algorithm.value.Recipe),
        options=options_in(own["options"], game.value),
        tests=_tests(game.value, own["evaluate"]),
        cross_play=cross_play,
        compare=own.get("compare", {}),
    )


def _tests(game: Game, listed: Sequence[Sequence[Layer]]) -> dict[str, Evaluation]:
    tests = {}
    for layers in listed:
        with blaming("evaluate"):
            known = ("name", *_ARGUMENTS, "preset", *game.options.names())
            table = checks.mapping("evaluate", Merged(layers).values, known)
            prefix = f"{table['name']}/" if "name" in table else ""
            if prefix in tests:
                raise ValueError("each of several evaluations needs a name of its own")
            given: dict[str, Any] = {
                k: None if table[k] == "none" else table[k] for k in _ARGUMENTS if k in table
            }
            options = options_in([layer.without("name", *_ARGUMENTS) for layer in layers], game)
            tests[prefix] = test = Evaluation(**given, options=options, only_first_row=True)
            if test.episodes is not None:
                checks.whole_number("episodes", test.episodes, 1, MAX_EPISODES)
    if not tests:
        raise ValueError("evaluate must be a table, or a list of one or more")
    return tests


def _safe(text: str) -> str:
    return re.sub("[^a-z0-9_-]+", "_", text.lower())[:40].lstrip("-")
