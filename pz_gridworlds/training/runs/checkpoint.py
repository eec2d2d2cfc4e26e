"""What a run's checkpoint holds: a header, the trainer's tensors, and the episodes under way.

With those episodes, a killed run goes on unchanged. Compiled code trusts the worlds' state, so it
is signed, and taken up only by the installation that wrote it. Anywhere else, new episodes start.
"""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import safetensors.torch

from ...engine.core.disk_cache import signature
from ...foundation.serialise import to_plain
from ...policies import partners
from ...policies.networks import checkpoints
from ...policies.networks.checkpoints import prefixed, under
from ...policies.networks.network import Tensors
from ...policies.networks.trained import Trained
from ..algorithms import name_of
from ..trainer import Trainer

PARTNERS = "partners"  # the prefix of their tensors
_PREFIX, _SIGNATURE = "mid_episode", "mid_episode_signature"
_LEARNT = "policy/", "optimiser/", "pool/"


class Description(TypedDict):
    """The part of a header that describes the trainer."""

    game: str
    algorithm: str
    options: dict[str, Any]
    first_options: NotRequired[dict[str, Any]]  # if a schedule or a callback has changed any
    guests: list[str]  # the seats of Python policies
    recipe: dict[str, Any]
    interfaces: dict[str, dict[str, Any]]  # these three are by member
    members: dict[str, dict[str, Any]]
    pools: dict[str, list[int]]
    seed: int
    steps: int
    turns: int  # updates


@dataclass
class Notes:
    """The rest of a header: how the run began, and what it has done besides learning."""

    chose_sensors: bool = False  # whether the symbolic views are the trainer's choice
    own_reward: bool = False
    provenance: list[dict[str, Any]] = field(default_factory=list)
    partners: list[dict[str, str]] | None = None  # the name and the digest of each
    init: list[dict[str, str]] | None = None  # likewise, of the one policy that it started from
    planned_steps: int = 0
    seconds: float = 0
    evaluated_at: int | None = None  # the steps at its last matches against bots
    elo: float | None = None  # from those

    @classmethod
    def of(cls, header: Mapping[str, Any]) -> Notes:
        return cls(**{f.name: header[f.name] for f in dataclasses.fields(cls) if f.name in header})


def description_of(trainer: Trainer) -> Description:
    members = [(name, *own, g) for g in trainer.groups for name, own in g.members.items()]
    bots = trainer.options.bots or {}
    description = Description(
        game=trainer.game.id,
        algorithm=name_of(type(trainer.algorithm)),
        options=to_plain(trainer.options),
        guests=[agent for agent, bot in bots.items() if not trainer.game.has_bot(bot)],
        recipe=dataclasses.asdict(trainer.recipe),
        interfaces={name: group.plan.facts[role] for name, _, role, group in members},
        members={
            name: {"policy": policy, "blueprint": group.plan.spec.to_json()}
            for name, policy, _, group in members
        },
        pools={name: list(range(len(group.pool or ()))) for name, *_, group in members},
        seed=trainer.seed,
        steps=trainer.steps,
        turns=trainer.updates,
    )
    if (first := to_plain(trainer.first_options)) != description["options"]:
        description["first_options"] = first
    return description


def header_of(trainer: Trainer, notes: Notes) -> dict[str, Any]:
    stated = {name: value for name, value in vars(notes).items() if value is not None}
    return {**description_of(trainer), **stated}


def as_policy(name: str, trainer: Trainer, notes: Notes) -> Trained:
    """What a checkpoint would give now."""
    return Trained(name, header_of(trainer, notes), trainer.weights(), trainer.code)


def save(path: Path, trainer: Trainer, notes: Notes, with_episodes: bool) -> None:
    """All that resuming needs."""
    header, tensors = header_of(trainer, notes), trainer.all_tensors()
    tensors |= prefixed(PARTNERS, partners.stored(trainer.partners))
    if with_episodes and trainer.worlds.can_be_saved:
        own = prefixed("sim", trainer.worlds.snapshot())
        for name, part in _parts(trainer).items():
            own |= prefixed(name, part.state_dict())
        own = {name: tensor.cpu().contiguous().clone() for name, tensor in own.items()}
        header[_SIGNATURE] = _signed(trainer, notes.provenance[-1], own)
        tensors |= prefixed(_PREFIX, own)
    _write(path, header, tensors)


def save_weights(path: Path, trainer: Trainer, notes: Notes) -> None:
    """All that playing needs, and a new run that starts from it."""
    tensors = trainer.weights()
    for own in trainer.attributes.weights().values():
        tensors |= prefixed("algorithm", own)
    _write(path, header_of(trainer, notes), tensors)


def restore_episodes(
    trainer: Trainer, code: Mapping[str, Any], header: Mapping[str, Any], tensors: Tensors
) -> None:
    """`code` is the run's present provenance."""
    own, claimed = under(_PREFIX, tensors), header.get(_SIGNATURE)
    if claimed and claimed == _signed(trainer, code, own):
        trainer.worlds.restore(under("sim", own))
        for name, part in _parts(trainer).items():
            part.load_state_dict(under(name, own))


def _write(path: Path, header: dict[str, Any], tensors: Tensors) -> None:
    if not all(t.isfinite().all() for name, t in tensors.items() if name.startswith(_LEARNT)):
        raise FloatingPointError("its weights are not finite")
    if (size := sum(tensor.nbytes for tensor in tensors.values())) > checkpoints.MAX_BYTES:
        raise ValueError(
            f"With the attributes of {header['algorithm']}, the checkpoint would take "
            f"{size / 2**30:,.1f} GiB, and the limit is {checkpoints.MAX_BYTES / 2**30:.2g} GiB"
        )
    checkpoints.save(path, header, tensors)


def _parts(trainer: Trainer) -> dict[str, Any]:
    parts = {"worlds": trainer.worlds, "players": trainer.collector, "metrics": trainer.metrics}
    pools = {f"pool_{k}": g.pool for k, g in enumerate(trainer.groups) if g.pool is not None}
    return parts | pools


def _signed(trainer: Trainer, code: Mapping[str, Any], tensors: Tensors) -> str | None:
    """With all that gives the tensors their meaning."""
    facts = [code["versions"]["pz_gridworlds"], code["game_code"], description_of(trainer)]
    text = json.dumps([*facts, trainer.device.type], sort_keys=True)
    return signature(text.encode() + safetensors.torch.save(tensors))
