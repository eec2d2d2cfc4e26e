"""Agents that carry things. What one holds is a kind that is `carried`, and gives it a pose."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from ...foundation import checks
from ..core.fields import Byte, Domain
from ..core.kernels import kernel
from ..core.primitives import suspicion
from ..definition.game import Kernel
from ..definition.look import FLOOR, Kind
from .cells import GridAgent, GridWorld, audit_cell, body_kind

NOTHING = FLOOR  # as the value of `holding`
_NOTHING = "nothing"
_suspect_load = suspicion(Domain.LOAD)


class Carrier(GridAgent, managed=True):
    """An agent on a grid whose `holding` is a `carried` kind, or NOTHING.

    Cameras show a pose for each thing held, the window draws it, and scenes name it.
    """

    holding: Annotated[Byte, Domain.LOAD]


def pose_setter(kinds: Sequence[Kind], own_poses: int) -> Kernel:
    """The poses of carrying come after the game's own."""
    carried = [number for number, kind in enumerate(kinds) if kind.carried]
    poses = tuple(own_poses + carried.index(k) if k in carried else 0 for k in range(len(kinds)))
    can_be_held = tuple(k == NOTHING or k in carried for k in range(len(kinds)))

    @kernel
    def show_what_is_held(w: GridWorld) -> None:
        for agent in w.agents:
            audit_cell(w, agent)
            held = agent.holding  # type: ignore[attr-defined]
            if _suspect_load(0) and not (held < len(poses) and can_be_held[held]):
                raise ValueError("An agent holds NOTHING, or a kind that has carried=True.")
            pose, shown = poses[held], w.bodies[agent.cell] - body_kind(w, agent)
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
