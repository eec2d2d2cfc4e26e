"""The loops that run one world's rules over a batch.

They are templates: `bind` copies each, with a game's kernels in place of the
names declared below. Worlds arrive as an array of their addresses.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..core.primitives import clear_episode_fields, clear_step_fields, span_of
from ..core.reports import write_report
from ..definition.world import Agent, World, is_alive, random_bot, redraw_colour, settle

Addresses = NDArray[np.int64]

open_world: Callable[[int], World]
clear: Callable[[World], None]
prepare: Callable[[World], None]
reset: Callable[[World], None]
step: Callable[[World], None]
note_rewards: Callable[[World], None]
shape: Callable[[World], None]
act: Callable[[World, Agent], None]

CLEAR, POPULATE = 1, 2


def reset_loop(addresses: Addresses, stages: int) -> None:
    """A scene is written between the two stages."""
    for address in span_of(addresses):
        w = open_world(address)
        if stages & CLEAR:
            clear_episode_fields(w)
            for agent in w.agents:
                agent.bot = agent.seated_bot
                agent.colour = agent.index
            for agent in w.agents:
                redraw_colour(w, agent)
            clear(w)
        if stages & POPULATE:
            prepare(w)
            reset(w)
            clear_step_fields(w)
            for agent in w.agents:
                agent.alive, agent.sits_out = is_alive(agent), agent.finished


def step_loop(addresses: Addresses, report: NDArray[np.uint8], slots: int) -> int:
    """Returns how many worlds are done. One that was done already stands still."""
    done = 0
    for address in span_of(addresses):
        w = open_world(address)
        clear_step_fields(w)
        if not w.done:
            step(w)
            note_rewards(w)
            shape(w)
            settle(w)
        else:
            for agent in w.agents:
                agent.alive = False
        if slots:
            for agent in w.agents:
                write_report(agent, span_of(report), w.index * len(w.agents) + agent.index, slots)
        done += w.done
    return done


def bot_loop(addresses: Addresses, bot: int) -> None:
    for address in span_of(addresses):
        w = open_world(address)
        for agent in w.agents:
            if agent.bot == bot and agent.on_board and not agent.finished:
                act(w, agent)
                if not agent.allowed_actions >> agent.action & 1:
                    random_bot(w, agent)
