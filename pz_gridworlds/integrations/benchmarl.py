"""Any game, with any options, as a task of BenchMARL."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from .. import extras, registry
from ..engine.definition.game import Game
from ..engine.definition.roster import Roster
from ..environments.batch import BatchEnv
from .torchrl import batched_env

extras.require("benchmarl", "benchmarl")

import torch  # noqa: E402
from benchmarl.environments import TaskClass  # noqa: E402
from torchrl.data import Composite  # noqa: E402
from torchrl.envs import DTypeCastTransform, ObservationNorm  # noqa: E402

_LONGEST_EPISODE = 1000  # that BenchMARL evaluates, in a game without `max_cycles`


def task(game: str | Game, **options: Any) -> GameTask:
    """Further keywords are the game's options. Pictures become floats from 0 to 1."""
    return GameTask(registry.find(game), options)


class GameTask(TaskClass):  # type: ignore[misc]
    def __init__(self, game: Game, options: dict[str, Any]) -> None:
        super().__init__(game.id, options)
        self._game, self._options = registry.pack(game), game.make_options(**options)
        kinds = {bool(group.actions.shape) for group in Roster(game, self._options).groups}
        if len(kinds) != 1:
            raise ValueError("BenchMARL needs learners whose actions are all discrete, or all not")
        (self._is_continuous,) = kinds

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: Any
    ) -> Callable[[], Any]:
        return partial(self._make, num_envs, seed, device)

    def supports_continuous_actions(self) -> bool:
        return self._is_continuous

    def supports_discrete_actions(self) -> bool:
        return not self._is_continuous

    def max_steps(self, env: Any) -> int:
        return int(self._options.max_cycles or _LONGEST_EPISODE)

    def has_render(self, env: Any) -> bool:
        return True

    def group_map(self, env: Any) -> dict[str, list[str]]:
        return dict(env.group_map)

    def observation_spec(self, env: Any) -> Any:
        return _part(env, "observation")

    def info_spec(self, env: Any) -> Any:
        return _part(env, "info")

    def action_mask_spec(self, env: Any) -> Any:
        return _part(env, "action_mask")

    def state_spec(self, env: Any) -> Any:
        return Composite(state=env.full_observation_spec_unbatched["state"].clone())

    def action_spec(self, env: Any) -> Any:
        return env.full_action_spec_unbatched

    def get_env_transforms(self, env: Any) -> list[Any]:
        specs = env.full_observation_spec.items(True, True)
        keys = [key for key, spec in specs if spec.dtype == torch.uint8 and "info" not in key]
        if not keys:
            return []
        to_floats = DTypeCastTransform(torch.uint8, torch.float32, in_keys=keys, in_keys_inv=[])
        return [to_floats, ObservationNorm(0.0, 1 / 255, in_keys=keys)]

    @staticmethod
    def env_name() -> str:
        return "pz_gridworlds"

    def _make(self, worlds: int, seed: int | None, device: Any) -> Any:
        batch = BatchEnv(registry.unpack(self._game), self._options, "rgb_array", num_worlds=worlds)
        env = batched_env(batch, device=device)
        if seed is not None:
            env.set_seed(seed)
        return env


def _part(env: Any, name: str) -> Any:
    """Each group's spec with only this entry, or None if no group has it."""
    specs = env.full_observation_spec_unbatched
    groups = {
        group: Composite({name: specs[group, name]}, shape=specs[group].shape)
        for group in env.group_map
        if specs[group].get(name, None) is not None
    }
    return Composite(groups).clone() if groups else None
