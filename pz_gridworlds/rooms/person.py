"""A person in a seat: from the buttons that they press to the game's actions."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine.definition.actions import ActionSet, Choices
from ..engine.definition.figures import Circle, Figure
from ..engine.definition.game import Game
from ..engine.grid.cells import DIRECTIONS
from ..engine.plane import PlaneGame
from .compass import TURNS, button_towards, buttons_along

BUTTONS = ("up", "left", "down", "right", "side_left", "side_right", "fire", "use")
# For the first person and the second: the key of each button.
LAYOUTS = (
    dict(zip(BUTTONS, ("up", "left", "down", "right", ",", ".", "space", "return"), strict=True)),
    dict(zip(BUTTONS, "wasdqefg", strict=True)),
)
_MOST_TAPS = 2
_MOST_TURNS = 2  # before a step
_TURN_OF = {"side_left": "left", "side_right": "right"}


class Person:
    """Each press gets a step of its own, however brief. Otherwise, held buttons repeat.

    In a game that steers, the arrows move in the screen's directions and the side buttons turn,
    unless the keys are `relative`, as the game declares them.
    """

    def __init__(self, game: Game, actions: ActionSet, agent: str, *, relative: bool) -> None:
        self._game, self._by_compass = game, game.is_steered and not relative
        self._held: list[str] = []  # the latest last
        self._taps: deque[list[str]] = deque(maxlen=_MOST_TAPS)
        self._turns = 0  # that the first tap has taken so far
        self._idle: Any = None  # of continuous actions
        self._actions: dict[str, Any]  # by the game's own buttons, or chords of them
        names = actions.names
        if isinstance(actions, Choices):
            self._actions = {b: names.index(name) for b, name in game.keys.items() if name in names}
            self._meanings = {b: game.keys[b].replace("_", " ") for b in self._actions}
        else:
            self._actions = dict(game.control_keys)
            self._idle = np.array(self._actions.get("idle", np.zeros(len(names))), float)
            self._meanings = {
                buttons: game.keys.get(buttons, "").replace("_", " ")
                or _changes(names, values - self._idle)
                for buttons, values in self._actions.items()
            }
        if not self._actions:
            raise ValueError(f"{game.name} has no keys for the actions of {agent}")

    @property
    def has_tapped(self) -> bool:
        return bool(self._taps)

    def press(self, button: str) -> None:
        self.release(button)
        self._held.append(button)
        self._taps.append(self._held.copy())
        self._held = [other for other in self._held if self._repeats(other)]

    def release(self, button: str) -> None:
        self._held = [other for other in self._held if other != button]

    def forget_taps(self) -> None:
        self._taps.clear()

    def let_go(self) -> None:
        self._held = []
        self.forget_taps()

    def hints(self) -> list[tuple[list[str], str]]:
        """Some buttons, and what they do. A chord's are joined by a plus."""
        meanings = {buttons: text for buttons, text in self._meanings.items() if buttons != "idle"}
        moves = self._by_compass or (not self._game.is_steered and {*DIRECTIONS} <= {*meanings})
        hints: list[tuple[list[str], str]] = [(list(BUTTONS[:4]), "move")] if moves else []
        if self._by_compass:
            hints += [([k], f"turn {turn}") for k, turn in _TURN_OF.items() if turn in meanings]
            meanings = {b: text for b, text in meanings.items() if b in BUTTONS[6:]}
        elif moves:
            meanings = {b: t for b, t in meanings.items() if b not in BUTTONS[:4] and "+" not in b}
            meanings |= self._chorded()
        return hints + [([buttons], text) for buttons, text in meanings.items()]

    def choose(self, figure: Figure | None) -> Any:
        """The next action of an agent that has this figure, or none off the board."""
        down = self._taps[0] if self._taps else self._held
        facing = getattr(figure, "facing", None)
        own = self._own_buttons(down, figure) if self._by_compass else down
        is_turning = (
            self._by_compass
            and facing is not None
            and bool(down)
            and (down[-1] in DIRECTIONS and own[-1] in TURNS)
        )
        self._turns = self._turns + 1 if is_turning and self._turns < _MOST_TURNS else 0
        if self._taps and not self._turns:  # a tap lasts until its step
            self._taps.popleft()
        if "idle" not in self._actions and facing is not None and not self._game.is_steered:
            own = [DIRECTIONS[facing], *own]  # it cannot wait, so it goes on
        return self._action_of(own)

    def _chorded(self) -> dict[str, str]:
        """The buttons that act only in chords, each with the first word of what those do."""
        chords = [(b.split("+"), text) for b, text in self._meanings.items() if "+" in b]
        return {b: text.split()[0] for bs, text in chords for b in bs if b not in self._meanings}

    def _repeats(self, button: str) -> bool:
        if self._by_compass and button in (*DIRECTIONS, *_TURN_OF):
            return button in DIRECTIONS or isinstance(self._game, PlaneGame)
        return button not in self._game.unrepeated_keys

    def _own_buttons(self, down: list[str], figure: Figure | None) -> list[str]:
        """The game's buttons that do what these mean on the screen."""
        if isinstance(figure, Circle):
            slides = self._idle is not None and "side_left" in self._actions
            others = [_TURN_OF.get(b, b) for b in down if b not in DIRECTIONS]
            return [*buttons_along(figure.heading, down, slides=slides), *others]
        facing = getattr(figure, "facing", None)
        return [
            button_towards(self._game, self._actions, facing, DIRECTIONS.index(button))
            if button in DIRECTIONS
            else _TURN_OF.get(button, button)
            for button in down
        ]

    def _action_of(self, down: list[str]) -> Any:
        """That of the longest chord that is down; among equals, of the latest.

        With continuous actions, the other chords then set the controls that it leaves idle.
        """
        order = {button: position for position, button in enumerate(down)}
        chords = [c for c in (b.split("+") for b in self._actions) if order.keys() >= set(c)]
        chords.sort(key=lambda chord: (len(chord), sum(order[button] for button in chord)))
        actions = [self._actions["+".join(chord)] for chord in chords]
        if self._idle is None:
            waiting = self._actions.get("idle", next(iter(self._actions.values())))
            return actions[-1] if actions else waiting
        controls = self._idle
        for values in actions:
            controls = np.where(self._idle != values, values, controls)
        return controls


def key_hints(person: Person, layout: dict[str, str]) -> list[tuple[str, str]]:
    """What to press on a keyboard, and what it does."""

    def keys(buttons: list[str]) -> str:
        chords = (" + ".join(layout[b].title() for b in chord.split("+")) for chord in buttons)
        return " ".join(chords).replace("Up Left Down Right", "Arrows")

    return [(keys(buttons), meaning) for buttons, meaning in person.hints()]


def _changes(names: Sequence[str], changes: NDArray[Any]) -> str:
    """As in `speed +, turn -`."""
    moved = ((name, change) for name, change in zip(names, changes, strict=True) if change)
    return ", ".join(f"{name} {'+' if change > 0 else '-'}" for name, change in moved)
