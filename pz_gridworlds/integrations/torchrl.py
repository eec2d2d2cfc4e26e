"""TorchRL: a whole batch as one environment, or one world through its `PettingZooWrapper`."""

from __future__ import annotations

import warnings
from typing import Any

from gymnasium import spaces
from gymnasium.vector.utils import create_empty_array

from .. import extras
from ..engine.definition.observations import select
from ..engine.runtime.simulation import simulation_of
from ..environments.batch import BatchEnv

extras.require("torchrl", "torchrl")

from torchrl.envs.libs.pettingzoo import PettingZooWrapper  # noqa: E402

from .torchrl_batch import BatchedEnv  # noqa: E402


def batched_env(batch: BatchEnv, *, device: Any = "cpu", return_state: bool = True) -> BatchedEnv:
    """Take over a `batch`, whose worlds step on the CPU.

    At the top level, `done`, `terminated` and `truncated` are the world's, which is truncated if
    any agent's episode was. Each role's group has these keys:

    - `observation`, `action` and `reward`, and `action_mask` if the observation has that sensor.
    - `mask`: whose next action counts.
    - `done`, `terminated` and `truncated`: each agent's, which hold until its world restarts.
    - `info`: the step's infos, which are zero after a reset.

    Returns:
        A TorchRL environment whose tensors are on `device`. With `return_state`, it has the key
        `state`.
    """
    if not isinstance(batch, BatchEnv):
        raise TypeError(f"This takes a batch_env(), not a {type(batch).__name__}")
    return BatchedEnv(batch, device, return_state)


class _Wrapper(PettingZooWrapper):  # type: ignore[misc]
    _next_seed: int | None = None

    def _init_env(self) -> None:
        super()._init_env()
        self._next_seed = self.seed

    def _set_seed(self, seed: int | None) -> None:
        """TorchRL spends the seed on a reset of its own, so the next reset takes it again."""
        super()._set_seed(seed)
        self._next_seed = seed

    def _reset_parallel(self, **keywords: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """TorchRL reads an empty seat's first observation, and keeps only a reset's info keys."""
        if keywords.get("seed") is None:
            keywords["seed"] = self._next_seed
        seen, infos = self._env.reset(**keywords)
        self._next_seed = None
        for agent in (agent for agent in self._env.possible_agents if agent not in seen):
            seen[agent] = select(create_empty_array(self._env.observation_space(agent)), 0)
        zeros = dict.fromkeys(simulation_of(self._env).info_names, 0.0)
        return seen, {agent: zeros | infos.get(agent, {}) for agent in seen}

    def _step_parallel(self, tensordict: Any) -> tuple[Any, ...]:
        """An info that has no spec would make TorchRL fail."""
        *results, infos = super()._step_parallel(tensordict)
        for group, agents in self.group_map.items():
            known = self.observation_spec[group, "info"].keys()
            for agent in infos.keys() & agents:
                infos[agent] = {key: infos[agent][key] for key in known if key in infos[agent]}
        return *results, infos


def wrap(env: Any, **keywords: Any) -> Any:
    """Wrap a `parallel_env`. Each role becomes a group, and `state()` the key `state`.

    An episode goes on after the first agent finishes; `mask` says who is still in it. After
    `set_seed(s)`, the next reset starts the episode of `reset(seed=s)`.

    Args:
        env: The environment.
        **keywords: Those of TorchRL's `PettingZooWrapper`.

    Returns:
        A TorchRL environment.
    """
    if not isinstance(getattr(env, "state_space", None), spaces.Box) or hasattr(env, "num_worlds"):
        raise TypeError(f"This takes a parallel_env(), not a {type(env).__name__}")
    usual = {
        "use_mask": True,
        "done_on_any": False,
        "return_state": True,
        "categorical_actions": True,
    }
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "PettingZoo in TorchRL is tested using version")
        return _Wrapper(env, **usual | keywords)
