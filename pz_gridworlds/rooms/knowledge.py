"""What a seat may know: the part of a position that its senses reach, and its own numbers."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine.definition.field_of_view import EVERYTHING, FieldOfView
from ..engine.definition.figures import Backdrop, Board, Chain, Circle, Field, Figure, Walker
from ..engine.definition.game import Game
from ..engine.definition.look import FLOOR, OUTSIDE, Colour, agent_colour
from ..engine.definition.observations import Sensors, named_sensors
from ..engine.definition.options import Options
from ..engine.grid.cells import DOWN, LEFT, RIGHT, UP
from ..engine.plane import Laser, Rays
from ..engine.runtime.simulation import Simulation
from ..engine.sensors.images import Camera, Overhead
from ..foundation.checks import MAX_MAP_SIDE

UNSEEN = OUTSIDE  # the ground of a cell that a seat cannot see
Figures = Sequence[tuple[int, Colour, Any]]  # each agent on the board: its seat, colour and figure
_LEAST_REWARD = 0.095  # smaller ones come with every step


class Incident(NamedTuple):
    """What has just happened to the agent in a `seat`."""

    seat: int
    words: str
    reward: float
    infos: Sequence[str] = ()  # those whose captions make the words

    @property
    def text(self) -> str:
        return f"{self.words} {round(self.reward, 2):+g}".strip() if self.reward else self.words


class View(NamedTuple):
    """A position, or what somebody knows of it. Its arrays may change with the next step."""

    time: int
    stage: Backdrop
    figures: Figures
    events: Sequence[Incident]
    scores: dict[int, float]  # by seat
    reach: float = math.inf  # cells or metres from the seat's agent, beyond which it sees nothing


def whole_view(sim: Simulation, world: int = 0) -> View:
    w = sim.worlds[world]
    agents = list(w.agents)
    return View(
        w.time,
        sim.game.stage(w),
        [(a.index, colour_of(sim, a), _figure(sim, w, a)) for a in agents if a.on_board],
        [event for agent in agents if (event := _event(sim.game, agent)).text],
        {agent.index: agent.score for agent in agents},
    )


def colour_of(sim: Simulation, agent: Any) -> Colour:
    return agent_colour(agent.team if sim.options.num_teams else agent.colour)


def is_whole(figure: Figure) -> bool:
    """Whether it stands for its agent, and is no mere part of a chain whose head is elsewhere."""
    return not isinstance(figure, Chain) or figure.facing is not None


class Sight:
    """Cuts a whole view down to what one seat may know, in a game with these options."""

    def __init__(self, game: Game, options: Options) -> None:
        self._game = game
        by_role = [_reaches(game, options.for_role(r), r.observation) for r in options.all_roles]
        self._reaches = [by_role[seat.role] for seat in options.all_seats]

    def view(self, whole: View, seat: int) -> View:
        """Nothing in the result depends on what lies beyond the seat's reach.

        It has none of the others' rewards, scores or private numbers.
        """
        reaches = self._reaches[seat]
        own = next((figure for other, _, figure in whole.figures if other == seat), None)
        sees_all, stage, figures = EVERYTHING in reaches, whole.stage, whole.figures
        reach = max(math.inf if each.at else max(each[:3]) for each in reaches)
        if not sees_all and isinstance(stage, Board):
            stage, figures = _on_grid(stage, figures, _cells_in_reach(stage, own, reaches))
        elif not sees_all and isinstance(stage, Field):
            stage, figures = _on_plane(stage, figures, own, reaches)
        seen = {other for other, _, _ in figures}
        events = [
            event if event.seat == seat else event._replace(reward=0)
            for event in whole.events
            if event.seat == seat or (event.words and (sees_all or event.seat in seen))
        ]
        outward = self._game.seen_by_others
        figures = [(k, colour, f if k == seat else outward(f)) for k, colour, f in figures]
        return View(whole.time, stage, figures, events, {seat: whole.scores[seat]}, reach)


def _figure(sim: Simulation, w: Any, agent: Any) -> Figure:
    """Discs are labelled with their roles, if they have several."""
    figure, roster = sim.game.figure(w, agent), sim.roster
    if isinstance(figure, Circle) and len(roster.roles) > 1 and not figure.label:
        return figure._replace(label=roster.roles[roster.role_of[agent.index]].name)
    return figure


def _event(game: Game, agent: Any) -> Incident:
    captions = {info: text for info, text in game.guide.captions.items() if getattr(agent, info, 0)}
    reward = agent.reward if abs(agent.reward) > _LEAST_REWARD else 0
    return Incident(agent.index, " ".join(dict.fromkeys(captions.values())), reward, (*captions,))


def _reaches(game: Game, options: Options, of_role: Sensors | None) -> list[FieldOfView]:
    """Sensors that the options choose come before the game's word, and that before its sensors."""
    declared = game.field_of_view(options)
    return (
        [*_of_sensors(of_role or options.observation, options)]
        or ([declared] if declared else [*_of_sensors(game.observation, options)])
        or [EVERYTHING]
    )


