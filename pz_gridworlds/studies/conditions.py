"""A study's conditions: what each run is trained with, and how it is then evaluated."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from .. import __version__
from ..engine.definition.game import Game
from ..environments.any_game import AnyGame
from ..evaluation.evaluate import MAX_EPISODES, Evaluation
from ..foundation import checks
from ..foundation.files import PathLike
from ..foundation.fingerprints import fingerprint
from ..foundation.layers import Layer, Merged, Standing
from ..foundation.python_files import importing_from
from ..foundation.serialise import digest_of, to_plain
from ..policies import load_policy
from ..policies.networks.trained import Trained
from ..training.algorithms import Algorithm
from ..training.recipes import names_of_partners
from ..training.runs import provenance
from ..training.runs.settling import Request, Settled, settled
from ..training.runs.starting import Origin
from .file import CONDITION, blaming, identity_of, options_in, read_conditions, settings_in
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
    tests: dict[
        str, Evaluation
    ]  # by the prefix of their columns. It has none if it is not reported
    cross_play: bool
    compare: Mapping[str, Any]
    init: str | None
    # The runs that each `condition:NAME` stands for, once the stages are linked.
    sources: dict[str, list[Source]] = dataclasses.field(default_factory=dict, compare=False)
    # For one that an earlier release began:
    inherited: dict[str, Any] = dataclasses.field(default_factory=dict)  # its default recipe
    earlier_digests: dict[str, str] = dataclasses.field(default_factory=dict)  # as it took them
    outdated: str = ""  # why no run can join those that it trained

    @property
    def game(self) -> AnyGame:
        game: AnyGame = self.packed_game.value
        return game

    @property
    def engine_game(self) -> Game:
        """For work that another library's environment never reaches."""
        game = self.game
        assert isinstance(game, Game)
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
        if source := self.origin_of(self.seeds[0]):  # which may be yet to train
            with source.condition.importing():
                options, recipe, _, _, chose_sensors = source.condition.settled
            plain = {"options": to_plain(options), "recipe": dataclasses.asdict(recipe)}
            return settled(self.bare_request, plain | {"chose_sensors": chose_sensors})
        is_path = self.init and not is_reference(self.init)
        return settled(
            self.bare_request, Origin.of(str(self.init)).description if is_path else None
        )

    @property
    def partners(self) -> list[str]:
        """As the file names them. Unlike `settled`, this needs no other condition."""
        return names_of_partners(Merged(self.recipe).values.get("partners"))

    @property
    def references_in_training(self) -> list[str]:
        with blaming(self.place):
            return list(filter(is_reference, (*self.partners, self.init or "")))

    @property
    def references_in_tests(self) -> list[str]:
        with blaming(self.place):
            listed = [checks.sequence("opponents", t.opponents or ()) for t in self.tests.values()]
        return [name for names in listed for name in names if is_reference(name)]

    def origin_of(self, seed: int) -> Source | None:
        """The run that this seed starts from, if `init` names a condition."""
        return next((s for s in self.sources.get(self.init or "", ()) if s.seed == seed), None)

    def trained_first(self, seed: int) -> list[Source]:
        """The runs without which this seed cannot train."""
        partners = [source for name in self.partners for source in self.sources.get(name, ())]
        return [*partners, *filter(None, [self.origin_of(seed)])]

    @property
    def opponents(self) -> list[Source]:
        """The runs that its evaluations meet."""
        return [source for name in self.references_in_tests for source in self.sources[name]]

    def evaluations_with(self, policy_of: PolicyOf | None = None) -> dict[str, Evaluation]:
        """`evaluations`, with the policies of each condition among their opponents."""
        pools = self._pools(self.references_in_tests, policy_of)
        return {
            prefix: dataclasses.replace(
                test,
                opponents=test.opponents
                and [
                    p for n in test.opponents for p in (pools[str(n)] if is_reference(n) else [n])
                ],
            )
            for prefix, test in self.evaluations.items()
        }

    @cached_property
    def digests(self) -> dict[str, str]:
        """As in a run's provenance."""
        return self.digests_by(fingerprint)

    @cached_property
    def evaluations(self) -> dict[str, Evaluation]:
        """The `tests`, each with the options that a run brings to it."""
        options, _, _, _, chose_sensors = self.settled
        names = options._keywords().keys() - ({"observation"} if chose_sensors else set())
        values = {name: value for name, value in options._values().items() if name in names}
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
        return provenance.digests(self.bare_request, options, recipe, read=read)

    def folder(self, out: Path, seed: int) -> Path:
        return out / f"{self.stem}.seed{seed}"

    @property
    def bare_request(self) -> Request:
        """Without a seed, or the runs that it names."""
        earlier = Layer("an earlier release's recipe", self.inherited, Standing.INHERITED)
        recipe = [earlier, *self.recipe]
        return Request(self.game, self.options, recipe, None, algorithm=self.algorithm)

    def request(self, seed: int, device: str = "cpu", policy_of: PolicyOf | None = None) -> Request:
        pools = self._pools(filter(is_reference, self.partners), policy_of)
        return dataclasses.replace(
            self.bare_request, seed=seed, device=device, digests=self.digests, pools=pools
        )

    @contextmanager
    def importing(self) -> Iterator[None]:
        """Around whatever runs or reads its code, which may import the modules beside it."""
        with importing_from([*self.packed_algorithm.folders, *self.packed_game.folders]):
            yield

    def check(self) -> None:
        """All that can be checked without building a run. It reads the user's code as it is now."""
        with blaming(self.place), self.importing():
            _ = self.digests, self.tested_options, self.evaluation_digest

    def _pools(self, names: Iterable[str], policy_of: PolicyOf | None) -> dict[str, list[Trained]]:
        return {name: [*map(policy_of or Source.policy, self.sources[name])] for name in names}

    def _inputs(self, prefix: str) -> list[Any]:
        game, evaluation = self.game, self.evaluations[prefix]
        tested = [*self.tested_options[prefix].values()]
        opponents = checks.sequence("opponents", evaluation.opponents or ())
        others = [each for each in opponents if not is_reference(each)]
        bots = (
            bot for each in (self.settled.options, *tested) for bot in (each.bots or {}).values()
        )
        return [
            [getattr(evaluation, name) for name in _ARGUMENTS],
            [[options, provenance.files_named_in(options)] for options in tested],
            [provenance.policy_digest(game, policy) for policy in (*others, *bots)],
            provenance.game_digest(game, game.bots),
            fingerprint(game.measures, game.scenarios),
        ]


