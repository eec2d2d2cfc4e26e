"""A user's encoder or whole network: an ordinary module for one policy."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from ..specs import ALONE, NetworkSpec
from .copies import Copies
from .layers import Dense
from .network import CentralCritic, Forward, Inputs, Network

# From the observation space to a module that gives (count, features) for a batch from it.
EncoderFactory = Callable[[spaces.Space[Any]], nn.Module]
NetworkFactory = Callable[[NetworkSpec], nn.Module]

_TRIED = 2  # observations, on which a module's shapes are checked


class OwnEncoder(nn.Sequential):
    def __init__(self, members: int, spec: NetworkSpec, build: EncoderFactory) -> None:
        encoders = Copies(members, lambda: build(spec.space))
        shape = encoders.rehearse(_blank_obs(spec)).shape
        if len(shape) != 2 or shape[0] != _TRIED:
            raise ValueError(
                f"For 2 observations, the encoder gave {tuple(shape)}, not (2, features)"
            )
        super().__init__(encoders, Dense(members, shape[1], spec.hidden))


class OwnNetwork(Network):
    """The module gives a dict of `logits`, `values` and any `features`.

    One with a `memory_size` takes its memory too, and gives the next as `memory`.
    """

    def __init__(self, spec: NetworkSpec, members: int, build: NetworkFactory) -> None:
        super().__init__(spec, members)
        self.own = Copies(members, lambda: build(spec))
        self.memory_size = int(getattr(self.own[0], "memory_size", 0))
        memory = [torch.zeros(_TRIED, self.memory_size)] if self.memory_size else []
        given = self.own.rehearse(_blank_obs(spec), *memory)
        wanted = {"logits": (_TRIED, spec.outputs), "values": (_TRIED,)}
        wanted |= {"memory": (_TRIED, self.memory_size)} if memory else {}
        if not isinstance(given, Mapping):
            raise TypeError(f"its network must give a dict of {' and '.join(wanted)}")
        for name, shape in wanted.items():
            if (found := tuple(getattr(given.get(name), "shape", ()))) != shape:
                raise ValueError(
                    f"for 2 observations, its network's {name} are {found}, not {shape}"
                )
        if spec.state:
            self.critic = CentralCritic(
                members, spec, given.get("features", given["logits"]).shape[1]
            )

    def layers(self, inputs: Inputs) -> Forward:
        outputs = self._unrolled(inputs) if self.memory_size else self.own(_as_given(inputs.obs))
        features, memory = outputs.get("features", outputs["logits"]), outputs.get("memory")
        return Forward(
            outputs["logits"],
            outputs["values"],
            inputs.memory if memory is None else memory,
            features,
        )

    def _unrolled(self, inputs: Inputs) -> dict[str, Tensor]:
        memory, count, steps = inputs.memory, inputs.memory.shape[1], []
        for step, starts in enumerate(inputs.starts.unbind(1)):
            obs = {
                name: each[:, step * count : (step + 1) * count]
                for name, each in inputs.obs.items()
            }
            steps.append(self.own(_as_given(obs), memory.masked_fill(starts[..., None], 0)))
            memory = steps[-1].pop("memory")
        return {name: torch.cat([s[name] for s in steps], dim=1) for name in steps[0]} | {
            "memory": memory
        }


def _blank_obs(spec: NetworkSpec) -> Any:
    arrays = {
        name: np.zeros((_TRIED, *each.shape), each.dtype) for name, each in spec.inputs.items()
    }
    return _as_given({name: torch.from_numpy(array) for name, array in arrays.items()})


def _as_given(obs: dict[str, Tensor]) -> Any:
    """As the game gives it: a dict only if the sensors are in one."""
    return obs.get(ALONE, obs)
