"""A game as one seat's text has it: the words for its things, and the commands that it takes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..engine.definition.game import Game
from ..engine.definition.look import WALL, Kind
from ..engine.definition.options import Options
from ..engine.definition.roster import Roster
from ..engine.grid.cells import DIRECTIONS
from ..engine.grid.game import GridGame
from ..foundation import checks
from ..rooms.compass import TURNS, button_towards
from ..rooms.knowledge import UNSEEN, Sight

GO_TO, USE, WAIT = "go_to", "use", "wait"
MOST_STEPS = 20  # of one command
OPEN, AVOIDED, BLOCKED = range(3)  # what a kind of ground is to a walker
# For a game that declares no keys: the names that actions usually have, by button.
_USUAL_NAMES = {
    "up": ("up", "north"),
    "down": ("down", "south"),
    "left": ("left", "west"),
    "right": ("right", "east"),
    "fire": ("interact", "use"),
    "idle": ("stay", "noop", "wait"),
}


class Form(NamedTuple):
    """A command's `verb`, the `numbers` that follow it, and what it does."""

    verb: str
    numbers: tuple[str, ...] = ()
    meaning: str = ""

    def __str__(self) -> str:
        return " ".join((self.verb, *self.numbers))


class Move(NamedTuple):
    """Towards a step in some direction: the first action, and how many it takes in all."""

    action: str
    cost: int


def check_has_text(game: Game) -> None:
    if not isinstance(game, GridGame):
        raise ValueError(
            f"{game.name} is played on the plane, and only games on a grid can be played as text: "
            "the text names cells by row and column, and its commands walk from cell to cell"
        )


def vocabularies(game: Game, options: Options, seats: Sequence[int]) -> dict[int, Vocabulary]:
    """By seat."""
    check_has_text(game)
    roster, sight = Roster(game, options), Sight(game, options)
    return {seat: Vocabulary(game, roster, seat, sight, options) for seat in seats}


class Vocabulary:
    """Of one seat.

    Attributes:
        forms: By verb and count of numbers. The rules are written from them, and replies are read.
        actions: The names of the seat's actions, in the order of their numbers.
        keys: Those of them that the game has buttons for, by button.
        kinds: What each kind is called, by its number.
        listed: Whether the text lists each kind.
    """

    def __init__(
        self, game: Game, roster: Roster, seat: int, sight: Sight, options: Options
    ) -> None:
        self.game, self.roster, self.seat, self.sight = game, roster, seat, sight
        self.briefing = briefing = game.guide.briefing
        self.shape = game.overhead_shape(options)
        actions = roster.action_sets[roster.role_of[seat]]
        if actions.shape:
            raise ValueError(f"{roster.names[seat]} has continuous actions, which text cannot name")
        self.actions = actions.names
        self._check_briefing()
        keys = game.keys or {
            b: a for b, names in _USUAL_NAMES.items() for a in names if a in self.actions
        }
        self.keys = {button: action for button, action in keys.items() if action in self.actions}
        self.can_wait = "idle" in self.keys
        use = briefing.use_action or keys.get("fire")
        self.use_action = use if use in self.actions else None
        self.kinds = [self.word(kind.name) for kind in game.look.kinds]
        self.listed = [briefing.words.get(kind.name) != "" for kind in game.look.kinds]
        self.is_steered = game.is_steered
        self.can_carry = any(kind.carried for kind in game.look.kinds)
        self.moves = {facing: self._moves(facing) for facing in (None, *range(4))}
        self.footing = {is_laden: self._footing(is_laden) for is_laden in (False, True)}
        forms = (*self._long_forms(), *map(Form, self.actions))
        self.forms = {(form.verb, len(form.numbers)): form for form in forms}

    def word(self, name: str) -> str:
        """For a kind."""
        return self.briefing.words.get(name) or name.replace("_", " ")

    def waiting_action(self, facing: int | None) -> str:
        """Where no action waits, the agent goes on as it faces."""
        onwards = None if facing is None else self.moves[facing].get(facing)
        return self.keys.get("idle") or (onwards.action if onwards else self.actions[0])

    def turn_towards(self, facing: int, way: int) -> str | None:
        """Without steering, that is a step."""
        return self.keys.get(button_towards(self.game, (), facing, way))

    def _moves(self, facing: int | None) -> Mapping[int, Move]:
        """By direction."""
        moves = {}
        for way in range(len(DIRECTIONS)):
            button = button_towards(self.game, self.keys, facing, way)
            is_turn = self.is_steered and facing is not None and button in TURNS
            turns = 0 if facing is None or not is_turn else 2 - (way - facing) % 2
            if button in self.keys and ("up" in self.keys or not is_turn):
                moves[way] = Move(self.keys[button], 1 + turns)
        return moves

    def _footing(self, is_laden: bool) -> bytes:
        """A table for `bytes.translate`. What has not been seen is taken to be open."""
        briefing = self.briefing
        obstacles = {*briefing.obstacles, *(briefing.obstacles_when_laden if is_laden else ())}

        def footing(kind: Kind) -> int:
            if kind.blocks or kind.name in obstacles:
                return BLOCKED
            is_terrain = kind.shape in ("floor", "water") or kind.name in briefing.underfoot
            return OPEN if is_terrain else AVOIDED

        table = bytearray(map(footing, self.game.look.kinds)).ljust(256)
        table[WALL], table[UNSEEN] = BLOCKED, OPEN
        return bytes(table)

    def _long_forms(self) -> Iterator[Form]:
        briefing, cell = self.briefing, ("ROW", "COL")
        if len(self.moves[0]) == len(DIRECTIONS):
            yield Form(GO_TO, cell, "walk to that cell, going round other things on the way")
            if self.use_action:
                way = "onto that cell" if briefing.use_from == "on" else "up to that cell, face it"
                again = (
                    " in every step until the thing there is gone" if briefing.use_repeats else ""
                )
                yield Form(USE, cell, f"walk {way}, and {self.use_action}{again}")
        waiting = "let N steps pass" if self.can_wait else "go straight on for N steps"
        yield Form(WAIT, ("N",), waiting)

    def _check_briefing(self) -> None:
        briefing, kinds = self.briefing, [kind.name for kind in self.game.look.kinds]
        for name in (*briefing.underfoot, *briefing.obstacles, *briefing.obstacles_when_laden):
            checks.one_of("kind in the briefing:", name, kinds)
        for name in briefing.words:
            checks.one_of("word in the briefing:", name, [*kinds, *self.game.guide.captions])
        if briefing.use_action:
            actions = (action.name.lower() for action in self.game.all_actions)
            checks.one_of("use_action in the briefing:", briefing.use_action, actions)
