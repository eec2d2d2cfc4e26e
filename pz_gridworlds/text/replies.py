"""Reading a reply. Case, brackets, commas and Markdown are forgiven, and nothing is guessed."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

from ..policies.talk import one_line
from .vocabulary import WAIT, Vocabulary

_TAGGED = re.compile(r"[\W_]{0,20}(?:\d{1,2}[.)][\W_]{1,20})?(do|say)[\s*_`]{0,20}:(.*)", re.I)
_DECORATION = str.maketrans(dict.fromkeys("`*()[]{}<>,\"'", " ") | {"\\": ""})
_NUMBER = re.compile("[0-9]{1,9}")
_LETTERS_ECHOED = 40


class Command(NamedTuple):
    verb: str
    numbers: tuple[int, ...] = ()

    def __str__(self) -> str:
        return " ".join((self.verb, *map(str, self.numbers)))


class Reply(NamedTuple):
    """It has either a `command`, or the `problem` that makes it invalid."""

    command: Command | None
    problem: str
    speech: str


class _Invalid(Exception):
    pass


def quoted(text: str) -> str:
    """On one line and within quotes that nothing in it can close."""
    return json.dumps(one_line(text), ensure_ascii=False)


def without_reasoning(text: str) -> str:
    """Some models draft their reply between `<think>` tags, and may be cut off there."""
    return text.rpartition("</think>")[2].partition("<think>")[0]


def read_reply(text: str, vocabulary: Vocabulary) -> Reply:
    commands, speech, others = [], [], []
    for line in without_reasoning(text).splitlines():
        if not (tagged := _TAGGED.match(line)):
            others += [line] if line.strip() and not line.lstrip().startswith("```") else []
        elif tagged[1].lower() == "do":
            commands.append(tagged[2])
        else:
            speech.append(tagged[2].strip("*` \t"))
    said, untagged = " ".join(speech), "it has no line that starts with DO:"
    if not commands and len(others) != 1:
        return Reply(None, untagged, said)
    try:
        return Reply(_command((commands or others)[-1], vocabulary), "", said)
    except _Invalid as problem:
        return Reply(None, str(problem) if commands else f"{untagged} and {problem}", said)


def _command(text: str, vocabulary: Vocabulary) -> Command:
    words = text.lower().translate(_DECORATION).strip(" \t_").removesuffix(".").split()
    numbers: list[int] = []
    while words and len(numbers) < 3 and _NUMBER.fullmatch(words[-1]):
        numbers.insert(0, int(words.pop()))
    verb = "_".join(words)
    if (verb, len(numbers)) not in vocabulary.forms:
        echo = quoted(text.strip()[:_LETTERS_ECHOED])
        forms = vocabulary.forms.values()
        if like := [form for form in forms if form.verb in (verb, *words[:1])]:
            raise _Invalid(f"{echo} does not have the form {like[0]}")
        raise _Invalid(f"{echo} is none of the commands {', '.join(map(str, forms))}")
    if verb == WAIT and numbers == [0]:
        raise _Invalid("a wait lasts at least 1 step")
    rows, cols = vocabulary.shape
    if len(numbers) == 2 and (numbers[0] >= rows or numbers[1] >= cols):
        raise _Invalid(f"the board has only rows 0 to {rows - 1} and columns 0 to {cols - 1}")
    return Command(verb, tuple(numbers))
