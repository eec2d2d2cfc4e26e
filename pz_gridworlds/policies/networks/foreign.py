"""A checkpoint from another library's environment, which acts in that environment's terms."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from ..agent_spaces import MASK, AgentSpaces
from ..specs import as_given
from . import checkpoints
from .trained import Trained


class ForeignTrained(Trained):
    def __init__(self, policy: Trained) -> None:
        vars(self).update(vars(policy))

    def act(
        self, observations: Any, state: Any, infos: Mapping[str, Any] | None = None
    ) -> tuple[Any, Any]:
        """Every array of the `observations` and the `infos` is led by the rows of the `state`."""
        own, lead = self._spaces, np.shape(state)[:-1]
        masks = (infos or {}).get(MASK)
        if own.is_mask_in_infos and np.shape(masks) != (shape := (*lead, own.outputs)):  # type: ignore[arg-type]
            raise ValueError(f"{self.name!r} needs infos={{{MASK!r}: masks}}, shaped {shape}")
        given = [
            {MASK: np.asarray(masks)[at]} if own.is_mask_in_infos else {} for at in np.ndindex(lead)
        ]
        rows = list(map(own.read, _rows(own.observed, observations, lead), given))
        arrays = {
            name: np.reshape([row[name] for row in rows], (*lead, *each.shape))
            for name, each in own.inputs.items()
        }
        chosen, state = super().act(as_given(arrays), state)
        actions = own.for_the_environment(chosen.reshape(len(rows), *chosen.shape[len(lead) :]))
        return np.reshape(actions, (*lead, *(own.actions.shape or ()))), state

    @cached_property
    def _spaces(self) -> AgentSpaces:
        facts = self._member.facts
        with checkpoints.blaming(self.name):
            return AgentSpaces.from_facts(facts)


def _rows(space: Any, batch: Any, lead: tuple[int, ...]) -> list[Any]:
    """A batch, as Gymnasium stacks one, taken apart into observations."""
    if isinstance(space, spaces.Dict):
        if not (isinstance(batch, Mapping) and {*space} <= batch.keys()):
            raise ValueError(f"It takes a dict of observations, with the keys {[*space]}")
        columns = [_rows(each, batch[key], lead) for key, each in space.items()]
        return [dict(zip(space, row, strict=True)) for row in zip(*columns, strict=True)]
    if isinstance(space, spaces.Tuple):
        if not (isinstance(batch, tuple | list) and len(batch) == len(space)):
            raise ValueError(f"It takes a tuple of {len(space)} batches of observations")
        columns = [_rows(each, own, lead) for each, own in zip(space, batch, strict=True)]
        return list(zip(*columns, strict=True))
    if (array := np.asarray(batch)).shape != (shape := (*lead, *space.shape)):
        raise ValueError(
            f"With this state, it takes observations shaped {shape}, not {array.shape}"
        )
    rows = [array[at] for at in np.ndindex(lead)]
    if not (isinstance(space, spaces.Box) or all(map(space.contains, rows))):
        raise ValueError(f"It takes observations in {space}")
    return rows
