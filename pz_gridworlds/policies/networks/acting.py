"""The built-in network's steps of play as compiled chains, with no Python between their layers.

`Network.forward` and the trainer's `Outputs.sample` define what they do.
"""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .actor_critic import ActorCritic, reading
from .compiled import distributions, elementwise, moves
from .compiled.chains import Binding, Operand, Pace
from .compiled.passes import MEMORY, LayerChain, Operands, output_named
from .compiled.scripts import Script
from .network import MASKED, Network, Tensors

LOGITS, VALUES = output_named("logits"), output_named("values")


def plays_compiled(network: Network, obs: Tensors) -> bool:
    """Whether all its layers have a compiled form for these observations."""
    if not (isinstance(network, ActorCritic) and network.compiles()) or network.own_encoder:
        return False
    are_flags = all(obs[name].dtype == torch.int8 for name in network.masks)
    return are_flags and all(encoder.compiles(obs[name]) for name, encoder in network.by_sensor())


def _add_network(chain: LayerChain, network: Network, obs: Operands, own: Operands) -> Operand:
    """Gives the masked logits. `own` has any memory and its starts."""
    assert isinstance(network, ActorCritic)
    network.add_to(chain, {reading(name): each for name, each in obs.items()} | own)
    logits = chain.tensor(LOGITS, Pace.ROW, (network.spec.outputs,))
    for name in network.masks:
        distributions.mask(chain, logits, obs[name], MASKED)
    return logits


class CompiledLogits:
    """A network of one member, from arrays to arrays, for as many rows as `obs` has or fewer."""

    def __init__(self, network: Network, obs: Tensors) -> None:
        self.rows = rows = next(iter(obs.values())).shape[1]
        chain, size = LayerChain(network), network.memory_size
        given = {
            k: chain.tensor(reading(k), Pace.ROW, t.shape[2:], t.dtype) for k, t in obs.items()
        }
        own = {MEMORY: chain.tensor(MEMORY, Pace.SEQUENCE, (size,), has_gradient=True)}
        _add_network(chain, network, given, own | {"starts": chain.zeros(1)})
        tensors = {reading(name): each.clone() for name, each in obs.items()}
        tensors |= {
            LOGITS: torch.empty(1, rows, network.spec.outputs),
            MEMORY: torch.empty(1, rows, size),
        }
        self._arrays = {name: each[0].numpy() for name, each in tensors.items()}
        self._obs = {name: self._arrays[reading(name)] for name in obs}
        self._tensors = tensors | {k: each.detach() for k, each in chain.named_weights().items()}
        self._binding = Binding(chain, rows=rows, sequences=rows)
        self._binding.give(self._tensors, self._tensors.values())
        self._lock = threading.Lock()

    def takes(self, obs: Mapping[str, NDArray[Any]]) -> bool:
        return all(
            len(obs[name]) <= self.rows and obs[name].shape[1:] == own.shape[1:]
            for name, own in self._obs.items()
        )

    def __call__(
        self, obs: Mapping[str, NDArray[Any]], memory: NDArray[Any]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The logits, and the memory after this step."""
        rows = len(memory)
        logits, after = self._arrays[LOGITS][:rows], self._arrays[MEMORY][:rows]
        with self._lock:
            for name, own in self._obs.items():
                own[:rows] = obs[name]
            after[:] = memory
            self._binding.run(rows)
            return logits.copy(), after.copy()


class Table(NamedTuple):
    """What players share in each step. A slot is one agent of one world."""

    obs: Tensors  # by sensor, led by (steps, worlds, agents)
    starts: Tensor  # (steps, worlds)
    actions: Tensor  # led by (steps, slots + 1), where the last row takes any padding


class CompiledPlayer:
    """A network's members, each with some sequences, sample actions in each step of a script.

    `places` has the slot that each sequence reads, and `targets` the one that it writes. Its
    `noise` must be drawn before each step. All that it keeps is led by (steps, members, sequences).
    """

    def __init__(self, network: Network, table: Table, slots: Tensor, is_in_order: bool) -> None:
        """If `is_in_order`, one member's sequences always sit in all the slots, in their order."""
        self._network, self._table, self._is_in_order = network, table, is_in_order
        self.places, self.targets = slots.clone(), slots.clone()
        spec, lead = network.spec, (len(table.actions), *slots.shape)
        self.logits, self.values = torch.empty(*lead, spec.outputs), torch.empty(lead)
        self.log_probs = torch.empty(lead)  # of discrete actions
        self.memories = torch.empty(lead[0] + 1, *slots.shape, network.memory_size)
        self.noise = torch.empty(*lead, spec.outputs if spec.ranges else 1)
        self.is_continuous = bool(spec.ranges)
        self._chain = self._chained()

    def add_to(self, script: Script) -> None:
        table, (members, sequences) = self._table, self.places.shape
        by_step = {reading(name): each for name, each in table.obs.items()}
        by_step |= {"starts": table.starts, "actions": table.actions, "noise": self.noise}
        by_step |= {LOGITS: self.logits, VALUES: self.values, "log_probs": self.log_probs}
        by_step |= {"before": self.memories, MEMORY: self.memories[1:]}
        fixed = {"places": self.places, "targets": self.targets} | self._chain.named_weights()
        script.add_chain(
            self._chain, fixed, by_step, members=members, rows=sequences, sequences=sequences
        )

    def _chained(self) -> LayerChain:
        network, table, chain = self._network, self._table, LayerChain(self._network)
        places, targets = (
            chain.tensor(k, Pace.ROW, (), torch.int64) for k in ("places", "targets")
        )
        _, worlds, agents = next(iter(table.obs.values())).shape[:3]
        obs, size = {}, network.memory_size
        for name, each in table.obs.items():
            cols = each.shape[3:].numel()
            if self._is_in_order:
                obs[name] = chain.tensor(reading(name), Pace.ROW, (cols,), each.dtype)
            else:
                obs[name] = chain.matrix(cols, each.dtype)
                seen = chain.tensor(reading(name), Pace.NEVER, (worlds * agents, cols), each.dtype)
                moves.gather(chain, obs[name], seen, places)
        starts, own = (
            chain.matrix(1, torch.bool),
            chain.tensor("starts", Pace.NEVER, (worlds, 1), torch.bool),
        )
        memory = chain.tensor(MEMORY, Pace.SEQUENCE, (size,), has_gradient=True)
        before = chain.tensor("before", Pace.SEQUENCE, (size,))
        if size:
            moves.gather(chain, starts, own, places, agents)
            elementwise.copy(chain, memory, before, once=True)
        logits = _add_network(chain, network, obs, {MEMORY: memory, "starts": starts})

        noise = chain.tensor("noise", Pace.ROW, self.noise.shape[3:])
        chosen = chain.matrix(noise.cols, table.actions.dtype)
        log_probs = chain.tensor("log_probs", Pace.ROW, ())
        if network.spec.ranges:
            distributions.perturb(chain, chosen, logits, chain.weights(network, "log_std"), noise)
        else:
            distributions.draw(chain, chosen, log_probs, logits, noise)
        actions = chain.tensor(
            "actions", Pace.NEVER, (worlds * agents + 1, noise.cols), table.actions.dtype
        )
        moves.scatter(chain, actions, chosen, targets)
        return chain


def draw_noise(players: Sequence[CompiledPlayer], steps: range) -> None:
    """From torch's generator, as sampling in torch would."""
    first, *others = players
    if not others and not first.is_continuous:
        first.noise[steps.start : steps.stop].uniform_()
        return
    for step, player in product(steps, players):
        player.noise[step].normal_() if player.is_continuous else player.noise[step].uniform_()
