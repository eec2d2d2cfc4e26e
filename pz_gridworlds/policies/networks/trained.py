"""A checkpoint as a policy."""

from __future__ import annotations

import copy
from functools import partial
from typing import Any

import numpy as np

from ... import registry
from ...earlier.options import as_played
from ...engine.definition.game import Game
from ...engine.definition.options import Options
from ...foundation import checks
from ...foundation.files import PathLike
from ...foundation.serialise import from_plain
from ..algorithms import AlgorithmSpec, own_algorithm
from ..policy import Policy, Seat
from ..specs import NetworkSpec
from . import checkpoints
from .building import OwnCode
from .export import PolicyModule
from .member import Member, NetworkActor
from .network import Tensors
from .own import EncoderFactory, NetworkFactory

SHARED = "shared"


def policy_name(sharing: str, role: str, agent: str) -> str:
    """Which of a run's policies plays an agent. With a population, it has several members."""
    return {"all": SHARED, "role": role, "none": agent}[sharing]


class Trained(Policy):
    """A seat is played by the members that learnt in it, or else by any that fit it.

    Where there are several, one is drawn for each episode. A checkpoint may also hold members for
    further maps, which take over there.
    """

    def __init__(
        self,
        name: str,
        description: dict[str, Any],
        tensors: Tensors,
        code: OwnCode = OwnCode(),  # noqa: B008
        brings_options: bool = True,
    ) -> None:
        self.name, self._is_mixed, self._rng = name, False, np.random.default_rng()
        self.description = description
        with checkpoints.blaming(name):
            recipe = description["recipe"]
            self.game = str(description["game"])
            options = checks.mapping("options", description["options"])
            if self.game in registry.ids():  # a user's game may be unknown here
                options = as_played(registry.find(self.game), options)
            self._options, self._brings_options = dict(from_plain(options)), brings_options
            moves = (recipe["schedule"] or {}).items()
            self._schedule = {name: move for name, move in moves if name not in recipe}
            self._bots = dict(self._options.pop("bots", None) or {})
            self._external = list(description.get("guests", ()))
            self._chose_sensors = bool(description.get("chose_sensors"))
            self._sharing = checks.one_of("sharing", recipe["sharing"], ("all", "role", "none"))
            self._all_members = {
                member: Member(
                    name,
                    entry["policy"],
                    NetworkSpec.from_json(entry["blueprint"]),
                    dict(description["interfaces"][member]),
                    checkpoints.under(f"policy/{member}", tensors),
                    checks.truth("greedy", recipe["greedy"]),
                    code,
                    options,
                )
                for member, entry in description["members"].items()
            }
            self._maps = {name: entry.get("map") for name, entry in description["members"].items()}
            self.members = self._members_for(None)

    @classmethod
    def load(
        cls,
        name: str,
        path: PathLike,
        member: str | None = None,
        seed: int | None = None,
        encoder: EncoderFactory | None = None,
        algorithm: AlgorithmSpec | None = None,
    ) -> Trained:
        description, tensors = checkpoints.load(path)
        code = OwnCode(encoder, own_network(name, description, algorithm))
        policy = cls(name, description, tensors, code)
        if member is not None:
            name = checks.one_of("member", member, policy._all_members)
            policy = policy._moved_to(policy._maps[name])
            policy.members = policy._all_members = {name: policy.members[name]}
        for each in policy.members.values():
            _ = each.network  # so that what is wrong with it shows now
        policy._rng = np.random.default_rng(seed)
        return policy

    @property
    def options(self) -> dict[str, Any]:
        """The game's options in its training, with any compiled bots."""
        bots = {agent: bot for agent, bot in self._bots.items() if agent not in self._external}
        return self._options | ({"bots": bots} if bots else {})

    @property
    def weights(self) -> Tensors:
        """Those of all its members, as a checkpoint holds them."""
        return {
            f"policy/{name}/{key}": tensor
            for name, member in self._all_members.items()
            for key, tensor in member.weights.items()
        }

    def named(self, name: str) -> Trained:
        twin = copy.copy(self)
        twin.name = name
        return twin

    def has_trained_beside(self, name: str) -> bool:
        return name in (*(self.description["recipe"].get("partners") or ()), *self._bots.values())

    def as_played_in(self, game: Game, options: Options) -> Trained:
        if not any(self._maps.values()):
            return self
        place = game.with_defaults({"map": getattr(options, "map", None)})["map"]
        return self._moved_to(place) if isinstance(place, str) else self

    def _moved_to(self, place: str | None) -> Trained:
        if place is None or not (members := self._members_for(place)):
            return self
        twin = copy.copy(self)
        twin.members, twin._options = members, self._options | {"map": place}
        return twin

    def _members_for(self, place: str | None) -> dict[str, Member]:
        return {name: each for name, each in self._all_members.items() if self._maps[name] == place}

    def trained_with(self, game: Game) -> dict[str, Any]:
        return self.options | game.options._scheduled(self._schedule)

    def match_options(self, game: Game) -> dict[str, Any] | None:
        """Symbolic views that only the trainer asked for are not forced on the other seats."""
        if not self._brings_options:
            return None
        own = self.trained_with(game).items()
        return {k: value for k, value in own if k != "observation" or not self._chose_sensors}

    @property
    def missing_bots(self) -> dict[str, str]:
        return {agent: str(self._bots.get(agent)) for agent in self._external}

    @property
    def is_joint(self) -> bool:
        return any(member.spec.joint for member in self.members.values())

    @property
    def draws_once(self) -> bool:
        return not self.description["recipe"].get("mix_members", True)

    def trained_beside(self, agent: str) -> bool:
        return agent in self._bots

    def is_same(self, other: Policy | None) -> bool:
        """One checkpoint may be loaded once for each seat."""
        mine = self.name, list(self.members)
        return isinstance(other, Trained) and (other.name, list(other.members)) == mine

    def checked_for(self, game: Game) -> Trained:
        if self.game != game.id:
            raise ValueError(f"{self.name!r} plays {checks.shown(self.game)}, not {game.id!r}")
        return self

    def mixed(self) -> Trained:
        twin = copy.copy(self)
        twin._is_mixed = True
        return twin

    def candidates(self, seat: Seat) -> list[Policy]:
        usual = policy_name(self._sharing, seat.group.name, seat.agent)
        members = self.as_played_in(seat.game, seat.options).members.values()
        own = [member for member in members if member.plays == usual]
        is_by_role = self._sharing == "role" or not self._is_mixed
        reasons = {m: m.misfit(seat) for m in (is_by_role and own) or members}
        if all(reasons.values()):
            reason = next(iter(reasons.values()), "it has no policy")
            raise ValueError(f"{self.name!r} does not fit {seat.agent}: {reason}")
        return [member for member, reason in reasons.items() if not reason]

    def initial_state(self, count: int) -> Any:
        return self._actor.initial_state(count)

    def act(self, observations: Any, state: Any) -> tuple[Any, Any]:
        return self._actor.act(observations, state)

    def module(self) -> PolicyModule:
        """A copy of its network, as a plain torch module."""
        return PolicyModule(self._member.network)

    @property
    def _actor(self) -> NetworkActor:
        return NetworkActor(self._member.network, self._rng, self._member.greedy)

    @property
    def _member(self) -> Member:
        if len(self.members) > 1:
            raise ValueError(f"Choose a member of {self.name!r}: {', '.join(self.members)}")
        (member,) = self.members.values()
        return member


def own_network(
    name: str, description: dict[str, Any], algorithm: AlgorithmSpec | None
) -> NetworkFactory | None:
    """If a checkpoint's network is that of a user's algorithm, what builds it."""
    with checkpoints.blaming(name):
        specs = [member["blueprint"] for member in description["members"].values()]
        if all(spec["encoder"] != "own_network" for spec in specs):
            return None
        needed, recipe = str(description["algorithm"]), dict(description["recipe"])
    cls = None if algorithm is None else own_algorithm(algorithm)
    if cls is None or cls.__name__ != needed:
        raise ValueError(
            f"{name!r} has the network of the algorithm {checks.shown(needed)}, and a file cannot "
            f"hold code. Pass --algorithm FILE.py:{needed}, or in Python algorithm={needed}."
        )
    return partial(cls.network, recipe=cls.Recipe(**recipe))
