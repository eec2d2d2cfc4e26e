"""`ActionMask`: which discrete actions could do something now."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from ..core.fields import Constant, Shared
from ..core.kernels import kernel
from ..core.spans import Span
from ..core.stages import Work
from ..definition.actions import ActionSet, Choices
from ..definition.game import Game
from ..definition.options import Options
from ..definition.world import Agent, World
from .base import Mount, Probe, Reader, Sensor, own_row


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

    def shape(self, game: Game, options: Options) -> tuple[int, ...]:
        return (len(self.numbers),)

    def space(self, game: Game, options: Options) -> spaces.Box:
        return spaces.Box(0, 1, self.shape(game, options), np.int8)

    def attach(self, mount: Mount, seats: list[int]) -> Reader:
        setup = {"history": 0, "numbers": self.numbers, "idle": mount.game.idle_action}
        return Reader(mount, self, seats, {_masker(mount.game.is_futile): 1}, MaskProbe, setup)


class MaskProbe(Probe):
    numbers: Shared[Span[int]]
    idle: Constant[int]


def _masker(is_futile: Callable[[World, Agent, int], bool]) -> Work:
    @kernel
    def write_mask(w: World, probe: MaskProbe, slot: int, out: Span[int]) -> None:
        agent, mask = w.agents[probe.seats[slot]], own_row(w, probe, slot, out, len(probe.numbers))
        can_act, count = agent.on_board and not agent.finished, 0
        for index in range(len(mask)):
            action = probe.numbers[index]
            mask[index] = int(action == probe.idle or (can_act and not is_futile(w, agent, action)))
            count += mask[index]
        if count == 0:
            mask[0] = 1

    return write_mask
