"""One of a run's policies, ready to play."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray

from ...engine.definition.game import Game
from ...engine.definition.options import Options
from ...engine.sensors.numbers import Vector
from ...foundation.serialise import from_plain
from ..policy import Actor, Policy, Seat
from ..specs import NetworkSpec, by_name, interface
from .acting import CompiledLogits, plays_compiled
from .building import OwnCode, build, usual_settings
from .network import Inputs, Network, Tensors

Arrays = dict[str, NDArray[Any]]

_compiled: WeakKeyDictionary[Network, CompiledLogits] = WeakKeyDictionary()


@dataclass(eq=False)
class Member(Policy):
    name: str  # of its checkpoint
    plays: str  # the role or agent that it learnt to play
    spec: NetworkSpec
    facts: dict[str, Any]  # its `interface`
    weights: Tensors
    greedy: bool
    code: OwnCode
    game_options: Mapping[str, Any]  # the game's options, where they were not the defaults

    @cached_property
    def network(self) -> Network:
        return self._built(self.spec)

    def _built(self, spec: NetworkSpec) -> Network:
        try:
            network = build(spec, 1, self.code).eval()
            network.set_weights(0, self.weights)
            with usual_settings():
                network.check_rows()
        except (TypeError, ValueError, RuntimeError, IndexError) as error:
            change = f" for {spec.team_size} agents" if spec != self.spec else ""
            raise ValueError(f"Cannot use the checkpoint {self.name!r}{change}: {error}") from error
        return network

    @property
    def acts_row_by_row(self) -> bool:
        return not self.spec.joint

    def sensors(self, seat: Seat) -> tuple[Any, dict[str, Any]]:
        names = self.facts.keys() & seat.game.sensor_options
        own = {name: from_plain(self.facts[name]) for name in names}
        return own.pop("observation"), own

    def misfit(self, seat: Seat) -> str | None:
        """Why it cannot play this seat, if it cannot. The seat may have further actions."""
        observation, changes = self.sensors(seat)
        group = replace(seat.group, observation=observation)
        here = interface(seat.game, replace(seat.options, **changes), group)
        for key, value in here.items():
            trained = self.facts.get(key)
            if key == "shape":
                given = self.spec.inputs.items()
                shapes = by_name(value)
                fits = all(i.form == "set" or i.shape == tuple(shapes[n]) for n, i in given)
            elif key == "actions" and not self.spec.ranges:
                fits = set(self.facts[key]) <= set(value)
            else:
                fits = key in seat.game.sensor_options or trained == value
            if not fits:
                return f"it was trained with {key} = {trained!r}, but the game has {value!r}"
        return self.misreading(seat.game, seat.options)

    def misreading(self, game: Game, options: Options) -> str | None:
        """Why its `Vector` would hold other things here, even if it held as many."""
        sensors = by_name(from_plain(self.facts["observation"])).values()
        for key in game.vector_options if any(isinstance(s, Vector) for s in sensors) else ():
            trained = self.game_options.get(key, getattr(game.options, key))
            if trained != (value := getattr(options, key)):
                return f"it was trained with {key} = {trained!r}, but the game has {value!r}"
        return None

    def actor(self, seat: Seat) -> Actor:
        numbers = np.array([seat.group.actions.names.index(name) for name in self.facts["actions"]])
        is_as_trained = seat.team_size == self.spec.team_size
        network = (
            self.network
            if is_as_trained
            else self._built(replace(self.spec, team_size=seat.team_size))
        )
        return NetworkActor(network, seat.rng, self.greedy, numbers)


@dataclass(frozen=True)
class NetworkActor:
    """All that a joint network takes and gives is led by (worlds, agents)."""

    network: Network
    rng: np.random.Generator
    greedy: bool
    numbers: NDArray[np.intp] | None = None  # the seat's, for each of its own discrete actions

    def initial_state(self, count: int) -> NDArray[np.float32]:
        return np.zeros((*self._lead(count), self.network.memory_size), np.float32)

    def act(self, observations: Any, state: Any) -> tuple[NDArray[Any], NDArray[np.float32]]:
        network, lead = self.network, self._lead(len(state))
        memory = np.reshape(state, (math.prod(lead), network.memory_size))
        logits, memory = self._forward(self._checked(observations, lead), memory)
        if not np.isfinite(logits).all():
            raise ValueError("The network's output is not finite")
        actions = network.choose(logits[None], None if self.greedy else self.rng)[0]
        if network.spec.ranges:
            middle, reach = network.action_scale
            actions = middle + actions * reach
        elif self.numbers is not None:
            actions = self.numbers[actions]
        return actions.reshape(*lead, *actions.shape[1:]), memory.reshape(np.shape(state))

    def _forward(self, obs: Arrays, memory: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The logits, and the memory after this step."""
        network, inputs = self.network, self.network.spec.inputs
        if (compiled := _compiled.get(network)) and compiled.takes(obs):
            return compiled(obs, memory)
        with usual_settings(), torch.no_grad():
            tensors = {k: torch.from_numpy(obs[k].astype(i.dtype))[None] for k, i in inputs.items()}
            if plays_compiled(network, tensors):
                _compiled[network] = compiled = CompiledLogits(network, tensors)
                return compiled(obs, memory)
            starts = torch.zeros((1, 1, len(memory)), dtype=torch.bool)
            forward = network(Inputs(tensors, torch.tensor(memory)[None], starts))
            return forward.logits[0].numpy(), forward.memory[0].numpy()

    def _lead(self, count: int) -> tuple[int, ...]:
        spec = self.network.spec
        return (count, spec.team_size) if spec.joint else (count,)

    def _checked(self, observations: Any, lead: tuple[int, ...]) -> Arrays:
        """Compiled layers trust these shapes."""
        named, obs = by_name(observations), {}
        for name, given in self.network.spec.inputs.items():
            array, shape = np.asarray(named.get(name)), given.shape
            if given.form == "set" and array.ndim == len(lead) + 1:
                shape = array.shape[-1:]
            if array.shape != (*lead, *shape):
                advice = "Make the environment with the policy's options"
                if array.shape[len(lead) :] == shape:
                    advice = "Give it a state with a row for each of them"
                if self.network.spec.joint and array.shape[1:] == shape:
                    advice = "It is a joint policy, so lead them by (worlds, agents)"
                raise ValueError(
                    f"It takes observations {f'{name!r} ' * bool(name)}shaped "
                    f"{(*lead, *shape)}, not {array.shape}. {advice}."
                )
            obs[name] = array.reshape(math.prod(lead), *shape)
        return obs
