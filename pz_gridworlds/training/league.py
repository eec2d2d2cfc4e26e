"""Self-play for a trainer of one's own: a league of policies, and a batch that seats them."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..engine.definition.observations import select
from ..environments.protocols import WholeBatch, require_arrays, world_infos
from ..evaluation.ratings import AVERAGE_RATING, expected_outcome, outcome
from ..foundation import checks
from ..policies.memory import Memory
from ..policies.policy import Actor

_RATING_STEP = 4.0  # small, since hundreds of worlds report at once


@dataclass(eq=False)
class Player:
    act: Actor
    rating: float = AVERAGE_RATING


class League:
    """`latest` gives each learner's name a function from observations to actions, or a
    policy with memory.

    An opponent is the latest policy with probability `latest_share`, and otherwise one
    of that learner's last `window` snapshots.
    """

    def __init__(
        self, latest: Mapping[str, Actor], window: int = 10, latest_share: float = 0.5
    ) -> None:
        window = checks.whole_number("window", window, 1, np.inf)
        self.latest_share = checks.real_number("latest_share", latest_share, 0, 1)
        self.latest = {name: Player(act) for name, act in latest.items()}
        self.pools: dict[str, deque[Player]] = {name: deque(maxlen=window) for name in latest}

    def add_snapshot(self, name: str, frozen: Actor) -> Player:
        """Add a `frozen` policy to the pool of the learner of this `name`.

        Returns:
            Its player, which keeps the learner's present rating for good, and so anchors later
            ones.
        """
        self.pools[name].append(Player(frozen, self.latest[name].rating))
        return self.pools[name][-1]

    def draw(self, name: str, rng: np.random.Generator) -> Player:
        """Returns the latest policy of this `name` or one of its snapshots, drawn from `rng`."""
        pool = self.pools[name]
        if not pool or rng.random() < self.latest_share:
            return self.latest[name]
        return pool[rng.integers(len(pool))]

    def record(self, name: str, outcome: float, opponents: list[Player]) -> None:
        """Rate the learner of this `name` by an `outcome` against `opponents`.

        It is 1, a half or 0. Games against nothing but the latest policies do not count.
        """
        if any(opponent not in self.latest.values() for opponent in opponents):
            player, rating = self.latest[name], np.mean([other.rating for other in opponents])
            player.rating += _RATING_STEP * float(outcome - expected_outcome(player.rating, rating))


class Seating:
    """Steps like a `batch_env` without roles, whose only agents are the learner's.

    `policy_of` names the league's policy for each agent; by default, its role's. With
    `self_play`, the learner plays for one team, another in each episode: its
    team-mates are the latest policies, and the other teams are drawn from the league.
    Without, it has all of its seats, and the latest policies have the rest.

    It steps a `batch`, and takes all other policies from the `league`, in which the learner has the
    name `learner`.
    """

    autoreset = True

    def __init__(
        self,
        batch: WholeBatch,
        league: League,
        learner: str,
        *,
        self_play: bool = True,
        policy_of: Mapping[str, str] | None = None,
    ) -> None:
        require_arrays(batch, "Seating")
        if not batch.autoreset:
            raise ValueError("Seating needs a batch with autoreset=True")
        self.batch, self.league, self.learner = batch, league, learner
        self.num_worlds, self.render_mode = batch.num_worlds, batch.render_mode
        self.return_state, self._self_play = batch.return_state, self_play
        self._roles = self._by_role(batch.agent_names)
        policy_of = policy_of or {a: role for role, agents in self._roles.items() for a in agents}
        for name in (learner, *policy_of.values()):
            checks.one_of("policy of the league", name, league.latest)
        checks.one_of("learner", learner, policy_of.values())
        self._names = list(dict.fromkeys(policy_of.values()))
        self._policy = {
            r: np.array([policy_of[a] for a in agents]) for r, agents in self._roles.items()
        }
        self._team = {
            role: np.array([batch.team_of(agent) * self_play for agent in agents])
            for role, agents in self._roles.items()
        }
        self._role, self._teams, self._seats = self._find_seats()
        self.agent_names = [self._roles[self._role][seat] for seat in self._seats[0]]
        self.single_observation_space = self._by_role(batch.single_observation_space)[self._role]
        self.single_action_space = self._by_role(batch.single_action_space)[self._role]
        self._rng = np.random.default_rng()
        self._memories: WeakKeyDictionary[Player, dict[str, Memory]] = WeakKeyDictionary()
        self._side = np.arange(self.num_worlds) % len(self._teams)  # which of `_teams`
        self._drawn = {name: np.empty(self.num_worlds, object) for name in self._names}
        self._returns = {r: np.zeros((self.num_worlds, len(a))) for r, a in self._roles.items()}

    @property
    def playing(self) -> Any:
        """Which of the learner's next actions count."""
        return self._own(self.batch.playing)

    @property
    def home_team(self) -> NDArray[np.intp]:
        """In each world, the team that the learner plays for."""
        return self._teams.take(self._side)

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Returns what the batch's `reset` does with a `seed` and `options`, for the learner's
        agents.
        """
        if options and "reset_mask" in options:
            raise ValueError("Seating restarts its worlds itself, so it takes no reset_mask")
        self._observations, infos = self.batch.reset(seed, options)
        if seed is not None:
            self._rng = np.random.default_rng(seed)
            self._side = np.arange(self.num_worlds) % len(self._teams)
        self._begin(np.arange(self.num_worlds))
        return self._own(self._observations), infos

    def step(self, actions: Any) -> tuple[Any, ...]:
        """Take the learner's `actions`, ask the opponents for theirs, and step the batch.

        Returns the batch's results for the learner's agents.
        """
        everyone = {role: self._actions_of(role, actions) for role in self._roles}
        has_roles = isinstance(self.batch.agent_names, dict)
        self._observations, *results, infos = self.batch.step(
            everyone if has_roles else everyone[self._role]
        )
        for role, rewards in self._by_role(results[0]).items():
            self._returns[role] += rewards
        by_world = {name: infos.pop(name) for name in world_infos(self.batch)}
        final, ended = infos.pop("final_obs"), np.flatnonzero(by_world["world_done"])
        results = [self._own(result) for result in results]
        infos = {name: self._own(values) for name, values in infos.items()}
        infos |= by_world | {"final_obs": self._own(final, ended)}
        if self._self_play:
            self._rate(ended)
        self._side[ended] = (self._side[ended] + 1) % len(self._teams)
        self._begin(ended)
        return self._own(self._observations), *results, infos

    def close(self) -> None:
        """Close the batch."""
        self.batch.close()

    def _find_seats(self) -> tuple[str, NDArray[np.intp], NDArray[np.intp]]:
        role, *others = [role for role, names in self._policy.items() if self.learner in names]
        if others:
            raise ValueError(f"The seats of {self.learner!r} must all have one role")
        own = self._policy[role] == self.learner
        teams = np.unique(self._team[role][own])
        seats = [np.flatnonzero(own & (self._team[role] == team)) for team in teams]
        if len({len(each) for each in seats}) > 1:
            raise ValueError(f"For self-play, {self.learner!r} needs as many seats in each team")
        if self._self_play and len(np.unique(np.concatenate(list(self._team.values())))) < 2:
            raise ValueError("Self-play needs two or more teams that bots do not fill")
        return role, teams, np.array(seats)

    def _begin(self, worlds: NDArray[np.intp]) -> None:
        for returns in self._returns.values():
            returns[worlds] = 0
        for memories in self._memories.values():
            for role, memory in memories.items():
                memory.renew(
                    np.arange(self._returns[role].size).reshape(self.num_worlds, -1)[worlds]
                )
        for name in self._names if self._self_play else ():
            self._drawn[name][worlds] = [self.league.draw(name, self._rng) for _ in worlds]

    def _actions_of(self, role: str, learners_actions: Any) -> NDArray[Any]:
        space = self._by_role(self.batch.single_action_space)[role]
        observations = self._by_role(self._observations)[role]
        waiting = self._by_role(self.batch.playing)[role]
        actions = np.zeros((*waiting.shape, *space.shape), space.dtype)
        if role == self._role:
            own = np.arange(self.num_worlds)[:, None], self._seats[self._side]
            given = np.asarray(learners_actions)
            if given.shape != actions[own].shape or not np.can_cast(
                given, space.dtype, "same_kind"
            ):
                raise ValueError(f"The actions must be {space.dtype}, shaped {actions[own].shape}")
            actions[own], waiting[own] = given, False
        is_home = self._team[role] == self.home_team[:, None]
        for name in self._names:
            seats = waiting & (self._policy[role] == name)
            if seats.any():
                players = np.where(is_home, self.league.latest[name], self._drawn[name][:, None])  # type: ignore[call-overload]
                for player in dict.fromkeys(players[seats]):
                    chosen = seats & (players == player)
                    actions[chosen] = self._ask(player, role, chosen, observations)
        return actions

    def _ask(self, player: Player, role: str, chosen: NDArray[np.bool_], observations: Any) -> Any:
        memories = self._memories.setdefault(player, {})
        memory = memories.get(role) or memories.setdefault(role, Memory(chosen.size))
        return memory.act(player.act, np.flatnonzero(chosen), select(observations, chosen))

    def _rate(self, worlds: NDArray[np.intp]) -> None:
        """The learner's team wins if its mean return beats that of all the others together."""
        for world in worlds:
            returns = np.concatenate([returns[world] for returns in self._returns.values()])
            away = np.concatenate(list(self._team.values())) != self.home_team[world]
            names = np.concatenate(list(self._policy.values()))[away]
            opponents: list[Player] = [self._drawn[name][world] for name in names]
            result = outcome(returns[~away].mean(), returns[away].mean())
            self.league.record(self.learner, float(result), opponents)

    def _own(self, values: Any, worlds: Any = slice(None)) -> Any:
        """The learner's part of arrays that have a row for each of `worlds`."""
        seats = self._seats[self._side[worlds]]
        return select(self._by_role(values)[self._role], (np.arange(len(seats))[:, None], seats))

    def _by_role(self, values: Any) -> Any:
        return values if isinstance(self.batch.agent_names, dict) else {"agent": values}
