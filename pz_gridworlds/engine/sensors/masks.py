"""`ActionMask`: which discrete actions could do something now."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..core.fields import Constant, Shared
from ..core.primitives import opener, part, span_of
from ..core.spans import Span
from ..definition.actions import ActionSet, Choices
from ..definition.game import Game
from ..definition.world import Agent, World
from .base import Mount, Probe, Reader, Sensor


@dataclass(frozen=True)
class ActionMask(Sensor):
    """An int8 for each action: 0 if it certainly does nothing now. Masked actions stay legal.

    Waiting is always 1. Where a role cannot wait and nothing else is 1, its first action is.
    """

    @property
    def dtype(self) -> type[np.generic]:
        return np.int8

    def fitted(self, actions: ActionSet) -> Sensor:
        if not isinstance(actions, Choices):
            raise ValueError("ActionMask needs discrete actions")
        return FittedMask(actions.numbers)


@dataclass(frozen=True)
class FittedMask(ActionMask):
    """The mask of one role."""

    numbers: tuple[int, ...] = ()  # the game's, for each of the role's actions

    def shape(self, game: Game, options: Any) -> tuple[int, ...]:
        return (len(self.numbers),)

    def space(self, game: Game, options: Any) -> spaces.Box:
        return spaces.Box(0, 1, self.shape(game, options), np.int8)

    def attach(self, mount: Mount, seats: list[int]) -> Reader:
        game = mount.game
        loop = mount.bind(mask_loop, is_futile=game.is_futile)
        setup = {"history": 0, "numbers": self.numbers, "idle": game.idle_action}
        return Reader(mount, self, seats, loop, Sieve, setup)


class Sieve(Probe):
    numbers: Shared[Span[int]]
    idle: Constant[int]


open_sieve = opener(Sieve)
open_world: Callable[[int], World]
is_futile: Callable[[World, Agent, int], bool]


def mask_loop(addresses: NDArray[np.int64], sieve_address: int, out: NDArray[np.int8]) -> None:
    sieve = open_sieve(sieve_address)
    start = 0
    for address in span_of(addresses):
        w = open_world(address)
        for seat in sieve.seats:
            agent, mask = w.agents[seat], part(span_of(out), start, len(sieve.numbers))
            can_act, count = agent.on_board and not agent.finished, 0
            for index in range(len(mask)):
                action = sieve.numbers[index]
                mask[index] = int(
                    action == sieve.idle or (can_act and not is_futile(w, agent, action))
                )
                count += mask[index]
            if count == 0:
                mask[0] = 1
            start += len(mask)
