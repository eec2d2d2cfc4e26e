"""Some seats of one role see through sensors of their own, whatever the options say."""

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
        self, sim: Simulation, seats: list[int], observation: Sensors, changes: Mapping[str, Any]
    ) -> None:
        self._sim, self._seats, self._changes = sim, seats, changes
        self.observer = Observer(replace(sim.mount, options=self._follow()), observation, seats)

    def read(self) -> Observation:
        """Led by (worlds, seats)."""
        sim = self._sim
        if sim.options is not self._followed:
            self.observer.refresh(replace(sim.mount, options=self._follow()))
        of_worlds, of_agents, seats = sim.worlds.rows["options"], sim.agents["options"], self._seats
        usual = of_worlds[0], of_agents[0, seats[0]]
        try:
            of_worlds[:], of_agents[:, seats] = (own.addresses[0] for own in self._own)
            return self.observer.pack(self.observer.read(range(sim.num_worlds)))
        finally:
            of_worlds[:], of_agents[:, seats] = usual

    def _follow(self) -> Options:
        """Take up the game's present options. Gives them with the changes."""
        sim, roster = self._sim, self._sim.roster
        self._followed = sim.options
        role = roster.roles[roster.role_of[self._seats[0]]]
        of_world, of_agent = (
            replace(each, **self._changes) for each in (sim.options, sim.options.for_role(role))
        )
        self._own = (
            sim.worlds.referents("options", [of_world]),
            sim.worlds.tables["agents"].referents("options", [of_agent]),
        )
        return of_world
