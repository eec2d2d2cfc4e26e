"""A native Stable-Baselines3 `VecEnv`, with one environment for each agent of each world."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import extras
from ..environments.protocols import Batch
from ..foundation import checks
from .slots import Slots, Step, last_observation

extras.require("train", "stable_baselines3")

from stable_baselines3.common.preprocessing import is_image_space  # noqa: E402
from stable_baselines3.common.vec_env import VecEnv  # noqa: E402

_QUESTIONS = ("scene", "team_of", "action_names", "check_consistency")  # they change nothing
_CNN_SIDE = 36  # pixels, the fewest that its CnnPolicy takes


def vec_env(batch: Batch) -> BatchVecEnv:
    """Take over a `batch`, all of whose agents then share one policy.

    All worlds share their options, so `set_attr` and `env_method` refuse `indices` that would
    change only some. `set_options` may give each world a scene. Stable-Baselines3 takes a picture's
    smallest axis for its channels, so one for `CnnPolicy` needs more rows than channels.

    Returns:
        A `VecEnv`. Its infos hold `alive`, and at an episode's end the game's own,
        `terminal_observation` and `TimeLimit.truncated`. `last_step.infos` has every step's.
    """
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
        _refuse_misread_pictures(spaces[0])
        super().__init__(slots.count, *spaces)

    def reset(self) -> Any:
        """`seed(s)` gives the episodes of `batch.reset(seed=s)`."""
        observations = self.slots.reset(self._seeds[0], self._reset_keywords())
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

    def get_images(self) -> list[Any]:
        is_drawn = self.batch.render_mode == "rgb_array"
        return self.slots.frames() if is_drawn else [None] * self.num_envs

    def render(self, mode: str | None = None) -> Any:
        """The worlds as tiles."""
        if mode not in (None, self.batch.render_mode):
            raise ValueError(f"To render as {mode!r}, make the batch with that render_mode")
        return self.batch.render()

    # All slots belong to one batch, so these act on it once and repeat the answer.

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        is_option = attr_name in self.batch.options.names()
        value = getattr(self.batch.options if is_option else self.batch, attr_name)
        return [value for _ in self._chosen(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        if not self._chooses_all(indices, f"Setting {attr_name}"):
            return
        if attr_name == "render_mode":
            self.batch.render_mode = self.render_mode = value
        else:
            self.batch.set_options(**{attr_name: value})

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **keywords: Any
    ) -> list[Any]:
        """`scene` and `state` answer for each slot's own world."""
        chosen = self._chosen(indices)
        worlds = [slot // self.slots.shape[1] for slot in chosen]
        if method_name == "scene" and not (args or keywords):
            return [self.batch.scene(world) for world in worlds]
        if method_name == "state":
            return list(self.batch.state(*args, **keywords)[worlds])
        if method_name not in _QUESTIONS and not self._chooses_all(indices, f"{method_name}()"):
            return []
        return [getattr(self.batch, method_name)(*args, **keywords)] * len(chosen)

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._chosen(indices)]

    def _chosen(self, indices: Any) -> list[int]:
        given = [indices] if isinstance(indices, np.integer) else self._get_indices(indices)
        count = self.num_envs
        return [checks.whole_number("An index", i, -count, count - 1) % count for i in given]

    def _chooses_all(self, indices: Any, what: str) -> bool:
        """Or else none."""
        count = len(set(self._chosen(indices)))
        if 0 < count < self.num_envs:
            raise ValueError(
                f"{what} would act on all worlds of the batch, so it cannot take only some "
                "indices. Leave them out, or make a batch for each setting."
            )
        return count > 0

    def _reset_keywords(self) -> dict[str, Any]:
        """Options for each slot, as the batch takes them: a list with an entry for each world."""
        first, *others = worlds = self.slots.by_world("set_options", self._options)
        if any(each.keys() != first.keys() for each in others):
            raise ValueError("set_options must give the same keys for every world")
        return {
            key: value if isinstance(value, list | tuple | np.ndarray) else [w[key] for w in worlds]
            for key, value in first.items()
        }


def _refuse_misread_pictures(space: Any) -> None:
    """It takes a picture's smallest axis for the channels, and its CNN would then run sideways."""
    for each in getattr(space, "spaces", {"": space}).values():
        if is_image_space(each) and _CNN_SIDE <= each.shape[0] == min(each.shape):
            raise ValueError(
                f"Stable-Baselines3 would take the rows of a picture shaped {each.shape} for its "
                "channels. Raise the camera's scale, or lower its stack."
            )
