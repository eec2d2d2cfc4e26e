"""Playing many episodes, and adding up what happens to each agent in them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine.definition.game import Game
from ..engine.definition.options import Options
from ..engine.definition.roster import Roster
from ..engine.definition.task import what_is_played
from ..engine.runtime.simulation import UNSHAPED
from ..policies import Policy
from ..policies.line_up import taking_turns
from ..policies.match import Match

Totals = dict[str, NDArray[Any]]
Progress = Callable[[float], None]

_MOST_WORLDS = 512


@dataclass(frozen=True)
class Trial:
    """The conditions under which line-ups are compared: each meets the same seed."""

    game: Game
    options: Options
    episodes: int
    seed: int | None
    progress: Progress = lambda share: None  # told each further share of the work done
    most_steps: float = np.inf  # of an episode, in a rehearsal

    @property
    def roster(self) -> Roster:
        return Roster(self.game, self.options)

    @property
    def played(self) -> dict[str, Any]:
        return what_is_played(self.game, self.options)

    def split(self, parts: int) -> Trial:
        """For playing this many line-ups in turn."""
        return replace(self, progress=lambda share: self.progress(share / parts))

    def play_in_turn(self, policies: Sequence[Policy]) -> Totals:
        """The policies take the seats in turn."""
        return self.play(taking_turns(self.options, policies))

    def cast(self, policies: Sequence[Policy]) -> dict[str, Any]:
        """Who plays in `play_in_turn`: each seat's policy, and a label for those given."""
        names = (policy.name for policy in taking_turns(self.options, policies))
        players, bots = dict(zip(self.roster.names, names, strict=True)), self.options.bot_names
        seated = dict.fromkeys(name for agent, name in players.items() if agent not in bots)
        return {"policy": " + ".join(seated) or policies[0].name, "players": players | bots}

    def play(self, policies: Sequence[Policy], only_returns: bool = False) -> Totals:
        """Sums shaped (episodes, seats): of each info, and of those named in `_episode_totals`.

        `first` holds the agents' records at the start, and `last` those at the end.
        `case` numbers the episodes, alike for those that repeat a fixed case.
        `own` tells the seats that the first of the policies has played.
        With `only_returns`, no other sum is kept, which is quicker.
        """
        rounds = -(-self.episodes // _MOST_WORLDS)
        worlds = -(-self.episodes // rounds)
        match = Match(self.game, self.options, policies, worlds, self.seed)
        parts, scenes = [], self.game.episodes.fixed_cases(self.options)
        for start in range(0, self.episodes, worlds):
            chosen = scenes and [scenes[k % len(scenes)] for k in range(start, start + worlds)]
            match.reset(chosen, self._seed_from(start))
            parts.append(_episode_totals(match, self.split(rounds), only_returns))
        totals = {key: np.concatenate([p[key] for p in parts])[: self.episodes] for key in parts[0]}
        first, bots = totals["first"], self.options.bot_names
        seats = zip(self.roster.names, policies, strict=True)
        is_given = [policy is policies[0] and agent not in bots for agent, policy in seats]
        totals["own"] = ~first["finished"] & (first["bot"] == first["seated_bot"]) & is_given
        return totals | {"case": np.arange(self.episodes) % (len(scenes or ()) or self.episodes)}

    def _seed_from(self, episode: int) -> int | None:
        """Each round has its own, or its cases would depend on how the last round was played."""
        if episode == 0 or self.seed is None:
            return self.seed
        return int(np.random.default_rng([self.seed, episode]).integers(2**63))


def _episode_totals(match: Match, trial: Trial, only_returns: bool) -> Totals:
    sim, agents = match.sim, match.sim.agents
    totals: Totals = defaultdict(lambda: np.zeros(agents.shape))
    totals["first"] = agents.copy()
    names = {UNSHAPED} if only_returns else {*sim.info_names, UNSHAPED}
    time, shown, done = 0, 0.0, np.count_nonzero(match.done)
    while time < trial.most_steps and done < sim.num_worlds:
        playing = ~agents["finished"]
        match.step()
        time, done = time + 1, np.count_nonzero(match.done)
        for name in names:
            totals[name] += agents[name] * playing
        if not only_returns:
            rewarded = agents[UNSHAPED] > 0
            totals["steps"] += playing
            totals["steps_away"] += playing & ~agents["on_board"]
            totals["times_rewarded"] += rewarded
            totals["sum_of_rewarded_steps"] += rewarded * time
        share = max(time / (sim.options.max_cycles or np.inf), done / sim.num_worlds)
        trial.progress(share - shown)
        shown = share
    totals["last"], totals["return"] = agents.copy(), agents["score"].copy()
    return dict(totals)
