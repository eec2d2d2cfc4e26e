"""Who plays which seat: the policies of each role, and the worlds with snapshots or bots.

A slot is one agent of one world. Each of a member's sequences sits in one slot at a time.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..environments.world_specs import RoleSeats, WorldSpec
from ..policies.networks.trained import policy_name
from ..policies.specs import NetworkSpec
from .recipes import CommonRecipe
from .rollout import GroupIndex

_PHASES = 8  # sets of worlds whose episodes end together


@dataclass(frozen=True)
class GroupPlan:
    """The roles whose networks have one spec, and each role's `interface`."""

    roles: Sequence[RoleSeats]
    facts: dict[str, dict[str, Any]]
    spec: NetworkSpec

    def policies(self, recipe: CommonRecipe) -> dict[str, str]:
        """Each agent's policy, in the order of the seats."""
        seats = sorted(
            (s, g.name, a) for g in self.roles for s, a in zip(g.seats, g.agents, strict=True)
        )
        return {agent: policy_name(recipe.sharing, role, agent) for _, role, agent in seats}

    def members(self, recipe: CommonRecipe) -> dict[str, tuple[str, str]]:
        """Each member's name, with the names of its policy and of a role that it plays."""
        roles = {agent: role.name for role in self.roles for agent in role.agents}
        policies = {policy: roles[agent] for agent, policy in self.policies(recipe).items()}
        suffixes = [f".{k}" for k in range(recipe.population)] if recipe.population > 1 else [""]
        return {name + end: (name, role) for name, role in policies.items() for end in suffixes}


class Slots(NamedTuple):
    """Who plays each agent of each world. All are shaped (worlds, agents)."""

    is_learning: NDArray[np.bool_]
    is_snapshot: NDArray[np.bool_]
    bots: NDArray[np.int64]  # the number of any bot, and otherwise 0
    owners: NDArray[np.int64]  # in a population that does not mix, the member that has this world


@dataclass(frozen=True)
class Assignment:
    """The slot of each of a network's sequences, (members, sequences). Collecting moves them."""

    slots: Tensor
    is_real: Tensor  # the rest is padding
    policies: int  # or circles of them. Each has equally many members, which exchange its slots


class GroupSeats(NamedTuple):
    """Where one group of policies plays."""

    group: GroupIndex
    learners: Assignment
    snapshots: Assignment | None


def slots_for(spec: WorldSpec, teams: NDArray[np.int64], recipe: CommonRecipe) -> Slots:
    """Some worlds have one team of learners, each team in turn, beside snapshots or a bot."""
    shares, sides = recipe.bot_shares or {}, np.unique(teams)
    if (recipe.self_play or shares) and len(sides) < 2:
        what = "Self-play" if recipe.self_play else "bot_shares"
        raise ValueError(f"{what} needs two or more teams that bots do not fill")
    counts = np.diff(np.rint(np.cumsum([0, *shares.values()]) * recipe.worlds).astype(int))
    if rare := [
        name for name, count in zip(shares, counts, strict=True) if shares[name] and not count
    ]:
        raise ValueError(f"The share of {rare[0]!r} is less than one world. Raise it, or `worlds`")
    bots = np.repeat([spec.bot_number(name) for name in shares], counts).astype(int)
    bots = np.pad(bots, (recipe.worlds - len(bots), 0))
    against_pool = round((1 - recipe.latest_share) * (bots == 0).sum()) if recipe.self_play else 0
    has_snapshots = np.arange(recipe.worlds) < against_pool
    is_other = teams != np.resize(sides, recipe.worlds)[:, None]
    is_snapshot, seated = is_other & has_snapshots[:, None], np.where(is_other, bots[:, None], 0)
    # Whole rounds of the sides, so that each member meets bots and snapshots from every side.
    rounds = np.arange(recipe.worlds) // (len(sides) if is_snapshot.any() or seated.any() else 1)
    owners = np.broadcast_to(rounds[:, None] % _circles(recipe), seated.shape)
    return Slots(~is_snapshot & (seated == 0), is_snapshot, seated, owners)


def _circles(recipe: CommonRecipe) -> int:
    """Into how many sets, which never meet, a population's members fall."""
    return 1 if recipe.mix_members else recipe.population


def count_phases(plans: Sequence[GroupPlan], recipe: CommonRecipe, slots: Slots) -> int:
    """A member keeps its seats' phases, so each needs seats in all of them to meet every other."""
    if recipe.population == _circles(recipe):
        return _PHASES
    places = sum(len(plan.members(recipe)) * plan.spec.team_size for plan in plans)
    return int(np.clip(slots.is_learning.sum() // places // 2, 1, _PHASES))


def assign(
    plans: Sequence[GroupPlan],
    recipe: CommonRecipe,
    agents: Sequence[str],
    slots: Slots,
    phases: NDArray[np.int64],
    device: torch.device,
    rng: np.random.Generator,
) -> list[GroupSeats]:
    """`agents` are the learning ones, and `phases` has that of each world."""

    def places(some: Sequence[str], among: Sequence[str]) -> Tensor:
        return torch.tensor([among.index(agent) for agent in some]).to(device)

    seated, first_member, mixing = [], 0, recipe.population // _circles(recipe)
    for number, plan in enumerate(plans):
        by_agent, size = plan.policies(recipe), plan.spec.team_size
        policies = np.array(list(by_agent.values()))
        columns = [agents.index(agent) for agent in by_agent]
        shares = [
            (policies == policy) & (slots.owners[:, columns] == circle)
            for policy in dict.fromkeys(policies)
            for circle in range(_circles(recipe))
        ]
        learning, past = (
            [np.flatnonzero(flags[:, columns] & share) for share in shares]
            for flags in (slots.is_learning, slots.is_snapshot)
        )
        if min(map(len, learning)) < mixing * size:
            raise ValueError(f"{len(phases)} worlds leave some policy no seat. Raise `worlds`")
        rest = size, np.repeat(phases, len(columns)), device, rng
        learners, snapshots = _shared_out(learning, mixing, *rest), None
        if any(map(len, past)):
            snapshots = _shared_out(past, mixing * recipe.window, *rest)
        group = GroupIndex(
            number,
            places(list(by_agent), agents),
            {role.name: places(role.agents, list(by_agent)) for role in plan.roles},
            first_member,
            members=len(learners.slots),
            team_size=size,
            most_agents=int(np.unique(policies, return_counts=True)[1].max()),
            is_plain=learners.slots.shape == (1, len(phases) * len(columns)),
        )
        seated.append(GroupSeats(group, learners, snapshots))
        first_member += group.members
    return seated


def _shared_out(
    policies: Sequence[NDArray[np.intp]],
    members: int,
    team_size: int,
    phases: NDArray[np.int64],
    device: torch.device,
    rng: np.random.Generator,
) -> Assignment:
    """Each policy's slots go to its members, team by team, with a share of each phase for each."""
    shares = []
    for slots in policies:
        teams = slots.reshape(-1, team_size)
        if members > 1:
            teams = teams[np.lexsort((rng.random(len(teams)), phases[teams[:, 0]]))]
        shares += [teams[member::members].ravel() for member in range(members)]
    sizes = np.array([len(share) for share in shares])
    is_real = np.arange(sizes.max()) < sizes[:, None]
    table = np.full(is_real.shape, np.concatenate(shares)[0])
    table[is_real] = np.concatenate(shares)
    slots_there, is_real_there = (torch.from_numpy(each).to(device) for each in (table, is_real))
    return Assignment(slots_there, is_real_there, len(policies))
