"""Somebody who has opened the link."""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass, field
from typing import Literal

Progress = Literal["reading", "waiting", "playing", "finished", "unmatched", "left", "failed"]


@dataclass(eq=False)
class Visitor:
    """They outlast their connection, so that a reload finds them where they were.

    Attributes:
        name: From the link, or empty.
        token: What their browser's tab has made up to be known by.
        details: The link's other parameters that an experiment keeps.
        changed: While they are connected, it is set whenever their page needs an update.
    """

    name: str
    token: str
    details: dict[str, str] = field(default_factory=dict)
    stage: Progress = "reading"
    changed: asyncio.Event | None = None
    left_at: float = field(default_factory=time.monotonic)

    @property
    def is_here(self) -> bool:
        return self.changed is not None

    @property
    def seconds_away(self) -> float:
        return 0 if self.is_here else time.monotonic() - self.left_at

    def refresh(self) -> None:
        if self.changed:
            self.changed.set()
