"""`train(reward=...)`: a function of each step's rewards and infos, as NumPy arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .rollout import Rollout

RewardFunction = Callable[[NDArray[np.float32], dict[str, NDArray[Any]]], Any]


def hooked_rewards(function: RewardFunction, rollout: Rollout) -> torch.Tensor:
    """The infos are those of a batch's step, without `final_obs`."""
    tensors = rollout.infos | {"world_done": rollout.world_done}
    if state := rollout.worlds.state:
        tensors |= {"state": state.now[1:], "final_state": state.final}
    arrays = {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}
    results = []
    for step, rewards in enumerate(rollout.rewards.cpu().numpy().copy()):
        infos = {name: array[step] for name, array in arrays.items()}
        if state:
            infos["final_state"] = infos["final_state"][infos["world_done"]]
        results.append(np.array(function(rewards, infos), np.float32))
        if results[-1].shape != rewards.shape:
            raise ValueError(f"The reward function gave {results[-1].shape}, not {rewards.shape}")
    return torch.from_numpy(np.stack(results)).to(rollout.rewards.device)
