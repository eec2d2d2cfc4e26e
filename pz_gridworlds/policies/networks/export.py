"""A trained policy as a plain torch module, which `torch.export` and ONNX take."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

from ..specs import by_name
from .compiled.passes import Compilable
from .copies import own_copy
from .network import Inputs, Network


class PolicyModule(nn.Module):
    """From `obs`, or `(obs, memory)`, to a dict of `logits`, any `values`, and any `memory`.

    All are led by one axis of observations, or with `joint` by (worlds, agents).
    """

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network, self.spec = own_copy(network), network.spec
        self.memory_size, self.joint = network.memory_size, network.spec.joint
        self.network.critic = None  # which needs the global state
        for layer in self.network.modules():
            if isinstance(layer, Compilable):
                layer.is_for_export = True
        self.eval()

    def forward(self, obs: Any, memory: Tensor | None = None) -> dict[str, Tensor]:
        if (memory is None) == bool(self.memory_size):
            takes = f"(obs, memory), with {self.memory_size} numbers" if self.memory_size else "obs"
            raise TypeError(f"This policy takes {takes}")
        sensors = {name: self._to_rows(by_name(obs)[name]) for name in self.spec.inputs}
        first = next(iter(sensors.values()))
        starts = torch.zeros((1, 1, first.shape[1]), dtype=torch.bool, device=first.device)
        rows = starts.new_zeros((1, first.shape[1], 0)) if memory is None else self._to_rows(memory)
        forward = self.network(Inputs(sensors, rows, starts))
        outputs = {"logits": forward.logits}
        if not self.spec.state:
            outputs["values"] = forward.values
        if memory is not None:
            outputs["memory"] = forward.memory
        return {name: self._from_rows(tensor) for name, tensor in outputs.items()}

    def _to_rows(self, tensor: Tensor) -> Tensor:
        return (tensor.flatten(0, 1) if self.joint else tensor)[None]

    def _from_rows(self, tensor: Tensor) -> Tensor:
        return torch.unflatten(tensor[0], 0, (-1, self.spec.team_size)) if self.joint else tensor[0]
