"""Building each condition's run and playing a step of its tests, to find what would stop them."""

from __future__ import annotations

import dataclasses

from ..foundation import checks
from ..policies.networks.building import usual_settings
from ..policies.networks.trained import Trained
from ..training.runs import checkpoint, starting
from ..training.runs.starting import Origin
from .columns import CROSS_PLAY_COLUMNS, columns_of
from .conditions import Condition, Source
from .file import blaming


class Rehearsal:
    """An untrained run of each condition stands in wherever that condition is named."""

    def __init__(self) -> None:
        self._untrained: dict[str, Trained] = {}  # by label

    def check(self, condition: Condition) -> None:
        policy = self._policy_of(condition)
        evaluations = condition.evaluations_with(self._stand_in)
        with blaming(condition.place), condition.importing(), usual_settings():
            if condition.cross_play:
                _check_cross_play(condition, policy)
            columns = ["steps", "seconds", *(CROSS_PLAY_COLUMNS if condition.cross_play else ())]
            for prefix, evaluation in evaluations.items():
                with blaming("evaluate"):
                    brief = dataclasses.replace(evaluation, episodes=1, most_steps=1)
                    report = brief.of(condition.game, policy, condition.algorithm)
                columns += [prefix + name for name in columns_of(report, condition.game, brief)]
            measure = condition.compare.get("measure")
            if evaluations and measure and "extra_time_" not in measure:  # one step solves no case
                checks.one_of("measure to compare:", measure, columns)

    def _policy_of(self, condition: Condition) -> Trained:
        if condition.label not in self._untrained:
            seed = condition.seeds[0]
            request = condition.request(seed, policy_of=self._stand_in)
            origin: Origin | str | None = condition.init
            if source := condition.origin_of(seed):
                earlier = self._stand_in(source)
                origin = Origin(source.name, earlier.description, earlier.weights)
            with blaming(condition.place), condition.importing(), usual_settings():
                trainer, notes = starting.begin(request, origin)
                trainer.worlds.close()
                self._untrained[condition.label] = checkpoint.as_policy(
                    "the policy", trainer, notes
                )
        return self._untrained[condition.label]

    def _stand_in(self, source: Source) -> Trained:
        return self._policy_of(source.condition).named(source.name)


def _check_cross_play(condition: Condition, policy: Trained) -> None:
    options = condition.settled.options
    sides = {seat.team % 2 for seat in options.all_seats if seat.name not in options.bot_names}
    if len(sides) < 2:
        raise ValueError("cross_play needs learners in two or more teams")
    if policy.is_joint and not options.num_teams:
        raise ValueError("cross_play would split a joint policy, as there are no teams")
