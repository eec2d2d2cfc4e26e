"""PPO, against Stable-Baselines3 and against the paper's equations in plain torch."""

import copy
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium import spaces

from pz_gridworlds import Vector

from ..helpers import in_torch
from .helpers import SNAKES, Plain, trainer_for

# isort: split
import torch


@pytest.fixture(autouse=True, params=[nullcontext, in_torch], ids=["compiled", "in_torch"])
def on_both_paths(request):
    with request.param():
        yield


def test_advantages_are_those_of_stable_baselines3():
    buffers = pytest.importorskip("stable_baselines3.common.buffers")
    values, rewards, last_values = torch.randn(3, 31, 4, 3)
    terminated, truncated = (ending := torch.randint(8, (30, 4, 3))) == 0, ending == 1
    rollout = SimpleNamespace(
        values=values[:30],
        next_values=torch.where(truncated, last_values[:30], values[1:]) * ~terminated,
        learnt_rewards=rewards[:30],
        terminated=terminated,
        truncated=truncated,
    )
    ppo = trainer_for("snake", {"gamma": 0.9, "gae_lambda": 0.8}, **SNAKES).algorithm

    box, done = spaces.Box(0, 1), (terminated | truncated).reshape(30, 12).numpy()
    theirs = buffers.RolloutBuffer(30, box, box, "cpu", gae_lambda=0.8, gamma=0.9, n_envs=12)
    bootstrapped = rewards[:30] + 0.9 * last_values[:30] * truncated  # as its PPO does
    theirs.rewards[:] = bootstrapped.reshape(30, 12)
    theirs.values[:], theirs.episode_starts[1:] = values[:30].reshape(30, 12), done[:-1]
    theirs.compute_returns_and_advantage(values[30].ravel(), done[-1])
    ours = ppo.advantages(rollout).reshape(30, 12).numpy()
    assert ours == pytest.approx(theirs.advantages, abs=1e-5)


RECIPE = {
    "rollout_steps": 24,
    "minibatch_size": 4096,
    "epochs": 5,
    "learning_rate": 0.02,
    "gamma": 0.9,
    "gae_lambda": 0.8,
    "clip_range": 0.1,
    "entropy": 0.3,
    "value_weight": 0.7,
    "max_gradient_norm": 0.05,
    "reward_scale": 3.0,
    "advantage_floor": 0.2,
    "self_play": False,
}


def by_the_book(network, rollout, agents, normalises_values):
    """One update of the policy of these agents. Gives the mean of each figure over its epochs."""
    active, obs, after, actions, rewards, terminated, truncated = (
        getattr(rollout, name)[:, :, agents]
        for name in ("active", "obs", "next_obs", "actions", "rewards", "terminated", "truncated")
    )
    with torch.no_grad():
        before, next_values = network(obs), network(after)["values"] * ~terminated
    old = torch.distributions.Categorical(logits=before["logits"]).log_prob(actions)[active]
    deltas = 3.0 * rewards + 0.9 * next_values - before["values"]
    advantages = torch.zeros_like(deltas)
    for start, *who in np.ndindex(deltas.shape):  # equation 11, term by term
        for step in range(start, len(deltas)):
            advantages[start, *who] += (0.9 * 0.8) ** (step - start) * deltas[step, *who]
            if terminated[step, *who] or truncated[step, *who]:
                break
    advantages, returns = advantages[active], (advantages + before["values"])[active]
    explained = 1 - advantages.var() / returns.var()
    advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 0.2)
    if normalises_values:
        returns = (returns - returns.mean()) / returns.std(correction=0)

    adam, figures = torch.optim.Adam(network.parameters(), lr=0.02, eps=1e-5), []
    for _ in range(5):
        outputs = network(obs[active])
        policy = torch.distributions.Categorical(logits=outputs["logits"])
        ratio = (policy.log_prob(actions[active]) - old).exp()
        bounded = torch.where(advantages > 0, ratio.clamp(max=1.1), ratio.clamp(min=0.9))
        objective, entropy = (bounded * advantages).mean(), policy.entropy().mean()
        error = torch.nn.functional.mse_loss(outputs["values"], returns)
        adam.zero_grad()
        (-objective + 0.7 * error - 0.3 * entropy).backward()
        assert torch.nn.utils.clip_grad_norm_(network.parameters(), 0.05) > 0.05
        adam.step()
        divergence, is_clipped = ratio - 1 - ratio.log(), (ratio - 1).abs() > 0.1
        figures.append([-objective, -entropy, divergence.mean(), is_clipped.float().mean(), error])
    names = ["policy_loss", "entropy_loss", "approx_kl", "clip_fraction", "value_loss"]
    means = dict(zip(names, torch.tensor(figures).mean(dim=0).tolist(), strict=True))
    if normalises_values:  # the log has it in the returns' own units
        means["value_loss"] *= float((rollout.returns[:, :, agents][active]).var(correction=0))
    return means | {"explained_variance": float(explained)}


