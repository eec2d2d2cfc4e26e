"""Recordings of format 1, which had no seed, times, people or endings."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..engine.definition.game import Game
from ..engine.runtime.simulation import Simulation

_PERSON = r"you|player [12]"  # as the window named them
_TRIALS = 128
_ENDINGS = {1: "terminated", 2: "truncated"}


def upgraded_header(header: Mapping[str, Any]) -> dict[str, Any]:
    """With all of today's keys. Its `version` stays, since its frames still lack theirs."""
    if header["version"] != 1:
        return dict(header)
    players = header["players"] if isinstance(header["players"], Mapping) else {}
    people = [agent for agent, name in players.items() if re.fullmatch(_PERSON, str(name))]
    return {**header, "seed": None, "started": None, "people": people, "about": {}}


def actions_are_exact(
    sim: Simulation, players: Mapping[str, str], frames: Sequence[Mapping[str, Any]]
) -> bool:
    """A bot that steered by itself left its command, and not the nearest of its seat's actions."""
    game, roster = sim.game, sim.roster
    steered = {a for f in frames for a, action in f["actions"].items() if isinstance(action, list)}
    has_commands = type(game).action_of is not Game.action_of
    may_lend = bool(game.episodes.bots_in_play(sim.options))
    return all(
        roster.action_sets[roster.role_of[roster.seat_of(agent)]].shape
        and not (has_commands and (may_lend or game.has_bot(players.get(agent))))
        for agent in steered
    )


def recover_endings(sim: Simulation, frames: Sequence[dict[str, Any]]) -> bool:
    """Give an episode's frames their `endings`, by playing again each step that may have had any.

    Says whether those were the same, however the dice fell.
    """
    names = sim.roster.names
    trials = Simulation(sim.game, replace(sim.options, bots=None), _TRIALS, play_out=True)
    for before, frame, after in zip(frames, frames[1:], [*frames[2:], None], strict=False):
        if after and after["actions"].keys() == frame["actions"].keys():
            continue
        trials.reset(0, scenes=[before["scene"]] * _TRIALS, allow_ended=True)
        trials.worlds.rows["time"] = before["step"]
        for agent, action in frame["actions"].items():
            group = trials.roster.group_of([trials.roster.seat_of(agent)])
            own = action if group.actions.shape else group.actions.numbers.index(action)  # type: ignore[union-attr]
            trials.write_actions(group, group.checked([[own]] * _TRIALS, trials.ignored()))
        trials.step()
        kinds = trials.agents["finished"] * (1 + trials.agents["cut_short"])
        if (kinds != kinds[0]).any():
            return False
        ended = {name: kind for name, kind in zip(names, kinds[0], strict=True) if kind}
        frame["endings"] = {k: _ENDINGS[ended[k]] for k in frame["actions"] if k in ended}
        if after and frame["endings"].keys() != frame["actions"].keys() - after["actions"].keys():
            return False
    return True
