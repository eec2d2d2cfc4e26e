"""Lines of text between seats. They change no rule, so the engine never sees them."""

from __future__ import annotations

from typing import NamedTuple

MAX_LETTERS = 200
_JOINERS = "\u200c\u200d"  # invisible, but Persian words and emoji need them


class Remark(NamedTuple):
    """What a `seat` said, after so many steps of an episode."""

    step: int
    seat: int
    text: str


def one_line(text: str, letters: int = MAX_LETTERS) -> str:
    """Anyone's text, cut to so many `letters`, with nothing that could break a line or turn it."""
    kept = (c if c.isprintable() or c in _JOINERS else " " for c in text[: 10 * letters])
    return " ".join("".join(kept).split())[:letters]


class Talk:
    """Everyone hears every line. A listener keeps its own place in `lines`.

    `commands` has the one that each text player followed in the last step, by seat. Those are for
    recordings, and no seat hears them.
    """

    def __init__(self) -> None:
        self.lines: list[Remark] = []
        self.commands: dict[int, str] = {}

    def say(self, step: int, seat: int, text: str) -> Remark | None:
        """Gives the line as others hear it, unless it is blank."""
        if not (text := one_line(text)):
            return None
        self.lines.append(Remark(step, seat, text))
        return self.lines[-1]
