"""`load_recordings`: recordings as the arrays that `rollouts` gives."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .earlier.recordings import actions_are_exact, recover_endings
from .engine.definition.actions import Controls
from .engine.definition.observations import Sensors, fitted
from .engine.definition.roster import Group
from .engine.sensors.observer import Observer, sensor_bytes
from .evaluation.rollouts import joiner
from .foundation import checks
from .foundation.files import PathLike
from .recordings.recorder import step_fields
from .recordings.replay import Replay, recordings_in


def load_recordings(
    paths: PathLike | Iterable[PathLike], observation: Sensors | None = None
) -> dict[str, Any]:
    """Read recordings as data. See docs/recordings.md.

    Args:
        paths: A recording, a folder of them, or a list of either. Their agents and spaces must
            agree.
        observation: Other sensors, in place of those that the agents had.

    Returns:
        The arrays of `rollouts`, with each episode in turn, and `human`, which says in which of
        the `active` steps a person chose the action.
    """
    readers = [_Reader(Replay(path), observation) for path in recordings_in(paths)]
    first, *others = readers
    for other in others:
        if other.spaces != first.spaces:
            raise ValueError(
                f"{str(first.replay.path)!r} and {str(other.replay.path)!r} differ in their games, "
                f"agents or spaces: they hold {first.replay.task} and {other.replay.task}. "
                "Load them apart"
            )
    episodes = [(reader, positions) for reader in readers for positions in reader.episodes]
    if not episodes:
        raise ValueError(f"No step was played in {str(first.replay.path)!r}")
    steps = max(len(positions) for _, positions in episodes) - 1
    if (size := len(episodes) * steps * first.step_bytes) > checks.MAX_BATCH_BYTES:
        raise ValueError(
            f"These recordings would take {size / 2**30:,.1f} GiB, and the limit is "
            f"{checks.MAX_BATCH_BYTES // 2**30} GiB. Load fewer, or with smaller observations."
        )
    arrays: dict[str, Any] = {}
    for number, (reader, positions) in enumerate(episodes):
        for step, values in enumerate(reader.read(positions)):
            for name, value in values.items():
                is_obs = name == "obs"  # which has the start too
                lead = len(episodes), steps + is_obs
                _put(arrays, name, value, lead, (number, step - (not is_obs)))
    return arrays


class _Reader:
    """One recording's steps, each as arrays that are led by (1, agents)."""

    def __init__(self, replay: Replay, observation: Sensors | None) -> None:
        replay.check_complete()
        self.replay, self.episodes = replay, [*map(replay.steps_of, replay.episodes())]
        sim = self._sim = replay.simulation
        roster = sim.roster
        seats = ([s for s, own in enumerate(roster.role_of) if own == r] for r in {*roster.role_of})
        self._roles = [
            replace(role, observation=fitted(observation or role.observation, role.actions))
            for role in map(roster.group_of, sorted(seats))
        ]
        self._observers = self._new_observers()
        spaces = [
            (o.space(), r.actions.space())
            for o, r in zip(self._observers, self._roles, strict=True)
        ]
        self._join = joiner(self._roles, is_alike=all(own == spaces[0] for own in spaces))
        shapes = [
            {name: sensor.shape(sim.game, sim.options) for name, sensor in observer.sensors.items()}
            for observer in self._observers
        ]
        self.spaces = replay.game.id, roster.names, shapes, [actions for _, actions in spaces]
        self.step_bytes = sum(
            len(role.seats) * sensor_bytes(role.observation, sim.game, sim.options) // 2
            for role in self._roles
        )
        self._probes = self._new_observers() if replay.version == 1 else []

    def read(self, positions: Sequence[int]) -> Iterable[dict[str, Any]]:
        replay, names = self.replay, self._sim.roster.names
        frames = [replay[position] for position in positions]
        with replay.blaming(positions[0]):
            if frames[0]["step"]:
                raise ValueError("the recording starts in the middle of an episode")
            if any(frame.get("changed_options") for frame in frames):
                raise ValueError("options were changed in play, so observations cannot be rebuilt")
            if replay.version == 1:
                if not actions_are_exact(self._sim, replay.players, frames):
                    raise _inexact("what its bots' steering came to as actions")
                if not recover_endings(self._sim, frames):
                    raise _inexact("whether chance ended this episode")

        def among(agents: Iterable[str]) -> NDArray[np.bool_]:
            return np.isin([names], list(agents))

        for position, frame in zip(positions, frames, strict=True):
            acted = frame if frame["step"] else frames[1]
            active = among(acted["actions"]) & ~among(acted["lent"])
            endings = np.array([[frame["endings"].get(name, "") for name in names]])
            replay.load(position)
            self._sim.agents["finished"] |= endings != ""  # an episode's last scene does not say
            with replay.blaming(position):
                values = {"obs": self._join(self._observe(), active)}
                if frame["step"]:
                    values |= {
                        "actions": self._join([_actions(r, frame) for r in self._roles], active),
                        "rewards": np.where(active, self._sim.agents["reward"], 0).astype(
                            np.float32
                        ),
                        "terminated": active & (endings == "terminated"),
                        "truncated": active & (endings == "truncated"),
                        "active": active,
                        "human": active & among(frame["people"]),
                    }
            yield values

    def _new_observers(self) -> list[Observer]:
        return [Observer(self._sim.mount, role.observation, role.seats) for role in self._roles]

    def _observe(self) -> list[Any]:
        """Format 1 lacks some fields, so a second reading shows whether the sensors need them."""
        seen = [observer.read(range(1)) for observer in self._observers]
        if self._probes:
            fixed = self._sim.game.seat_fields if self._sim.options.num_agents == 1 else ()
            for fields in step_fields(self._sim).values():
                for name in fields.keys() - {*fixed}:
                    fields[name][...] = fields[name] == 0
            for probe, arrays in zip(self._probes, seen, strict=True):
                if not all(map(np.array_equal, probe.read(range(1)), arrays)):
                    raise _inexact("all that these sensors read")
        return [o.pack(arrays) for o, arrays in zip(self._observers, seen, strict=True)]


def _inexact(missing: str) -> ValueError:
    return ValueError(
        f"a recording of format 1 does not hold {missing}, so the arrays would not be exact. "
        "`replay --csv` still reads it"
    )


def _actions(role: Group, frame: dict[str, Any]) -> NDArray[Any]:
    """In the role's own space."""
    allowed, chosen = role.actions, {**frame["actions"], **frame["nearest"]}
    if isinstance(allowed, Controls):
        rows = [chosen.get(agent, allowed.low)[: len(allowed.names)] for agent in role.agents]
        return np.array([rows], float).clip(allowed.low, allowed.high).astype(np.float32)
    positions = {number: position for position, number in enumerate(allowed.numbers)}
    return np.array([[positions.get(chosen.get(agent, -1), 0) for agent in role.agents]])


def _put(
    arrays: dict[str, Any], name: str, value: Any, lead: tuple[int, int], at: tuple[int, int]
) -> None:
    """Through any dicts by role and by sensor. The first value makes room for all."""
    if isinstance(value, dict):
        for key, inner in value.items():
            _put(arrays.setdefault(name, {}), key, inner, lead, at)
        return
    if name not in arrays:
        arrays[name] = np.zeros((*lead, *value.shape[1:]), value.dtype)
    arrays[name][at] = value[0]
