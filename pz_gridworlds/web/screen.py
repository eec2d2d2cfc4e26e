"""What one page shows, as messages that each hold only what has changed."""

from __future__ import annotations

import base64
import io
import math
import pickle
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..engine.definition.figures import Board, Field
from ..engine.definition.game import Game
from ..engine.definition.look import Colour, agent_colour
from ..engine.runtime.simulation import Simulation
from ..rooms.knowledge import View, colour_of, is_whole
from ..rooms.scores import Scoreboard, brief
from ..viewer import sprites
from ..viewer.board import BoardPainter
from ..viewer.captions import colour_of_event
from ..viewer.field import FieldPainter, trail_colour
from ..viewer.placing import Stamp, pixels_with_opacity
from ..viewer.renderer import painter_for
from ..viewer.style import title_of

Message = dict[str, Any]
_FIELD_SIZE, _STRIDE = (1120, 840), 2  # pixels at most; metres by which its view widens
_ICON = 48
_backdrops: dict[bytes, Any] = {}
_MOST_BACKDROPS = 32


class Screen:
    """Call any of `show` and its kin, and then `take`. A page that falls behind skips positions.

    A sprite is sent when it is first shown, and numbered in that order. So a page learns nothing
    but what is in its views.
    """

    def __init__(self, wording: Mapping[str, Any] | None = None) -> None:
        """`wording` may replace the game's `title` and `aim`, and turn off its `notes`."""
        self._wording = wording or {}
        self._message: Message = {}
        self._shown: Message = {}
        self._numbers: dict[str, int] = {}  # by a sprite's data
        self._cells: dict[int, NDArray[np.bool_]] = {}  # by sprite
        self._sim: Simulation | None = None
        self._view: View | None = None

    def take(self) -> Message:
        message, self._message = self._message, {}
        return message

    def show(self, **parts: Any) -> None:
        for name, value in parts.items():
            if name not in self._shown or self._shown[name] != value:
                self._shown[name] = self._message[name] = value

    def append(self, name: str, items: Sequence[Any]) -> None:
        if items:
            self._message.setdefault(name, []).extend(items)

    def show_heading(self, game: Game) -> None:
        usual = {"title": title_of(game), "aim": game.guide.aim or game.summary}
        self.show(game={key: self._wording.get(key, text) for key, text in usual.items()})

    def show_game(self, sim: Simulation) -> None:
        """Before any view of it."""
        self._sim, self._view, game = sim, None, sim.game
        notes = [
            [note.kind and self._number(sprites.tile(note.kind, _ICON)), note.text]
            for note in game.notes(sim.options)
            if self._wording.get("notes", True)
        ]
        self.show_heading(game)
        self.show(notes=notes, limit=sim.options.max_cycles)

    def show_view(self, view: View, marks: Mapping[int, str]) -> None:
        """`marks` has a name for the piece of each person."""
        assert self._sim is not None
        if self._view is None:
            self._painter: Any = painter_for(self._sim, view, _STRIDE)
        self._view = view
        self._painter.visit(view.time, view.stage, view.figures)
        whole = {seat: figure for seat, _, figure in view.figures if is_whole(figure)}
        if isinstance(view.stage, Board):
            size = 128 if max(view.stage.ground.shape) <= 12 else 64
            pieces = self._on_board(self._painter, view.stage, size, view)
            radii, unit = dict.fromkeys(whole, size // 2), float(size)
        else:
            pieces = self._on_field(self._painter, view.stage, view)
            radii = {k: round(self._painter.place_of(disc)[1]) for k, disc in whole.items()}
            unit = self._painter.pixels_a_metre
        self.show(
            step=view.time,
            reach=round(view.reach * unit) if view.reach < math.inf else None,
            pieces=[
                [self._number(p.sprite), *p.corner, round(p.x), round(p.y)]
                + ([] if p.seat is None else [p.seat, round(p.angle, 2)])
                for p in pieces
            ],
            marks=[[seat, name, radii[seat]] for seat, name in marks.items() if seat in whole],
        )
        names = self._sim.roster.names
        self.append(
            "events",
            [
                [
                    e.seat,
                    e.text,
                    _css(colour_of_event(e)),
                    e.words and marks.get(e.seat, names[e.seat]),
                ]
                for e in view.events
            ],
        )

    def show_scores(self, view: View, scores: Scoreboard, players: Mapping[str, str]) -> None:
        """Those that the view has."""
        assert self._sim is not None
        names, agents = self._sim.roster.names, self._sim.worlds[0].agents
        totals = scores.totals if len(view.scores) == len(names) else []
        self.show(
            totals=[[text, team is not None and _css(agent_colour(team))] for text, team in totals],
            seats=[
                [k, names[k], players.get(names[k], ""), _css(colour_of(self._sim, agents[k]))]
                for k in view.scores
            ],
            scores=[brief(score) for score in view.scores.values()],
        )

    def _on_board(self, painter: BoardPainter, board: Board, size: int, view: View) -> Any:
        rows, cols = board.ground.shape
        self._show_stage({"width": cols * size, "height": rows * size, "cell": size})
        self._show_stamps(painter.stamps(board, size))
        return list(painter.pieces(board, view.figures, size))

    def _on_field(self, painter: FieldPainter, field: Field, view: View) -> Any:
        left, bottom, right, top = painter.extent
        scale = min(_FIELD_SIZE[0] / (right - left), _FIELD_SIZE[1] / (top - bottom))
        size = max(round((right - left) * scale), 1), max(round((top - bottom) * scale), 1)
        key = pickle.dumps((painter.extent, field._replace(tokens=())))
        if key not in _backdrops:
            if len(_backdrops) == _MOST_BACKDROPS:
                _backdrops.clear()
            _backdrops[key] = painter.backdrop(size, field)
        backdrop = self._number(_backdrops[key])
        self._show_stage({"width": size[0], "height": size[1], "backdrop": backdrop})
        colours = [[seat, _css(trail_colour(colour))] for seat, colour, _ in view.figures]
        self.show(trails={"steps": field.trail_steps, "colours": colours})
        return list(painter.pieces(size, field, view.figures))

    def _show_stage(self, stage: Message) -> None:
        """A new one is bare."""
        if stage != self._shown.get("stage"):
            self._cells = {}
        self.show(stage=stage)

    def _show_stamps(self, stamps: Sequence[Stamp]) -> None:
        """For each sprite, the cells on which it has appeared or from which it has gone."""
        now: dict[int, NDArray[np.bool_]] = {}
        for sprite, cells in stamps:
            if cells.any():
                number = self._number(sprite)
                now[number] = now[number] | cells if number in now else cells
        flips = (
            [
                number,
                *np.flatnonzero(now.get(number, False) ^ self._cells.get(number, False)).tolist(),
            ]
            for number in sorted(now.keys() | self._cells.keys())
        )
        self.append("flips", [each for each in flips if len(each) > 1])
        self.show(layers=list(now))
        self._cells = now

    def _number(self, sprite: Any) -> int:
        data = _as_png(sprite)
        if data not in self._numbers:
            self._numbers[data] = len(self._numbers)
            self.append("sprites", [data])
        return self._numbers[data]


@lru_cache(maxsize=2048)
def _as_png(sprite: Any) -> str:
    file = io.BytesIO()
    Image.fromarray(pixels_with_opacity(sprite)).save(file, "PNG", compress_level=3)
    return base64.b64encode(file.getvalue()).decode()


@lru_cache(maxsize=512)
def _css(colour: Colour) -> str:
    return f"#{bytes(colour).hex()}"
