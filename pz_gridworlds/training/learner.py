"""One policy under Stable-Baselines3's PPO, which never learns from padding."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import DictRolloutBuffer, RolloutBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import ActorCriticPolicy

from ..integrations.sb3 import BatchVecEnv
from ..integrations.slots import Slots
from ..policies import checkpoints
from ..policies.checkpoints import Tensors
from ..policies.network import network_arguments
from .recipes import Recipe

LOSSES = ("value_loss", "entropy_loss", "approx_kl")


class LearnerEnv(BatchVecEnv):
    """An agent's episode ends when it finishes. Until its world restarts, it is padding."""

    def __init__(self, batch: Any, reward_scale: float) -> None:
        super().__init__(Slots(batch, autoreset=True, early_endings=True))
        self._reward_scale = reward_scale
        self._running = np.zeros(self.num_envs)
        self._returns: list[float] = []
        self._reward, self._steps = 0.0, 0

    def summary(self) -> dict[str, float]:
        """Of the steps played, and the episodes finished, since the last summary."""
        row = {"episodes": len(self._returns), "mean_reward": self._reward / max(self._steps, 1)}
        if self._returns:
            row["mean_return"] = float(np.mean(self._returns))
        self._returns, self._reward, self._steps = [], 0.0, 0
        return row

    def step_wait(self) -> tuple[Any, ...]:
        self.was_playing = self.batch.playing.ravel()
        observations, rewards, dones, infos = super().step_wait()
        self._running += rewards
        self._reward += float(rewards.sum())
        self._steps += int(self.was_playing.sum())
        self._returns += self._running[dones & self.was_playing].tolist()
        self._running[dones] = 0
        return observations, rewards * self._reward_scale, dones | ~self.was_playing, infos


class PlayedSteps(RolloutBuffer):
    """Hands out only the steps in which the agent was playing."""

    def __init__(self, *args: Any, env: LearnerEnv, **keywords: Any) -> None:
        super().__init__(*args, **keywords)
        self._env = env
        self.played = np.zeros((self.buffer_size, self.n_envs), bool)

    def add(self, *args: Any, **keywords: Any) -> None:
        self.played[self.pos] = self._env.was_playing
        super().add(*args, **keywords)

    def get(self, batch_size: int | None = None) -> Iterator[Any]:  # type: ignore[override]
        next(super().get(1))  # flattens the arrays, environment by environment
        played = np.random.permutation(np.flatnonzero(self.played.T))
        for chosen in np.array_split(played, max(len(played) // (batch_size or len(played)), 1)):
            yield self._get_samples(chosen)


class PlayedDictSteps(PlayedSteps, DictRolloutBuffer):  # type: ignore[misc]
    pass


class _PPO(PPO):
    rollout_buffer: PlayedSteps

    @staticmethod
    def _wrap_env(env: Any, *args: Any, **keywords: Any) -> Any:
        return env  # it would take a picture's smallest axis for the channels

    def train(self) -> None:
        if self.rollout_buffer.played.any():
            super().train()


class Learner:
    def __init__(
        self, batch: Any, observation: Any, recipe: Recipe, seed: int, device: str
    ) -> None:
        self.env = env = LearnerEnv(batch, recipe.reward_scale)
        is_dict = isinstance(env.observation_space, spaces.Dict)
        self._ppo = _PPO(
            ActorCriticPolicy,
            env,
            n_steps=recipe.rollout_steps,
            batch_size=recipe.rollout_steps * env.num_envs,
            n_epochs=recipe.epochs,
            gamma=recipe.gamma,
            gae_lambda=recipe.gae_lambda,
            clip_range=recipe.clip_range,
            ent_coef=recipe.entropy,
            rollout_buffer_class=PlayedDictSteps if is_dict else PlayedSteps,
            rollout_buffer_kwargs={"env": env},
            policy_kwargs=network_arguments(observation, recipe.hidden, recipe.layers),
            seed=seed,
            device=device,
        )
        self._ppo.batch_size = recipe.batch_size  # need not divide the rollout: see `PlayedSteps`
        self._ppo.set_logger(Logger(None, []))
        self.network = self._ppo.policy

    def take_turn(self, learning_rate: float) -> int:
        """One rollout and one update. Returns how many agent steps it learnt from."""
        self._ppo.lr_schedule = lambda _: learning_rate
        self._ppo.learn(1, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
        return int(self._ppo.rollout_buffer.played.sum())

    def losses(self) -> dict[str, float]:
        return {name: float(self._ppo.logger.name_to_value[f"train/{name}"]) for name in LOSSES}

    def frozen(self, weights: Tensors | None = None) -> ActorCriticPolicy:
        """A copy of the network; with `weights`, of an earlier one."""
        # The distribution holds the last update's graph, which cannot be copied.
        left_out = {id(part): None for part in (self.network.optimizer, self.network.action_dist)}
        network = copy.deepcopy(self.network, left_out)
        network.zero_grad()
        if weights is not None:
            network.load_state_dict(weights)
        return network

    def optimiser_state(self) -> Tensors:
        state = self.network.optimizer.state_dict()["state"]
        return {f"{index}/{key}": value for index in state for key, value in state[index].items()}

    def restore(self, weights: Tensors, optimiser: Tensors) -> None:
        self.network.load_state_dict(weights)
        indexes = {name.partition("/")[0] for name in optimiser}
        state = {int(index): checkpoints.under(index, optimiser) for index in indexes}
        self.network.optimizer.load_state_dict(
            self.network.optimizer.state_dict() | {"state": state}
        )
