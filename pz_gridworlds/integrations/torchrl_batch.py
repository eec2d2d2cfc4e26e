"""A whole batch as one TorchRL environment."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from tensordict import TensorDict
from torchrl.data import Bounded, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase

from ..engine.runtime.simulation import Simulation, simulation_of
from ..environments.batch import BatchEnv
from ..environments.protocols import require_arrays

MASK = "action_mask"
_FLAGS = ("done", "terminated", "truncated")


class BatchedEnv(EnvBase):  # type: ignore[misc]
    """Its batch size is the number of worlds. Each role is a group, led by (worlds, agents).

    A group's `done` holds from an agent's last step until its world restarts, and its `mask`
    says whose next action counts. The flags at the root are the world's.
    """

    def __init__(self, batch: BatchEnv, device: Any, return_state: bool) -> None:
        require_arrays(batch, "batched_env")
        super().__init__(device=device, batch_size=(batch.num_worlds,))
        batch.autoreset = batch.return_state = False
        self.batch, self.return_state = batch, return_state
        self.group_map = {group.name: list(group.agents) for group in self._sim.roster.groups}
        self._seats = {group.name: group.seats for group in self._sim.roster.groups}
        self._seed: int | None = None
        self._no_infos = {
            name: np.zeros_like(column)
            for name, column in self._sim.unpack(self._sim.blank_report()).items()
            if name in self._sim.info_names
        }
        self._make_specs()

    @property
    def _sim(self) -> Simulation:
        """Not kept, since only the batch knows how to copy it."""
        return simulation_of(self.batch)

    def render(self, mode: str | None = None) -> Any:
        return self.batch.render()

    def close(self, *, raise_if_closed: bool = True) -> None:
        self.batch.close()
        super().close(raise_if_closed=raise_if_closed)

    def _set_seed(self, seed: int | None) -> None:
        """The next reset gives the episodes of `batch.reset(seed)`."""
        self._seed = seed

    def _reset(self, tensordict: Any = None, seed: int | None = None, options: Any = None) -> Any:
        chosen = None if tensordict is None else tensordict.get("_reset", None)
        if chosen is not None and not chosen.all():
            options = {**(options or {}), "reset_mask": chosen.cpu().numpy().reshape(-1)}
        observations, _ = self.batch.reset(self._seed if seed is None else seed, options)
        self._seed, unset = None, np.zeros(self._sim.agents.shape, bool)
        infos = {
            name: {role: zeros[:, seats] for role, seats in self._seats.items()}
            for name, zeros in self._no_infos.items()
        }
        return self._results(observations, infos, unset, unset[:, 0], {})

    def _step(self, tensordict: Any) -> Any:
        actions = {r: tensordict.get((r, "action")).detach().cpu().numpy() for r in self.group_map}
        has_roles = self.batch.options.roles is not None
        observations, rewards, *_, infos = self.batch.step(
            actions if has_roles else actions["agent"]
        )
        infos, done = (
            {name: self._by_role(infos[name]) for name in self._no_infos},
            infos["world_done"],
        )
        agents = self._sim.agents
        finished = agents["finished"] & (done[:, None] | (not self.batch.options.fixed_roster))
        return self._results(observations, infos, finished, done, self._by_role(rewards))

    def _results(
        self,
        observations: Any,
        infos: dict[str, Any],
        finished: NDArray[np.bool_],
        done: NDArray[np.bool_],
        rewards: dict[str, Any],
    ) -> Any:
        cut, playing = self._sim.agents["cut_short"], self._by_role(self.batch.playing)
        is_cut = np.zeros_like(done)
        results: dict[str, Any] = {"state": self.batch.state()} if self.return_state else {}
        for role, seen in self._by_role(observations).items():
            ended, own_cut = (flags.take(self._seats[role], axis=1) for flags in (finished, cut))
            is_cut |= own_cut.any(axis=1)
            group = _flags(ended, own_cut) | _with_mask_apart(seen) | {"mask": playing[role]}
            if MASK in group:
                group[MASK] = group[MASK].view(bool)
            group["info"] = {name: values[role][..., None] for name, values in infos.items()}
            group |= {"reward": rewards[role][..., None]} if rewards else {}
            results[role] = self._tensors(group, ended.shape)
        return self._tensors(results | _flags(done, is_cut), done.shape)

    def _tensors(self, value: Any, shape: tuple[int, ...]) -> Any:
        if isinstance(value, dict):
            inner = {key: self._tensors(each, shape) for key, each in value.items()}
            return TensorDict(inner, shape, device=self.device)
        return torch.from_numpy(value) if isinstance(value, np.ndarray) else value

    def _by_role(self, values: Any) -> dict[str, Any]:
        return {"agent": values} if self.batch.options.roles is None else dict(values)

    def _make_specs(self) -> None:
        worlds, batch, device = tuple(self.batch_size), self.batch, self.device
        composite = partial(Composite, device=device)  # its `to` fails on a key named "self"
        flag = partial(Categorical, 2, device=device, dtype=torch.bool)
        observations, actions, rewards, flags = (
            {},
            {},
            {},
            {name: flag((*worlds, 1)) for name in _FLAGS},
        )
        for role, space in self._by_role(batch.single_observation_space).items():
            shape = (*worlds, len(self.group_map[role]))
            parts = _with_mask_apart(
                dict(space.items()) if isinstance(space, spaces.Dict) else space
            )
            group = {key: _spec(part, shape, device) for key, part in parts.items()}
            if MASK in group:
                group[MASK] = flag(group[MASK].shape)
            infos = {
                name: Unbounded((*shape, 1), device, dtype=torch.from_numpy(zeros).dtype)
                for name, zeros in self._no_infos.items()
            }
            group["mask"] = flag(shape)
            observations[role] = composite(
                group | {"info": composite(infos, shape=shape)}, shape=shape
            )
            action = _spec(self._by_role(batch.single_action_space)[role], shape, device)
            actions[role] = composite(action=action, shape=shape)
            rewards[role] = composite(reward=Unbounded((*shape, 1), device), shape=shape)
            flags[role] = composite({name: flag((*shape, 1)) for name in _FLAGS}, shape=shape)
        if self.return_state:
            observations["state"] = _spec(batch.state_space, worlds, device)
        self.full_observation_spec, self.full_action_spec = (
            composite(specs, shape=worlds) for specs in (observations, actions)
        )
        self.full_reward_spec, self.full_done_spec = (
            composite(specs, shape=worlds) for specs in (rewards, flags)
        )


def _with_mask_apart(seen: Any) -> dict[str, Any]:
    """TorchRL keeps an action mask beside the observation, not in it."""
    if not isinstance(seen, dict) or MASK not in seen:
        return {"observation": seen}
    rest = {name: part for name, part in seen.items() if name != MASK}
    return {
        "observation": rest["observation"] if [*rest] == ["observation"] else rest,
        MASK: seen[MASK],
    }


def _flags(done: NDArray[np.bool_], is_cut: NDArray[np.bool_]) -> dict[str, Any]:
    flags = {"done": done.copy(), "terminated": done & ~is_cut, "truncated": done & is_cut}
    return {name: values[..., None] for name, values in flags.items()}


def _spec(space: Any, shape: tuple[int, ...], device: Any) -> Any:
    if isinstance(space, dict):
        parts = {name: _spec(part, shape, device) for name, part in space.items()}
        return Composite(parts, shape=shape, device=device)
    if isinstance(space, spaces.Discrete):
        return Categorical(int(space.n), shape, device)
    low, high = (torch.tensor(b).expand(*shape, *b.shape) for b in (space.low, space.high))
    return Bounded(low, high, low.shape, device, dtype=low.dtype)
