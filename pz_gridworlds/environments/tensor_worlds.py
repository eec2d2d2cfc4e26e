"""Worlds that step straight into fixed tensors. It is all that a trainer sees of a game."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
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

Tensors = dict[str, Tensor]

_SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}


@dataclass(frozen=True)
class Outcomes:
    """The steps since `begin`, in new tensors. Each is as in a trainer's `Rollout`."""

    obs: list[Tensors]  # for each group of roles, by sensor
    next_obs: list[Tensors]
    state: Tensor | None
    next_state: Tensor | None
    rewards: Tensor
    unshaped_rewards: Tensor
    terminated: Tensor
    truncated: Tensor
    infos: Tensors
    playing: Tensor  # whether an agent's action has counted
    starts: Tensor
    world_done: Tensor
    # With partners: whose seats they have held, and what each group's agents have really done.
    are_partners: Tensor | None = None
    actions_taken: Sequence[Tensor] = ()


class _Readings(NamedTuple):
    """What a sensor reads for some agents, or the worlds' state."""

    now: Tensor  # a row for the start of each step, and one for the end
    final: Tensor  # a row for each step, which is valid in the worlds that this step has ended

    @classmethod
    def blank(cls, steps: int, shape: Sequence[int], dtype: Any, device: Any) -> _Readings:
        now = torch.empty((steps + 1, *shape), dtype=dtype, device=device)
        return cls(now, torch.empty_like(now[1:]))

    def after(self, world_done: Tensor) -> Tensor:
        """After each step, before any restart."""
        if world_done.device.type != "cpu":
            flags = world_done.view(*world_done.shape, *[1] * (self.final.ndim - 2))
            after = torch.where(flags, as_signed(self.final), as_signed(self.now[1:]))
            return after.view(self.now.dtype)
        after, ended = self.now[1:].clone(), world_done.flatten().nonzero()[:, 0]
        rows, finals = (as_signed(each).flatten(0, 1) for each in (after, self.final))
        rows.index_copy_(0, ended, finals.index_select(0, ended))
        return after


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


