"""The scores of the teams or of the group, and who has won."""

from __future__ import annotations

from statistics import fmean

from ..engine.definition.look import colour_name
from ..engine.definition.measures import Competition
from ..engine.runtime.simulation import Simulation


class Scoreboard:
    """Of the first world. `wins` counts each team's, over some episodes."""

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self._is_contest = isinstance(sim.game.measures, Competition) and sim.options.num_agents > 1
        self.wins: list[int] = []

    @property
    def of_group(self) -> float | None:
        """In a game that is played together. A collective reward has been added up already."""
        sim, scores = self._sim, self._sim.agents["score"][0].tolist()
        if (kind := sim.game.guide.group_score) is None or (sim.options.num_teams or 1) > 1:
            return None
        return fmean(scores) if kind == "mean" or sim.options.collective_reward else sum(scores)

    @property
    def of_teams(self) -> list[float]:
        """The mean agent's in each team, if there are several."""
        scores, teams = self._sim.agents["score"][0], self._sim.agents["team"][0]
        count = self._sim.options.num_teams or 1
        return [fmean(scores[teams == team]) for team in range(count)] if count > 1 else []

    @property
    def winner(self) -> int | None:
        """The team that leads alone."""
        scores = self.of_teams
        return scores.index(max(scores)) if scores and scores.count(max(scores)) == 1 else None

    @property
    def totals(self) -> list[tuple[str, int | None]]:
        """A line for the group, or one for each team, with its number."""
        if (together := self.of_group) is not None:
            return [(f"Together: {brief(together)}", None)]
        wins = [f" ({count} won)" for count in self.wins] or [""] * len(self.of_teams)
        return [
            (f"{colour_name(team).capitalize()} team: {brief(score)}{wins[team]}", team)
            for team, score in enumerate(self.of_teams[:4])
        ]

    def verdict(self, seat: int | None = None) -> str:
        """At the end. Of a `seat` that knows only its own score, that."""
        if seat is not None:
            return f"Your score: {brief(self._sim.agents['score'][0, seat])}"
        if self.of_group is not None:
            return self.totals[0][0]
        if not self._is_contest:
            return "Final scores"
        if self.of_teams:
            winner = self.winner
            return "A draw" if winner is None else f"{colour_name(winner).capitalize()} wins"
        scores = self._sim.agents["score"][0].tolist()
        best = self._sim.roster.names[scores.index(max(scores))]
        return f"{best} wins" if scores.count(max(scores)) == 1 else "A draw"

    def count_win(self) -> None:
        if not self._is_contest:
            return
        self.wins = self.wins or [0] * len(self.of_teams)
        if self.winner is not None:
            self.wins[self.winner] += 1


def brief(score: float) -> str:
    return f"{round(score, 2) + 0:g}"
