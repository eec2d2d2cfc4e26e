"""The scores: each agent's, and those of the teams or of the group."""

from __future__ import annotations

from collections.abc import Mapping
from statistics import fmean
from typing import Any

import pygame

from ..engine.definition.look import agent_colour, colour_name
from ..engine.runtime.simulation import Simulation
from .style import FAINT_INK, RULE, WHITE, colour_of, cut_to_fit, write

ROW_HEIGHT = 21


class Standings:
    """`players` says who is behind each agent. `wins` counts each team's, over some episodes."""

    def __init__(self, sim: Simulation, players: Mapping[str, str]) -> None:
        self._sim, self._players = sim, players
        self.wins: list[int] | None = None

    @property
    def group_score(self) -> float | None:
        """In a game that is played together. A collective reward has been added up already."""
        sim, scores = self._sim, self._sim.agents["score"][0]
        if (kind := sim.game.guide.group_score) is None or (sim.options.num_teams or 1) > 1:
            return None
        return float(
            scores.mean() if kind == "mean" or sim.options.collective_reward else scores.sum()
        )

    @property
    def team_scores(self) -> list[float]:
        """The mean agent's in each team, if there are several."""
        agents, teams = self._sim.worlds[0].agents, self._sim.options.num_teams or 1
        return [
            fmean(a.score for a in agents if a.team == team) for team in range(teams * (teams > 1))
        ]

    @property
    def winner(self) -> int | None:
        """The team that leads alone."""
        scores = self.team_scores
        return scores.index(max(scores)) if scores and scores.count(max(scores)) == 1 else None

    @property
    def verdict(self) -> str:
        if self.group_score is not None:
            return f"Together: {_number(self.group_score)}"
        if self.team_scores:
            return (
                "A draw" if self.winner is None else f"{colour_name(self.winner).capitalize()} wins"
            )
        return "Final scores"

    def draw_totals(self, surface: pygame.Surface, room: pygame.Rect) -> int:
        """Returns the bottom edge."""
        if self.group_score is not None:
            return write(surface, self.verdict, 17, topleft=room.topleft).bottom + 4
        top = room.top
        for team, score in enumerate(self.team_scores[:4]):
            wins = f" ({self.wins[team]} won)" if self.wins else ""
            text = f"{colour_name(team).capitalize()} team: {_number(score)}{wins}"
            top = write(surface, text, 16, agent_colour(team), topleft=(room.left, top)).bottom
        return top + 4 * (top > room.top)

    def draw(self, surface: pygame.Surface, room: pygame.Rect, watched: int, ranked: bool) -> int:
        """A row for each agent, or for as many of the best as fit. Returns the bottom edge."""
        agents, most = list(self._sim.worlds[0].agents), max(room.height // ROW_HEIGHT, 1)
        if (ranked and self.group_score is None) or len(agents) > most:
            agents = sorted(agents, key=lambda agent: -agent.score)[:most]
        row = pygame.Rect(room.left, room.top, room.width, ROW_HEIGHT)
        for agent in agents:
            if agent.index == watched:
                pygame.draw.rect(surface, RULE, row.inflate(8, 0), border_radius=5)
            self._draw_row(surface, row, agent)
            row.top = row.bottom
        return row.top

    def _draw_row(self, surface: pygame.Surface, row: pygame.Rect, agent: Any) -> None:
        sim, swatch = self._sim, (row.left + 8, row.centery)
        name = sim.roster.names[agent.index]
        pygame.draw.aacircle(surface, colour_of(sim, agent), swatch, 7, 0 if agent.on_board else 2)
        if sim.options.num_teams:
            write(surface, str(agent.index), 10, WHITE, center=swatch)
        right = write(surface, _number(agent.score), midright=row.midright).left - 6
        left = row.left + 22
        left = (
            write(surface, cut_to_fit(name, 14, right - left), midleft=(left, row.centery)).right
            + 6
        )
        player = cut_to_fit(self._players.get(name, ""), 12, right - left)
        write(surface, player, 12, FAINT_INK, midleft=(left, row.centery + 1))


def _number(score: float) -> str:
    return f"{round(score, 2) + 0:g}"
