"""Social dilemmas: the metrics of Perolat et al. (2017), and Schelling diagrams."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import numpy as np

from ..engine.definition.measures import SocialDilemma
from ..policies import Policy
from . import statistics
from .episodes import Totals, Trial
from .returns import figures
from .statistics import Report

SHAPED_DIAGRAM = "The diagram shows shaped returns, which is what the agents are paid."


def measure(trial: Trial, policies: Sequence[Policy], opponents: Sequence[Policy] | None) -> Report:
    """The policies, and then the opponents, share the seats in turn."""
    dilemma = cast(SocialDilemma, trial.game.measures)
    line_up = [*policies, *(opponents or ())]
    totals = trial.play_in_turn(line_up)
    report = {"kind": "dilemma"} | trial.cast(line_up)
    return report | _metrics(totals, dilemma) | figures(totals, dilemma.events)


def _metrics(totals: Totals, dilemma: SocialDilemma) -> Report:
    returns, length = totals["unshaped_reward"], totals["steps"].max(axis=1)
    count = returns.shape[1]

    shares = totals[dilemma.resource] if dilemma.resource else returns.clip(0)
    differences = np.abs(shares[:, :, None] - shares[:, None]).sum(axis=(1, 2))
    equality = 1 - differences / np.maximum(2 * count * shares.sum(axis=1), 1e-300)

    times = totals["times_rewarded"]
    mean_step = totals["sum_of_rewarded_steps"] / np.maximum(times, 1)
    rewarded = (times > 0).sum(axis=1)
    sustainability = (mean_step.sum(axis=1) / np.maximum(rewarded, 1))[rewarded > 0]

    report = {
        **statistics.mean("efficiency", returns.sum(axis=1) / length),
        **statistics.mean("equality", equality),
        **statistics.mean("sustainability", sustainability if rewarded.any() else [0]),
        **statistics.mean("peace", count - totals["steps_away"].sum(axis=1) / length),
    }
    for name, info in dilemma.rates.items():
        report |= statistics.mean(name, totals[info].sum(axis=1) / length)
    for name, info in dilemma.totals.items():
        report |= statistics.mean(name, totals[info].sum(axis=1))
    return report


def schelling(trial: Trial, cooperator: Policy, defector: Policy) -> Report:
    """Each side's mean return, by the number of *other* cooperators (Hughes et al. 2018)."""
    count = trial.options.num_agents
    if count < 2 or trial.options.bots:
        raise ValueError("A Schelling diagram needs two or more agents, and no seats in bots=")
    cooperate, defect, is_shaped = [], [], False
    for cooperators in range(count + 1):
        line_up = [cooperator] * cooperators + [defector] * (count - cooperators)
        totals = trial.split(count + 1).play(line_up)
        returns = totals["return"]
        is_shaped |= not np.allclose(returns, totals["unshaped_reward"])
        if cooperators > 0:
            cooperate.append(returns[:, :cooperators].mean(axis=1))
        if cooperators < count:
            defect.append(returns[:, cooperators:].mean(axis=1))
    report = statistics.mean("cooperate", np.transpose(cooperate))
    report |= statistics.mean("defect", np.transpose(defect))
    report |= {"notes": [SHAPED_DIAGRAM]} if is_shaped else {}

    # A condition holds only where the two intervals lie apart.
    (c_low, c_high), (d_low, d_high) = (_bounds(report, key) for key in ("cooperate", "defect"))
    tempted = d_low > c_high
    conditions = {
        "beats_mutual_defection": c_low[-1] > d_high[0],
        "beats_being_exploited": c_low[-1] > c_high[0],
        "fear": tempted[: count // 2].any(),
        "greed": tempted[(count + 1) // 2 :].any(),
    }
    first, second, fear, greed = conditions.values()
    conditions["is_dilemma"] = first and second and (fear or greed)
    names = {"kind": "schelling", "cooperator": cooperator.name, "defector": defector.name}
    verdicts = {name: bool(holds) for name, holds in conditions.items()}
    return names | report | (verdicts if trial.episodes > 1 else dict.fromkeys(verdicts))


def _bounds(report: Report, key: str) -> statistics.Floats:
    """Where all episodes agreed, the value stands for its interval."""
    bounds = statistics.as_bounds(report[f"{key}_ci"])
    return np.where(np.isnan(bounds), report[key], bounds)
