"""Writing a recording."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..engine.core.fields import Mark
from ..engine.core.records import layout_of
from ..engine.definition.task import Task
from ..engine.definition.world import Agent
from ..engine.runtime.simulation import Simulation, simulation_of
from ..foundation.files import PathLike, check_outputs
from ..foundation.serialise import to_plain
from ..policies.talk import Talk

FORMAT, VERSION = "pz_gridworlds replay", 2
ENDINGS = ("terminated", "truncated")


class Recorder:
    """Records an environment. Call `add` after each reset and step.

    Args:
        env: An environment, or a batch, of which it records the first world.
        path: The file to write.
        players: Who is behind each agent.
        people: The agents that people play.
        about: Whatever else the header is to hold, ready for JSON.
        overwrite: Whether to replace an existing file, which is otherwise refused.
        talk: A match's, whose lines and commands are then written too.
    """

    def __init__(
        self,
        env: Any,
        path: PathLike,
        players: Mapping[str, str] | None = None,
        *,
        people: Sequence[str] = (),
        about: Mapping[str, Any] | None = None,
        overwrite: bool = False,
        talk: Talk | None = None,
    ) -> None:
        check_outputs(path, overwrite=overwrite)
        sim = self._sim = simulation_of(env)
        options = to_plain(sim.options)
        self._header = {
            "format": FORMAT,
            "version": VERSION,
            "game": sim.game.id,
            "task": str(Task.of(sim.game, sim.options)),
            "options": options,
            "started": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "players": {**options.get("bots", {}), **(players or {})},
            "people": list(people),
            "about": dict(about or {}),
        }
        json.dumps(self._header)  # raises before any file is replaced
        self._start, self._options = time.monotonic(), sim.options
        self._file = open(path, "w", encoding="utf-8")  # noqa: SIM115  (`close` closes it)
        self._has_header = False
        self._acting: list[int] = []
        self._fields = step_fields(sim)
        self._talk, self._lines_written = talk or Talk(), 0

    def add(
        self, players: Mapping[str, str] | None = None, people: Sequence[str] | None = None
    ) -> None:
        """Write the present position, with any `players` and `people` that have changed."""
        if self._has_header:  # these lines belong to the last position
            self.add_talk()
        self._sim.fetch()
        sim, w = self._sim, self._sim.worlds[0]
        agents = list(w.agents)
        acted = {sim.roster.names[k]: agents[k] for k in self._acting} if w.time else {}
        frame = {
            "step": w.time,
            "time": self._now(),
            "actions": {name: sim.game.action_of(agent) for name, agent in acted.items()},
            "rewards": {name: agent.reward for name, agent in acted.items()},
            "scores": [agent.score for agent in agents],
            "events": _unless_zero(self._fields["events"]),
            "scene": sim.scene(),
        }
        seldom = {
            "world_events": _unless_zero(self._fields["world_events"]),
            "nearest": self._nearest(acted, frame["actions"]),
            "lent": [name for name, agent in acted.items() if agent.bot != agent.seated_bot],
            "endings": {
                k: ENDINGS[agent.cut_short] for k, agent in acted.items() if agent.finished
            },
            "finished": w.done,
            "commands": w.time and {sim.roster.names[k]: c for k, c in self._talk.commands.items()},
        }
        frame |= {key: value for key, value in seldom.items() if value}
        if not w.time:
            frame["seed"] = sim.seed
        if sim.options is not self._options and sim.options != self._options:
            frame["changed_options"] = True
        for key, now in (("players", players), ("people", people)):
            if now is not None and now != self._header[key]:
                frame[key] = now
        self._write(frame)
        self._acting = [agent.index for agent in agents if not agent.finished]

    def say(self, agent: str, text: str) -> None:
        """Write a line of `text` that an `agent` has said in the present position."""
        self._write_line(self._sim.worlds[0].time, agent, text)

    def add_talk(self) -> None:
        """Write the lines of its `talk` that are new."""
        for step, seat, text in self._talk.lines[self._lines_written :]:
            self._write_line(step, self._sim.roster.names[seat], text)
        self._lines_written = len(self._talk.lines)

    def close(self) -> None:
        """Close the file."""
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _now(self) -> float:
        return round(time.monotonic() - self._start, 3)

    def _write_line(self, step: int, agent: str, text: str) -> None:
        self._write({"step": step, "time": self._now(), "agent": agent, "said": text})

    def _nearest(self, acted: Mapping[str, Any], chosen: Mapping[str, Any]) -> dict[str, Any]:
        """For bots that steer more finely than their seats' actions: the nearest of those."""
        sim, roster, nearest = self._sim, self._sim.roster, {}
        for name, agent in acted.items() if sim.game.has_controls else ():
            own, role = np.s_[:1, [agent.index]], roster.roles[roster.role_of[agent.index]]
            options = sim.options.for_role(role)
            taken = sim.game.actions_taken(sim.agents[own], sim.controls_as_chosen[own], options)
            if (action := taken[0, 0].tolist()) != chosen[name]:
                nearest[name] = action
        return nearest

    def _write(self, line: dict[str, Any]) -> None:
        """The header waits for the first reset, which brings the seed."""
        lines = [line] if self._has_header else [self._header | {"seed": self._sim.seed}, line]
        self._has_header = True
        self._file.writelines(json.dumps(each, separators=(",", ":")) + "\n" for each in lines)
        self._file.flush()


def step_fields(sim: Simulation) -> dict[str, dict[str, NDArray[Any]]]:
    """What sensors and captions may read, and no scene holds: live views of the first world's.

    They are by a frame's key, and then by the field's name.
    """
    views, game = sim.worlds.state(), sim.game
    of_agent, of_world = (
        [
            name
            for name, field in layout.fields.items()
            if Mark.PER_STEP in field.marks and field.form != "list" and not field.record
            if name not in layout_of(Agent).fields
        ]
        for layout in (game.agent_layout, layout_of(game.world))
    )
    captioned = [info for info in game.guide.captions if info in game.agent_layout.fields]
    return {
        "events": {k: views[f"agents.{k}"][0] for k in (*of_agent, *captioned, *game.seat_fields)},
        "world_events": {name: views[name][0, ...] for name in of_world},
    }


def _unless_zero(fields: Mapping[str, NDArray[Any]]) -> dict[str, Any]:
    return {name: values.tolist() for name, values in fields.items() if values.any()}
