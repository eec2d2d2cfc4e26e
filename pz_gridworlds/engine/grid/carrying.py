"""Agents that carry things. What one holds is a kind that is `carried`, and gives it a pose."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...foundation import checks
from ..core.fields import Byte
from ..core.kernels import kernel
from ..definition.game import Kernel
from ..definition.look import FLOOR, Kind
from .cells import GridAgent, GridWorld, body_kind

NOTHING = FLOOR  # as the value of `holding`
_NOTHING = "nothing"


class Carrier(GridAgent, managed=True):
    """An agent on a grid whose `holding` is a `carried` kind, or NOTHING."""

    holding: Byte


def pose_setter(kinds: Sequence[Kind], own_poses: int) -> Kernel:
    """The poses of carrying come after the game's own."""
    carried = [number for number, kind in enumerate(kinds) if kind.carried]
    poses = tuple(own_poses + carried.index(k) if k in carried else 0 for k in range(len(kinds)))

    @kernel
    def show_what_is_held(w: GridWorld) -> None:
        for agent in w.agents:
            pose, shown = poses[agent.holding], w.bodies[agent.cell] - body_kind(w, agent)  # type: ignore[attr-defined]
            if agent.on_board and (pose or shown >= own_poses):
                w.bodies[agent.cell] = body_kind(w, agent) + pose

    return show_what_is_held


def name_of_held(agent: Carrier, kinds: Sequence[Kind]) -> str:
    return kinds[agent.holding].name if agent.holding else _NOTHING


def load_held(agent: Carrier, entry: Mapping[str, Any], kinds: Sequence[Kind], name: str) -> None:
    known = {_NOTHING: NOTHING} | {kind.name: k for k, kind in enumerate(kinds) if kind.carried}
    agent.holding = known[
        checks.one_of(f"holding of {name}:", entry.get("holding", _NOTHING), known)
    ]
