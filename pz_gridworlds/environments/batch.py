"""Many worlds stepped at once, as arrays whose first axes are (worlds, agents)."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..engine.core.stages import DONE, data_address
from ..engine.definition.game import Game, Scene
from ..engine.definition.observations import Array, Observation
from ..engine.definition.options import Options
from ..engine.runtime.plan import Plan
from ..engine.runtime.simulation import REPORT, Simulation
from ..engine.runtime.stepper import Stepper
from ..engine.runtime.threads import IN_USE, exclusive
from ..foundation import checks
from .base import BaseEnv

T = TypeVar("T")
ByRole: TypeAlias = T | dict[str, T]  # with roles, a dict by role
Infos: TypeAlias = dict[str, Any]
Step: TypeAlias = tuple[ByRole[Observation], ByRole[Array], ByRole[Array], ByRole[Array], Infos]

_REPORT_BLOCK_BYTES = 2**18
SHARED_OUT = "out shares memory between roles or sensors. Give each its own."
RESULTS = ("reward", "terminated", "truncated")


class BatchEnv(BaseEnv):
    """Any game over a batch. With roles, each array becomes a dict of arrays by role.

    Args:
        game: The game.
        options: Its options, from `game.make_options`.
        render_mode: `human`, `rgb_array` or `ansi`.
        autoreset: Whether a world restarts in the step in which it ends.
        return_state: Whether the infos hold each world's `state`, and in `final_state` the last one
            of each world that is done.
        **engine: Further arguments of `Simulation`, such as `num_worlds`.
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
        sim = self._sim
        self._plan = Plan(sim)
        self._set_modes(autoreset, return_state)
        self._groups = sim.roster.groups
        self.num_worlds = sim.num_worlds
        self.num_agents = len(self.possible_agents)
        self.agent_names = self._by_role([group.agents for group in self._groups])
        self.single_observation_space = self._by_role([o.space() for o in sim.observers])
        self.single_action_space = self._by_role([group.actions.space() for group in self._groups])
        # Worked out once, since a step of a few worlds takes only a few microseconds.
        self._has_no_roles_or_bots = options.roles is None and not options.bots
        self._is_one_array = self._has_no_roles_or_bots and not sim.observers[0].is_dict
        self._takes = [
            (group, number, (sim.num_worlds, *group.action_shape), group.actions.dtype)
            for group, number in zip(self._groups, self._plan.actions, strict=True)
        ]

    @property
    def autoreset(self) -> bool:
        """Whether a world restarts in the step in which it ends. It may be set."""
        return self._autoreset

    @autoreset.setter
    def autoreset(self, value: bool) -> None:
        self._set_modes(value, self._return_state)

    @property
    def return_state(self) -> bool:
        """Whether the infos hold `state` and `final_state`. It may be set."""
        return self._return_state

    @return_state.setter
    def return_state(self, value: bool) -> None:
        self._set_modes(self._autoreset, value)

    @exclusive
    def set_options(self, **changes: Any) -> None:
        """Make `changes` to options that alter no shape, from the next step on."""
        super().set_options(**changes)
        self._set_modes(self._autoreset, self._return_state)

    @exclusive
    def reset(
        self,
        seed: int | None = None,
        options: Mapping[str, Any] | None = None,
        *,
        out: ByRole[Observation] | None = None,
    ) -> tuple[ByRole[Observation], Infos]:
        """Restart all worlds, or some.

        Args:
            seed: Decides these episodes and all that follow them.
            options: `reset_mask` has a bool for each world, and chooses those to restart. `scene`
                is one scene for every world, or a list with one for each.
            out: Arrays to write the observations into.

        Returns:
            The observations of all worlds, and infos that hold only any `state`.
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
        self._plan.arrays[DONE] = 0
        self._stepper.observe()
        if self._render_mode == "human":
            self.render()
        infos = {"state": arrays[-1]} if self._return_state else {}
        return self._pack(arrays), infos

    def step(
        self,
        actions: ArrayLike | Mapping[str, ArrayLike],
        *,
        out: ByRole[Observation] | None = None,
    ) -> Step:
        """Play one step in every world.

        With `autoreset`, a world that ends restarts at once, and its observations are those of the
        new episode. An agent's flag is set in one step, and its seat is then silent.

        Args:
            actions: Led by (worlds, agents). A wrong one raises, and changes nothing.
            out: Arrays to write the observations into, in place of new ones.

        Returns:
            Observations, rewards, terminations, truncations and infos, led by (worlds, agents). The
            infos also have `world_done`, and in `final_obs` the last observations of those worlds.
        """
        if not self._busy.acquire(False):  # `exclusive` would add a tenth to a small batch's step
            raise RuntimeError(IN_USE)
        try:
            sim, addresses = self._sim, self._plan.arrays
            if not sim.started or sim.worlds.is_broken:
                sim.require_reset("step()")
            arrays = self._buffers(out)
            taken = self._take(actions)  # noqa: F841  (compiled code is about to read them)
            addresses[REPORT], addresses[DONE], done, *columns = next(self._reports)
            count = self._run(actions)
            if not self._has_no_roles_or_bots:
                columns = list(map(self._split, columns))
            infos = dict(zip(self._info_names, columns))  # noqa: B905  (the results follow)
            finals = [each[done] for each in self._finals] if count else self._no_finals
            infos["world_done"] = done
            if self._is_one_array:
                observations, infos["final_obs"] = arrays[0], finals[0]
            else:
                observations, infos["final_obs"] = self._pack(arrays), self._pack(finals)
            if self._return_state:
                infos["state"], infos["final_state"] = arrays[-1], finals[-1]
            if self._render_mode == "human":
                self.render()
            return observations, columns[-3], columns[-2], columns[-1], infos
        finally:
            self._busy.release()

    def synchronize(self) -> None:
        """Wait for the steps that a GPU has queued, and raise the first error among them."""

    @property
    def device(self) -> Any:
        """None, since it gives NumPy arrays. With `device=`, where its tensors are."""
        return None

    @property
    def playing(self) -> ByRole[NDArray[np.bool_]]:
        """Which agents' next actions count: (worlds, agents) bools."""
        return self._split(~self._sim.ignored())

    def sample_actions(self, rng: np.random.Generator | int | None = None) -> ByRole[Array]:
        """Returns uniformly random actions for every world, from `rng`, which may be a seed."""
        rng = np.random.default_rng(rng)
        return self._by_role(
            [
                group.actions.sample(rng, (self.num_worlds, len(group.seats)))
                for group in self._groups
            ]
        )

    @exclusive
    def scene(self, world: int = 0) -> Scene:
        """Returns one `world`'s position, as data that JSON can hold and `reset` can start from."""
        return self._sim.scene(world)

    @exclusive
    def state(self) -> NDArray[Any]:
        """Returns each world's global state, for a central critic."""
        return self._sim.state()

    def set_agent(self, world: int, agent: str, **values: Any) -> None:
        """Give new `values` to an `agent` of one `world`, if its dynamics are external."""
        self._set_agent(world, agent, values)

    def render(self, rows: int | None = None, cols: int | None = None) -> Any:
        """Returns the first `rows` × `cols` worlds, as tiles. By default, up to sixteen."""
        return self._render(tiles=(rows, cols))

    def render_worlds(self) -> list[Any]:
        """Returns a picture of each world, or in the mode `ansi` its text."""
        return self._render(each_world=True)  # type: ignore[no-any-return]

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"modes": (self.autoreset, self.return_state)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._set_modes(*state["modes"])

    def _stepper_for(self, plan: Plan) -> Stepper:
        ask_policies = self._external.act if self._external else None
        return Stepper(self._sim, plan, self._autoreset, self._return_state, ask_policies)

    def _set_modes(self, autoreset: bool, return_state: bool) -> None:
        """Work out all that depends on these two, or on options that can change."""
        sim = self._sim
        autoreset = checks.truth("autoreset", autoreset)
        return_state = checks.truth("return_state", return_state)
        if return_state and (hidden := {"state", "final_state"} & set(sim.info_names)):
            raise ValueError(f"return_state would hide the game's own info {min(hidden)!r}")
        self._autoreset, self._return_state = autoreset, return_state
        self._outputs = self._plan.outputs(return_state)
        self._stepper = self._stepper_for(self._plan)
        self._info_names = [name for name in sim.reported if name not in RESULTS]
        self._prepare_steps()

    def _prepare_steps(self) -> None:
        self._reports = _new_reports(self._sim, ["world_done", *self._info_names, *RESULTS])
        self._finals = [np.empty(each.shape, each.dtype) for each in self._outputs]
        self._no_finals = [np.empty_like(each[:0]) for each in self._finals]
        for output, final in zip(self._outputs, self._finals, strict=True):
            self._plan.arrays[output.final] = data_address(final)

    def _take(self, actions: ByRole[Any]) -> list[NDArray[Any]]:
        """Give compiled code the actions, whose values it checks."""
        taken: list[Any] = (
            [actions] if self._has_no_roles_or_bots else self._per_role("actions", actions)
        )
        for index, (group, number, shape, dtype) in enumerate(self._takes):
            given = taken[index]
            if not _fits(given, shape, dtype):
                given = taken[index] = group.converted(given, self.num_worlds)
            self._plan.arrays[number] = data_address(given)
        return taken

    def _run(self, actions: ByRole[Any]) -> int:
        """Gives how many worlds are done."""
        try:
            return self._stepper.run()
        except ValueError:
            self._name_wrong_action(actions)
            raise

    def _name_wrong_action(self, actions: ByRole[Any]) -> None:
        """Compiled code only says that there is one."""
        try:
            for group, own in zip(self._groups, self._per_role("actions", actions), strict=True):
                group.checked(own, self._sim.ignored())
        except ValueError as error:
            raise error from None

    def _buffers(self, out: ByRole[Any]) -> list[Any]:
        """Give compiled code an array for each output: the caller's, checked, or a new one."""
        arrays: list[Any] = (
            [] if out is None else [out] if self._is_one_array else self._unpack(out)
        )
        for index, (_, shape, dtype, number, _) in enumerate(self._outputs):
            if index == len(arrays):
                arrays.append(np.empty(shape, dtype))
            elif not _fits(arrays[index], shape, dtype):
                raise ValueError(self._unfit(index, "array"))
            self._plan.arrays[number] = data_address(arrays[index])
        if out is not None and not self._is_one_array:
            if any(np.may_share_memory(*pair) for pair in itertools.combinations(arrays, 2)):
                raise ValueError(SHARED_OUT)
        return arrays

    def _unfit(self, index: int, kind: str) -> str:
        name = [*(name for each in self._sim.observers for name in each.sensors), "state"][index]
        output = self._outputs[index]
        wanted = f"{output.dtype} {kind} shaped {output.shape}"
        return f"out needs a writable, contiguous {wanted} for {name!r}"

    def _unpack(self, out: ByRole[Any]) -> list[Any]:
        roles = zip(self._sim.observers, self._per_role("out", out), strict=True)
        return [array for observer, given in roles for array in observer.unpack(given)]

    def _pack(self, arrays: Sequence[Any]) -> ByRole[Any]:
        roles = zip(self._sim.observers, self._plan.by_role(arrays), strict=True)
        return self._by_role([observer.pack(own) for observer, own in roles])

    def _split(self, by_seat: Array) -> ByRole[Array]:
        if self._has_no_roles_or_bots:
            return by_seat
        return self._by_role([by_seat.take(group.columns, axis=1) for group in self._groups])

    def _by_role(self, values: list[T]) -> ByRole[T]:
        if self.options.roles is None:
            return values[0]
        return {group.name: value for group, value in zip(self._groups, values, strict=True)}

    def _per_role(self, what: str, given: Any) -> list[Any]:
        if self._sim.options.roles is None:
            return [given]
        checks.mapping(what, given, self.agent_names)
        if missing := set(self.agent_names) - given.keys():
            raise ValueError(f"{what} has nothing for the role {min(missing)!r}")
        return [given[role] for role in self.agent_names]


def _fits(array: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> bool:
    """Whether compiled code can use this array as it is."""
    return (
        type(array) is np.ndarray
        and array.shape == shape
        and array.dtype == dtype
        and array.flags.carray
    )


def _new_reports(sim: Simulation, names: list[str]) -> Iterator[tuple[Any, ...]]:
    """For each step, a new report's address, that of its `world_done`, and these columns.

    NumPy makes the arrays of many at once in a third of the time.
    """
    kind, done_at = sim.report_type, sim.done_at

    def block() -> Iterator[tuple[Any, ...]]:
        reports = np.empty(max(min(_REPORT_BLOCK_BYTES // kind.itemsize, 64), 1), kind)
        start = data_address(reports.view(np.uint8))
        addresses = (itertools.count(start + offset, kind.itemsize) for offset in (0, done_at))
        return zip(*addresses, *(reports[name] for name in names), strict=False)

    return itertools.chain.from_iterable(iter(block, None))
