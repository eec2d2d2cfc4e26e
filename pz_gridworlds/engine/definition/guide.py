"""What people and language models are told about a game."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .briefing import Briefing
from .look import Kind


@dataclass(frozen=True, kw_only=True)
class Guide:
    """A game's words for the window. Those for kinds or infos that a variant lacks are skipped.

    Attributes:
        aim: What a person is to do, in a sentence or two. By default, the game's summary.
        meanings: A few words on some kinds, by their names, for a key to the board.
        label: What the `label` of an agent's figure stands for, in text.
        captions: What appears beside an agent when an info is not 0, by the info's name.
        group_score: For a game that is played together, how the agents' scores make the group's.
        waits_for_keys: Whether it is a game of turns, which steps only when a key is pressed.
        briefing: What it adds for language models.
    """

    aim: str = ""
    meanings: Mapping[str, str] = field(default_factory=dict)
    label: str = ""
    captions: Mapping[str, str] = field(default_factory=dict)
    group_score: Literal["sum", "mean"] | None = None
    waits_for_keys: bool = False
    briefing: Briefing = Briefing()


class Note(NamedTuple):
    """An entry in the key to a board: a `text`, after the picture of any `kind`."""

    text: str
    kind: Kind | None = None
