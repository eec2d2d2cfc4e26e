"""Many worlds stepped at once, as arrays led by (worlds, agents)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine.definition.game import Game, Scene
from ..engine.definition.options import Options
from ..engine.runtime.threads import exclusive, in_parallel
from ..foundation import checks
from .base import BaseEnv

ByRole = Any  # a value; or with roles, a dict of them by role
Arrays = list[list[NDArray[Any]]]  # by role, then by sensor
Final = tuple[Arrays, Any]  # some worlds' last observations, and any last states

_PART_BYTES = 2**21


class BatchEnv(BaseEnv):
    """Any game over a batch. With roles, each array becomes a dict of arrays by role.

    With `return_state`, the infos also hold each world's `state`, and in `final_state`
    the last one of each world that is done.
    """

    def __init__(
        self,
        game: Game,
        options: Options,
        render_mode: str | None = None,
        autoreset: bool = True,
        *,
        return_state: bool = False,
        **engine: Any,
    ) -> None:
        super().__init__(game, options, render_mode, **engine)
        self.autoreset = checks.truth("autoreset", autoreset)
        self.return_state = checks.truth("return_state", return_state)
        sim = self._sim
        if return_state and (hidden := {"state", "final_state"} & set(sim.info_names)):
            raise ValueError(f"return_state would hide the game's own info {min(hidden)!r}")
        self._groups = sim.roster.groups
        self.num_worlds = sim.num_worlds
        self.num_agents = len(self.possible_agents)
        self.agent_names = self._by_role([group.agents for group in self._groups])
        self.single_observation_space = self._by_role([o.space() for o in sim.observers])
        self.single_action_space = self._by_role([group.actions.space() for group in self._groups])
        # Worked out once, since a step of 256 worlds takes only tens of microseconds.
        self._has_no_roles_or_bots = options.roles is None and not options.bots
        self._done = sim.worlds.rows["done"]
        self._parts = [
            [(part, sim.addresses[part]) for part in _parts_of(share, sim.bytes_per_world)]
            for share in sim.shares
        ]
        self._no_rows = [observer.allocate(0) for observer in sim.observers]
        self._readers = [
            (role, sensor, reader)
            for role, observer in enumerate(sim.observers)
            for sensor, reader in enumerate(observer.readers)
        ]

    @exclusive
    def reset(
        self,
        seed: int | None = None,
        options: Mapping[str, Any] | None = None,
        *,
        out: ByRole = None,
    ) -> tuple[ByRole, dict[str, Any]]:
        """Restart all worlds, or those of `options["reset_mask"]`; observe all of them.

        `options["scene"]` is one scene for every world, or a list with one for each.
        """
        options = checks.mapping("options", {} if options is None else options)
        arrays = self._buffers(out)
        which = np.arange(self.num_worlds)
        if options.get("reset_mask") is not None:
            self._sim.require_reset("a reset with a mask")
            mask = np.asarray(options["reset_mask"])
            if mask.dtype != bool or mask.shape != which.shape:
                raise ValueError(f"reset_mask must be {self.num_worlds} bools, one for each world")
            which = which[mask]
        self._reset(seed, which, options)
        in_parallel(self._observe, self._sim.num_threads, arrays)
        if self._render_mode == "human":
            self.render()
        return self._pack(arrays), {"state": self.state()} if self.return_state else {}

    @exclusive
    def step(
        self, actions: ByRole, *, out: ByRole = None
    ) -> tuple[ByRole, ByRole, ByRole, ByRole, dict[str, Any]]:
        """With `out`, shaped like the observations, they are written there, not to new arrays."""
        sim = self._sim
        sim.require_reset("step()")
        arrays = self._buffers(out)
        checked = list(map(sim.check_actions, self._groups, self._per_role("actions", actions)))
        if self._external:
            self._external.act()
        report = sim.blank_report()
        done = np.zeros(self.num_worlds, bool)
        finals = in_parallel(self._advance, sim.num_threads, checked, report, done, arrays)

        infos: dict[str, Any] = sim.unpack(report)
        if not self._has_no_roles_or_bots:
            infos = {name: self._split(values) for name, values in infos.items()}
        results = infos.pop("reward"), infos.pop("terminated"), infos.pop("truncated")
        infos["world_done"] = done
        infos["final_obs"] = self._pack(self._joined(finals) if any(finals) else self._no_rows)
        if self.return_state:
            states = [state for share in finals for _, state in share]
            infos["state"] = sim.state()
            infos["final_state"] = np.concatenate([infos["state"][:0], *states])
        if self._render_mode == "human":
            self.render()
        return self._pack(arrays), *results, infos

    @property
    def playing(self) -> ByRole:
        """Which agents' next actions count: (worlds, agents) bools."""
        return self._split(~self._sim.ignored())

    def sample_actions(self, rng: np.random.Generator | None = None) -> ByRole:
        """Uniformly random actions for every world."""
        rng = np.random.default_rng(rng)
        return self._by_role(
            [
                group.actions.sample(rng, (self.num_worlds, len(group.seats)))
                for group in self._groups
            ]
        )

    @exclusive
    def scene(self, world: int = 0) -> Scene:
        """One world's position, as data that JSON can hold and `reset` can start from."""
        return self._sim.scene(world)

    @exclusive
    def state(self) -> NDArray[Any]:
        """Each world's global state, for a central critic."""
        return self._sim.state()

    def set_agent(self, world: int, agent: str, **values: Any) -> None:
        """Move an agent whose dynamics are external."""
        self._set_agent(world, agent, values)

    def render(self, rows: int | None = None, cols: int | None = None) -> Any:
        """The first `rows * cols` worlds, as tiles. By default, up to sixteen."""
        return self._render(tiles=(rows, cols))

    def render_worlds(self) -> list[Any]:
        """A picture of each world, or in the mode `ansi` its text."""
        return self._render(each_world=True)  # type: ignore[no-any-return]

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"modes": (self.autoreset, self.return_state)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.autoreset, self.return_state = state["modes"]

    def _advance(
        self,
        thread: int,
        actions: list[NDArray[Any]],
        report: NDArray[np.uint8],
        done: NDArray[np.bool_],
        arrays: Arrays,
    ) -> list[Final]:
        """Step one thread's worlds. Returns how those that are done have ended."""
        sim, finals = self._sim, []
        for part, addresses in self._parts[thread]:
            rows = None if len(addresses) == self.num_worlds else part  # slicing takes time
            for index, group in enumerate(self._groups):
                sim.write_actions(group, actions[index], rows)
            if sim.step(addresses, report):
                done[part] = self._done[part]
                ended = addresses[done[part]]
                state = (
                    sim.state(part.start + np.flatnonzero(done[part]))
                    if self.return_state
                    else None
                )
                finals.append(([observer.read(ended, thread) for observer in sim.observers], state))
                if self.autoreset:
                    sim.restart(ended)
            for role, sensor, reader in self._readers:
                out = arrays[role][sensor]
                reader.read(addresses, out if rows is None else out[rows], thread)
        return finals

    def _observe(self, thread: int, arrays: Arrays) -> None:
        share = self._sim.shares[thread]
        for role, sensor, reader in self._readers:
            reader.read(self._sim.addresses[share], arrays[role][sensor][share], thread)

    def _buffers(self, out: ByRole) -> Arrays:
        observers = self._sim.observers
        if out is None:
            return [observer.allocate(self.num_worlds) for observer in observers]
        given = zip(observers, self._per_role("out", out), strict=True)
        arrays = [observer.adopt(buffer, self.num_worlds) for observer, buffer in given]
        if len(self._readers) > 1:
            pairs = combinations([array for role in arrays for array in role], 2)
            if any(np.may_share_memory(*pair) for pair in pairs):
                raise ValueError("out shares memory between roles or sensors. Give each its own.")
        return arrays

    def _joined(self, shares: list[list[Final]]) -> Arrays:
        filled = [arrays for share in shares for arrays, _ in share]
        if len(filled) == 1:
            return filled[0]
        roles = zip(*filled, strict=True)
        return [[np.concatenate(parts) for parts in zip(*role, strict=True)] for role in roles]

    def _pack(self, arrays: Arrays) -> ByRole:
        observers = self._sim.observers
        if self._has_no_roles_or_bots:
            return observers[0].pack(arrays[0])
        return self._by_role([o.pack(a) for o, a in zip(observers, arrays, strict=True)])

    def _split(self, by_seat: NDArray[Any]) -> ByRole:
        if self._has_no_roles_or_bots:
            return by_seat
        return self._by_role([by_seat.take(group.columns, axis=1) for group in self._groups])

    def _by_role(self, values: list[Any]) -> ByRole:
        if self.options.roles is None:
            return values[0]
        return {group.name: value for group, value in zip(self._groups, values, strict=True)}

    def _per_role(self, what: str, given: ByRole) -> Sequence[Any]:
        if self._sim.options.roles is None:
            return [given]
        checks.mapping(what, given, self.agent_names)
        if missing := self.agent_names.keys() - given.keys():
            raise ValueError(f"{what} has nothing for the role {min(missing)!r}")
        return [given[role] for role in self.agent_names]


def _parts_of(share: slice, bytes_per_world: int) -> list[slice]:
    """So that a part's worlds are still in the cache when they are observed."""
    size = max(_PART_BYTES // bytes_per_world, 1)
    starts = range(share.start, share.stop, size)
    return [slice(start, min(start + size, share.stop)) for start in starts]
