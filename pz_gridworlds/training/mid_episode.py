"""The episodes under way, as a checkpoint keeps them so that a killed run goes on unchanged.

Compiled code trusts the worlds' state. So it is signed, and taken up only by the installation that
wrote it. Anywhere else, the run goes on with new episodes.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import safetensors.torch
import torch

from ..engine.core.disk_cache import signature
from ..engine.runtime.simulation import simulation_of
from ..policies.networks.checkpoints import prefixed, under
from ..policies.networks.network import Tensors
from .trainer import Trainer

_PREFIX, _SIGNATURE = "mid_episode", "mid_episode_signature"
_MOST_BYTES = 2**28


def saved(trainer: Trainer, code: Mapping[str, Any]) -> tuple[dict[str, Any], Tensors]:
    """For a checkpoint's description, and for its tensors. `code` is the run's provenance."""
    sim = simulation_of(trainer.batch)
    if sim.bytes_per_world * sim.num_worlds > _MOST_BYTES:
        return {}, {}
    arrays = {name: torch.from_numpy(array) for name, array in sim.snapshot().items()}
    tensors = prefixed("sim", arrays)
    for name, part in _parts(trainer).items():
        tensors |= prefixed(name, part.state_dict())
    tensors = {name: tensor.cpu().contiguous().clone() for name, tensor in tensors.items()}
    return {_SIGNATURE: _signed(trainer, code, tensors)}, prefixed(_PREFIX, tensors)


def restore(
    trainer: Trainer, code: Mapping[str, Any], description: Mapping[str, Any], tensors: Tensors
) -> None:
    own, claimed = under(_PREFIX, tensors), description.get(_SIGNATURE)
    if claimed and claimed == _signed(trainer, code, own):
        simulation_of(trainer.batch).restore({k: v.numpy() for k, v in under("sim", own).items()})
        for name, part in _parts(trainer).items():
            part.load_state_dict(under(name, own))


def _parts(trainer: Trainer) -> dict[str, Any]:
    parts: dict[str, Any] = {"worlds": trainer.worlds, "metrics": trainer.metrics}
    for number, group in enumerate(trainer.groups):
        own = {"learners": group.learners, "snapshots": group.snapshots, "pool": group.pool}
        parts |= {f"{name}_{number}": part for name, part in own.items() if part is not None}
    return parts


def _signed(trainer: Trainer, code: Mapping[str, Any], tensors: Tensors) -> str | None:
    """With all that gives the tensors their meaning."""
    facts = [code["versions"]["pz_gridworlds"], code["game_code"], trainer.description()]
    text = json.dumps([*facts, trainer.device.type], sort_keys=True)
    return signature(text.encode() + safetensors.torch.save(tensors))