class TensorWorlds:
    """`count` worlds, which play `steps` steps after each `begin`, and restart themselves.

    The agents are those that no bot has replaced. Each of `groups` lists roles with the same
    spaces, whose observations and actions are joined in the order of the agents.
    """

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
        self.batch = batch = _batch_on(device, game, options, count, with_state)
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
        self._ignored = torch.zeros((steps + 1, *sim.agents.shape), dtype=torch.bool, device=home)
        self._done = self._column(self._reports, "world_done")
        self._starts, self._ignored_rows = self._done[:, None].unbind(), self._ignored.unbind()
        self._finished, self._bots = (
            torch.as_tensor(sim.twin(sim.agents[name]), device=home) for name in ("finished", "bot")
        )

        self._written = [
            _Readings.blank(steps, each.shape, torch_type(each.dtype), home)
            for each in self._outputs
        ]
        self._copies: list[tuple[_Readings, _Readings, Tensor | None]] = []  # from, to, and where
        # For each role: its group's number, and its agents' places there unless they are all.
        self._places = {
            role.name: (number, self._places_among(role, group))
            for number, group in enumerate(groups)
            for role in group
        }
        roles = sim.roster.groups
        written = dict(zip((r.name for r in roles), self._plan.by_role(self._written), strict=True))
        self._obs = [
            {
                name: self._joined({role.name: written[role.name][sensor] for role in group})
                for sensor, name in enumerate(by_name(group[0].observation))
            }
            for group in groups
        ]
        self._state = self._on_the_device(self._written[-1]) if with_state else None
        self._readings = [each for obs in self._obs for each in obs.values()]
        self._readings += [self._state] if self._state else []

        self._actions = {
            r.name: torch.zeros(
                (count, *r.action_shape), dtype=torch_type(r.actions.dtype), device=home
            )
            for r in roles
        }
        for number, actions in zip(self._plan.actions, self._actions.values(), strict=True):
            self._plan.arrays[number] = actions.data_ptr()
        self._addresses = [self._addresses_of(step) for step in range(steps)]
        self._rows = [[self._row(step, obs) for obs in self._obs] for step in range(steps + 1)]

    @property
    def kernels(self) -> object:
        """It changes whenever new options make a step run other kernels."""
        return self._sim.playing_links

    def seat_bots(self, bots: NDArray[np.int64]) -> None:
        """Before the reset: a bot's number for each world and agent, or 0."""
        numbers = np.zeros(self._sim.agents.shape, int)
        numbers[:, self.seats.tolist()] = bots
        self._sim.seat_bots(numbers)
        self._follow_options()

    def reset(self, seed: int, head_starts: NDArray[np.int64]) -> None:
        """Each world's first episode is shorter by its head start."""
        self.batch.reset(seed)
        for output, readings in zip(self._outputs, self._written, strict=True):
            self._bind({output.now: readings.now[-1].data_ptr(), output.final: 0})
        self._bind({DONE: 0})
        self._stepper.observe()
        self._sim.skip_ahead(head_starts)
        self._done[-1] = True
        self._gather(self.steps - 1)

    def begin(self) -> None:
        """The end of the last steps becomes the start of the next."""
        for tensor in (self._done, self._ignored, *(each.now for each in self._readings)):
            tensor[0] = tensor[-1]

    def before(self, step: int, group: int) -> tuple[Tensors, Tensor | None]:
        """A group's observations, and any state. They are views, led by (1, worlds)."""
        return self._rows[step][group]

    def starts(self, step: int) -> Tensor:
        """(1, worlds): those whose episodes start with this step."""
        return self._starts[step].to(self.device)

    def playing(self, steps: slice) -> Tensor:
        return ~self._of_agents(self._ignored[steps].to(self.device))

    def step(self, step: int, actions: Sequence[Tensor]) -> None:
        """`actions` has a tensor for each group, led by (worlds, its agents)."""
        self._take(step, actions)
        self._stepper.run()
        self._gather(step)

    def all_steps(self, group: int) -> tuple[Tensors, Tensor]:
        """Views of what `before` and `starts` will give, led by the steps."""
        return {name: each.now for name, each in self._obs[group].items()}, self._done

    def add_to(self, script: Script, actions: Sequence[Tensor]) -> bool:
        """Let a script do what `step` does, unless that needs Python. Returns whether it will.

        `actions` are led by (steps, slots), in the game's types.
        """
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
        done = self._column(reports, "world_done")

        def column(name: str) -> Tensor:
            return self._of_agents(self._column(reports[1:], name))

        world_done, state = done[1:].clone(), self._state
        return Outcomes(
            obs=[{name: each.now[:-1].clone() for name, each in own.items()} for own in self._obs],
            next_obs=[{k: each.after(world_done) for k, each in own.items()} for own in self._obs],
            state=state.now[:-1].clone() if state else None,
            next_state=state.after(world_done) if state else None,
            rewards=column("reward"),
            unshaped_rewards=column(UNSHAPED),
            terminated=column("terminated"),
            truncated=column("truncated"),
            infos={name: column(name) for name in self._sim.info_names},
            playing=self.playing(slice(-1)),
            starts=done[:-1].clone(),
            world_done=world_done,
        )

    def latest_states(self) -> Tensor | None:
        """After each step and any restart, as a batch's infos have them."""
        return self._state.now[1:] if self._state else None

    def state_dict(self) -> Tensors:
        """The end of the last steps."""
        readings = {str(k): each.now[-1] for k, each in enumerate(self._readings)}
        return readings | {"ignored": self._ignored[-1], "done": self._done[-1]}

    def load_state_dict(self, state: Tensors) -> None:
        for name, tensor in self.state_dict().items():
            tensor.copy_(state[name])

    def tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(np.ascontiguousarray(values)).to(self.device)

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

    def _row(self, step: int, obs: dict[str, _Readings]) -> tuple[Tensors, Tensor | None]:
        state = self._state.now[step : step + 1] if self._state else None
        return {name: each.now[step : step + 1] for name, each in obs.items()}, state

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

    def _joined(self, by_role: dict[str, _Readings]) -> _Readings:
        first, *others = by_role.values()
        if not others:
            return self._on_the_device(first)
        agents = sum(each.now.shape[2] for each in by_role.values())
        shape = (self.count, agents, *first.now.shape[3:])
        joined = _Readings.blank(self.steps, shape, first.now.dtype, self.device)
        self._copies += [(each, joined, self._places[role][1]) for role, each in by_role.items()]
        return joined

    def _on_the_device(self, readings: _Readings) -> _Readings:
        if readings.now.device == self.device:
            return readings
        twin = _Readings.blank(self.steps, readings.now.shape[1:], readings.now.dtype, self.device)
        self._copies.append((readings, twin, None))
        return twin

    def _places_among(self, role: Group, group: Sequence[Group]) -> Tensor | None:
        seats = sorted(seat for each in group for seat in each.seats)
        return self.tensor([seats.index(seat) for seat in role.seats]) if len(group) > 1 else None


def as_signed(tensor: Tensor) -> Tensor:
    """The same bytes. Torch cannot move the rows of its wider unsigned types by their places."""
    return tensor.view(_SIGNED[tensor.dtype]) if tensor.dtype in _SIGNED else tensor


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
