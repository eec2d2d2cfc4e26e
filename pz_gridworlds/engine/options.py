"""The options that every game has."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self, TypeAlias

from . import checks
from .settings import Fixed, Range, Scope, Settings

AgentCount: TypeAlias = Annotated[int, Range(1, checks.MAX_AGENTS), Scope.FIXED]
StepLimit: TypeAlias = Annotated[int | None, Range(1, checks.MAX_STEPS)]


@dataclasses.dataclass(frozen=True, init=False)
class Role:
    """`count` agents in each team that share sensors, actions and settings.

    `actions` lists the game's actions that the role may take, by name or number,
    or names an action mode. Further keywords set per-agent options, as in
    `Role("tank", initial_hp=4)`.
    """

    name: str
    count: int
    observation: Any
    actions: Sequence[str | int] | str | None
    settings: Mapping[str, Any]

    def __init__(
        self,
        name: str,
        count: int = 1,
        observation: Any = None,
        actions: Sequence[str | int] | str | None = None,
        **settings: Any,
    ) -> None:
        # PettingZoo and TorchRL read an agent's group from its name.
        if not isinstance(name, str) or not re.fullmatch("[a-z]+", name) or name == "state":
            raise ValueError(
                "A role's name must be lower-case letters only, and not 'state'; "
                f"got {checks.shown(name)}"
            )
        if not isinstance(actions, str | None):
            actions = tuple(checks.sequence(f"The actions of role {name!r}", actions))
        if isinstance(observation, Mapping):
            observation = dict(observation)
        count = checks.whole_number(f"The count of role {name!r}", count, 1, checks.MAX_AGENTS)
        vars(self).update(
            name=name, count=count, observation=observation, actions=actions, settings=settings
        )


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options(Settings):
    """A game's options. Rules read its numbers, flags and choices as `w.options.name`."""

    num_agents: AgentCount = 2
    max_cycles: StepLimit = 1000
    observation: Fixed[Any] = None
    colour_mode: Literal["fixed", "random", "relative"] = "fixed"
    roles: Fixed[Sequence[Role] | None] = None
    num_teams: Annotated[int | None, Range(1, checks.MAX_AGENTS), Scope.FIXED] = None
    bots: Fixed[Mapping[str, str] | None] = None
    fixed_roster: Fixed[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.observation, Mapping):
            self._set("observation", dict(self.observation))
        if self.bots is not None:
            self._set("bots", dict(checks.mapping("bots", self.bots)))
        if self.roles is not None:
            self._set("roles", _checked_roles(self.roles))
            seats = _seats(self.roles, self.num_teams)
            if seats != self.num_agents:
                raise ValueError(
                    f"The roles make {seats} agents, but num_agents is {self.num_agents}"
                )
        elif self.num_agents % (self.num_teams or 1):
            raise ValueError(f"{self.num_agents} agents cannot form {self.num_teams} equal teams")

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        cls.check_names(keywords)
        if keywords.get("roles") is not None and "num_agents" not in keywords:
            teams = keywords.get("num_teams")
            if teams is not None:
                checks.whole_number("num_teams", teams, 1, checks.MAX_AGENTS)
            keywords = {**keywords, "num_agents": _seats(_checked_roles(keywords["roles"]), teams)}
        return cls(**keywords)

    @classmethod
    def check_names(cls, keywords: Mapping[str, Any]) -> None:
        for name in keywords:
            if name not in cls.names():
                raise TypeError(checks.unknown("option", name, cls.names()))

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """These options with changes that a running game can take."""
        self.check_names(changes)
        new = dataclasses.replace(self, **changes)
        for name in self.names(Scope.FIXED):
            if name in changes and getattr(new, name) != getattr(self, name):
                raise ValueError(
                    f"{name} sets shapes or seats, so it cannot change: make a new environment"
                )
        return new

    def for_role(self, role: Role) -> Self:
        settings = dict(role.settings)
        if isinstance(role.actions, str):
            settings["action_mode"] = role.actions
        for name in settings:
            checks.one_of(f"setting of role {role.name!r}:", name, self.names(Scope.PER_AGENT))
        return dataclasses.replace(self, **settings) if settings else self


def _checked_roles(given: Any) -> tuple[Role, ...]:
    roles = tuple(checks.sequence("roles", given))
    if not roles or not all(isinstance(role, Role) for role in roles):
        raise TypeError(f"roles must be a list of one or more Role, not {checks.shown(roles)}")
    names = [role.name for role in roles]
    if len(set(names)) < len(names):
        raise ValueError(f"Each role needs a name of its own, but they are {names}")
    return roles


def _seats(roles: Sequence[Role], num_teams: int | None) -> int:
    return sum(role.count for role in roles) * (num_teams or 1)
