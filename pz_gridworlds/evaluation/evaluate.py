"""`evaluate`: choose the options and the measurements, and run them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..engine.definition.game import Game
from ..engine.definition.measures import CrossPlay, Measures, Navigation, Scenario, SocialDilemma
from ..engine.definition.options import Options
from ..engine.definition.resolution import map_options, sets_its_place
from ..environments.any_game import AnyGame, GameSpec, find_any
from ..foundation import checks
from ..foundation.layers import ARGUMENTS, Layer, Merged
from ..policies import Bot, Policy, PolicySpec, resolve
from ..policies.algorithms import AlgorithmSpec
from ..policies.line_up import brought_by, departures, match_options, without_sensors
from ..text.player import TextPlayer, text_players
from . import cross_play, language_models, navigation, returns, scenarios, social
from .episodes import Progress, Trial
from .foreign import options_for as foreign_options
from .foreign import report as foreign_report
from .statistics import FEW, Report, lacks_an_interval

MAX_EPISODES = 100_000
_SCENARIO_EPISODES = 100
_NO_INTERVAL = (
    "Some intervals are left out. One episode gives none, and fewer than "
    f"{FEW} give none for a percentile or where they all agree. Play more episodes."
)
_SHAPED = "Rewards are shaped. Only each seat's `returns` are too; all other figures are unshaped."
_LEFT_OUT = (
    "The mean score leaves out {}, whose strangers need the train extra and a map that they fit."
)
# The first that a game's measures are an instance of.
_MEASURERS: dict[type[Measures], Callable[..., Report]] = {
    SocialDilemma: social.measure,
    Navigation: navigation.measure,
    CrossPlay: cross_play.measure,
    Measures: returns.measure,
}


def evaluate(
    game: GameSpec,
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
    """Measure a policy, or several. See docs/evaluation.md, and docs/other_environments.md.

    Args:
        game: A game or its name, or a function that makes a PettingZoo `ParallelEnv`.
        policy: A bot's name, a function from an observation to an action, `"module:function"`, a
            checkpoint's path, a `TextPlayer`, or a list of these. By default, the game's first bot.
        opponents: Further policies, for cross-play.
        episodes: How many each seating of policies plays. By default, as the game's measures say,
            or with a text player 3, of at most 200 steps.
        seed: The seed of all episodes.
        schelling: Whether to add a Schelling diagram, in a social dilemma.
        scenario: The name of a scenario to score, or `"all"`.
        progress: Is told how much more of the work is done.
        algorithm: A method of your own, for a checkpoint that has its network.
        **options: The game's options, over those that a checkpoint was trained with. A scenario
            takes only a map, a preset and `max_cycles`.

    Returns:
        The figures, as a dict that JSON can hold.
    """
    asked = Evaluation(opponents, episodes, seed, schelling, scenario, [Layer(ARGUMENTS, options)])
    return asked.of(find_any(game), policy, algorithm, progress)


@dataclass(frozen=True)
class Evaluation:
    """The arguments of `evaluate` that say what to measure."""

    opponents: Sequence[PolicySpec] | None = None
    episodes: int | None = None
    seed: int | None = 0
    schelling: bool = False
    scenario: str | None = None
    options: Sequence[Layer] = ()
    # In place of the first policy's own, since a checkpoint holds no bots but the compiled ones.
    training: Layer | None = None
    most_steps: float = np.inf  # with a few, it is a quick rehearsal
    only_first_row: bool = False  # of cross-play's tables, so that opponents never meet each other
    has_text: bool = False  # whether a text player takes part, or a baseline for one

    def of(
        self,
        game: AnyGame,
        policy: PolicySpec | Sequence[PolicySpec] | None,
        algorithm: AlgorithmSpec | None = None,
        progress: Progress | None = None,
    ) -> Report:
        specs: Any = policy if isinstance(policy, list | tuple) else [policy]
        if self.episodes is not None:
            checks.whole_number("episodes", self.episodes, 1, MAX_EPISODES)
        if not isinstance(game, Game):
            plain = foreign_report(self, game, specs, self._drawn_seed(), algorithm, progress)
            return _with_notes(plain, {}, [])
        policies = [resolve(game, spec, algorithm) for spec in specs or [None]]
        opponents = checks.sequence("opponents", self.opponents or ())
        rivals = [resolve(game, spec, algorithm) for spec in opponents]
        bots = checks.mapping("bots", Merged(self.options).values.get("bots") or {})
        if players := text_players([*policies, *rivals, *bots.values()]):
            return self._with_text(game, policies, rivals, players, progress)
        return self._report(game, policies, rivals, progress)

    def _with_text(
        self,
        game: Game,
        policies: Sequence[Policy],
        rivals: Sequence[Policy],
        players: Sequence[TextPlayer],
        progress: Progress | None,
    ) -> Report:
        """A kind partner hides a useless player, so bots then take the text players' seats."""
        episodes = self.episodes or language_models.EPISODES
        asked = replace(self, episodes=episodes, seed=self._drawn_seed(), has_text=True)
        with ExitStack() as stack:
            for player in players:
                player.checked_for(game)
                stack.enter_context(player.evaluated())
            report = asked._report(game, policies, rivals, progress)
        notes = report.pop("notes", [])
        report |= language_models.account(players)
        is_alone = len(players) == len(text_players([*policies, *rivals]))
        if policies[0] in players and is_alone and not self.schelling:
            report["baselines"] = {}
            for name in language_models.BASELINES:
                bots: dict[int, Policy] = {id(p): language_models.Baseline(name) for p in players}
                own, others = ([bots.get(id(p), p) for p in each] for each in (policies, rivals))
                baseline = replace(asked, only_first_row=True)._report(game, own, others, None)
                report["baselines"][name] = language_models.headline(baseline)
        notes = [*self.text_defaults, *notes]
        return report | ({"notes": notes} if notes else {})

    @property
    def text_defaults(self) -> list[str]:
        """Notes on those that would apply with a text player."""
        has_limit = "max_cycles" in Merged(self.options).values
        return language_models.notes_on_defaults(
            has_episodes=bool(self.episodes), has_limit=has_limit
        )

    def _report(
        self,
        game: Game,
        policies: Sequence[Policy],
        rivals: Sequence[Policy],
        progress: Progress | None,
    ) -> Report:
        seed, trainings = self._drawn_seed(), self._trainings(game, [*policies, *rivals])
        partners = any(each.values.get("bots") for each in self._trainings(game, policies[:1]))
        trial = partial(self._trial, game, seed, progress)

        report: Report = {"game": game.id, "policy": policies[0].name, "seed": seed}
        tested = self.options_for(game, trainings)
        if self.scenario is not None:
            if len(policies) > 1 or rivals or self.schelling:
                raise ValueError("A scenario takes one policy, and sets its own opponents")
            trials = {str(name): trial(each, _SCENARIO_EPISODES) for name, each in tested.items()}
            report |= _in_common([*trials.values()]) | scenarios.measure(trials, policies[0])
            asked = scenarios.find(game, self.scenario)
            report["notes"] += [_LEFT_OUT.format(name) for name in asked if name not in trials]
            return _with_notes(report, trials, policies)

        main = as_trained = trial(tested[None])
        if partners and len(policies) + len(rivals) == 1 and not self.schelling:
            as_trained = trial(self._options(game, trainings, self.options))
        report |= {"episodes": main.episodes, "agents": main.roster.names} | as_trained.played
        if self.schelling:
            report |= _schelling(main, policies, rivals)
        else:
            met = None if self.opponents is None else rivals
            report |= _measured(main, as_trained, policies, met, self.only_first_row)
        return _with_notes(report, {"": as_trained}, [*policies, *rivals])

    def trial_for(self, game: Game, policies: Sequence[Policy]) -> Trial:
        """That in which these policies would meet, outside any scenario."""
        options = self.options_for(game, self._trainings(game, policies))[None]
        return self._trial(game, self._drawn_seed(), None, options)

    def options_for(self, game: AnyGame, trainings: Sequence[Layer]) -> dict[str | None, Any]:
        """By scenario, or else under None. The bots of the policies' training are left out."""
        if not isinstance(game, Game):
            return {None: foreign_options(self, game, trainings)}
        alone = [training.without("bots") for training in trainings]
        if self.scenario is None:
            return {None: self._options(game, alone, self.options)}
        tested: dict[str | None, Any] = {}
        for name, scenario in scenarios.find(game, self.scenario).items():
            self._check_suits(game, name, scenario)
            stated = [*self.options, Layer("the evaluation", {"scenario": name})]
            options = self._options(game, alone, stated)
            if name == self.scenario or scenarios.can_seat_strangers(game, options):
                tested[name] = options
        return tested

    def _options(self, game: Game, trainings: Sequence[Layer], stated: Sequence[Layer]) -> Any:
        if not self.has_text:
            return match_options(game, trainings, stated, is_test=True)
        options = match_options(game, without_sensors(trainings), stated, is_test=True)
        if "max_cycles" in Merged(stated).values:
            return options
        most = language_models.MOST_STEPS
        return options.changed({"max_cycles": min(options.max_cycles or most, most)})

    def _drawn_seed(self) -> int:
        """Drawn once, so that all line-ups still share it."""
        return int(np.random.default_rng().integers(2**32)) if self.seed is None else self.seed

    def _trainings(self, game: Game, policies: Sequence[Policy]) -> list[Layer]:
        first = [self.training] if self.training else brought_by(game, policies[:1])
        return [*first, *brought_by(game, policies[1:])]

    def _trial(
        self, game: Game, seed: int, progress: Progress | None, options: Options, usual: int = 0
    ) -> Trial:
        if not game.episodes.always_ends and options.max_cycles is None:
            raise ValueError("Evaluation needs episodes that end: set max_cycles")
        cases = len(game.episodes.fixed_cases(options) or ())
        count = int(self.episodes or cases or usual or game.measures.episodes)
        return Trial(game, options, count, seed, progress or (lambda _: None), self.most_steps)

    def _check_suits(self, game: Game, name: str, scenario: Scenario) -> None:
        stated, places = Merged(self.options), {"preset", *map_options(game)}
        for key in (key for key, value in stated.values.items() if key != "max_cycles"):
            if key not in places:
                reason = "A scenario takes a map, a preset and max_cycles, and sets its own options"
            elif sets_its_place(game, scenario) and stated.values[key] is not None:
                reason = f"The scenario {name} sets where it is played"
            else:
                continue
            raise ValueError(f"{reason}. Leave out {key}, which is from {stated.source_of(key)}")


