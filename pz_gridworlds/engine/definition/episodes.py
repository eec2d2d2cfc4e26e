"""What a game may decide about its episodes, beyond their rules. Most games leave all of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar


@dataclass(frozen=True)
class Episodes:
    """How a game's episodes start and end, and who takes part. Extend it to change that."""

    reset_keys: ClassVar[tuple[str, ...]] = ()  # reset options that are short for scene keys
    always_ends: ClassVar[bool] = False  # even without `max_cycles`

    def fixed_cases(self, options: Any) -> list[dict[str, Any]] | None:
        """The scenes that `evaluate` goes through in turn, if the options give a suite."""
        return None

    def bots_in_play(self, options: Any) -> list[str]:
        """Bots that the game's own reset may seat."""
        return []

    def waits_for_bots(self, options: Any) -> bool:
        """Whether a world plays on once only bots are left in it."""
        return False

    def set_agent(self, w: Any, agent: Any, values: Mapping[str, Any], name: str) -> None:
        """Move an agent from outside, in the middle of an episode."""
        raise TypeError(f"{name} moves only by its actions; use a scene")
