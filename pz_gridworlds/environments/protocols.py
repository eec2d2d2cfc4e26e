"""What adapters and trainers need of a batch, so that they also take wrappers of one."""

from __future__ import annotations

from typing import Any, Protocol

# The infos that have a row for a world, where the others have one for each of its agents.
WORLD_INFOS = ("world_done", "state", "final_state")


class Batch(Protocol):
    """With roles, the names, spaces, actions and results are dicts by role."""

    num_worlds: int
    autoreset: bool
    agent_names: Any
    single_observation_space: Any
    single_action_space: Any

    @property
    def playing(self) -> Any: ...
    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]: ...
    def step(self, actions: Any) -> tuple[Any, ...]: ...
    def close(self) -> None: ...


class WholeBatch(Batch, Protocol):
    """One that shows all of the game's agents."""

    possible_agents: list[str]
    render_mode: str | None
    return_state: bool

    def team_of(self, agent: str) -> int: ...


def world_infos(batch: object) -> tuple[str, ...]:
    """Those of `WORLD_INFOS` that this batch gives."""
    return WORLD_INFOS if getattr(batch, "return_state", False) else WORLD_INFOS[:1]


def require_arrays(batch: object, user: str) -> None:
    if getattr(batch, "device", None) is not None:
        raise ValueError(f"{user} works on NumPy arrays. Make its batch without device=")
