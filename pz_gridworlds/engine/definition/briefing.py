"""What a game adds to the text that a language model reads."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from .look import Colour


@dataclass(frozen=True, kw_only=True)
class Briefing:
    """Every part may be left out. Kinds go by their names.

    Attributes:
        rules: The aim and the rules, without advice, as a text or as a function of an agent's
            options and its seat's number. By default, the guide's words and the game's own options.
        details: A function of the world and an agent that gives further facts about that agent.
            They must be facts that it may know.
        words: What to say for some kinds, or for some infos that have captions. An empty text
            keeps a kind out of the list of things in view.
        cell_label: How to read the label on a cell, as in `"level {}"`.
        halos: What the halo of a figure means, by its colour.
        underfoot: The kinds that commands walk over, as they do over those whose shape is `floor`
            or `water`. They walk round all others, which a step might consume.
        obstacles: The kinds that nobody can enter, besides those that `blocks`.
        obstacles_when_laden: Those that an agent cannot enter while it holds something.
        use_action: The action that ends the command `use`. By default, that of the key `fire`.
        use_from: Whether it acts from `beside` the thing, or from `on` its cell.
        use_repeats: Whether it acts until the thing changes, as joint work needs.
    """

    rules: str | Callable[[Any, int], str] = ""
    details: Callable[[Any, Any], Iterable[str]] | None = None
    words: Mapping[str, str] = field(default_factory=dict)
    cell_label: str = "{}"
    halos: Mapping[Colour, str] = field(default_factory=dict)
    underfoot: Sequence[str] = ()
    obstacles: Sequence[str] = ()
    obstacles_when_laden: Sequence[str] = ()
    use_action: str | None = None
    use_from: Literal["beside", "on"] = "beside"
    use_repeats: bool = False
