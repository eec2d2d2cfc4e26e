"""The second half of PPO (Schulman et al. 2017): the loss, and the update.

A network's members are independent learners. Each has its own mean, normalisation and
gradient clip, so every sum here runs within a member.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..policies.networks.network import Network
from .experience import Experience, Samples
from .optimisers import Optimiser
from .recipes import Recipe

VALUE_WEIGHT = 0.5
MAX_GRADIENT_NORM = 0.5
STATISTICS = ("value_loss", "entropy", "approx_kl")


def loss(network: Network, samples: Samples, recipe: Recipe) -> tuple[Tensor, Tensor]:
    """The sum of the members' losses, and each one's `STATISTICS`."""
    logits, values, _ = network(samples.inputs)
    log_probs, entropy = network.evaluate_actions(logits, samples.actions)
    log_ratio = (log_probs - samples.log_probs) * samples.mask
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - recipe.clip_range, 1 + recipe.clip_range)
    gain = torch.minimum(ratio * samples.advantages, clipped * samples.advantages)
    value_loss = (values - samples.returns).square()
    losses = VALUE_WEIGHT * value_loss - gain - recipe.entropy * entropy

    weights = samples.mask / samples.mask.sum(dim=1, keepdim=True).clamp(min=1)
    with torch.no_grad():
        statistics = (torch.stack([value_loss, entropy, ratio - 1 - log_ratio]) * weights).sum(
            dim=2
        )
    return (losses * weights).sum(), statistics


def update(
    experience: Experience,
    optimiser: Optimiser,
    advantages: NDArray[np.float32],
    values: NDArray[np.float32],
    recipe: Recipe,
    rng: np.random.Generator,
) -> dict[str, NDArray[Any]]:
    """Learn from a rollout. Gives figures for the log, each with a number for every member."""
    network, playing, returns = experience.lanes.network, experience.playing, advantages + values
    mean, variance = _moments(advantages, playing)
    normalised = (advantages - mean) / (np.sqrt(variance) + recipe.advantage_floor + 1e-8)
    samples = experience.samples(normalised, returns)

    statistics = []
    for _ in range(recipe.epochs):
        for minibatch in experience.minibatches(samples, recipe.batch_size, rng):
            total, figures = loss(network, minibatch, recipe)
            optimiser.zero_grad()
            total.backward()  # type: ignore[no-untyped-call]
            clip_each_member(network.parameters())
            optimiser.step()
            statistics.append(figures + 0 * total.detach())
    with torch.no_grad():  # only now, so that the update saw the inputs as the rollout did
        network.update_statistics(samples.inputs, samples.mask)

    means = torch.stack(statistics).mean(dim=0).cpu().numpy()
    if not np.isfinite(means).all():
        raise FloatingPointError("its loss is not finite")
    spread = _moments(returns, playing)[1].ravel()
    explained = 1 - variance.ravel() / np.where(spread > 0, spread, np.nan)
    return dict(zip(STATISTICS, means, strict=True)) | {"explained_variance": explained}


def clip_each_member(parameters: Iterable[Tensor]) -> None:
    gradients = [each.grad.view(len(each), -1) for each in parameters if each.grad is not None]
    norms = torch.stack([torch.linalg.vector_norm(each, dim=1) for each in gradients], dim=1)
    total = torch.linalg.vector_norm(norms, dim=1, keepdim=True)
    scale = (MAX_GRADIENT_NORM / (total + 1e-6)).clamp_(max=1)
    for gradient in gradients:
        gradient.mul_(scale)


def _moments(values: NDArray[np.float32], mask: NDArray[np.bool_]) -> tuple[Any, Any]:
    """Each member's mean and variance."""
    weights = mask / np.maximum(mask.sum(axis=(1, 2), keepdims=True), 1, dtype=np.float32)
    mean = (values * weights).sum(axis=(1, 2), keepdims=True)
    return mean, (np.square(values - mean) * weights).sum(axis=(1, 2), keepdims=True)
