"""Recordings: a line of JSON for the options, then one for each position.

They hold scenes, not seeds, so they outlive any change to the random streams.
"""

from __future__ import annotations

import json
import math
from array import array
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from typing import Any, Self

from .. import registry
from ..earlier.options import as_played
from ..engine.definition.task import Task
from ..engine.runtime.simulation import Simulation, simulation_of
from ..foundation import checks
from ..foundation.files import PathLike, check_outputs, checked_path, refuse_other_kinds
from ..foundation.serialise import from_plain, to_plain

FORMAT, VERSION = "pz_gridworlds replay", 1
MAX_BYTES = 2**30


class Recorder:
    """Records an environment. Call `add` after each reset and step.

    Args:
        env: An environment, or a batch, of which it records the first world.
        path: The file to write.
        players: Who is behind each agent.
        overwrite: Whether to replace an existing file, which is otherwise refused.
    """

    def __init__(
        self,
        env: Any,
        path: PathLike,
        players: Mapping[str, str] | None = None,
        *,
        overwrite: bool = False,
    ) -> None:
        check_outputs(path, overwrite=overwrite)
        sim = self._sim = simulation_of(env)
        options = to_plain(sim.options)
        players = {**options.get("bots", {}), **(players or {})}
        self._file = open(path, "w", encoding="utf-8")  # noqa: SIM115  (`close` closes it)
        self._playing: list[int] = []
        header = {"format": FORMAT, "version": VERSION, "game": sim.game.id}
        with ExitStack() as on_failure:
            on_failure.push(self)
            self._write(header | {"options": options, "players": players})
            on_failure.pop_all()

    def add(self) -> None:
        """Write the present position."""
        self._sim.fetch()
        sim, names, w = self._sim, self._sim.roster.names, self._sim.worlds[0]
        acted = [w.agents[seat] for seat in self._playing] if w.time else []
        events = {info: sim.agents[info][0].tolist() for info in _captioned(sim)}
        self._write(
            {
                "step": w.time,
                "actions": {names[agent.index]: sim.game.action_of(agent) for agent in acted},
                "rewards": {names[agent.index]: agent.reward for agent in acted},
                "scores": [agent.score for agent in w.agents],
                "events": {info: values for info, values in events.items() if any(values)},
                "scene": sim.scene(),
            }
        )
        self._playing = [agent.index for agent in w.agents if not agent.finished]

    def close(self) -> None:
        """Close the file."""
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _write(self, line: dict[str, Any]) -> None:
        print(json.dumps(line, separators=(",", ":")), file=self._file, flush=True)


class Replay:
    """The recording at `path`, as frames.

    A frame is a dict of step, actions, rewards, scores, events and scene. Frames stay on disk until
    asked for. A last line that was cut short is left out.
    """

    def __init__(self, path: PathLike) -> None:
        self._path = checked_path(path, "replay", MAX_BYTES)
        refuse_other_kinds(self._path, "replay")
        self._offsets, self._line_numbers = array("q"), array("q")
        offset, has_header = 0, False
        with self._path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.strip() and not has_header:
                    with self._blaming(number):
                        self._read_header(line)
                    has_header = True
                elif line.strip() and self._is_whole(line, number):
                    self._offsets.append(offset)
                    self._line_numbers.append(number)
                offset += len(line)
        if not self._offsets:
            raise ValueError(f"{str(self._path)!r} holds no recorded position")

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, position: int) -> dict[str, Any]:
        with self._path.open("rb") as file:
            file.seek(self._offsets[position])
            return self._frame(file.readline())

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self.__getitem__, range(len(self)))

    def episodes(self) -> list[range]:
        """Returns the positions of each episode. A reset that no step followed is none."""
        steps = [frame["step"] for frame in self]
        restarts = (k for k in range(1, len(steps)) if steps[k] < max(steps[k - 1], 1))
        spans = pairwise([0, *restarts, len(steps)])
        return [range(start, stop) for start, stop in spans if steps[stop - 1]]

    def _check_complete(self) -> None:
        """Where frames are missing, whole episodes may be, or two may look like one."""
        steps = pairwise(frame["step"] for frame in self)
        for number, (before, step) in zip(self._line_numbers[1:], steps, strict=True):
            if step not in (0, before, before + 1):
                with self._blaming(number):
                    raise ValueError(
                        f"step {step} follows step {before}, so frames are missing and its "
                        "episodes cannot be counted. Use the whole recording, or watch this one "
                        "without --json"
                    )

    def load(self, position: int) -> None:
        """Put `simulation` in the position of a frame."""
        with self._blaming(self._line_numbers[position]):
            frame, sim = self[position], self.simulation
            sim.reset(0, scenes=[frame["scene"]], allow_ended=True)
            for info in _captioned(sim):
                if info in frame["events"]:
                    sim.agents[info][0] = frame["events"][info]
        sim.worlds[0].time, sim.agents["score"][0] = frame["step"], frame["scores"]

    def _read_header(self, line: bytes) -> None:
        header = json.loads(line) if FORMAT.encode() in line else None
        if not isinstance(header, dict) or header.get("format") != FORMAT:
            raise ValueError("this is no recording made by pz-gridworlds")
        if header["version"] != VERSION:
            version = checks.shown(header["version"])
            raise ValueError(f"it has format version {version}. Upgrade pz_gridworlds to open it.")
        try:
            self.game = registry.find(str(header["game"]))
        except ValueError as error:
            raise ValueError(f"{error} For a game of your own, give its file: --game") from error
        options = as_played(self.game, checks.mapping("options", header["options"]))
        self.options = self.game.make_options(**from_plain(options))
        self.task = Task.of(self.game, self.options)
        self.players = {k: str(v) for k, v in checks.mapping("players", header["players"]).items()}
        self.simulation = Simulation(self.game, self.options)

    def _is_whole(self, line: bytes, number: int) -> bool:
        with self._blaming(number):
            try:
                self._frame(line)
            except json.JSONDecodeError:
                if line.endswith(b"\n"):
                    raise
                return False
        return True

    def _frame(self, line: bytes) -> dict[str, Any]:
        frame = {"events": {}, **checks.mapping("A frame", json.loads(line))}
        checks.whole_number("step", frame["step"], 0, checks.MAX_STEPS)
        for score in checks.sequence("scores", frame["scores"], self.options.num_agents):
            checks.real_number("A score", score, -math.inf, math.inf)
        for values in checks.mapping("events", frame["events"]).values():
            for value in checks.sequence("An event", values, self.options.num_agents):
                checks.real_number("An event", float(value), -math.inf, math.inf)
        for key in ("actions", "rewards", "scene"):
            checks.mapping(key, frame[key])
        return frame

    @contextmanager
    def _blaming(self, number: int) -> Iterator[None]:
        try:
            yield
        except (KeyError, TypeError, ValueError, OSError, OverflowError, RecursionError) as error:
            reason = f"{error} is missing" if isinstance(error, KeyError) else error
            raise ValueError(
                f"Cannot replay {str(self._path)!r}, line {number}: {reason}"
            ) from error


def _captioned(sim: Simulation) -> list[str]:
    """The infos that the window announces. A scene does not hold them, since they last one step."""
    fields = sim.agents.dtype.names or ()
    return [info for info in sim.game.guide.captions if info in fields]
