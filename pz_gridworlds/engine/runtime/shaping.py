"""Reward shaping for every game: a common purse, inequity aversion, social value orientation.

Agents compare their smoothed rewards, after Hughes et al. (2018) and McKee et al. (2020).
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..core.kernels import kernel
from ..definition.options import SHAPING_SWITCHES, Options
from ..definition.world import Agent, World, has_left


def is_shaped(by_role: Sequence[Options]) -> bool:
    return any(getattr(options, name) for options in by_role for name in SHAPING_SWITCHES)


def has_bonus(by_role: Sequence[Options]) -> bool:
    """Whether any of the game's own options for shaping is on."""
    own = by_role[0].shaping_names() - Options.shaping_names()
    return any(getattr(options, name) for options in by_role for name in own)


@kernel
def shape_rewards(w: World) -> None:
    """One that finished in an earlier step counts as earning nothing, and is paid nothing."""
    total, count = 0.0, 0
    for agent in w.agents:
        agent.smoothed_reward = w.options.reward_smoothing * agent.smoothed_reward + agent.reward
        total += agent.reward
        count += not agent.sits_out
    for agent in w.agents:
        if has_left(agent):
            continue
        if w.options.collective_reward:
            agent.reward = total  # all are now equal, so there is nothing to compare
        elif count > 1:
            _compare(w, agent, count - 1)


@kernel
def _compare(w: World, agent: Agent, others: int) -> None:
    o, own, theirs = agent.options, agent.smoothed_reward, 0.0
    for other in w.agents:
        if other is not agent and not other.sits_out:
            theirs += other.smoothed_reward
            ahead = own - other.smoothed_reward
            cost = o.inequity_beta * ahead if ahead > 0 else -o.inequity_alpha * ahead
            agent.reward -= cost / others
    is_socialjax = w.options.svo_form == "socialjax"
    if o.svo_weight != 0 and (own != 0 or theirs != 0 or is_socialjax):
        angle = math.atan2(theirs / others, own)  # 0 where nobody has earned
        weight = o.svo_weight * (others + 1 if is_socialjax else 1)
        agent.reward -= weight * abs(math.radians(o.svo_angle) - angle)
