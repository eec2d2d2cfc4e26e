"""Recordings as a CSV file."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..engine.core.fields import Mark
from ..engine.definition.figures import Chain, Circle
from ..engine.grid.cells import DIRECTIONS
from ..engine.plane import PlaneGame
from ..foundation.files import write_atomically
from .replay import Replay

_ABOUT = ("room", "round", "place", "practice")
_LENT = "a bot of the game"


def write_table(replays: Sequence[Replay], path: Path) -> None:
    """A row for each step and agent. On an error, nothing is written."""
    text = io.StringIO(newline="")
    columns = dict.fromkeys(column for replay in replays for column in _columns(replay))
    table = csv.DictWriter(text, list(columns))
    table.writeheader()
    for replay in replays:
        replay.check_complete()
        for row in _rows(replay):
            table.writerow({column: as_cell(value) for column, value in row.items()})
    write_atomically(path, text.getvalue().encode(errors="replace"))


def as_cell(value: Any) -> Any:
    """A spreadsheet takes a text with some first letters for a formula, unless a quote leads."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def _columns(replay: Replay) -> list[str]:
    place = (
        ["x", "y", "heading"] if isinstance(replay.game, PlaneGame) else ["row", "col", "facing"]
    )
    return [
        *(
            "recording",
            "task",
            *_ABOUT,
            "episode",
            "finished",
            "step",
            "time",
            "agent",
            "player",
            "human",
        ),
        *("action", "reward", "score", "said", "command", *place, *_events(replay).values()),
    ]


def _events(replay: Replay) -> dict[str, str]:
    """By each of the game's events, its column. Format 1 kept only those that have captions."""
    layout, captions = replay.game.agent_layout, replay.game.guide.captions
    events = (name for name in layout.marked(Mark.INFO) if name in layout.marked(Mark.PER_STEP))
    return {name: f"event_{name}" for name in events if replay.version > 1 or name in captions}


def _rows(replay: Replay) -> Iterator[dict[str, Any]]:
    about = {key: replay.about.get(key) for key in _ABOUT}
    sim, events = replay.simulation, _events(replay)
    for number, episode in enumerate(replay.episodes()):
        first, *positions = replay.steps_of(episode)
        # Format 1 does not say.
        is_finished = replay[episode[-1]]["finished"] if replay.version > 1 else None
        common = {
            "recording": replay.path.name,
            "task": str(replay.task),
            **about,
            "episode": number,
            "finished": is_finished,
        }
        talk = replay[first]["talk"]
        for position in positions:
            frame, w = replay.load(position), sim.worlds[0]
            if position == positions[-1]:  # no step follows these lines
                talk = [*talk, *frame["talk"]]
            for seat, name in enumerate(sim.roster.names):
                yield {
                    **common,
                    "step": frame["step"],
                    "time": frame["time"],
                    "agent": name,
                    "player": _LENT if name in frame["lent"] else frame["players"].get(name),
                    "human": name in frame["people"] and name in frame["actions"],
                    "action": _action(replay, frame["actions"].get(name)),
                    "reward": frame["rewards"].get(name, 0),
                    "score": frame["scores"][seat],
                    "said": "\n".join(line["said"] for line in talk if line["agent"] == name),
                    "command": frame["commands"].get(name),
                    **(
                        _place(sim.game.figure(w, w.agents[seat]))
                        if w.agents[seat].on_board
                        else {}
                    ),
                    **{column: +getattr(w.agents[seat], key) for key, column in events.items()},
                }
            talk = frame["talk"]


def _action(replay: Replay, action: Any) -> Any:
    """Its name, or the numbers of a continuous one."""
    named = (each.name.lower() for each in replay.game.all_actions if each == action)
    return next(named, action)


def _place(figure: Any) -> dict[str, Any]:
    if isinstance(figure, Circle):
        return {"x": figure.x, "y": figure.y, "heading": figure.heading}
    row, col = figure.cells[0] if isinstance(figure, Chain) else figure[:2]
    facing = None if figure.facing is None else DIRECTIONS[figure.facing]
    return {"row": row, "col": col, "facing": facing}
