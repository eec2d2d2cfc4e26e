"""A native Stable-Baselines3 `VecEnv`, with one environment for each agent of each world."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import extras
from ..environments.protocols import Batch
from .slots import Slots, Step, last_observation

extras.require("train", "stable_baselines3")

from stable_baselines3.common.vec_env import VecEnv  # noqa: E402


def vec_env(batch: Batch) -> BatchVecEnv:
    """Takes over a `batch_env`, all of whose agents then share one policy."""
    return BatchVecEnv(Slots(batch, autoreset=True))


class BatchVecEnv(VecEnv):
    """A step's infos hold `alive`, and at an episode's end all of the game's.

    For every step's, as arrays, read `last_step.infos`: a full dict for each agent
    would take longer than the step.
    """

    last_step: Step

    def __init__(self, slots: Slots) -> None:
        self.slots, self.batch = slots, slots.batch
        spaces = self.batch.single_observation_space, self.batch.single_action_space
        super().__init__(slots.count, *spaces)

    def reset(self) -> Any:
        """`seed(s)` gives the episodes of `batch.reset(seed=s)`."""
        observations = self.slots.reset(self._seeds[0], self._options[0])
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, NDArray[Any], NDArray[Any], list[dict[str, Any]]]:
        step = self.last_step = self.slots.step(self._actions)
        infos = [{"alive": alive} for alive in step.infos["alive"].tolist()]
        dones = step.terminated | step.truncated
        if dones.any():
            ended, rows = np.flatnonzero(dones), step.world_done.cumsum() - 1
            columns = {**step.infos, "TimeLimit.truncated": step.truncated}
            values = zip(*(column[ended].tolist() for column in columns.values()), strict=True)
            for slot, row in zip(ended.tolist(), values, strict=True):
                infos[slot] = dict(zip(columns, row, strict=True))
                infos[slot]["terminal_observation"] = last_observation(step, slot, rows)
        return step.observations, step.rewards, dones, infos

    def close(self) -> None:
        self.batch.close()

    def render(self, mode: str | None = None) -> Any:
        return self.batch.render()

    # All slots belong to one batch, so these act on it once and repeat the answer.

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return self._for_each(getattr(self.batch, attr_name), indices)

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self.batch.set_options(**{attr_name: value})

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **keywords: Any
    ) -> list[Any]:
        return self._for_each(getattr(self.batch, method_name)(*args, **keywords), indices)

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return self._for_each(False, indices)

    def _for_each(self, value: Any, indices: Any) -> list[Any]:
        return [value for _ in self._get_indices(indices)]