def _in_common(trials: Sequence[Trial]) -> Report:
    """Of what several scenarios played."""
    first, *others = played = [trial.played for trial in trials]
    shared = {
        name: value
        for name, value in first["options"].items()
        if all(other["options"].get(name) == value for other in others)
    }
    return {"task": "; ".join(dict.fromkeys(each["task"] for each in played)), "options": shared}


def _schelling(trial: Trial, policies: Sequence[Policy], rivals: Sequence[Policy]) -> Report:
    usual = getattr(trial.game.measures, "defector", None)
    if len(policies) > 1 or len(rivals) > 1 or not (rivals or usual):
        raise ValueError("A Schelling diagram needs one cooperating policy and one opponent")
    return social.schelling(trial, policies[0], rivals[0] if rivals else Bot(str(usual)))


def _measured(
    main: Trial,
    as_trained: Trial,
    policies: Sequence[Policy],
    rivals: Sequence[Policy] | None,
    only_first_row: bool,
) -> Report:
    """`as_trained` has any bots that the policy trained beside."""
    kinds = _MEASURERS.items()
    measure = next(each for kind, each in kinds if isinstance(main.game.measures, kind))
    if measure is not cross_play.measure:
        return measure(as_trained, policies, rivals)
    measure = partial(cross_play.measure, only_first_row=only_first_row)
    if as_trained is main:
        return measure(main, policies, rivals)
    if policies[0].is_joint:  # it cannot take the seats of those bots too
        return returns.measure(as_trained, policies)
    tables = measure(main.split(2), policies, rivals)  # they need every seat
    return tables | returns.measure(as_trained.split(2), policies) | {"kind": tables["kind"]}


def _with_notes(report: Report, trials: Mapping[str, Trial], policies: Sequence[Policy]) -> Report:
    """`trials` are by scenario."""
    notes = [_NO_INTERVAL] if lacks_an_interval(report) else []
    notes += [_SHAPED] if returns.is_shaped(report) else []
    notes += report.pop("notes", [])
    for name, trial in trials.items():
        place = f"In {name}, " if len(trials) > 1 else ""
        notes += (place + note for note in departures(trial.game, trial.options, policies))
    return report | ({"notes": list(dict.fromkeys(notes))} if notes else {})