@pytest.mark.filterwarnings("ignore:Converting a tensor with requires_grad")
@pytest.mark.parametrize(("sharing", "normalises_values"), [("role", False), ("none", True)])
def test_an_update_and_its_figures_are_the_papers(sharing, normalises_values):
    class Watched(Plain):
        def update(self, rollout):
            self.seen = rollout
            return super().update(rollout)

    recipe = RECIPE | {"sharing": sharing, "normalise_values": normalises_values}
    trainer = trainer_for("snake", recipe, algorithm=Watched, observation=Vector(), **SNAKES)
    ours = trainer.groups[0].network.own
    theirs = copy.deepcopy(ours)
    trainer.update(2**53)

    rollout = trainer.algorithm.seen
    assert all(flags.any() for flags in (rollout.terminated, rollout.truncated, ~rollout.active))
    for member, row in enumerate(trainer.metrics.rows()):
        agents = [member] if sharing == "none" else [0, 1, 2, 3]
        figures = by_the_book(theirs[member], rollout, agents, normalises_values)
        assert figures["clip_fraction"] > 0.1
        assert {name: row[name] for name in figures} == pytest.approx(figures, rel=2e-3, abs=1e-4)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=2e-4, rtol=0)


def test_the_team_critic_takes_the_mean_of_the_team_mates_who_play():
    recipe = {"critic": "team", "gamma": 0.5, "self_play": False}
    ppo = trainer_for("lasertag", recipe, num_agents=4, num_teams=2).algorithm
    ppo._run.teams, never = torch.tensor([0, 0, 1, 1]), torch.zeros(1, 1, 4, dtype=torch.bool)
    rollout = SimpleNamespace(
        values=torch.tensor([[[1.0, 3, 10, 99]]]),
        next_values=torch.tensor([[[2.0, 6, 20, 99]]]),
        learnt_rewards=torch.ones(1, 1, 4),
        active=torch.tensor([[[True, True, True, False]]]),
        terminated=never,
        truncated=never,
    )
    wanted = [1 + 0.5 * 4 - 2, 1 + 0.5 * 4 - 2, 1 + 0.5 * 20 - 10]
    assert ppo.advantages(rollout)[0, 0, :3].tolist() == wanted


@pytest.mark.parametrize("self_play", [True, False])
def test_the_team_critic_counts_neither_opponents_nor_snapshots(self_play):
    trainer = trainer_for("lasertag", {"critic": "team", "gamma": 0.9, "self_play": self_play})
    trainer.update(10**6)
    rollout = trainer.collect()
    rollout.values = rollout.next_values = rollout.active * torch.tensor([1.0, 5.0])
    rollout.learnt_rewards = 0.1 * rollout.values
    assert rollout.active.all() != self_play
    assert trainer.algorithm.advantages(rollout)[rollout.active].abs().max() < 1e-5


def test_large_rewards_move_the_policy_as_small_ones_do():
    """With a critic that starts at 0, so that only the scale differs."""
    weights = []
    for scale in (1.0, 100.0):
        trainer = trainer_for("snake", {"reward_scale": scale, "learning_rate": 0.01}, **SNAKES)
        trainer.groups[0].network.head.weight.data[..., -1] = 0
        for _ in range(3):
            trainer.update(10**6)
        weights.append({k: t for k, t in trainer.weights().items() if "value_scale" not in k})
    torch.testing.assert_close(*weights, atol=1e-3, rtol=0)
