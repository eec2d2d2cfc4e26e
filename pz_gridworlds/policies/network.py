"""The network behind a trained policy: the sensors' encoders, then actor and critic."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import nn

from ..engine.sensors.observer import each
from .encoders import SensorEncoder
from .policy import Actor


def network_arguments(observation: Any, hidden: int, layers: int) -> dict[str, Any]:
    return {
        "features_extractor_class": SensorEncoder,
        "features_extractor_kwargs": {"observation": observation, "hidden": hidden},
        "net_arch": [hidden] * layers,
        "activation_fn": nn.ReLU,
        "normalize_images": False,
        "log_std_init": -0.5,
    }


def actor_of(network: ActorCriticPolicy, rng: np.random.Generator, greedy: bool = False) -> Actor:
    """It samples from `rng`, so that playing leaves torch's generator alone."""

    @torch.no_grad()
    def act(observations: Any) -> Any:
        tensors = each(lambda array: torch.as_tensor(array, device=network.device), observations)
        features = network.extract_features(tensors)
        scores = network.action_net(network.mlp_extractor.forward_actor(features)).cpu().numpy()  # type: ignore[arg-type]
        if not np.isfinite(scores).all():
            raise ValueError("The network's output is not finite")
        if isinstance(network.action_space, spaces.Discrete):
            return (scores if greedy else scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
        return scores if greedy else rng.normal(scores, network.log_std.exp().cpu().numpy())

    return act