@dataclass(frozen=True)
class Source:
    """A run that another condition names, or its checkpoint from this `share` of the way."""

    condition: Condition
    seed: int
    folder: Path
    share: float | None
    title: str  # what the other condition calls its condition

    @property
    def name(self) -> str:
        """It stays if the study's folder moves."""
        return f"{self.title}.seed{self.seed}{self._at}"

    @property
    def path(self) -> str:
        return f"{self.folder}{self._at}"

    def policy(self) -> Trained:
        with self.condition.importing():
            policy: Trained = load_policy(self.path, algorithm=self.condition.algorithm)
        return policy.named(self.name)

    @property
    def _at(self) -> str:
        return "" if self.share is None else f"@{self.share:g}"


PolicyOf = Callable[[Source], Trained]


def is_reference(name: object) -> bool:
    return isinstance(name, str) and name.startswith(CONDITION)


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
    is_reported = checks.truth("report", own.get("report", True))
    cross_play = checks.truth("cross_play", own.get("cross_play", False)) and is_reported
    if len(set(seeds)) < max(len(seeds), 1 + cross_play):
        raise ValueError("seeds must list one or more, each once, and for cross_play two or more")
    if cross_play and not isinstance(game.value, Game):
        raise game.value.lacking("cross_play")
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
        tests=_tests(game.value, own["evaluate"]) if is_reported else {},
        cross_play=cross_play,
        compare=own.get("compare", {}),
        init=own["init"],
    )


def _tests(game: AnyGame, listed: Sequence[Sequence[Layer]]) -> dict[str, Evaluation]:
    tests = {}
    for layers in listed:
        with blaming("evaluate"):
            known = ("name", *_ARGUMENTS, "preset", *game.options.names())
            table = checks.mapping(
                "evaluate", Merged(layers).values, known if isinstance(game, Game) else None
            )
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
