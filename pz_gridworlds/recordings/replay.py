"""Reading a recording."""

from __future__ import annotations

import json
import math
import os
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from .. import registry
from ..earlier.options import as_played
from ..earlier.recordings import upgraded_header
from ..engine.definition.game import Game
from ..engine.definition.task import Task
from ..engine.runtime.simulation import Simulation
from ..foundation import checks
from ..foundation.files import PathLike, checked_path, refuse_other_kinds
from ..foundation.serialise import from_plain
from .recorder import ENDINGS, FORMAT, VERSION, step_fields

MAX_BYTES = 2**30


class Replay:
    """The recording at `path`, as frames.

    A frame is a dict of step, time, actions, rewards, scores, events, scene, players, people,
    commands and talk. Frames stay on disk until asked for. A last line that was cut short is left
    out.
    A `game` that has not been registered may be given.

    Attributes:
        seed: That of its first episode, if one was given.
        players: Who was behind each agent at the start.
        people: The agents that people played at the start.
        about: What else its header holds, such as an experiment's round.
    """

    def __init__(self, path: PathLike, game: Game | None = None) -> None:
        self._given = game
        self.path = checked_path(path, "replay", MAX_BYTES)
        refuse_other_kinds(self.path, "replay")
        self._offsets, self._line_numbers, self._steps = array("q"), array("q"), array("q")
        self._talk: dict[int, list[dict[str, Any]]] = {}  # by position
        offset, has_header = 0, False
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                with self._blaming(number):
                    if line.strip() and has_header:
                        self._index(line, offset, number)
                    elif line.strip():
                        self._read_header(line)
                        has_header = True
                offset += len(line)
        if not self._offsets:
            raise ValueError(f"{str(self.path)!r} holds no recorded position")

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, position: int) -> dict[str, Any]:
        with self.path.open("rb") as file:
            file.seek(self._offsets[position])
            frame = self._frame(json.loads(file.readline()))
        return frame | {"talk": self._talk.get(position % len(self), [])}

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self.__getitem__, range(len(self)))

    @cached_property
    def simulation(self) -> Simulation:
        """What `load` moves."""
        with self._blaming(1):
            return Simulation(self.game, self.options)

    def episodes(self) -> list[range]:
        """Returns the positions of each episode. A reset that no step followed is none."""
        steps = self._steps
        restarts = (k for k in range(1, len(steps)) if steps[k] < max(steps[k - 1], 1))
        spans = pairwise([0, *restarts, len(steps)])
        return [range(start, stop) for start, stop in spans if steps[stop - 1]]

    def steps_of(self, episode: range) -> list[int]:
        """Returns the positions of an `episode`, without any that was recorded twice."""
        return [k for k in episode if k == episode.start or self._steps[k] != self._steps[k - 1]]

    def talk_until(self, position: int) -> list[dict[str, Any]]:
        """Returns all that had been said by a `position`, in its episode."""
        start = max(position - self._steps[position], 0)
        return [
            line for at, lines in self._talk.items() if start <= at <= position for line in lines
        ]

    def check_complete(self) -> None:
        """Raise if frames are missing. Whole episodes may then be, or two may look like one."""
        steps = pairwise(self._steps)
        for number, (before, step) in zip(self._line_numbers[1:], steps, strict=True):
            if step not in (0, before, before + 1):
                with self._blaming(number):
                    raise ValueError(
                        f"step {step} follows step {before}, so frames are missing and its "
                        "episodes cannot be counted. Use the whole recording, or only watch this "
                        "one"
                    )

    def load(self, position: int) -> dict[str, Any]:
        """Put `simulation` in the `position` of a frame. Returns that frame."""
        sim = self.simulation
        with self.blaming(position):
            frame = self[position]
            sim.reset(0, scenes=[frame["scene"]], allow_ended=True)
            for key, fields in self._step_fields.items():
                for name in fields.keys() & frame[key].keys():
                    fields[name][...] = frame[key][name]
            sim.agents["reward"][0] = [frame["rewards"].get(name, 0) for name in self._names]
        sim.worlds[0].time, sim.agents["score"][0] = frame["step"], frame["scores"]
        return frame

    def blaming(self, position: int) -> Any:
        """Returns a context in which an error names the line of this `position`."""
        return self._blaming(self._line_numbers[position])

    @cached_property
    def _step_fields(self) -> dict[str, dict[str, Any]]:
        return step_fields(self.simulation)

    def _read_header(self, line: bytes) -> None:
        header = json.loads(line) if FORMAT.encode() in line else None
        if not isinstance(header, dict) or header.get("format") != FORMAT:
            raise ValueError("this is no recording made by pz-gridworlds")
        self.version = header["version"]
        if self.version not in (1, VERSION):
            version = checks.shown(self.version)
            raise ValueError(f"it has format version {version}. Upgrade pz_gridworlds to open it.")
        header = upgraded_header(header)
        try:
            self.game = self._given or registry.find(str(header["game"]))
        except ValueError as error:
            raise ValueError(f"{error} For a game of your own, give its file: --game") from error
        options = as_played(self.game, checks.mapping("options", header["options"]))
        self.options = self.game.make_options(**from_plain(options))
        self.task = Task.of(self.game, self.options)
        self._names = [seat.name for seat in self.options.all_seats]
        self.players = {k: str(v) for k, v in checks.mapping("players", header["players"]).items()}
        self.people = checks.sequence("people", header["people"])
        self.seed, self.started = header["seed"], header["started"]
        self.about = checks.mapping("about", header["about"])

    def _index(self, line: bytes, offset: int, number: int) -> None:
        try:
            entry = checks.mapping("A frame", json.loads(line))
        except (json.JSONDecodeError, UnicodeDecodeError):
            if line.endswith(b"\n"):
                raise
            return
        if "said" in entry:
            agent = checks.one_of("agent", entry["agent"], self._names)
            said = {"agent": agent, "said": str(entry["said"]), "time": _time_of(entry)}
            self._talk.setdefault(max(len(self) - 1, 0), []).append(said)
            return
        self._steps.append(self._frame(entry)["step"])
        self._offsets.append(offset)
        self._line_numbers.append(number)

    def _frame(self, entry: Any) -> dict[str, Any]:
        frame: dict[str, Any] = {
            key: {} for key in ("events", "world_events", "nearest", "endings", "commands")
        }
        frame |= {"players": self.players, "people": self.people, "lent": [], **entry}
        frame |= {"time": _time_of(entry), "finished": entry.get("finished", False)}
        checks.whole_number("step", frame["step"], 0, checks.MAX_STEPS)
        for key in ("actions", "rewards", "scene", "players", "world_events", "nearest"):
            checks.mapping(key, frame[key])
        commands = checks.mapping("commands", frame["commands"], self._names)
        frame["commands"] = {agent: str(command) for agent, command in commands.items()}
        for key in ("people", "lent"):
            checks.sequence(key, frame[key])
        seats = len(self._names)
        for score in (
            *checks.sequence("scores", frame["scores"], seats),
            *frame["rewards"].values(),
        ):
            checks.real_number("A score", score, -math.inf, math.inf)
        for ending in checks.mapping("endings", frame["endings"]).values():
            checks.one_of("ending", ending, ENDINGS)
        for name, values in checks.mapping("events", frame["events"]).items():
            if np.isnan(np.array(checks.sequence("An event", values, seats), float)).any():
                raise ValueError(f"An event must hold numbers, unlike {checks.shown(name)}")
            for seat in values if name in self.game.seat_fields else ():
                checks.whole_number(name, seat, 0, seats - 1)
        return frame

    @contextmanager
    def _blaming(self, number: int) -> Iterator[None]:
        try:
            yield
        except (KeyError, TypeError, ValueError, OSError, OverflowError, RecursionError) as error:
            reason = f"{error} is missing" if isinstance(error, KeyError) else error
            raise ValueError(
                f"Cannot replay {str(self.path)!r}, line {number}: {reason}"
            ) from error


def recordings_in(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """A folder stands for its recordings, in the order of their names."""
    found: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        inside = [each for each in sorted(path.glob("*.jsonl")) if each.stat().st_size]
        if path.is_dir() and not inside:
            raise FileNotFoundError(f"The folder {str(path)!r} holds no recording")
        found += inside or [path]
    if not found:
        raise ValueError("No recording was named")
    return found


def _time_of(entry: Any) -> float | None:
    time = entry.get("time")
    return None if time is None else checks.real_number("time", time, 0, 1e12)
