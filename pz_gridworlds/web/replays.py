"""A recording as one HTML file."""

from __future__ import annotations

from ..recordings.replay import Replay
from ..rooms.knowledge import whole_view
from ..rooms.scores import Scoreboard
from .document import document
from .screen import Screen


def replay_page(replay: Replay) -> str:
    """It holds the messages that a spectator would have been sent."""
    sim, screen, messages = replay.simulation, Screen(), []
    scores, names, episodes = Scoreboard(sim), sim.roster.names, replay.episodes()
    positions = [k for episode in episodes for k in replay.steps_of(episode)] or [0]
    screen.show_game(sim)
    screen.show(pace=1 / sim.game.steps_per_second)
    for position in positions:
        frame, view = replay.load(position), whole_view(sim)
        players = {agent: str(name) for agent, name in frame["players"].items()}
        people = {
            k: players.get(name, name) for k, name in enumerate(names) if name in frame["people"]
        }
        screen.show_view(view, people)
        screen.show_scores(view, scores, players)
        screen.show(status=scores.verdict() if frame["finished"] else "")
        screen.show(commands={names.index(k): text for k, text in frame["commands"].items()})
        screen.append("talk", [[line["agent"], line["said"]] for line in frame["talk"]])
        messages.append(screen.take())
    return document("replay.js", messages)
