"""Any game, with any options, as a task of BenchMARL."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from .. import extras, registry
from ..engine.definition.game import Game
from ..engine.definition.roster import Roster
from ..environments.batch import BatchEnv
from ..foundation.serialise import digest_of, to_plain
from ..policies.specs import ALONE, by_name, input_of, state_input
from .torchrl import batched_env

extras.require("benchmarl", "benchmarl")

import torch  # noqa: E402
from benchmarl.environments import TaskClass  # noqa: E402
from torchrl.data import Composite  # noqa: E402
from torchrl.envs import DTypeCastTransform, ObservationNorm  # noqa: E402

_LONGEST_EPISODE = 1000  # that BenchMARL evaluates, in a game without `max_cycles`


def task(game: str | Game, **options: Any) -> GameTask:
    """Returns a `game` with these `options` as a task. Its `config` holds them, and may be edited.

    Pictures become floats from 0 to 1. So do symbolic views and states, by their own greatest kind.
    Those need BenchMARL's `CnnConfig`. The task's `name` has the preset and a digest of any other
    options, so that the results of different tasks stay apart.
    """
    return GameTask(registry.find(game), options)


class GameTask(TaskClass):  # type: ignore[misc]
    def __init__(self, game: Game, options: dict[str, Any]) -> None:
        self._game, self._own_name = registry.pack(game), None
        super().__init__(None, options)
        self.supports_continuous_actions()  # so that what is wrong with the options shows now

    @property
    def name(self) -> str:
        """BenchMARL files results under it, so tasks with other options have other names."""
        game, options = registry.unpack(self._game), self._options
        preset = self.config.get("preset")
        name = f"{game.id}_{preset}" if preset else game.id
        if to_plain(options) != to_plain(game.make_options(preset)):
            name += f"_{digest_of(options)[:8]}"
        return self._own_name or name

    @name.setter
    def name(self, name: Any) -> None:
        self._own_name = name

    @property
    def _options(self) -> Any:
        return registry.unpack(self._game).make_options(**self.config)

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: Any
    ) -> Callable[[], Any]:
        return partial(self._make, num_envs, seed, device)

    def supports_continuous_actions(self) -> bool:
        groups = Roster(registry.unpack(self._game), self._options).groups
        if len(kinds := {bool(group.actions.shape) for group in groups}) != 1:
            raise ValueError("BenchMARL needs learners whose actions are all discrete, or all not")
        return kinds.pop()

    def supports_discrete_actions(self) -> bool:
        return not self.supports_continuous_actions()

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
        scales = (1 / torch.tensor(self._greatest(key), device=env.device) for key in keys)
        pairs = zip(keys, scales, strict=True)
        return [to_floats, *(ObservationNorm(0 * s, s, in_keys=[key]) for key, s in pairs)]

    @staticmethod
    def env_name() -> str:
        return "pz_gridworlds"

    def _greatest(self, key: str | tuple[str, ...]) -> list[int]:
        """For an array of bytes, by channel: what becomes 1. Counts stay as they are."""
        game, options = registry.unpack(self._game), self._options
        if isinstance(key, str):
            given = state_input(game, options)
            kinds = given.levels[:1] * 2 + given.levels[2:]  # the ground holds kinds too
        else:
            group = next(g for g in Roster(game, options).groups if g.name == key[0])
            sensors = by_name(group.observation)
            given = input_of(game, options, sensors.get(ALONE) or sensors[key[-1]])
            kinds = (256,) * len(given.levels) if given.form == "pixels" else given.levels
        return [max(count - 1, 1) for count in kinds] + [1] * (given.shape[-1] - len(kinds))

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
