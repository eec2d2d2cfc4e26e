"""The stages that run a game's rules: taking actions, bots' choices, a step and a reset."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..core.fields import Constant, Domain, Wide
from ..core.kernels import kernel
from ..core.primitives import clear_episode_fields, clear_step_fields, is_checked, suspicion
from ..core.reports import write_report
from ..core.spans import Span
from ..core.stages import Job, Work
from ..definition.actions import MAX_ACTIONS
from ..definition.game import Kernel
from ..definition.world import (
    Agent,
    ContinuousAgent,
    World,
    has_left,
    is_alive,
    random_bot,
    redraw_colour,
    settle,
)

CLEAR, POPULATE = 1, 2
_suspect_action = suspicion(Domain.ACTION)


class Resetting(Job):
    halves: Constant[int]  # CLEAR, POPULATE or both. A scene is written between them


def resetter(clear: Kernel, prepare: Kernel, reset: Kernel, after: Kernel) -> Work:
    @kernel
    def reset_world(w: World, job: Resetting, part: int, array: Span[int]) -> None:
        if job.halves & CLEAR:
            clear_episode_fields(w)
            for agent in w.agents:
                agent.bot = agent.seated_bot
                agent.colour = agent.index
            for agent in w.agents:
                redraw_colour(w, agent)
            clear(w)
        if job.halves & POPULATE:
            prepare(w)
            reset(w)
            after(w)
            clear_step_fields(w)
            for agent in w.agents:
                agent.alive, agent.sits_out = is_alive(agent), agent.finished

    return reset_world


class Stepping(Job):
    slots: Constant[Wide]  # the agents of all worlds
    done_at: Constant[Wide]  # where `world_done` starts in the report


def stepper(keep_choice: Kernel, step: Kernel, after: Kernel, shape: Kernel) -> Work:
    @kernel
    def step_world(w: World, job: Stepping, part: int, report: Span[int]) -> None:
        """A world that was done already stands still."""
        clear_step_fields(w)
        if not w.done:
            for agent in w.agents:
                keep_choice(agent)
            step(w)
            after(w)
            for agent in w.agents:
                if has_left(agent):
                    agent.reward = agent.bonus = 0
                agent.unshaped_reward = agent.reward
                agent.reward += agent.bonus
            shape(w)
            settle(w)
        else:
            for agent in w.agents:
                agent.alive = False
        for agent in w.agents:
            write_report(agent, report, w.index * len(w.agents) + agent.index, job.slots)
        report[job.done_at + w.index] = w.done

    return step_world


class Choosing(Job):
    bot: Constant[int]
    actions: Constant[Wide]  # a bit for each of the game's


def chooser(act: Kernel) -> Work:
    @kernel
    def choose(w: World, job: Choosing, part: int, array: Span[int]) -> None:
        for agent in w.agents:
            if agent.bot == job.bot and agent.on_board and not agent.finished:
                act(w, agent)
                if _suspect_action(0) and not _is_action(agent, job.actions):
                    raise ValueError(
                        "The bot has chosen an action that the game lacks. "
                        "If its choice may be UNDECIDED, test for that first."
                    )
                if not agent.allowed_actions >> agent.action & 1:
                    random_bot(w, agent)

    return choose


@kernel
def _is_action(agent: Agent, actions: int) -> bool:
    known = actions | agent.allowed_actions
    return 0 <= agent.action < MAX_ACTIONS and known >> agent.action & 1 == 1


def users_bot(act: Callable[[World, Any], object], has_controls: bool) -> Kernel:
    """It must set its action. Like a caller's, its controls are clipped."""
    clip = _clip_controls if has_controls else _no_controls

    @kernel
    def act_and_clip(w: World, agent: Any) -> None:
        answer = act(w, agent)
        if is_checked() and answer is not None and not _suspect_action(0):
            raise TypeError("A bot sets agent.action. What it returns is ignored.")
        clip(w, agent)

    return act_and_clip


@kernel
def _clip_controls(w: World, agent: ContinuousAgent) -> None:
    for control in range(agent.num_controls):
        at = 2 * (agent.index * len(agent.controls) + control)
        low, high = w.control_ranges[at], w.control_ranges[at + 1]
        agent.controls[control] = min(max(agent.controls[control], low), high)


@kernel
def _no_controls(w: World, agent: Any) -> None:
    pass
