"""A trainer's worlds in which frozen partners take some seats, anew in each episode."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..engine.definition.game import Game
from ..engine.definition.options import Options
from ..engine.definition.roster import Group
from ..engine.definition.world import CALLER, EXTERNAL
from ..engine.runtime.device import Device
from ..engine.runtime.simulation import Simulation
from ..engine.runtime.viewpoint import Viewpoint
from ..policies.match import actions_taken
from ..policies.networks.building import build
from ..policies.networks.checkpoints import prefixed
from ..policies.networks.compiled.scripts import Script
from ..policies.networks.member import Member
from ..policies.networks.network import Inputs
from ..policies.partners import LineUp
from ..policies.policy import Bot, Seat
from ..policies.specs import NetworkSpec, by_name, interface
from .tensor_worlds import TensorWorlds
from .worlds import Outcomes, Tensors

_NOBODY = -1


class PartneredWorlds(TensorWorlds):
    """Each episode draws a team for the learners, and one of `partners` for all other teams.

    The caller gives actions for every agent, and those in a partner's seats do not count. The
    worlds and the partners stay on the CPU, since the host draws each episode's seats.
    """

    def __init__(
        self,
        game: Game,
        options: Options,
        groups: Sequence[Sequence[Group]],
        *,
        partners: Sequence[LineUp],
        device: Device,
        **sizes: Any,
    ) -> None:
        super().__init__(game, options, groups, device=Device(str(device.torch_device)), **sizes)
        sim, self._seat_numbers = self._sim, self.seats.tolist()
        sim.expect_bots(each.name for each in partners if isinstance(each, Bot))
        self._follow_options()
        self._bot_numbers = np.array(
            [game.bot_number(each.name) if isinstance(each, Bot) else EXTERNAL for each in partners]
        )
        self._group_seats = [sorted(s for role in group for s in role.seats) for group in groups]
        self._roles = groups
        self._stacks = [
            _Stack(sim, number, seats, partners, members)
            for number, seats in enumerate(self._group_seats)
            for members in _alike(partners, seats)
        ]
        self._rng, self._sides = np.random.default_rng(), np.unique(self.teams)
        # For each world and each of the game's seats: its partner's place in `partners`.
        self._seated = np.full(sim.agents.shape, _NOBODY)
        self._were_partners = np.zeros((self.steps, self.count, len(self.agents)), bool)
        self._taken = [
            np.zeros((self.steps, self.count, len(seats), *role.actions.shape), role.actions.dtype)
            for seats, (role, *_) in zip(self._group_seats, groups, strict=True)
        ]

    def reset(self, seed: int, head_starts: NDArray[np.int64]) -> None:
        self._rng = np.random.default_rng(seed)
        self._draw(np.arange(self.count))
        super().reset(seed, 0 * head_starts)
        for stack in self._stacks:
            stack.own_observations()  # any stacks of frames fill up in an episode's first step
        self._sim.skip_ahead(head_starts)

    def begin(self) -> None:
        super().begin()
        self._rng = np.random.default_rng(int(torch.randint(2**62, ())))  # as the trainer seeds it

    def step(self, step: int, actions: Sequence[Tensor]) -> None:
        everyones = [each.to("cpu", copy=True) for each in actions]
        for stack in self._stacks:
            stack.act(self.before(step, stack.group)[0], everyones[stack.group], self._rng)
        self._take(step, [each.to(self.device) for each in everyones])
        self._stepper.run_in_halves(lambda: self._before_restarts(step))
        self._gather(step)

    def add_to(self, script: Script, actions: Sequence[Tensor]) -> bool:
        return False

    def outcomes(self) -> Outcomes:
        return replace(
            super().outcomes(),
            are_partners=self.tensor(self._were_partners.copy()),
            actions_taken=[self.tensor(each.copy()) for each in self._taken],
        )

    def state_dict(self) -> Tensors:
        state = super().state_dict() | {"seated": torch.from_numpy(self._seated)}
        for number, stack in enumerate(self._stacks):
            state |= prefixed(f"partners/{number}", stack.state_dict())
        return state

    def load_state_dict(self, state: Tensors) -> None:
        super().load_state_dict(state)
        self._sit(np.arange(0))

    def _before_restarts(self, step: int) -> None:
        self._were_partners[step] = self._seated[:, self._seat_numbers] != _NOBODY
        for roles, seats, taken in zip(self._roles, self._group_seats, self._taken, strict=True):
            for role in roles:
                taken[step][:, np.searchsorted(seats, role.seats)] = actions_taken(self._sim, role)
        if len(ended := np.flatnonzero(self._sim.worlds.rows["done"])):
            self._draw(ended)

    def _draw(self, worlds: NDArray[np.intp]) -> None:
        """Who sits where in these worlds, from their next reset on."""
        homes = self._rng.choice(self._sides, (len(worlds), 1))
        drawn = self._rng.integers(len(self._bot_numbers), size=(len(worlds), 1))
        seated = np.where(self.teams == homes, _NOBODY, drawn)
        self._seated[np.ix_(worlds, self._seat_numbers)] = seated
        self._sit(worlds)

    def _sit(self, starting: NDArray[np.intp]) -> None:
        seated = self._seated[:, self._seat_numbers]
        numbers = np.where(seated == _NOBODY, CALLER, self._bot_numbers[seated])
        self._sim.agents["seated_bot"][:, self._seat_numbers] = numbers
        for stack in self._stacks:
            stack.sit(self._seated, starting)


class _Stack:
    """Partners that see and act alike, as the members of one network, in one group's `seats`.

    A slot is one of those seats in one world.
    """

    def __init__(
        self,
        sim: Simulation,
        group: int,
        seats: list[int],
        partners: Sequence[LineUp],
        members: list[Member],
    ) -> None:
        first, self.group, self._seats = members[0], group, seats
        self._network = build(_for_playing(first.spec), len(members), first.code).eval()
        numbers = {member: number for number, member in enumerate(members)}
        for member, number in numbers.items():
            self._network.set_weights(number, member.weights)
        self._is_greedy = first.greedy
        # Each partner's member in each seat. The last row is for the seats of learners.
        self._members = np.full((len(partners) + 1, len(seats)), _NOBODY)
        for row, partner in zip(self._members, partners, strict=False):
            if not isinstance(partner, Bot):
                row[:] = [numbers.get(partner[seat], _NOBODY) for seat in seats]
        own = {
            seat: Seat(sim.game, sim.options, sim.roster.group_of([seat]), np.random.default_rng())
            for seat, is_its in zip(seats, (self._members != _NOBODY).any(axis=0), strict=True)
            if is_its
        }
        # Each seat's number for each of its own discrete actions.
        self._actions = torch.zeros((len(seats), first.spec.outputs), dtype=torch.int64)
        for seat, place in own.items():
            names = place.group.actions.names
            known = [names.index(name) for name in first.facts["actions"]]
            self._actions[seats.index(seat)] = torch.tensor(known)
        self._views = {}
        if not all(_sees_as_learners(first, place) for place in own.values()):
            self._views = {
                k: Viewpoint(sim, [k], *first.sensors(place)) for k, place in own.items()
            }
        self._memory = torch.zeros((sim.num_worlds, len(seats), self._network.memory_size))

    def sit(self, seated: NDArray[np.int64], starting: NDArray[np.intp]) -> None:
        """Give each member a row of its slots, padded to the longest."""
        self._memory[starting] = 0
        members = self._members[seated[:, self._seats], np.arange(len(self._seats))].ravel()
        slots = np.flatnonzero(members != _NOBODY)
        slots = slots[members[slots].argsort(kind="stable")]
        counts = np.bincount(members[slots], minlength=self._network.members)
        is_real = np.arange(counts.max()) < counts[:, None]
        padded = np.resize(slots[:1], is_real.shape)
        padded[is_real] = slots
        self._slots, self._padded = torch.from_numpy(slots), torch.from_numpy(padded)
        self._real = torch.from_numpy(np.flatnonzero(is_real))

    def own_observations(self) -> Tensors:
        """Led by (1, worlds, seats). There are none if it sees as the learners do."""
        seen = {seat: by_name(view.read()) for seat, view in self._views.items()}
        first = next(iter(seen.values()), {})
        rows = [seen.get(seat, first) for seat in self._seats]
        return {
            name: torch.from_numpy(np.concatenate([row[name] for row in rows], axis=1))[None]
            for name in first
        }

    @torch.no_grad()
    def act(self, learners_obs: Tensors, actions: Tensor, rng: np.random.Generator) -> None:
        """Write into its slots of `actions`, which are led by (worlds, seats)."""
        network, obs = self._network, self.own_observations() or learners_obs
        if not len(self._slots):
            return
        members, sequences = self._padded.shape
        memory = self._memory.flatten(0, 1)
        inputs = Inputs(
            {name: self._to_members(each.flatten(0, 2).cpu()) for name, each in obs.items()},
            self._to_members(memory),
            torch.zeros((members, 1, sequences), dtype=torch.bool),
        )
        logits, _, next_memory, _ = network(inputs)
        drawn = network.choose(logits.numpy(), None if self._is_greedy else rng)
        chosen = self._from_members(torch.from_numpy(drawn))
        if network.spec.ranges:
            middle, reach = map(torch.from_numpy, network.action_scale)
            chosen = middle + chosen * reach
        else:
            chosen = self._actions[self._slots % len(self._seats), chosen]
        actions.flatten(0, 1).index_copy_(0, self._slots, chosen.to(actions.dtype))
        if network.memory_size:
            memory.index_copy_(0, self._slots, self._from_members(next_memory))

    def state_dict(self) -> Tensors:
        state = {"memory": self._memory}
        for seat, view in self._views.items():
            frames = {name: torch.from_numpy(each) for name, each in view.observer.state().items()}
            state |= prefixed(str(seat), frames)
        return state

    def _to_members(self, by_slot: Tensor) -> Tensor:
        rows = by_slot.index_select(0, self._padded.flatten())
        return rows.view(*self._padded.shape, *by_slot.shape[1:])

    def _from_members(self, tensor: Tensor) -> Tensor:
        return tensor.flatten(0, 1).index_select(0, self._real)


def _alike(partners: Sequence[LineUp], seats: Sequence[int]) -> list[list[Member]]:
    """The members in these seats, sorted into those that one network can hold."""
    stacks: dict[str, list[Member]] = {}
    members = (each[seat] for each in partners if not isinstance(each, Bot) for seat in seats)
    for member in dict.fromkeys(members):
        builder = member.code.network  # a method's own network may depend on its run's recipe
        kind = _for_playing(member.spec), member.facts, member.greedy, id(builder)
        stacks.setdefault(repr(kind), []).append(member)
    return list(stacks.values())


def _for_playing(spec: NetworkSpec) -> NetworkSpec:
    """Without what only a critic needs. A user's own code gets the spec that it knows."""
    if spec.encoder != "built_in":
        return spec
    return replace(spec, state=None, agents=0, normalises_values=False)


def _sees_as_learners(member: Member, seat: Seat) -> bool:
    facts = interface(seat.game, seat.options, seat.group)
    names = ("observation", *seat.game.sensor_options)
    return all(member.facts[name] == facts.get(name) for name in names if name in member.facts)
