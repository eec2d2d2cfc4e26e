"""A trainer's worlds of a game of ours, whose compiled stages write straight into the tensors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..engine.core.stages import DONE
from ..engine.definition.game import Game
from ..engine.definition.options import Options
from ..engine.definition.roster import Group
from ..engine.runtime.device import Device
from ..engine.runtime.devices.kernel_ir import DeviceError
from ..engine.runtime.devices.memory import torch_type
from ..engine.runtime.plan import Plan
from ..engine.runtime.simulation import REPORT, UNSHAPED, simulation_of
from ..policies.networks.compiled import moves
from ..policies.networks.compiled.chains import Chain, Operand, Pace
from ..policies.networks.compiled.scripts import Script
from ..policies.specs import by_name
from .batch import BatchEnv
from .factories import make_batch
from .worlds import Outcomes, Readings, Tensors, Worlds, as_signed

_MOST_SAVED_BYTES = 2**28  # of worlds


class _Moves(NamedTuple):
    """A chain that moves whole tensors, with those tensors."""

    chain: Chain
    fixed: Tensors
    by_step: Tensors

    def rows(self, tensor: Tensor) -> Operand:
        self.fixed[name := f"fixed {len(self.fixed)}"] = tensor
        return self._operand(name, tensor)

    def each_step(self, tensor: Tensor) -> Operand:
        self.by_step[name := f"moving {len(self.by_step)}"] = tensor
        return self._operand(name, tensor[0])

    def _operand(self, name: str, tensor: Tensor) -> Operand:
        return self.chain.tensor(name, Pace.NEVER, (len(tensor), tensor[0].numel()), tensor.dtype)


class TensorWorlds(Worlds):
    """The agents are those that no bot has replaced."""

    def __init__(
        self,
        game: Game,
        options: Options,
        groups: Sequence[Sequence[Group]],
        *,
        count: int,
        steps: int,
        with_state: bool,
        device: Device,
    ) -> None:
        self._batch = batch = _batch_on(device, game, options, count, with_state)
        self.count, self.steps, self.device = count, steps, device.torch_device
        self.agents = batch.possible_agents
        self.teams = np.array([batch.team_of(agent) for agent in self.agents])
        self._sim = sim = simulation_of(batch)
        self.seats = self.tensor([sim.roster.seat_of(agent) for agent in self.agents])
        self._has_all_seats = list(self.agents) == list(sim.roster.names)
        self._plan = Plan(sim)
        self._outputs = self._plan.outputs(with_state)
        self._follow_options()

        home = batch.device or torch.device("cpu")
        size = sim.report_type.itemsize
        # Their first rows are from the step before `begin`.
        self._reports = torch.zeros((steps + 1, size), dtype=torch.uint8, device=home)
        ignored = torch.zeros((steps + 1, *sim.agents.shape), dtype=torch.bool, device=home)
        self._ignored_rows = ignored.unbind()
        self._finished, self._bots = (
            torch.as_tensor(sim.twin(sim.agents[name]), device=home) for name in ("finished", "bot")
        )

        self._written = [
            Readings.blank(steps, each.shape, torch_type(each.dtype), home)
            for each in self._outputs
        ]
        self._copies: list[tuple[Readings, Readings, Tensor | None]] = []  # from, to, and where
        # For each role: its group's number, and its agents' places there unless they are all.
        self._places = {
            role.name: (number, self._places_among(role, group))
            for number, group in enumerate(groups)
            for role in group
        }
        roles = sim.roster.groups
        written = dict(zip((r.name for r in roles), self._plan.by_role(self._written), strict=True))
        obs = [
            {
                name: self._joined({role.name: written[role.name][sensor] for role in group})
                for sensor, name in enumerate(by_name(group[0].observation))
            }
            for group in groups
        ]
        state = self._on_the_device(self._written[-1]) if with_state else None
        self._keep(obs, state, done=self._column(self._reports, "world_done"), ignored=ignored)

        self._actions = {
            r.name: torch.zeros(
                (count, *r.action_shape), dtype=torch_type(r.actions.dtype), device=home
            )
            for r in roles
        }
        for number, actions in zip(self._plan.actions, self._actions.values(), strict=True):
            self._plan.arrays[number] = actions.data_ptr()
        self._addresses = [self._addresses_of(step) for step in range(steps)]

    @property
    def batch(self) -> BatchEnv:
        return self._batch

    @property
    def options(self) -> Any:
        return self._batch.options

    @property
    def kernels(self) -> object:
        return self._sim.playing_links

    def seat_bots(self, bots: NDArray[np.int64]) -> None:
        numbers = np.zeros(self._sim.agents.shape, int)
        numbers[:, self.seats.tolist()] = bots
        self._sim.seat_bots(numbers)
        self._follow_options()

    def reset(self, seed: int, head_starts: NDArray[np.int64]) -> None:
        self.batch.reset(seed)
        for output, readings in zip(self._outputs, self._written, strict=True):
            self._bind({output.now: readings.now[-1].data_ptr(), output.final: 0})
        self._bind({DONE: 0})
        self._stepper.observe()
        self._sim.skip_ahead(head_starts)
        self._done[-1] = True
        self._gather(self.steps - 1)

    def step(self, step: int, actions: Sequence[Tensor]) -> None:
        self._take(step, actions)
        self._stepper.run()
        self._gather(step)

    def add_to(self, script: Script, actions: Sequence[Tensor]) -> bool:
        if self.batch.device is not None:
            return False
        if self._sim.options is not self._options:
            self._follow_options()
        if not (chain := self._stepper.chain) or not (call := chain.as_call(0, self.count)):
            return False
        taking, gathering = self._script_chains
        by_group = {str(group): each for group, each in enumerate(actions)}
        script.add_chain(taking.chain, taking.fixed, taking.by_step | by_group)
        script.add_loop(call, chain.fail)
        script.add_chain(*gathering)
        return True

    def outcomes(self) -> Outcomes:
        reports = self._reports.to(self.device)

        def column(name: str) -> Tensor:
            return self._of_agents(self._column(reports[1:], name))

        names = "reward", UNSHAPED, "terminated", "truncated"
        rewards, unshaped, terminated, truncated = map(column, names)
        infos = {name: column(name) for name in self._sim.info_names}
        return self._outcomes(rewards, unshaped, terminated, truncated, infos)

    def synchronize(self) -> None:
        self.batch.synchronize()

    @property
    def can_be_saved(self) -> bool:
        return self._sim.bytes_per_world * self.count <= _MOST_SAVED_BYTES

    def snapshot(self) -> Tensors:
        return {name: torch.from_numpy(array) for name, array in self._sim.snapshot().items()}

    def restore(self, snapshot: Tensors) -> None:
        self._sim.restore({name: tensor.numpy() for name, tensor in snapshot.items()})

    def _take(self, step: int, actions: Sequence[Tensor]) -> None:
        """Before a step: hand the compiled stages its actions and its arrays."""
        for role, (group, places) in self._places.items():
            given = actions[group]
            self._actions[role].copy_(given if places is None else given.index_select(1, places))
        if self._sim.options is not self._options:
            self._follow_options()
        self._bind(self._addresses[step])

    @cached_property
    def _script_chains(self) -> tuple[_Moves, _Moves]:
        """`_take` and `_gather`."""
        taking, gathering = _Moves(Chain(), {}, {}), _Moves(Chain(), {}, {})
        sizes = Counter(
            self._places[role][0] for role, own in self._actions.items() for _ in own[0]
        )
        for role, (group, places) in self._places.items():
            own, size = self._actions[role].flatten(0, 1), sizes[group]
            shape = (self.count * size, own[0].numel())
            given = taking.chain.tensor(str(group), Pace.NEVER, shape, own.dtype)
            moves.gather(
                taking.chain, taking.rows(own), given, taking.rows(self._slots(places, size))
            )
        arrays = torch.frombuffer(self._plan.arrays, dtype=torch.int64)
        numbers = torch.tensor(list(self._addresses[0]))
        addresses = torch.tensor([list(each.values()) for each in self._addresses])
        moves.scatter(
            taking.chain, taking.rows(arrays), taking.each_step(addresses), taking.rows(numbers)
        )

        agents = self._sim.agents
        records = gathering.rows(torch.from_numpy(agents.view(np.uint8).reshape(agents.size, -1)))
        fields = (agents.dtype.fields[name] for name in ("finished", "bot"))  # type: ignore[index]
        flags = (records.columns(at, at + kind.itemsize) for kind, at, *_ in fields)
        moves.either(gathering.chain, gathering.each_step(self._ignored[1:].flatten(1)), *flags)
        for source, target, places in self._copies:
            slots = gathering.rows(self._slots(places, target.now.shape[2]))
            for pair in ((target.now[1:], source.now[1:]), (target.final, source.final)):
                new, old = (gathering.each_step(each.flatten(1, 2)) for each in pair)
                moves.scatter(gathering.chain, new, old, slots)
        return taking, gathering

    def _slots(self, places: Tensor | None, size: int) -> Tensor:
        """Those of the agents at these places among `size`, in all worlds."""
        slots = torch.arange(self.count * size).view(self.count, size)
        return (slots if places is None else slots[:, places]).flatten()

    def _follow_options(self) -> None:
        self._options, self._stepper = self._sim.options, self.batch._stepper_for(self._plan)

    def _addresses_of(self, step: int) -> dict[int, int]:
        """Where the compiled stages write in this step, by the plan's number for each array."""
        report = self._reports[step + 1].data_ptr()
        addresses = {REPORT: report, DONE: report + self._sim.done_at}
        for output, readings in zip(self._outputs, self._written, strict=True):
            addresses[output.now] = readings.now[step + 1].data_ptr()
            addresses[output.final] = readings.final[step].data_ptr()
        return addresses

    def _bind(self, addresses: dict[int, int]) -> None:
        for number, address in addresses.items():
            self._plan.arrays[number] = address

    def _gather(self, step: int) -> None:
        """After a step: whatever the worlds have not written in its place themselves."""
        torch.logical_or(self._finished, self._bots, out=self._ignored_rows[step + 1])
        for source, target, places in self._copies:
            for old, new in (
                (source.now[step + 1], target.now[step + 1]),
                (source.final[step], target.final[step]),
            ):
                if places is None:
                    new.copy_(old)
                else:
                    as_signed(new).index_copy_(1, places, as_signed(old).to(self.device))

    def _of_agents(self, by_seat: Tensor) -> Tensor:
        if self._has_all_seats:
            return by_seat.clone(memory_format=torch.contiguous_format)
        return by_seat.index_select(2, self.seats)

    def _column(self, reports: Tensor, name: str) -> Tensor:
        field, start = self._sim.report_type.fields[name][:2]  # type: ignore[index]
        column = reports[:, start : start + field.itemsize].view(torch_type(field.base))
        return column.view(len(column), *field.shape)

    def _joined(self, by_role: dict[str, Readings]) -> Readings:
        first, *others = by_role.values()
        if not others:
            return self._on_the_device(first)
        agents = sum(each.now.shape[2] for each in by_role.values())
        shape = (self.count, agents, *first.now.shape[3:])
        joined = Readings.blank(self.steps, shape, first.now.dtype, self.device)
        self._copies += [(each, joined, self._places[role][1]) for role, each in by_role.items()]
        return joined

    def _on_the_device(self, readings: Readings) -> Readings:
        if readings.now.device == self.device:
            return readings
        twin = Readings.blank(self.steps, readings.now.shape[1:], readings.now.dtype, self.device)
        self._copies.append((readings, twin, None))
        return twin

    def _places_among(self, role: Group, group: Sequence[Group]) -> Tensor | None:
        seats = sorted(seat for each in group for seat in each.seats)
        return self.tensor([seats.index(seat) for seat in role.seats]) if len(group) > 1 else None


def _batch_on(
    device: Device, game: Game, options: Options, count: int, with_state: bool
) -> BatchEnv:
    """On the CPU, if the device is of a kind that holds only tensors."""
    keywords: dict[str, Any] = {"num_worlds": count, "return_state": with_state}
    if not device.holds_worlds:
        return BatchEnv(game, options, **keywords)
    try:
        batch = make_batch(game, options, device=device, **keywords)
        batch.reset(0)
        batch.step(batch.sample_actions(0))  # which compiles all that could be refused
    except DeviceError as error:
        raise DeviceError(f'{error}\nOr train on the CPU, with device="cpu".') from error
    return batch
