"""What the letters of a map mean."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

from ...foundation import checks

SPAWN = "P"
SPACER = "spacer"
_BLANKS = " ."
_DIALECTS = {"melting_pot": {"W": "wall", "Q": "spawn", "G": "floor", "I": "floor"}}


@dataclass(frozen=True)
class Legend:
    """The letters of a game's maps. A space and `.` are floor, and an unlisted letter is an error.

    `P` is a spawn point, unless `ground` claims it in a game that uses none.

    Attributes:
        wall: The letter of a wall.
        floor: The letter of bare floor.
        ground: Further letters, and their kinds.
        walled: Whether the border must be wall.
        site: The letter that the patches of mazes and `.npy` pools are made of.
        dialects: Other suites' letters, by a name for the option `legend`.
        open_cell: What a free cell becomes, in a map that has only walls. With any other letter
            than `P`, maps have no spawn points.
        aliases: Letters to replace before reading, as for `str.translate`.
        strict: Whether a row's indent is never floor, and maps have no spawn points.
        trim_rows: Whether spaces at a row's end count for nothing in a list too, as in a file.
        advice: For some letters that the game lacks, what to do about them.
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
    trim_rows: bool = False
    advice: Mapping[str, str] = field(default_factory=dict)

    @property
    def meanings(self) -> dict[str, str]:
        """What the option `legend` may make of a letter, and the game's letter for each."""
        words = {"wall": self.wall, "floor": self.floor}
        if self.open_cell == SPAWN and not self.strict:
            words["spawn"] = SPAWN
        letters = sorted({*words.values(), *_BLANKS, *self.ground})
        return words | {letter: letter for letter in letters}

    def reading(self, chosen: Any = None) -> Reading:
        """With the option `legend`: a dialect's name, or meanings by letter."""
        meanings = self.meanings
        if isinstance(chosen, str):
            name = checks.one_of("legend", chosen, {**_DIALECTS, **self.dialects})
            common = {
                letter: meaning
                for letter, meaning in _DIALECTS.get(name, {}).items()
                if meaning in meanings and letter.translate(self.aliases) not in meanings
            }
            chosen = {**common, **self.dialects.get(name, {})}
        stated = {}
        for key, meaning in checks.mapping("legend", {} if chosen is None else chosen).items():
            if len(letter := str(key)) != 1 or not letter.isprintable():
                raise ValueError(f"A legend's keys are single letters, not {checks.shown(key)}")
            what = f"meaning of {letter!r} in the legend:"
            stated[letter] = checks.one_of(what, meaning, [*meanings, SPACER])
        return Reading(self, stated)


@dataclass(frozen=True)
class Reading:
    """A game's legend, and the meanings that the user has `stated` for a map's own letters."""

    legend: Legend
    stated: Mapping[str, str]

    @cached_property
    def _table(self) -> dict[int, str]:
        letters = self.legend.meanings | {SPACER: self.legend.floor}
        own = {ord(letter): letters[meaning] for letter, meaning in self.stated.items()}
        return {**self.legend.aliases, **own}

    def translated(self, text: str) -> str:
        """In the game's own letters."""
        return text.translate(self._table)

    def is_wall(self, letter: str) -> bool:
        return self.translated(letter) == self.legend.wall

    def is_floor(self, letter: str) -> bool:
        own = self.translated(letter)
        return own in (self.legend.floor, *_BLANKS) and own not in self.legend.ground

    def unknown_in(self, letters: Iterable[str]) -> list[str]:
        known = {*self.legend.meanings.values(), ""}
        return sorted(each for each in {*letters} if self.translated(each) not in known)

    def likely_meanings(self, unknown: list[str]) -> dict[str, str]:
        """A game's letter in the other case is that letter, and ones among zeros are walls."""
        likely = {letter.swapcase(): letter for letter in self.legend.meanings.values()}
        if {"0", "1"} <= {*unknown}:
            likely["1"] = "wall"
        return {letter: likely.get(letter, "floor") for letter in unknown}

    def refusal(self, message: str, meanings: Mapping[str, str]) -> ValueError:
        """Its message ends with the option `legend` that adds these meanings."""
        legend = {**self.stated, **meanings}
        return ValueError(f"{message} legend={legend!r}")

    def advice_on(self, unknown: list[str]) -> str:
        legend = self.legend
        advice = [*dict.fromkeys(legend.advice[each] for each in unknown if each in legend.advice)]
        if {",", ";"} & {*unknown} and not advice:
            advice.append("A map is no table: write its cells with nothing between them.")
        if "W" in unknown and not advice:
            advice.append("For a map of Melting Pot, pass legend='melting_pot'.")
        own = " ".join(sorted({*legend.meanings.values()} - {" "}))
        advice.append(f"The game's letters are: {own}.")
        return " ".join([*advice, "The option legend says what others mean, such as 'wall'."])