def _of_sensors(observation: Sensors | None, options: Options) -> Iterator[FieldOfView]:
    for sensor in named_sensors(observation).values() if observation else ():
        if isinstance(sensor, Overhead):
            yield EVERYTHING
        elif isinstance(sensor, Rays | Laser):
            fan = getattr(sensor, "direction", 0.0), sensor.field_of_view
            yield FieldOfView.around(sensor.max_range)._replace(fan=fan)
        elif isinstance(sensor, Camera):
            cell = getattr(options, "camera_cell", 1)
            ahead, behind, side = (cell * n for n in (sensor.in_front, sensor.behind, sensor.side))
            yield FieldOfView(ahead, behind, side, sensor.rotate and not sensor.at, sensor.at)


def _cells_in_reach(
    board: Board, own: Walker | Chain | None, reaches: Sequence[FieldOfView]
) -> NDArray[np.bool_]:
    """Off the board, an agent sees nothing."""
    is_seen = np.zeros(board.ground.shape, bool)
    if own is None:
        return is_seen
    place = own.cells[0] if isinstance(own, Chain) else own[:2]
    is_seen[place[0], place[1]] = True
    for reach in reaches:
        row, col = reach.at or place
        ahead = own.facing if reach.rotate and own.facing is not None else UP
        clockwise = reach.in_front, reach.side, reach.behind, reach.side
        up, right, down, left = (
            int(min(clockwise[(way - ahead) % 4], MAX_MAP_SIDE)) for way in (UP, RIGHT, DOWN, LEFT)
        )
        is_seen[max(row - up, 0) : row + down + 1, max(col - left, 0) : col + right + 1] = True
    return is_seen


def _on_grid(board: Board, figures: Figures, is_seen: NDArray[np.bool_]) -> tuple[Board, Figures]:
    """No sensor shows a site on which nothing grows."""
    known = Board(
        np.where(is_seen, board.ground, np.uint8(UNSEEN)),
        np.where(is_seen, board.marks, np.uint8(FLOOR)),
        [label for label in board.labels if is_seen[label[:2]]],
    )
    return known, [(k, colour, part) for k, colour, f in figures for part in _parts(f, is_seen)]


def _parts(figure: Walker | Chain, is_seen: NDArray[np.bool_]) -> list[Walker | Chain]:
    """A chain may pass in and out of sight. Only a part with its head has a facing."""
    if isinstance(figure, Walker):
        return [figure] if is_seen[figure[:2]] else []
    runs = groupby(figure.cells, lambda cell: is_seen[cell[0], cell[1]])
    seen = [list(cells) for is_in_sight, cells in runs if is_in_sight]
    headless = sorted(min(cells, cells[::-1]) for cells in seen if cells[0] != figure.cells[0])
    return [
        *(figure._replace(cells=cells) for cells in seen if cells[0] == figure.cells[0]),
        *(figure._replace(cells=cells, facing=None) for cells in headless),
    ]


def _on_plane(
    field: Field, figures: Figures, own: Circle | None, reaches: Sequence[FieldOfView]
) -> tuple[Field, Figures]:
    """The floor plan is known. A disc is seen if its middle is."""

    def is_seen(disc: Any) -> bool:
        if own is None or disc is own:
            return own is not None
        return any(_is_in_sight(field, own, complex(*disc[:2]), reach) for reach in reaches)

    tokens = [token for token in field.tokens if is_seen(token)]
    return field._replace(tokens=tokens), [each for each in figures if is_seen(each[2])]


def _is_in_sight(field: Field, own: Circle, point: complex, reach: FieldOfView) -> bool:
    """Points are complex numbers. A camera that is pinned to the plane shows no other disc."""
    eye = complex(own.x, own.y)
    if reach.fan:
        bearing = math.remainder(cmath.phase(point - eye) - own.heading - reach.fan[0], math.tau)
        if abs(bearing) > reach.fan[1] / 2 or _is_walled_off(field, eye, point):
            return False
    if reach.in_front == reach.behind == reach.side:
        return not reach.at and abs(point - eye) <= reach.side
    way = (point - eye) / cmath.rect(1, own.heading if reach.rotate else math.pi / 2)
    return (
        not reach.at and -reach.behind <= way.real <= reach.in_front and abs(way.imag) <= reach.side
    )


def _is_walled_off(field: Field, start: complex, end: complex) -> bool:
    if field.walls is None:
        return False
    cells = len(field.walls)
    points = np.linspace(start, end, 4 * cells) * (cells / field.side)
    rows, cols = np.floor([cells / 2 - points.imag, cells / 2 + points.real]).astype(int)
    is_on_map = (np.minimum(rows, cols) >= 0) & (np.maximum(rows, cols) < cells)
    return bool(field.walls[rows[is_on_map], cols[is_on_map]].any())
