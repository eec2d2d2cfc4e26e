"""The worlds of a run, and the tensors that they write a rollout into."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..engine.definition.game import Game
from ..engine.definition.options import Options
from ..engine.definition.roster import Group
from ..engine.runtime.device import Device
from ..engine.runtime.devices.kernel_ir import DeviceError
from ..engine.runtime.devices.memory import torch_type
from ..engine.runtime.simulation import UNSHAPED, simulation_of
from ..environments.batch import BatchEnv
from ..environments.direct import DirectSteps
from ..environments.factories import make_batch
from ..policies.networks.network import Tensors
from ..policies.specs import by_name

_log = logging.getLogger("pz_gridworlds")
_ON_THE_CPU = 'Or train on the CPU, with device="cpu".'


class Readings:
    """What a sensor reads in a rollout, for some roles together, or the worlds' state.

    `now` has a row for the start of each step and one for the end. `final` has a row for each
    step, which is valid in the worlds that this step has ended.
    """

    def __init__(self, steps: int, shape: Sequence[int], dtype: Any, device: torch.device) -> None:
        self.dtype = dtype
        self.now = torch.empty((steps + 1, *shape), dtype=torch_type(dtype), device=device)
        self.final = torch.empty_like(self.now[1:])


class Worlds:
    """The agents are the batch's `possible_agents`. Tensors are led by (steps, worlds, agents)."""

    def __init__(
        self,
        batch: BatchEnv,
        role_groups: Sequence[Sequence[Group]],
        steps: int,
        device: torch.device,
    ) -> None:
        """Each of `role_groups` has its roles' observations joined, in the order of the agents."""
        self.batch, self._sim, self._direct = batch, simulation_of(batch), DirectSteps(batch)
        self.steps, self.device, self.agents = steps, device, batch.possible_agents
        self.shape = batch.num_worlds, len(self.agents)
        self.teams = np.array([batch.team_of(agent) for agent in self.agents])
        sim, home = self._sim, batch.device or torch.device("cpu")
        self.seats = self.tensor([sim.roster.seat_of(agent) for agent in self.agents])
        self.columns = [
            [k for k, a in enumerate(self.agents) if any(a in g.agents for g in groups)]
            for groups in role_groups
        ]
        self.column_tensors = list(map(self.tensor, self.columns))
        self.places = {g.name: self._places(g, groups) for groups in role_groups for g in groups}

        self._reports = torch.zeros(
            (steps, sim.report_type.itemsize), dtype=torch.uint8, device=home
        )
        self._ignored = torch.zeros((steps + 1, *sim.agents.shape), dtype=torch.bool, device=home)
        self._finished, self._bots = (
            torch.as_tensor(sim.twin(sim.agents[name]), device=home) for name in ("finished", "bot")
        )
        self._done = self._column(self._reports, "world_done")
        self._first_starts = torch.ones(self.shape[0], dtype=torch.bool, device=device)

        self._written = [Readings(steps, o.shape, o.dtype, home) for o in self._direct.outputs]
        self._copies: list[tuple[Readings, Readings, Any]] = []  # from, to, and into which agents
        roles = sim.roster.groups
        written = dict(
            zip((g.name for g in roles), self._direct.plan.by_role(self._written), strict=True)
        )
        self.obs = [self._joined(groups, written) for groups in role_groups]
        self.state = self._state_readings() if batch.return_state else None
        self._actions = [
            torch.zeros(
                (self.shape[0], *g.action_shape), dtype=torch_type(g.actions.dtype), device=home
            )
            for g in roles
        ]
        self._sources = [
            next(
                (k, self.places[role.name])
                for k, groups in enumerate(role_groups)
                if role.name in (g.name for g in groups)
            )
            for role in roles
        ]
        self._addresses = [
            (
                [each.data_ptr() for each in self._actions],
                self._reports[step].data_ptr(),
                [each.now[step + 1].data_ptr() for each in self._written],
                [each.final[step].data_ptr() for each in self._written],
            )
            for step in range(steps)
        ]

    def seat_bots(self, bots: NDArray[np.int64]) -> None:
        """Before the reset: a bot's number for each world and agent, or 0."""
        numbers = np.zeros(self._sim.agents.shape, int)
        numbers[:, self.seats.tolist()] = bots
        self._sim.seat_bots(numbers)
        self._direct.follow_options()

    def reset(self, seed: int, head_starts: NDArray[np.int64]) -> None:
        """Each world's first episode is shorter by its head start."""
        self.batch.reset(seed)
        self._direct.observe([each.now[-1].data_ptr() for each in self._written])
        self._sim.skip_ahead(head_starts)
        self._done[-1] = True
        self._collect(self.steps - 1)

    def begin(self) -> None:
        """The end of the last rollout becomes the start of the next."""
        for readings in self._all_readings:
            readings.now[0] = readings.now[-1]
        self._ignored[0] = self._ignored[-1]
        self._first_starts = self._done[-1].to(self.device, copy=True)

    def starts(self, step: int) -> Tensor:
        """The worlds whose episodes start with this step."""
        return self._done[step - 1].to(self.device) if step else self._first_starts

    def step(self, step: int, actions: Sequence[Tensor]) -> None:
        """`actions` has a tensor for each of the groups of roles."""
        for own, (source, places) in zip(self._actions, self._sources, strict=True):
            given = actions[source]
            own.copy_(given if places is None else given.index_select(1, places))
        self._direct.step(*self._addresses[step])
        self._collect(step)

    def results(self) -> tuple[Tensors, Tensor, Tensor]:
        """New tensors: the reports' columns by name, `world_done`, and who plays in each step."""
        reports = self._reports.to(self.device)
        names = dict.fromkeys([*self._sim.reported, UNSHAPED])
        columns = {name: self._column(reports, name).index_select(2, self.seats) for name in names}
        return columns, self._column(reports, "world_done").clone(), self.playing(slice(-1))

    def playing(self, steps: slice) -> Tensor:
        return ~self._ignored[steps].to(self.device).index_select(2, self.seats)

    def state_dict(self) -> Tensors:
        """The end of the last rollout."""
        readings = {str(k): each.now[-1] for k, each in enumerate(self._all_readings)}
        return readings | {"ignored": self._ignored[-1], "done": self._done[-1]}

    def load_state_dict(self, state: Tensors) -> None:
        for name, tensor in self.state_dict().items():
            tensor.copy_(state[name])

    @property
    def _all_readings(self) -> list[Readings]:
        sensors = [readings for obs in self.obs for readings in obs.values()]
        return [*sensors, self.state] if self.state else sensors

    @property
    def info_names(self) -> list[str]:
        return self._sim.info_names

    def tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(np.ascontiguousarray(values)).to(self.device)

    def _collect(self, step: int) -> None:
        """After a step: whatever the worlds have not written in its place themselves."""
        torch.logical_or(self._finished, self._bots, out=self._ignored[step + 1])
        for source, target, places in self._copies:
            for old, new in (
                (source.now[step + 1], target.now[step + 1]),
                (source.final[step], target.final[step]),
            ):
                if places is None:
                    new.copy_(old)
                else:
                    new.index_copy_(1, places, old.to(self.device))

    def _column(self, reports: Tensor, name: str) -> Tensor:
        field, start = self._sim.report_type.fields[name][:2]  # type: ignore[index]
        column = reports[:, start : start + field.itemsize].view(torch_type(field.base))
        return column.view(len(column), *field.shape)

    def _joined(
        self, groups: Sequence[Group], written: dict[str, list[Readings]]
    ) -> dict[str, Readings]:
        joined, agents = {}, sum(len(group.seats) for group in groups)
        for index, name in enumerate(by_name(groups[0].observation)):
            sources = {group.name: written[group.name][index] for group in groups}
            first = joined[name] = sources[groups[0].name]
            if len(groups) > 1 or first.now.device != self.device:
                shape = (self.shape[0], agents, *first.now.shape[3:])
                joined[name] = Readings(self.steps, shape, first.dtype, self.device)
                self._copies += [
                    (sources[g.name], joined[name], self.places[g.name]) for g in groups
                ]
        return joined

    def _state_readings(self) -> Readings:
        if self._written[-1].now.device == self.device:
            return self._written[-1]
        space = self.batch.state_space
        state = Readings(self.steps, (self.shape[0], *space.shape), space.dtype, self.device)
        self._copies.append((self._written[-1], state, None))
        return state

    def _places(self, role: Group, groups: Sequence[Group]) -> Tensor | None:
        """Where a role's agents lie among those of these roles. None if they are all."""
        seats = sorted(seat for group in groups for seat in group.seats)
        return self.tensor([seats.index(seat) for seat in role.seats]) if len(groups) > 1 else None


def batch_for(
    game: Game, options: Options, count: int, with_state: bool, device: Device
) -> BatchEnv:
    """On the learner's device, unless that is of a kind which runs only networks."""
    keywords: dict[str, Any] = {"num_worlds": count, "return_state": with_state}
    if not device.holds_worlds:
        return BatchEnv(game, options, **keywords)
    try:
        batch = make_batch(game, options, device=device, **keywords)
        batch.reset(0)
        batch.step(batch.sample_actions(0))  # which compiles all that could be refused
    except DeviceError as error:
        raise DeviceError(f"{error}\n{_ON_THE_CPU}") from error
    return batch
