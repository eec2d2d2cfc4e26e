"""`evaluate`: choose the options and the measurements, and run them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import registry
from ..engine.definition.game import Game
from ..engine.definition.measures import CrossPlay, Measures, Navigation, SocialDilemma
from ..foundation import checks
from ..policies import Policy, PolicySpec, inherited_options, resolve, warn_of_missing_bots
from ..policies.algorithms import AlgorithmSpec
from . import cross_play, navigation, returns, scenarios, social
from .episodes import Progress, Trial
from .statistics import FEW, Report, lacks_an_interval

MAX_EPISODES = 100_000
_NO_INTERVAL = (
    "Some intervals are left out. One episode gives none, and fewer than "
    f"{FEW} give none for a percentile or where they all agree. Play more episodes."
)
_SHAPED = "Rewards are shaped. Only each seat's `returns` are too; all other figures are unshaped."
# The first that a game's measures are an instance of.
_MEASURERS = {
    SocialDilemma: social.measure,
    Navigation: navigation.measure,
    CrossPlay: cross_play.measure,
    Measures: returns.measure,
}


def evaluate(
    game: str | Game,
    policy: PolicySpec | Sequence[PolicySpec] | None = None,
    *,
    opponents: Sequence[PolicySpec] | None = None,
    episodes: int | None = None,
    seed: int | None = 0,
    schelling: bool = False,
    scenario: str | None = None,
    progress: Progress | None = None,
    algorithm: AlgorithmSpec | None = None,
    **options: Any,
) -> Report:
    """Measure a policy, or several. See docs/evaluation.md.

    Args:
        game: A game or its name.
        policy: A bot's name, a function from an observation to an action, `"module:function"`, a
            checkpoint's path, or a list of these. By default, the game's first bot.
        opponents: Further policies, for cross-play.
        episodes: How many each seating of policies plays. By default, as the game's measures say.
        seed: The seed of all episodes.
        schelling: Whether to add a Schelling diagram, in a social dilemma.
        scenario: The name of a scenario to score, or `"all"`.
        progress: Is told how much more of the work is done.
        algorithm: A method of your own, for a checkpoint that has its network.
        **options: The game's options, over those that a checkpoint was trained with.

    Returns:
        The figures, as a dict that JSON can hold.
    """
    game = registry.find(game)
    algorithm = game.own_keyword("algorithm", algorithm, options)
    asked = Evaluation(opponents, episodes, seed, schelling, scenario, options)
    return asked.of(game, policy, algorithm, progress)


@dataclass(frozen=True)
class Evaluation:
    """The arguments of `evaluate` that say what to measure."""

    opponents: Sequence[PolicySpec] | None = None
    episodes: int | None = None
    seed: int | None = 0
    schelling: bool = False
    scenario: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    # The bots of the policy's training, since a checkpoint holds only the compiled ones.
    partners: Mapping[str, Any] = field(default_factory=dict)
    most_steps: float = np.inf  # with a few, it is a quick rehearsal

    def of(
        self,
        game: Game,
        policy: PolicySpec | Sequence[PolicySpec] | None,
        algorithm: AlgorithmSpec | None = None,
        progress: Progress | None = None,
    ) -> Report:
        specs: Any = policy if isinstance(policy, list | tuple) else [policy]
        policies = [resolve(game, spec, algorithm) for spec in specs or [None]]
        opponents = checks.sequence("opponents", self.opponents or ())
        rivals = [resolve(game, spec, algorithm) for spec in opponents]
        inherited = inherited_options([*policies, *rivals])
        if self.partners and len(policies) + len(rivals) == 1:
            inherited["bots"] = dict(self.partners)
        if self.episodes is not None:
            checks.whole_number("episodes", self.episodes, 1, MAX_EPISODES)
        # Drawn once, so that all line-ups still share it.
        seed = int(np.random.default_rng().integers(2**32)) if self.seed is None else self.seed

        def trial(base: Mapping[str, Any], keywords: Mapping[str, Any], usual: int) -> Trial:
            chosen = options_for(game, base, keywords)
            if not game.always_ends and chosen.max_cycles is None:
                raise ValueError("Evaluation needs episodes that end: set max_cycles")
            count = int(self.episodes or len(game.fixed_cases(chosen) or ()) or usual)
            return Trial(game, chosen, count, seed, progress or (lambda _: None), self.most_steps)

        report: Report = {"game": game.id, "policy": policies[0].name, "seed": seed}
        if self.scenario is not None:
            if len(policies) > 1 or rivals or self.schelling or self.options:
                raise ValueError(
                    "A scenario takes one policy, and sets its own opponents and options"
                )
            names = scenarios.find(game, self.scenario)
            trials = {name: trial(inherited, {"scenario": name}, 100) for name in names}
            return _with_notes(report | scenarios.measure(trials, policies[0]))

        alone = {name: value for name, value in inherited.items() if name != "bots"}
        main = as_trained = trial(alone, self.options, game.measures.episodes)
        report |= {"episodes": main.episodes, "agents": main.roster.names}
        if self.schelling:
            return _with_notes(report | _schelling(main, policies, rivals))
        if inherited.get("bots"):
            as_trained = trial(inherited, self.options, game.measures.episodes)
        warn_of_missing_bots(policies[0], as_trained.options)
        against = None if self.opponents is None else rivals
        return _with_notes(report | _measured(main, as_trained, policies, against))


def _schelling(trial: Trial, policies: Sequence[Policy], rivals: Sequence[Policy]) -> Report:
    usual = getattr(trial.game.measures, "defector", None)
    if len(policies) > 1 or len(rivals) > 1 or not (rivals or usual):
        raise ValueError("A Schelling diagram needs one cooperating policy and one opponent")
    return social.schelling(trial, policies[0], rivals[0] if rivals else resolve(trial.game, usual))


def _measured(
    main: Trial, as_trained: Trial, policies: Sequence[Policy], rivals: Sequence[Policy] | None
) -> Report:
    """`as_trained` has any bots that the policy trained beside."""
    kinds = _MEASURERS.items()
    measure = next(each for kind, each in kinds if isinstance(main.game.measures, kind))
    if as_trained is main or measure is not cross_play.measure:
        return measure(as_trained, policies, rivals)
    tables = measure(main.split(2), policies, rivals)  # they need every seat
    return tables | returns.measure(as_trained.split(2), policies) | {"kind": tables["kind"]}


def _with_notes(report: Report) -> Report:
    notes = [_NO_INTERVAL] * lacks_an_interval(report) + [_SHAPED] * returns.is_shaped(report)
    return report | ({"notes": notes + report.get("notes", [])} if notes else {})


def options_for(game: Game, inherited: Mapping[str, Any], keywords: Mapping[str, Any]) -> Any:
    """The caller's keywords win over the evaluation settings, and those over a checkpoint's."""
    base = {k: value for k, value in inherited.items() if k not in game.measures.training_only}
    return game.options_over({**base, **game.evaluation_options}, keywords)
