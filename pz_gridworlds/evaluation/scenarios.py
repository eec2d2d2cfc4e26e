"""Scoring a policy in a game's scenarios."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine.definition.game import Game
from ..engine.definition.measures import FOCAL, Scenario
from ..engine.definition.options import Options
from ..engine.definition.roster import Roster
from ..foundation import checks
from ..policies import Bot, Policy, resolve
from ..policies.policy import Seat
from ..text.player import text_players
from . import statistics
from .episodes import Trial
from .language_models import spent
from .statistics import Report


def find(game: Game, name: str) -> dict[str, Scenario]:
    """One scenario by its name, or `all` of the game's."""
    known = dict(game.scenarios)
    if name == "all" and known:
        return known
    return {name: known[checks.one_of(f"{game.name} scenario", name, known)]}


def can_seat_strangers(game: Game, options: Options) -> bool:
    """Unlike bots, they need torch, and may not fit the user's map."""
    roster, rng = Roster(game, options), np.random.default_rng(0)
    for agent, name in (options.bots or {}).items():
        if name in game.strangers:
            seat = Seat(game, options, roster.group_of([roster.seat_of(agent)]), rng)
            try:
                policy = resolve(game, name)
            except ModuleNotFoundError:
                return False
            try:
                policy.candidates(seat)
            except ValueError:
                return False
    return True


def measure(trials: Mapping[str, Trial], policy: Policy) -> Report:
    """`trials` has one for each scenario, by its name."""
    scores = {
        name: score(trial.split(len(trials)), trial.game.scenarios[name], policy.mixed())
        for name, trial in trials.items()
    }
    mean = float(np.mean([entry["score"] for entry in scores.values()]))
    episodes = [*trials.values()][-1].episodes
    report = {"kind": "scenarios", "episodes": episodes, "score": mean, "scenarios": scores}
    flat = [name for name, entry in scores.items() if entry["best"] == entry["random"]]
    notes = [f"In {name}, no bot beats random, so every policy scores 0." for name in flat]
    return report | {"notes": notes}


def score(trial: Trial, scenario: Scenario, policy: Policy) -> Report:
    """On a scale where the random bot gets 0 and the best bot 1, all on the same seed.

    The trial's options seat the scenario's bots.
    """
    game, focal = trial.game, [seat is FOCAL for seat in scenario.seats]
    names = list(dict.fromkeys((*(scenario.yardsticks or game.bots), "random")))
    trial = trial.split(len(names) + 1)

    def result(contender: Policy) -> Any:
        return trial.play_in_turn([contender])[scenario.measure][:, focal].mean(axis=1)

    players = text_players([policy])
    before, own = spent(players), result(policy)
    bots = {name: result(Bot(name)) for name in names}
    best = max(bots, key=lambda name: bots[name].mean())

    def scaled(means: NDArray[np.float64]) -> float:
        value, low, high = means
        return float((value - low) / (high - low)) if high != low else 0.0

    return {
        **statistics.of_means("score", scaled, np.transpose([own, bots["random"], bots[best]])),
        **statistics.mean("value", own),
        **(spent(players, before) if players else {}),
        "random": float(bots["random"].mean()),
        "best": float(bots[best].mean()),
        "best_bot": best,
        "players": trial.cast([policy])["players"],
        **trial.played,
    }
