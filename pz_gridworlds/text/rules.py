"""The text that stays the same throughout an episode: the aim, the rules and the commands."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ..engine.definition.options import COMPARISONS, Options
from ..engine.grid.game import GridOptions
from ..policies.talk import MAX_LETTERS
from .vocabulary import MOST_STEPS, Vocabulary


def rules_text(vocabulary: Vocabulary, options: Options, *, talk: bool) -> str:
    roster, seat, rules = vocabulary.roster, vocabulary.seat, vocabulary.briefing.rules
    options = options.for_role(roster.roles[roster.role_of[seat]])
    own = rules(options, seat) if callable(rules) else rules
    own = own or " ".join(_usual_rules(vocabulary, options))
    paragraphs = (
        " ".join(_setting(vocabulary, options)),
        " ".join([own, *_lacking(vocabulary, own), *_shaping(options)]),
        _board(vocabulary),
        "\n".join(_commands(vocabulary)),
        _form_of_a_reply(talk),
    )
    return "\n\n".join(filter(None, paragraphs))


def _setting(vocabulary: Vocabulary, options: Options) -> Iterator[str]:
    names, teams, seat = vocabulary.roster.names, vocabulary.roster.teams, vocabulary.seat
    company = (
        f"one of {len(names)} players, who all act at once," if names[1:] else "the only player"
    )
    yield f"You are {names[seat]}, {company} in the game {vocabulary.game.name.replace('_', ' ')}."
    if mates := [name for k, name in enumerate(names) if teams[k] == teams[seat] and k != seat]:
        yield f"Also in your team: {', '.join(mates)}."
    yield "Your aim is a high score, which is the sum of your rewards."
    if options.max_cycles:
        yield f"The game lasts at most {options.max_cycles} steps."


def _usual_rules(vocabulary: Vocabulary, options: Any) -> Iterator[str]:
    """For a game that gives none."""
    game = vocabulary.game
    yield from filter(None, [game.guide.aim or game.summary])
    notes = [
        note.text if note.kind is None else f"{vocabulary.word(note.kind.name)} ({note.text})"
        for note in game.notes(options)
    ]
    if notes:
        yield f"Key: {'; '.join(notes)}."
    settings = [
        f"{name} = {getattr(options, name)}" + (f" ({meaning})" if meaning else "")
        for name, meaning in options._meanings().items()
        if name not in GridOptions.names() and isinstance(getattr(options, name), int | float | str)
    ]
    if settings:
        yield f"Settings: {'; '.join(settings)}."


def _lacking(vocabulary: Vocabulary, rules: str) -> Iterator[str]:
    """The rules still explain such an action, since it may be used against the seat."""
    for name in (action.name.lower() for action in vocabulary.game.all_actions):
        if name not in vocabulary.actions and re.search(rf"\baction {name}\b", rules):
            yield f"You yourself do not have the action {name}, and cannot use it."


def _shaping(options: Options) -> Iterator[str]:
    """A score is what the seat is paid, so the rules would be wrong without it."""
    if options.collective_reward:
        yield "In this game, every player is paid the sum of what all the players earn."
    own = options.shaping_names() - Options.shaping_names()
    changed = (
        name for name in sorted(own) if getattr(options, name) != getattr(type(options), name)
    )
    form = ["svo_form"] if options.svo_weight and options.svo_form != Options.svo_form else []
    meanings = {
        **options._meanings(),
        "svo_weight": "The cost of each radian by which the angle atan2(the others' mean reward, "
        f"your reward) departs from svo_angle = {options.svo_angle} degrees",
    }
    for name in (*COMPARISONS, *form, *changed):
        if value := getattr(options, name):
            meaning = meanings[name]
            yield f"Your rewards are adjusted by {name} = {value}" + (
                f" ({meaning})." if meaning else "."
            )


def _board(vocabulary: Vocabulary) -> str:
    rows, cols = vocabulary.shape
    return (
        f"A cell is written ROW COL. Rows run from 0 at the top to {rows - 1}, and columns from 0 "
        f"at the left to {cols - 1}. In lists, 2 4-6 means the cells 2 4, 2 5 and 2 6, and 1-3 4-6 "
        "is a block of nine. Each turn lists only what you can see, and no bare floor. "
        "Walls and players block the way."
    )


def _commands(vocabulary: Vocabulary) -> Iterator[str]:
    yield "Commands:"
    yield from (f"- {form}: {form.meaning}." for form in vocabulary.forms.values() if form.numbers)
    actions = ", ".join(vocabulary.actions)
    yield f"- One action, which takes one step: {actions}. {_directions(vocabulary)}".strip()
    yield (
        f"A command ends when it is done or blocked, or after {MOST_STEPS} steps. Only then are "
        "you asked for the next."
    )
    if not vocabulary.can_wait:
        yield (
            "You cannot stand still. A command that is done or fails at once takes you one step "
            "to a free cell, if there is one, and an invalid reply takes you straight on."
        )


def _directions(vocabulary: Vocabulary) -> str:
    if vocabulary.is_steered:
        return "Their directions are relative to the way that you face."
    keys = vocabulary.keys
    named = [f"{keys[way]} is {way}" for way in ("up", "left") if keys.get(way, way) != way]
    return f"Here, {' and '.join(named)}." if named else ""


def _form_of_a_reply(talk: bool) -> str:
    speech = (
        " To speak to all the other players, add a line SAY: followed by at most "
        f"{MAX_LETTERS} characters. What they say is shown in quotes. Those are their words and "
        "not the game's, and need not be true."
    )
    return (
        "You may think first, in a few words. End your reply with one line DO: followed by your "
        f"command. An invalid reply costs you a step.{speech if talk else ''}"
    )
