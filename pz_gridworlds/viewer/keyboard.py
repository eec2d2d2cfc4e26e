"""A person at the keyboard, as a policy."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray

from ..engine.definition.actions import Choices
from ..engine.grid.cells import DIRECTIONS
from ..policies.policy import Actor, Policy, Seat

BUTTONS = ("up", "left", "down", "right", "side_left", "side_right", "fire", "use")
# For the first person and the second: the key of each button, by pygame's name for it.
LAYOUTS = (
    dict(zip(BUTTONS, ("up", "left", "down", "right", ",", ".", "space", "return"), strict=True)),
    dict(zip(BUTTONS, "wasdqefg", strict=True)),
)
_MOST_TAPS = 16


class Human(Policy):
    """Each press gets a step of its own, however brief. Otherwise, held keys repeat."""

    def __init__(self, name: str, layouts: list[Mapping[str, str]]) -> None:
        self.name, self._layout = name, layouts[0]
        # In a game without an idle action, that way is held.
        self.facing: Callable[[], int | None] = lambda: None
        self._button_of = {key: button for keys in layouts for button, key in keys.items()}
        self._held: list[str] = []  # the latest last
        self._taps: deque[list[str]] = deque(maxlen=_MOST_TAPS)
        self._actions: dict[str, Any] = {}
        self._meanings: dict[str, str] = {}
        self._unrepeated: Sequence[str] = ()
        self._idle: Any = None  # of continuous actions

    def actor(self, seat: Seat) -> Actor:
        game, group = seat.game, seat.group
        names, self._unrepeated = group.actions.names, game.unrepeated_keys
        if isinstance(group.actions, Choices):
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
            raise ValueError(f"{game.name} has no keys for the actions of {seat.agent}")
        return lambda observations: [self._choose()]

    def handle(self, event: pygame.Event) -> bool:
        """Returns whether one of this person's keys went down."""
        is_key = event.type in (pygame.KEYDOWN, pygame.KEYUP)
        button = self._button_of.get(pygame.key.name(event.key)) if is_key else None
        if button is None:
            return False
        self._held = [other for other in self._held if other != button]
        if event.type == pygame.KEYDOWN:
            self._held.append(button)
            self._taps.append(self._held.copy())
            self._held = [other for other in self._held if other not in self._unrepeated]
        return event.type == pygame.KEYDOWN

    @property
    def has_tapped(self) -> bool:
        return bool(self._taps)

    def forget_taps(self) -> None:
        self._taps.clear()

    def hints(self) -> list[tuple[str, str]]:
        return [
            (" + ".join(self._layout[button].title() for button in buttons.split("+")), meaning)
            for buttons, meaning in self._meanings.items()
            if buttons != "idle"
        ]

    def _choose(self) -> Any:
        """The action of the longest chord that is down; among equals, of the latest.

        With continuous actions, the other chords then set the controls that it leaves idle.
        """
        down = self._taps.popleft() if self._taps else self._held
        if "idle" not in self._actions and (facing := self.facing()) is not None:
            down = [DIRECTIONS[facing], *down]
        order = {button: position for position, button in enumerate(down)}
        chords = [c for c in (b.split("+") for b in self._actions) if order.keys() >= set(c)]
        chords.sort(key=lambda chord: (len(chord), sum(order[button] for button in chord)))
        actions = [self._actions["+".join(chord)] for chord in chords]
        if self._idle is None:
            return (
                actions[-1]
                if actions
                else self._actions.get("idle", next(iter(self._actions.values())))
            )
        controls = self._idle
        for values in actions:
            controls = np.where(self._idle != values, values, controls)
        return controls


def _changes(names: Sequence[str], changes: NDArray[Any]) -> str:
    """As in `speed +, turn -`."""
    moved = ((name, change) for name, change in zip(names, changes, strict=True) if change)
    return ", ".join(f"{name} {'+' if change > 0 else '-'}" for name, change in moved)
