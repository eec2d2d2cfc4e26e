"""What the letters of a map mean."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from ...foundation import checks

SPAWN = "P"
_BLANKS = " ."
_DIALECTS = {"melting_pot": {"W": "wall", "Q": "spawn", "G": "floor"}}


@dataclass(frozen=True)
class Legend:
    """The letters of a game's maps. Unlisted letters are floor.

    `P` is a spawn point, unless `ground` claims it in a game that uses none.

    Attributes:
        wall: The letter of a wall.
        floor: The letter of bare floor.
        ground: Further letters, and their kinds.
        walled: Whether the border must be wall. Such maps may have a spacer after each cell.
        site: The letter that the patches of mazes and `.npy` pools are made of.
        dialects: Other suites' letters, by a name for the option `legend`.
        open_cell: What a free cell becomes, in a map that has only walls.
        aliases: Letters to replace before reading, as for `str.translate`.
        strict: Whether a letter that is not listed is an error. A row's indent is then no floor.
        advice: For some letters that a strict legend refuses, what to do about them.
    """

    wall: str = "#"
    floor: str = "."
    ground: Mapping[str, int] = field(default_factory=dict)
    walled: bool = False
    site: str = "A"
    _: KW_ONLY
    dialects: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    open_cell: str = SPAWN
    aliases: Mapping[int, str] = field(default_factory=dict)
    strict: bool = False
    advice: Mapping[str, str] = field(default_factory=dict)

    @property
    def known(self) -> set[str]:
        return {self.wall, self.floor, SPAWN, *_BLANKS, *self.ground}

    def reading(self, chosen: Any) -> Legend:
        """With the aliases of the option `legend`: a dialect's name, or meanings by letter."""
        if chosen is None:
            return self
        if isinstance(chosen, str):
            name = checks.one_of("legend", chosen, {**_DIALECTS, **self.dialects})
            common = {k: v for k, v in _DIALECTS.get(name, {}).items() if k not in self.known}
            chosen = {**common, **self.dialects.get(name, {})}
        meanings = {"wall": self.wall, "floor": self.floor, "spawn": SPAWN}
        meanings |= {letter: letter for letter in sorted(self.known)}
        aliases = {}
        for letter, meaning in checks.mapping("legend", chosen).items():
            if len(str(letter)) != 1 or not str(letter).isprintable():
                raise ValueError(f"A legend's keys are single letters, not {checks.shown(letter)}")
            what = f"meaning of {letter!r} in the legend:"
            aliases[ord(str(letter))] = meanings[checks.one_of(what, meaning, meanings)]
        return replace(self, aliases={**self.aliases, **aliases})

    def check_letters(self, letters: set[str]) -> None:
        known = self.known - ({SPAWN} - self.ground.keys() if self.strict else set())
        if (unknown := sorted(letters - known)) and self.strict:
            advice = dict.fromkeys(self.advice[each] for each in unknown if each in self.advice)
            raise ValueError(
                f"This game does not know the map's letters {', '.join(map(repr, unknown[:20]))}. "
                + " ".join([*advice, f"Its letters are: {' '.join(sorted(known - {' '}))}"])
            )
        if unknown:
            needed = [self.wall, *[self.site] * (self.site in self.ground)]
            lacking = " or ".join(repr(letter) for letter in needed if letter not in letters)
            warnings.warn(
                f"This game does not know the map's letters {', '.join(map(repr, unknown[:20]))}, "
                f"and reads them as floor. {f'The map has no {lacking}. ' * bool(lacking)}"
                f"Say what they mean, as in legend={{{unknown[0]!r}: 'wall'}}, "
                "or pass legend='melting_pot'.",
                stacklevel=2,
            )
