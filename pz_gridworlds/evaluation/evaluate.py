"""`evaluate`: choose the options and the measurements, and run them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import registry
from ..engine.definition.game import Game
from ..engine.definition.measures import CrossPlay, Measures, Navigation, SocialDilemma
from ..foundation import checks
from ..policies import PolicySpec, inherited_options, resolve, warn_of_missing_bots
from ..policies.algorithms import AlgorithmSpec
from . import cross_play, navigation, returns, scenarios, social
from .episodes import Progress, Trial
from .statistics import FEW, Report, lacks_an_interval

MAX_EPISODES = 100_000
_NO_INTERVAL = (
    "Some intervals are left out. One episode gives none, and fewer than "
    f"{FEW} give none for a percentile or where they all agree. Play more episodes."
)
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
    specs: Any = policy if isinstance(policy, list | tuple) else [policy]
    policies = [resolve(game, spec, algorithm) for spec in specs or [None]]
    rivals = [
        resolve(game, spec, algorithm) for spec in checks.sequence("opponents", opponents or ())
    ]
    inherited = inherited_options([*policies, *rivals])
    if episodes is not None:
        episodes = checks.whole_number("episodes", episodes, 1, MAX_EPISODES)
    if seed is None:  # drawn once, so that all line-ups still share it
        seed = int(np.random.default_rng().integers(2**32))

    def trial(keywords: Mapping[str, Any], usual: int) -> Trial:
        chosen = _options(game, inherited, keywords)
        if not game.always_ends and chosen.max_cycles is None:
            raise ValueError("Evaluation needs episodes that end: set max_cycles")
        count = episodes or len(game.fixed_cases(chosen) or ()) or usual
        return Trial(game, chosen, count, seed, progress or (lambda share: None))

    report: Report = {"game": game.id, "policy": policies[0].name, "seed": seed}
    if scenario is not None:
        if len(policies) > 1 or rivals or schelling or options:
            raise ValueError("A scenario takes one policy, and sets its own opponents and options")
        chosen = scenarios.find(game, scenario)
        scores = {}
        for name, entry in chosen.items():
            each = trial({"scenario": name}, 100).split(len(chosen))
            scores[name] = scenarios.score(each, entry, policies[0].mixed())
        mean_score = float(np.mean([entry["score"] for entry in scores.values()]))
        report |= {"kind": "scenarios", "episodes": each.episodes}
        return _with_notes(report | {"score": mean_score, "scenarios": scores})

    trained_beside = inherited.pop("bots", None)
    main = trial(options, game.measures.episodes)
    report |= {"episodes": main.episodes, "agents": main.roster.names}
    if schelling:
        usual = getattr(game.measures, "defector", None)
        if len(policies) > 1 or len(rivals) > 1 or not (rivals or usual):
            raise ValueError("A Schelling diagram needs one cooperating policy and one opponent")
        defector = rivals[0] if rivals else resolve(game, usual)
        return _with_notes(report | social.schelling(main, policies[0], defector))
    measure = next(each for kind, each in _MEASURERS.items() if isinstance(game.measures, kind))
    against = None if opponents is None else rivals
    if trained_beside:
        inherited["bots"] = trained_beside
    as_trained = trial(options, game.measures.episodes) if trained_beside else main
    warn_of_missing_bots(policies[0], as_trained.options)
    if trained_beside and measure is cross_play.measure:  # its tables need every seat
        tables = measure(main.split(2), policies, against)
        return _with_notes(
            report
            | tables
            | returns.measure(as_trained.split(2), policies)
            | {"kind": tables["kind"]}
        )
    return _with_notes(report | measure(as_trained, policies, against))


def _with_notes(report: Report) -> Report:
    return report | ({"notes": [_NO_INTERVAL]} if lacks_an_interval(report) else {})


def _options(game: Game, inherited: Mapping[str, Any], keywords: Mapping[str, Any]) -> Any:
    """The caller's keywords win over the evaluation settings, and those over a checkpoint's."""
    base = {k: value for k, value in inherited.items() if k not in game.measures.training_only}
    return game.options_over({**base, **game.evaluation_options}, keywords)
