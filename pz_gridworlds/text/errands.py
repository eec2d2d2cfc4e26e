"""Carrying out one command, a step at a time. It chooses a way, and never a target."""

from __future__ import annotations

from ..engine.definition.look import FLOOR
from ..engine.grid.cells import DIRECTIONS
from .replies import Command
from .routes import Cell, Position, Route, cells_of, distance, quickest, way_to
from .vocabulary import AVOIDED, BLOCKED, MOST_STEPS, OPEN, USE, WAIT, Vocabulary

DONE = "done"
_PATIENCE = 3  # the setbacks after which a walk gives up
_LONGEST_STRIDE = 2  # cells in a step. Whoever has come further has been moved by the game


class Ended(Exception):
    """The command is over. The message says how it went."""


class NoWay(Ended):
    """By what the seat remembers, which may be out of date."""


class Moved(Ended):
    """By the game, as after a crash."""


class Errand:
    def __init__(self, command: Command) -> None:
        self.command, self._steps = command, 0
        self._cell: Cell | None = None  # where the last step began
        self._cost: int | None = None  # of the route then, unless it gave way
        self._setbacks = 0
        self._used: tuple[int, object] | None = None  # the kind and the load when it first acted

    def next_action(self, vocabulary: Vocabulary, position: Position) -> str:
        """Raises `Ended` when there is none."""
        verb, numbers = self.command
        if not numbers:
            action = self._act_once(vocabulary, position)
        elif self._cell and distance(self._cell, position.cell) > _LONGEST_STRIDE:
            raise Moved("ended, since the game moved you")
        elif verb != WAIT:
            action = self._approach(vocabulary, position, (numbers[0], numbers[1]))
        elif self._steps < numbers[0]:
            action = vocabulary.waiting_action(position.own.facing)
        else:
            raise Ended(DONE)
        if self._steps == MOST_STEPS:
            raise Ended(f"stopped after {MOST_STEPS} steps, the most that a command lasts")
        self._steps, self._cell = self._steps + 1, position.cell
        return action

    def _act_once(self, vocabulary: Vocabulary, position: Position) -> str:
        action = self.command.verb
        if not self._steps:
            return action
        moves = vocabulary.moves[position.own.facing].values()
        is_stuck = self._cell == position.cell and (action, 1) in moves
        raise Ended("done, but the way was blocked" if is_stuck else DONE)

    def _approach(self, vocabulary: Vocabulary, position: Position, target: Cell) -> str:
        uses, kind = self.command.verb == USE, position.ground[target]
        if uses:
            self._check_use(vocabulary, position, target)
        apart = int(uses and vocabulary.briefing.use_from == "beside")
        if distance(position.cell, target) == apart:
            if not uses:
                raise Ended(DONE)
            return self._face_and_act(vocabulary, position, target)
        if not apart and vocabulary.footing[bool(position.held)][kind] == BLOCKED:
            raise NoWay(f"failed, since you cannot stand on the {vocabulary.kinds[kind]} there")
        return self._follow(vocabulary, position, _route(vocabulary, position, target, apart))

    def _check_use(self, vocabulary: Vocabulary, position: Position, target: Cell) -> None:
        kind, repeats = position.ground[target], vocabulary.briefing.use_repeats
        is_unchanged = self._used == (kind, position.held)
        if self._used and not (repeats and is_unchanged):
            is_in_vain = is_unchanged and kind != FLOOR and target not in position.bodies
            is_in_vain |= is_unchanged and target == position.cell
            raise Ended("done, but nothing changed there" if is_in_vain else DONE)
        if repeats and kind == FLOOR:
            raise NoWay("failed, since nothing is there")

    def _face_and_act(self, vocabulary: Vocabulary, position: Position, target: Cell) -> str:
        facing, kind = position.own.facing, position.ground[target]
        if target != position.cell and facing not in (None, way := way_to(position.cell, target)):
            assert facing is not None
            is_solid = vocabulary.footing[bool(position.held)][kind] == BLOCKED
            turn = vocabulary.turn_towards(facing, way)
            if not (turn and (vocabulary.is_steered or is_solid or target in position.bodies)):
                raise Ended(f"failed, since to face {DIRECTIONS[way]} you would step onto it")
            return turn
        assert vocabulary.use_action
        self._used = kind, position.held
        return vocabulary.use_action

    def _follow(self, vocabulary: Vocabulary, position: Position, route: Route) -> str:
        """Two could get in each other's way for ever, so after a setback the later seat waits."""
        cell, ahead, facing = position.cell, route.cells[0], position.own.facing
        near = {k for at, k in position.bodies.items() if distance(at, cell) <= 2}
        near -= {vocabulary.seat}
        is_setback = self._cost is not None and route.cost >= self._cost
        is_setback &= bool(near) or cell == self._cell
        is_barred, can_wait = ahead in position.bodies, vocabulary.can_wait
        self._setbacks += is_setback or is_barred
        if self._setbacks > _PATIENCE or (is_barred and not can_wait):
            seat = position.bodies.get(ahead, min(near, default=None))
            who = "something" if seat is None else vocabulary.roster.names[seat]
            who = "your own body" if seat == vocabulary.seat else who
            raise Ended(f"failed, since {who} kept you from {ahead[0]} {ahead[1]}")
        if is_barred or (
            is_setback and can_wait and min(near, default=vocabulary.seat) < vocabulary.seat
        ):
            self._cost = None
            return vocabulary.waiting_action(facing)
        self._cost = route.cost
        return vocabulary.moves[facing][way_to(cell, ahead)].action


def _route(vocabulary: Vocabulary, position: Position, target: Cell, apart: int) -> Route:
    """Round the other agents, or failing that as far as they allow, since they may move."""
    for taken in (position.bodies.keys() - cells_of(position.own), ()):
        if route := quickest(vocabulary, position, target, apart, (OPEN,), taken):
            return route
    if not (route := quickest(vocabulary, position, target, apart, (OPEN, AVOIDED), ())):
        raise NoWay("failed, since no way leads there")
    footing = vocabulary.footing[bool(position.held)]
    row, col = next(cell for cell in route.cells if footing[position.ground[cell]] == AVOIDED)
    thing = vocabulary.kinds[position.ground[row, col]]
    raise NoWay(
        f"failed, since every way there crosses something, such as the {thing} at {row} {col}"
    )
