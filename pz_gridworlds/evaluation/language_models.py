"""What an evaluation does otherwise when a text player takes part."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..policies import Bot
from ..text import TextPlayer
from .statistics import Report

EPISODES, MOST_STEPS = 3, 200  # by default, since every call costs
BASELINES = ("random", "idle")


@dataclass(frozen=True, eq=False)
class Baseline(Bot):
    """A bot in a text player's seats. Unlike a `Bot`, it is not its namesake among opponents."""

    __eq__, __hash__ = object.__eq__, object.__hash__


def notes_on_defaults(*, has_episodes: bool, has_limit: bool) -> list[str]:
    """On those that apply, given what the user has stated."""
    notes = []
    if not has_episodes:
        notes.append(f"With a text player, {EPISODES} episodes are played. For more, set episodes.")
    if not has_limit:
        notes.append(
            f"With a text player, episodes end by {MOST_STEPS} steps. For more, set max_cycles."
        )
    return notes


def spent(players: Sequence[TextPlayer], since: Report | None = None) -> Report:
    """Their calls and invalid replies so far, or `since` an earlier result of this."""
    calls, invalid = sum(p.calls for p in players), sum(p.invalid for p in players)
    if since:
        calls, invalid = calls - since["calls"], invalid - since["invalid_replies"]
    percent = 100 * invalid / calls if calls else 0.0
    return {"calls": calls, "invalid_replies": invalid, "invalid_percent": percent}


def account(players: Sequence[TextPlayer]) -> Report:
    """Of all together, and if there are several, of each."""
    each = [{"policy": player.name, **spent([player])} for player in players]
    return spent(players) | ({"text_players": each} if len(players) > 1 else {})


def headline(report: Report) -> dict[str, Any]:
    """What a baseline is compared by: the first policy's own score, in each test that it met."""
    if "scenarios" in report:
        scores = {name: each["score"] for name, each in report["scenarios"].items()}
        return {"score": report["score"], "scenarios": scores}
    figures = {"own_return": report["own_return"]} if "own_return" in report else {}
    return figures | ({"cross_play": report["cross_play"][0]} if "cross_play" in report else {})
