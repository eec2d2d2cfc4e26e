"""A checkpoint as a policy."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .. import extras, registry
from ..engine import checks
from ..engine.files import PathLike
from ..engine.game import Game
from ..engine.roster import Group, Roster
from ..engine.sensors.observer import each, space_of
from ..engine.serialise import from_plain, to_plain
from .policy import Actor, Policy, Seat

extras.require("train", "stable_baselines3", "safetensors")

import torch  # noqa: E402
from stable_baselines3.common.policies import ActorCriticPolicy  # noqa: E402

from . import checkpoints  # noqa: E402
from .network import actor_of, network_arguments  # noqa: E402

SHARED = "shared"
MAX_HIDDEN, MAX_LAYERS = 4096, 8


def policy_name(sharing: str, role: str, agent: str) -> str:
    """Which of a run's policies plays an agent."""
    return {"all": SHARED, "role": role, "none": agent}[sharing]


def interface(game: Game, options: Any, group: Group) -> dict[str, Any]:
    """All that a network takes for granted about a seat."""
    for role in options.roles or ():
        if role.name == group.name:
            options = options.for_role(role)
    facts = {name: getattr(options, name) for name in game.interface_options}
    facts["observation"] = group.observation
    facts["shape"] = each(lambda sensor: sensor.shape(game, options), group.observation)
    facts["actions"] = group.actions.names
    return dict(to_plain(facts))


class Trained(Policy):
    """Holds a network for each policy of a run."""

    def __init__(
        self, name: str, description: dict[str, Any], tensors: checkpoints.Tensors
    ) -> None:
        self.name, self._tensors = name, tensors
        self._member: str | None = None
        self._rng = np.random.default_rng()
        self._networks: dict[str, ActorCriticPolicy] = {}
        try:
            recipe = description["recipe"]
            self.game = str(description["game"])
            self._options = dict(from_plain(checks.mapping("options", description["options"])))
            self._interfaces = {k: dict(v) for k, v in dict(description["interfaces"]).items()}
            self._sharing = checks.one_of("sharing", recipe["sharing"], ("all", "role", "none"))
            self._greedy = checks.truth("greedy", recipe["greedy"])
            self._hidden = checks.whole_number("hidden", recipe["hidden"], 1, MAX_HIDDEN)
            self._layers = checks.whole_number("layers", recipe["layers"], 0, MAX_LAYERS)
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"The checkpoint {name!r} is damaged: {error!r}") from error

    @classmethod
    def load(cls, path: PathLike, member: str | None = None, seed: int | None = None) -> Trained:
        policy = cls(os.fspath(path), *checkpoints.load(path))
        if member is not None:
            policy._member = checks.one_of("member", member, policy._interfaces)
        policy._rng = np.random.default_rng(seed)
        return policy

    def checked_for(self, game: Game) -> Trained:
        if self.game != game.id:
            raise ValueError(f"{self.name!r} plays {checks.shown(self.game)}, not {game.id!r}")
        return self

    def initial_state(self, count: int) -> Any:
        return np.zeros((count, 0), np.float32)

    def act(self, observations: Any, state: Any) -> tuple[Any, Any]:
        return self._own_actor(observations), state

    @cached_property
    def _own_actor(self) -> Any:
        """As it played in training."""
        if self._member is None and len(self._interfaces) > 1:
            raise ValueError(f"Choose a member of {self.name!r}: {', '.join(self._interfaces)}")
        game = registry.find(self.game)
        roster = Roster(game, options := game.make_options(**self.options))
        groups = (roster.group_of([seat]) for seat in range(options.num_agents))
        seats = (Seat(game, options, group, self._rng) for group in groups)
        wanted = self._member or next(iter(self._interfaces))
        return self.actor(next(s for s in seats if wanted == self._usual_member(s)))

    @property
    def options(self) -> dict[str, Any]:
        """Without the bots that it trained beside: their seats are open to any policy."""
        return {name: value for name, value in self._options.items() if name != "bots"}

    def sensors(self, seat: Seat) -> tuple[Any, dict[str, Any]]:
        facts = self._interfaces[self._member_for(seat)]
        own = {name: from_plain(facts[name]) for name in seat.game.sensor_options if name in facts}
        return own.pop("observation"), own

    def actor(self, seat: Seat) -> Actor:
        name, (observation, changes) = self._member_for(seat), self.sensors(seat)
        game, options = seat.game, replace(seat.options, **changes)
        group = replace(seat.group, observation=observation)
        for key, here in interface(game, options, group).items():
            if key not in game.sensor_options and self._interfaces[name].get(key) != here:
                raise ValueError(
                    f"{self.name!r} does not fit {seat.agent}: it was trained with {key} = "
                    f"{self._interfaces[name].get(key)!r}, but the game has {here!r}"
                )
        if name not in self._networks:
            self._networks[name] = self._build(name, space_of(observation, game, options), group)
        return actor_of(self._networks[name], seat.rng, self._greedy)

    def _usual_member(self, seat: Seat) -> str:
        return policy_name(self._sharing, seat.group.name, seat.agent)

    def _member_for(self, seat: Seat) -> str:
        name = self._member or self._usual_member(seat)
        if name not in self._interfaces:
            raise ValueError(
                f"{self.name!r} has no policy for {seat.agent}, "
                f"only for {checks.shown(list(self._interfaces))}"
            )
        return name

    def _build(self, name: str, space: Any, group: Group) -> ActorCriticPolicy:
        arguments = network_arguments(group.observation, self._hidden, self._layers)
        with torch.random.fork_rng(devices=[]):
            network = ActorCriticPolicy(
                space, group.actions.space(), lambda _: 0.0, ortho_init=False, **arguments
            )
        try:
            network.load_state_dict(checkpoints.under(f"policy/{name}", self._tensors))
        except RuntimeError as error:
            raise ValueError(f"The checkpoint {self.name!r} is damaged: {error}") from error
        return network
