"""One seat's view through sensors of its own, whatever the game's options say."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..definition.observations import Observation, Sensors
from ..definition.options import Options
from ..sensors.observer import Observer
from .simulation import Simulation


class Viewpoint:
    """`changes` are to the options that only sensors read, such as `colour_mode`."""

    def __init__(
        self, sim: Simulation, seat: int, observation: Sensors, changes: Mapping[str, Any]
    ) -> None:
        self._sim, self._seat, self._changes = sim, seat, changes
        self.observer = Observer(replace(sim.mount, options=self._follow()), observation, [seat])

    def read(self) -> Observation:
        """Led by (worlds, 1)."""
        sim = self._sim
        if sim.options is not self._followed:
            self.observer.refresh(replace(sim.mount, options=self._follow()))
        pointers = sim.worlds.rows["options"], sim.agents["options"][:, self._seat]
        usual = [pointer[0] for pointer in pointers]
        try:
            for pointer, own in zip(pointers, self._own, strict=True):
                pointer[:] = own.addresses[0]
            return self.observer.pack(self.observer.read(range(sim.num_worlds)))
        finally:
            for pointer, address in zip(pointers, usual, strict=True):
                pointer[:] = address

    def _follow(self) -> Options:
        """Take up the game's present options. Gives them with the changes."""
        sim, roster = self._sim, self._sim.roster
        self._followed = sim.options
        role = roster.roles[roster.role_of[self._seat]]
        of_world, of_agent = (
            replace(each, **self._changes) for each in (sim.options, sim.options.for_role(role))
        )
        self._own = (
            sim.worlds.referents("options", [of_world]),
            sim.worlds.tables["agents"].referents("options", [of_agent]),
        )
        return of_world
