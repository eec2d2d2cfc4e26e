"""The table of scores in the panel."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pygame

from ..engine.definition.look import agent_colour
from ..engine.runtime.simulation import Simulation
from ..rooms.knowledge import View, colour_of
from ..rooms.scores import Scoreboard, brief
from .style import FAINT_INK, INK, RULE, WHITE, cut_to_fit, write

_ROW_HEIGHT = 21


class Standings:
    """`players` says who is behind each agent. Any of its `commands` is shown in their place."""

    def __init__(self, sim: Simulation, players: Mapping[str, str]) -> None:
        self._sim, self._players, self.scores = sim, players, Scoreboard(sim)
        self.commands: Mapping[str, str] = {}

    def draw(self, surface: pygame.Surface, room: pygame.Rect, view: View, watched: int) -> int:
        """The scores that the view has, or as many of the best as fit. Returns the bottom edge."""
        everyone, top = self._sim.worlds[0].agents, room.top
        for text, team in self.scores.totals if len(view.scores) == len(everyone) else ():
            colour = INK if team is None else agent_colour(team)
            top = write(surface, text, 16, colour, topleft=(room.left, top)).bottom + 2
        agents, most = [everyone[k] for k in view.scores], max(room.height // _ROW_HEIGHT, 1)
        if len(agents) > most:
            agents = sorted(agents, key=lambda agent: -agent.score)[:most]
        row = pygame.Rect(room.left, top + 2, room.width, _ROW_HEIGHT)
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
        right = write(surface, brief(agent.score), midright=row.midright).left - 6
        left = row.left + 22
        left = (
            write(surface, cut_to_fit(name, 14, right - left), midleft=(left, row.centery)).right
            + 6
        )
        command = self.commands.get(name, "").replace(" ", "  ")  # or two numbers look like one
        text = command or self._players.get(name, "")
        ink = INK if command else FAINT_INK
        write(surface, cut_to_fit(text, 12, right - left), 12, ink, midleft=(left, row.centery + 1))
