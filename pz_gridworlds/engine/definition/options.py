"""The options that every game has."""

from __future__ import annotations

import dataclasses
import inspect
import itertools
import os
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, TypeAlias

from ...foundation import checks
from ...foundation.settings import (
    Fixed,
    PerAgent,
    Probability,
    Range,
    Scope,
    Settings,
    Shaping,
    Storable,
    setting,
)
from .observations import Sensors

AgentCount: TypeAlias = Annotated[int, Range(1, checks.MAX_AGENTS), Scope.FIXED]
StepLimit: TypeAlias = Annotated[int | None, Range(1, checks.MAX_STEPS)]

# The weights with which agents compare their rewards.
COMPARISONS = ("inequity_alpha", "inequity_beta", "svo_weight")
SHAPING_SWITCHES = ("collective_reward", *COMPARISONS)

_WORLDS = "num_worlds, with batch_env"
_OTHER_LIBRARIES_NAMES = {
    **dict.fromkeys(("num_envs", "n_envs", "num_env", "batch_size"), _WORLDS),
    **dict.fromkeys(("max_steps", "max_episode_steps", "horizon", "episode_length"), "max_cycles"),
    **dict.fromkeys(("n_agents", "num_players", "players"), "num_agents"),
}


@dataclasses.dataclass(frozen=True, init=False)
class Role(Storable):
    """Agents that share sensors, actions and settings.

    Attributes:
        name: Lower-case letters. Its agents are `name_0`, `name_1` and so on.
        count: How many it has in each team.
        observation: A sensor or a dict of them. By default, the game's.
        actions: Those that it may take, by name or number, or the name of an action mode.
        team: The one team that has it. By default, every team does.
        **settings: Per-agent options, as in `Role("tank", initial_hp=4)`.
    """

    name: str
    count: int
    observation: Sensors | None
    actions: Sequence[str | int] | str | None
    team: int | None
    settings: Mapping[str, Any]

    def __init__(
        self,
        name: str,
        count: int = 1,
        observation: Sensors | None = None,
        actions: Sequence[str | int] | str | None = None,
        *,
        team: int | None = None,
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
        if team is not None:
            team = checks.whole_number(f"The team of role {name!r}", team, 0, checks.MAX_AGENTS - 1)
        vars(self).update(name=name, count=count, observation=observation, actions=actions)
        vars(self).update(team=team, settings=settings)

    def _keywords(self) -> dict[str, object]:
        usual = {name: getattr(self, name) for name in ("name", "count", "observation", "actions")}
        team = {} if self.team is None else {"team": self.team}
        return {**usual, **team, **self.settings}


class Seat(NamedTuple):
    name: str
    team: int
    role: int  # a position in `Options.all_roles`


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options(Settings):
    """A game's options. Rules read its numbers, flags and choices as `w.options.name`."""

    num_agents: AgentCount = setting(2, "How many seats there are")
    max_cycles: StepLimit = setting(1000, "The step at which an episode is truncated, or None")
    observation: Fixed[Sensors | None] = setting(
        None, "A sensor or a dict of them. By default, the game's"
    )
    colour_mode: Literal["fixed", "random", "relative"] = setting(
        "fixed", "Whether agents' colours are `fixed`, `random` or `relative` to the viewer"
    )
    roles: Fixed[Sequence[Role] | None] = setting(
        None, "Kinds of agent, with their own sensors, actions and settings"
    )
    num_teams: Annotated[int | None, Range(1, checks.MAX_AGENTS), Scope.FIXED] = setting(
        None, "How many teams there are. By default, each agent is its own"
    )
    bots: Fixed[Mapping[str, Any] | None] = setting(
        None, "A policy for some seats, by the agent's name"
    )
    fixed_roster: Fixed[bool] = setting(
        False, "Whether a finished agent stays listed until the episode ends"
    )

    collective_reward: Shaping[bool] = setting(
        False, "Whether everyone gets the sum of all rewards"
    )
    inequity_alpha: Shaping[PerAgent[float]] = setting(0.0, "The cost of earning less than others")
    inequity_beta: Shaping[PerAgent[float]] = setting(0.0, "The cost of earning more than others")
    reward_smoothing: Shaping[Probability] = setting(
        0.0, "The decay of the rewards that agents compare"
    )
    svo_angle: Shaping[PerAgent[Annotated[float, Range(-180, 180)]]] = setting(
        0.0, "The social value orientation, in degrees"
    )
    svo_weight: Shaping[PerAgent[float]] = setting(
        0.0, "The cost of each radian by which the rewards depart from it"
    )
    svo_form: Shaping[Literal["mckee", "socialjax"]] = setting(
        "mckee", "`socialjax` multiplies that weight by the agents, and also charges for idleness"
    )

    _is_named = False
    _refused: ClassVar[tuple[str, ...]] = ()  # inherited options that a game does not take

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.observation, Mapping):
            self._set("observation", dict(self.observation))
        if self.num_agents < 2 and (self.inequity_alpha or self.inequity_beta or self.svo_weight):
            raise ValueError(
                "Inequity aversion and social value orientation need two or more agents"
            )
        if self.collective_reward and (weights := [k for k in COMPARISONS if getattr(self, k)]):
            raise ValueError(
                f"collective_reward pays everyone alike, so {weights[0]} would have no effect. "
                "Keep one of them"
            )
        if self.bots is not None:
            self._set("bots", dict(checks.mapping("bots", self.bots)))
        if self.roles is not None:
            self._set("roles", _checked_roles(self.roles))
            self._set("num_teams", _num_teams(self.roles, self.num_teams))
            seats = _seats(self.roles, self.num_teams)
            if seats != self.num_agents:
                raise ValueError(
                    f"The roles make {seats} agents, but num_agents is {self.num_agents}"
                )
        elif self.num_agents % (self.num_teams or 1):
            raise ValueError(f"{self.num_agents} agents cannot form {self.num_teams} equal teams")

    def _keywords(self) -> dict[str, object]:
        return super()._keywords() | ({"bots": self.bot_names} if self.bots else {})

    def _idle(self) -> dict[str, str]:
        by_role = [self.for_role(role) for role in self.all_roles]
        on = {name for name in COMPARISONS for each in by_role if getattr(each, name)}
        idle = (
            {}
            if "svo_weight" in on
            else dict.fromkeys(("svo_angle", "svo_form"), "svo_weight is 0")
        )
        return idle if on else idle | {"reward_smoothing": "agents compare no rewards"}

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        cls.check_names(keywords)
        roles = keywords.get("roles", cls.roles)
        if roles is not None and "num_agents" not in keywords:
            roles, teams = _checked_roles(roles), keywords.get("num_teams", cls.num_teams)
            if teams is not None:
                checks.whole_number("num_teams", teams, 1, checks.MAX_AGENTS)
            keywords = {**keywords, "num_agents": _seats(roles, _num_teams(roles, teams))}
        return cls(**keywords)

    @classmethod
    def check_names(cls, keywords: Mapping[str, Any]) -> None:
        for name in keywords:
            if name in _OTHER_LIBRARIES_NAMES and name not in cls.names():
                raise TypeError(f"Unknown option {name!r}. Use {_OTHER_LIBRARIES_NAMES[name]}.")
            if name not in cls.names():
                raise TypeError(checks.unknown("option", name, cls.names()))

    @classmethod
    def _meanings(cls) -> dict[str, str]:
        """Of the options that it takes, the game's own first."""
        found: dict[str, str] = {}
        for base in filter(dataclasses.is_dataclass, cls.__mro__):
            own = (f for f in dataclasses.fields(base) if f.name in inspect.get_annotations(base))
            found |= {
                f.name: f.metadata["description"]
                for f in own
                if "description" in f.metadata and f.name not in found
            }
        names = dict.fromkeys([*found, *cls.names()])
        return {name: found.get(name, "") for name in names if name not in cls._refused}

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """These options with changes that a running game can take."""
        self.check_names(changes)
        new = dataclasses.replace(self, **changes)
        for name in self.names(Scope.FIXED):
            if name in changes and getattr(new, name) != getattr(self, name):
                raise ValueError(
                    f"{name} sets shapes or seats, so it cannot change: make a new environment"
                )
        new.check_not_overruled()
        return new

    @classmethod
    def shaping_names(cls) -> set[str]:
        """The engine's stay among them, however a game declares them again."""
        return {*Options.names(Scope.SHAPING), *cls.names(Scope.SHAPING)}

    @property
    def bot_names(self) -> dict[str, str]:
        """`bots`, with a name in the place of each policy."""
        return {agent: name_of(policy) for agent, policy in (self.bots or {}).items()}

    @property
    def all_roles(self) -> list[Role]:
        return list(self.roles or [Role("agent", self.num_agents // (self.num_teams or 1))])

    @property
    def all_seats(self) -> list[Seat]:
        """Team by team, and within a team role by role."""
        seats: list[Seat] = []
        numbers = {role.name: itertools.count() for role in self.all_roles}
        for team in range(self.num_teams or 1):
            for position, role in enumerate(self.all_roles):
                for _ in range(role.count if role.team in (None, team) else 0):
                    name = f"{role.name}_{next(numbers[role.name])}"
                    seats.append(Seat(name, team if self.num_teams else len(seats), position))
        return seats

    def check_not_overruled(self) -> None:
        """Refuse an option that is set in vain, since every role has its own."""
        roles = [_settings_of(role) for role in self.all_roles]
        for name in self.names(Scope.PER_AGENT):
            value = getattr(self, name)
            if value == getattr(type(self), name, value) or any(name not in own for own in roles):
                continue
            if any(own[name] != value for own in roles):
                raise ValueError(
                    f"{name}={checks.shown(value)} would have no effect, since every role sets its "
                    f"own. Set it in roles=, as in Role({self.all_roles[0].name!r}, {name}=...), "
                    "or leave it out."
                )

    def for_role(self, role: Role) -> Self:
        settings = _settings_of(role)
        for name in settings:
            checks.one_of(f"setting of role {role.name!r}:", name, self.names(Scope.PER_AGENT))
        return dataclasses.replace(self, **settings) if settings else self


def name_of(policy: Any) -> str:
    if isinstance(policy, str | os.PathLike):
        return str(os.fspath(policy))
    name = getattr(policy, "name", None) or getattr(policy, "__name__", None)
    return name if isinstance(name, str) else type(policy).__name__


def _settings_of(role: Role) -> dict[str, Any]:
    return {
        **role.settings,
        **({"action_mode": role.actions} if isinstance(role.actions, str) else {}),
    }


def _checked_roles(given: Any) -> tuple[Role, ...]:
    roles = tuple(checks.sequence("roles", given))
    if not roles or not all(isinstance(role, Role) for role in roles):
        raise TypeError(f"roles must be a list of one or more Role, not {checks.shown(roles)}")
    names = [role.name for role in roles]
    if len(set(names)) < len(names):
        raise ValueError(f"Each role needs a name of its own, but they are {names}")
    return roles


def _num_teams(roles: Sequence[Role], given: int | None) -> int | None:
    """If it is not given, as many as the roles name."""
    named = {role.team for role in roles if role.team is not None}
    if not named:
        return given
    count = given or max(named) + 1
    if max(named) >= count:
        raise ValueError(
            f"A role is in team {max(named)}, but num_teams is {count}, counted from 0"
        )
    if len(named) < count and all(role.team is not None for role in roles):
        raise ValueError(f"No role is in team {min(set(range(count)) - named)}")
    return count


def _seats(roles: Sequence[Role], num_teams: int | None) -> int:
    return sum(role.count * ((num_teams or 1) if role.team is None else 1) for role in roles)
