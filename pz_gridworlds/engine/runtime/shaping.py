"""Reward shaping for every game: a common purse, inequity aversion, social value orientation.

Agents compare their smoothed rewards, after Hughes et al. (2018) and McKee et al. (2020).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from ..core.kernels import kernel
from ..core.usage import attributes_read
from ..definition.options import Options
from ..definition.world import Agent, World

_SWITCHES = ("collective_reward", "inequity_alpha", "inequity_beta", "svo_weight")
SHAPING_OPTIONS = (*_SWITCHES, "reward_smoothing", "svo_angle")


def is_shaped(by_role: Sequence[Options], step: Callable[..., None]) -> bool:
    """Rules that read an option of this name, declared by their own game, shape for themselves."""
    switched_on = {name for name in _SWITCHES for options in by_role if getattr(options, name)}
    subclasses = (cls for cls in type(by_role[0]).__mro__ if cls is not Options)
    declared = {name for cls in subclasses for name in vars(cls)}
    return bool(switched_on) and not (switched_on & declared & attributes_read(step))


@kernel
def shape_rewards(w: World) -> None:
    """One that finished in an earlier step counts as earning nothing, and is paid nothing."""
    total, count = 0.0, 0
    for agent in w.agents:
        agent.smoothed_reward = w.options.reward_smoothing * agent.smoothed_reward + agent.reward
        total += agent.reward
        count += not agent.sits_out
    for agent in w.agents:
        if agent.finished and not (agent.terminated or agent.truncated):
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
    if o.svo_weight != 0 and (own != 0 or theirs != 0):
        angle = math.atan2(theirs / others, own)
        agent.reward -= o.svo_weight * abs(math.radians(o.svo_angle) - angle)
