"""The frozen policies that a run trains with: loading them, storing them, and who sits where."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..engine.definition.game import Game
from ..engine.definition.options import Options
from ..engine.definition.roster import Roster
from ..foundation import checks
from .algorithms import AlgorithmSpec
from .history import located, split_share
from .naming import IMPORTED, is_built_in, resolve
from .networks import checkpoints
from .networks.building import OwnCode
from .networks.member import Member
from .networks.network import Tensors
from .networks.own import EncoderFactory
from .networks.trained import Trained, own_network
from .policy import Bot, Seat

Partner = Bot | Trained
LineUp = Bot | Mapping[int, Member]  # one partner: a bot, or its member for each seat


@dataclass(frozen=True)
class PartnerLoader:
    """A partner that needs code of the user's gets the run's own `encoder` or `algorithm`."""

    game: Game
    encoder: EncoderFactory | None = None
    algorithm: AlgorithmSpec | None = None
    loaded: dict[str, Partner] = field(default_factory=dict)  # by name

    def load(self, name: str) -> Partner:
        """A name that is listed twice gives one object."""
        if name not in self.loaded:
            self.loaded[name] = self._find(name)
        return self.loaded[name]

    def restore(self, names: Sequence[str], tensors: Tensors) -> list[Partner]:
        """From what `stored` gave, unless it has them already."""
        for place, name in enumerate(names):
            if name in self.loaded:
                continue
            if own := checkpoints.under(str(place), tensors):
                self.loaded[name] = self._built(name, checkpoints.from_json(own["header"]), own)
            else:
                self.loaded[name] = Bot(checks.one_of("bot", name, self.game.all_bots))
        return [self.loaded[name] for name in names]

    def _find(self, name: str) -> Partner:
        if not is_built_in(self.game, name) and os.path.exists(path := located(name)):
            return self._built(name, *checkpoints.load(path))
        if re.fullmatch(IMPORTED, split_share(name)[0]):
            raise ValueError(
                f"{name!r} is no bot, checkpoint or run's folder, so it cannot be among partners. "
                "A Python policy takes a seat through bots=, and condition:NAME is for studies"
            )
        policy = resolve(self.game, name)
        assert isinstance(policy, Partner)
        return policy

    def _built(self, name: str, header: dict[str, Any], tensors: Tensors) -> Trained:
        with checkpoints.blaming(name):
            kinds = {member["blueprint"]["encoder"] for member in header["members"].values()}
        encoder = self.encoder if "own" in kinds else None
        code = OwnCode(encoder, own_network(name, header, self.algorithm))
        return Trained(name, header, tensors, code).checked_for(self.game)


def stored(partners: Sequence[Partner]) -> Tensors:
    """For a checkpoint, so that a run resumes whatever has become of their files."""
    tensors: Tensors = {}
    for place, partner in enumerate(partners):
        if isinstance(partner, Trained) and partners.index(partner) == place:
            own = {"header": checkpoints.as_json(partner.description)} | partner.weights
            tensors |= checkpoints.prefixed(str(place), own)
    return tensors


def digest_of_play(partner: Partner) -> str:
    """Of what decides how a checkpoint plays, and not of when or where it was trained."""
    if isinstance(partner, Bot):
        return partner.name
    habits = [[member.plays, member.facts, member.greedy] for member in partner.members.values()]
    digest = hashlib.sha256(json.dumps(habits, sort_keys=True).encode())
    for name, tensor in sorted(partner.weights.items()):
        digest.update(name.encode() + tensor.numpy().tobytes())
    return digest.hexdigest()[:16]


def line_ups(game: Game, options: Options, partners: Sequence[Partner]) -> list[LineUp]:
    """One for each partner, or each member of a population. It refuses any that misses a seat."""
    roster, rng = Roster(game, options), np.random.default_rng(0)
    seats = sorted(seat for role in roster.groups for seat in role.seats)
    _, sizes = np.unique([roster.teams[seat] for seat in seats], return_counts=True)
    if partners and len(sizes) < 2:
        raise ValueError("partners needs two or more teams that bots do not fill")
    found: list[LineUp] = []
    for partner in partners:
        if isinstance(partner, Bot):
            found.append(partner)
            continue
        fitting: dict[int, list[Any]] = {
            seat: partner.candidates(Seat(game, options, roster.group_of([seat]), rng))
            for seat in seats
        }
        for member in (own[0] for own in fitting.values()):
            _ = member.network  # so that what is wrong with it shows now
            if member.spec.joint and not (
                options.num_teams and {*sizes} == {member.spec.team_size}
            ):
                raise ValueError(
                    f"{partner.name!r} is a joint policy for {member.spec.team_size} agents, and "
                    "cannot be split. As a partner, it needs a game with teams of that size"
                )
        for turn in range(max(map(len, fitting.values()))):
            found.append({seat: own[turn % len(own)] for seat, own in fitting.items()})
    return found
