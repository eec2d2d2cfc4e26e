"""A network for RLlib that takes views of any size, and dicts of sensors."""

from __future__ import annotations

from typing import Any

from gymnasium import spaces
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import Tensor, nn

from .encoder import SensorEncoder

_HIDDEN = 128


class SensorModule(TorchRLModule, ValueFunctionAPI):
    def setup(self) -> None:
        actions: Any = self.action_space
        outputs = actions.n if isinstance(actions, spaces.Discrete) else 2 * actions.shape[0]
        encoder = SensorEncoder(self.observation_space, _HIDDEN)
        self.trunk = nn.Sequential(encoder, nn.Linear(encoder.features_dim, _HIDDEN), nn.ReLU())
        self.actor, self.critic = nn.Linear(_HIDDEN, int(outputs)), nn.Linear(_HIDDEN, 1)

    def _forward(self, batch: dict[str, Any], **keywords: Any) -> dict[str, Any]:
        features = self.trunk(batch[Columns.OBS])
        return {Columns.ACTION_DIST_INPUTS: self.actor(features)}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        values: Tensor = self.critic(self.trunk(batch[Columns.OBS]))
        return values.squeeze(-1)
