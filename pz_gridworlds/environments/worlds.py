"""Worlds that step into fixed tensors. It is all that a trainer sees of what it plays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..policies.networks.compiled.scripts import Script

Tensors = dict[str, Tensor]

_SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}


@dataclass(frozen=True)
class Outcomes:
    """The steps since `begin`, in new tensors. Each is as in a trainer's `Rollout`."""

    obs: list[Tensors]  # for each group of roles, by sensor
    next_obs: list[Tensors]
    state: Tensor | None
    next_state: Tensor | None
    rewards: Tensor
    unshaped_rewards: Tensor
    terminated: Tensor
    truncated: Tensor
    infos: Tensors
    playing: Tensor  # whether an agent's action has counted
    starts: Tensor
    world_done: Tensor
    # With partners: whose seats they have held, and what each group's agents have really done.
    are_partners: Tensor | None = None
    actions_taken: Sequence[Tensor] = ()


class Readings(NamedTuple):
    """What a sensor reads for some agents, or the worlds' state."""

    now: Tensor  # a row for the start of each step, and one for the end
    final: Tensor  # a row for each step, which is valid in the worlds that this step has ended

    @classmethod
    def blank(cls, steps: int, shape: Sequence[int], dtype: Any, device: Any) -> Readings:
        now = torch.empty((steps + 1, *shape), dtype=dtype, device=device)
        return cls(now, torch.empty_like(now[1:]))

    def after(self, world_done: Tensor) -> Tensor:
        """After each step, before any restart."""
        if world_done.device.type != "cpu":
            flags = world_done.view(*world_done.shape, *[1] * (self.final.ndim - 2))
            after = torch.where(flags, as_signed(self.final), as_signed(self.now[1:]))
            return after.view(self.now.dtype)
        after, ended = self.now[1:].clone(), world_done.flatten().nonzero()[:, 0]
        rows, finals = (as_signed(each).flatten(0, 1) for each in (after, self.final))
        rows.index_copy_(0, ended, finals.index_select(0, ended))
        return after


class Worlds:
    """`count` worlds, which play `steps` steps after each `begin`, and restart themselves.

    They are made for some groups of roles with the same spaces. A group's observations and actions
    are joined in the order of the `agents`, who have these `seats` and `teams`.
    """

    count: int
    steps: int
    device: torch.device
    agents: list[str]
    seats: Tensor
    teams: NDArray[np.int64]

    # What a subclass must do, besides calling `_keep`.

    @property
    def options(self) -> Any:
        """As they are now."""
        raise NotImplementedError

    @property
    def batch(self) -> Any:
        """The environment, through which a schedule or a callback changes options."""
        raise NotImplementedError

    def reset(self, seed: int, head_starts: NDArray[np.int64]) -> None:
        """Each world's first episode is shorter by its head start."""
        raise NotImplementedError

    def step(self, step: int, actions: Sequence[Tensor]) -> None:
        """`actions` has a tensor for each group, led by (worlds, its agents)."""
        raise NotImplementedError

    def outcomes(self) -> Outcomes:
        raise NotImplementedError

    # What it may do.

    def add_to(self, script: Script, actions: Sequence[Tensor]) -> bool:
        """Let a script do what `step` does, unless that needs Python. Returns whether it will.

        `actions` are led by (steps, slots), in the game's types.
        """
        return False

    def seat_bots(self, bots: NDArray[np.int64]) -> None:
        """Before the reset: a bot's number for each world and agent, or 0."""
        raise NotImplementedError

    @property
    def kernels(self) -> object:
        """It changes whenever new options make a step run other kernels."""
        return None

    def synchronize(self) -> None:
        """Wait for any steps that are queued, and raise their errors."""

    @property
    def can_be_saved(self) -> bool:
        """Whether a `snapshot` and the `state_dict` let its episodes go on in another process."""
        return False

    def snapshot(self) -> Tensors:
        raise NotImplementedError

    def restore(self, snapshot: Tensors) -> None:
        raise NotImplementedError

    def close(self) -> None:
        """Free whatever it holds outside this process's memory."""

    # What follows from its tensors.

    def begin(self) -> None:
        """The end of the last steps becomes the start of the next."""
        for tensor in (self._done, self._ignored, *(each.now for each in self._readings)):
            tensor[0] = tensor[-1]

    def before(self, step: int, group: int) -> tuple[Tensors, Tensor | None]:
        """A group's observations, and any state. They are views, led by (1, worlds)."""
        return self._rows[step][group]

    def starts(self, step: int) -> Tensor:
        """(1, worlds): those whose episodes start with this step."""
        return self._starts[step].to(self.device)

    def playing(self, steps: slice) -> Tensor:
        return ~self._of_agents(self._ignored[steps].to(self.device))

    def all_steps(self, group: int) -> tuple[Tensors, Tensor]:
        """Views of what `before` and `starts` will give, led by the steps."""
        return {name: each.now for name, each in self._obs[group].items()}, self._done

    def latest_states(self) -> Tensor | None:
        """After each step and any restart, as a batch's infos have them."""
        return self._state.now[1:] if self._state else None

    def state_dict(self) -> Tensors:
        """The end of the last steps."""
        readings = {str(k): each.now[-1] for k, each in enumerate(self._readings)}
        return readings | {"ignored": self._ignored[-1], "done": self._done[-1]}

    def load_state_dict(self, state: Tensors) -> None:
        for name, tensor in self.state_dict().items():
            tensor.copy_(state[name])

    def tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(np.ascontiguousarray(values)).to(self.device)

    def _keep(
        self, obs: list[dict[str, Readings]], state: Readings | None, done: Tensor, ignored: Tensor
    ) -> None:
        """The first rows of the flags, by world and by seat, are from the step before `begin`."""
        self._obs, self._state, self._done, self._ignored = obs, state, done, ignored
        self._readings = [each for own in obs for each in own.values()]
        self._readings += [state] if state else []
        self._starts = done[:, None].unbind()
        self._rows = [[self._row(step, own) for own in obs] for step in range(self.steps + 1)]

    def _outcomes(
        self,
        rewards: Tensor,
        unshaped_rewards: Tensor,
        terminated: Tensor,
        truncated: Tensor,
        infos: Tensors,
    ) -> Outcomes:
        done, state = self._done.to(self.device), self._state
        world_done = done[1:].clone()
        return Outcomes(
            obs=[{name: each.now[:-1].clone() for name, each in own.items()} for own in self._obs],
            next_obs=[{k: each.after(world_done) for k, each in own.items()} for own in self._obs],
            state=state.now[:-1].clone() if state else None,
            next_state=state.after(world_done) if state else None,
            rewards=rewards,
            unshaped_rewards=unshaped_rewards,
            terminated=terminated,
            truncated=truncated,
            infos=infos,
            playing=self.playing(slice(-1)),
            starts=done[:-1].clone(),
            world_done=world_done,
        )

    def _of_agents(self, by_seat: Tensor) -> Tensor:
        return by_seat

    def _row(self, step: int, obs: dict[str, Readings]) -> tuple[Tensors, Tensor | None]:
        state = self._state.now[step : step + 1] if self._state else None
        return {name: each.now[step : step + 1] for name, each in obs.items()}, state


def as_signed(tensor: Tensor) -> Tensor:
    """The same bytes. Torch cannot move the rows of its wider unsigned types by their places."""
    return tensor.view(_SIGNED[tensor.dtype]) if tensor.dtype in _SIGNED else tensor
