"""What a server offers: an experiment from its file, or one game for as long as people like."""

from __future__ import annotations

import random
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..engine.definition.game import Game
from ..environments.game_files import find_game
from ..foundation import checks
from ..foundation.files import read_text
from ..foundation.layers import Layer
from ..foundation.serialise import as_typed, from_plain, with_calls
from ..policies import Policy, resolve
from ..rooms.setup import Setup

Resolve = Callable[[Game, str], Policy]
_MOST_BYTES, _MOST_ROUNDS = 2**20, 200
_TEXTS = ("instructions", "completion_code", "unmatched_code")
_SWITCHES = ("shuffle", "talk", "first_person")
_SECONDS = ("wait_seconds", "away_seconds")
_WORDING = ("title", "aim", "notes")
_SLIPS = {
    "“”‘’": 'A text needs straight quotes, as in "this", and not curly ones.',
    "\\": "A path with backslashes needs single quotes, or else write it with /.",
}
_INHERITED = ("options", "policy", "seats")  # a round's, which the file may give for all
_OTHERS = ("game", "players", "rounds", "seed", "stand_in", "relative_keys")
_KEYS = (*_OTHERS, *_INHERITED, *_TEXTS, *_WORDING, *_SWITCHES, *_SECONDS)
_OF_A_ROUND = (*_INHERITED, "practice", "instructions")


@dataclass(frozen=True)
class RoundPlan:
    setup: Setup
    number: int = 1  # in the file
    practice: bool = False
    instructions: str = ""


@dataclass(frozen=True, kw_only=True)
class Programme:
    """An experiment plays each round once. Otherwise there is one, which is played again and again.

    Attributes:
        unmatched_code: For whoever has waited `wait_seconds` for partners, in vain.
        away_seconds: How long a person may be gone, before a bot takes the seat.
        wording: What replaces the game's own, as for a `Screen`.
    """

    rounds: Sequence[RoundPlan]
    is_experiment: bool = False
    seed: int | None = None
    talk: bool = False
    first_person: bool = False
    shuffle: bool = False
    instructions: str = ""
    completion_code: str = ""
    unmatched_code: str = ""
    wait_seconds: float = 120
    away_seconds: float = 10
    wording: Mapping[str, Any] = field(default_factory=dict)

    @property
    def players(self) -> int:
        return len(self.rounds[0].setup.seats)

    def order(self, rng: random.Random) -> list[RoundPlan]:
        """A shuffle leaves the practice rounds first."""
        if not self.shuffle:
            return list(self.rounds)
        real = [each for each in self.rounds if not each.practice]
        return [*(each for each in self.rounds if each.practice), *rng.sample(real, len(real))]


def read_experiment(path: Path, find: Resolve = resolve) -> Programme:
    """`find` makes a policy of its name."""
    text = read_text(path, "experiment", _MOST_BYTES)
    try:
        return _programme(tomllib.loads(text), find)
    except tomllib.TOMLDecodeError as error:
        advice = (words for letters, words in _SLIPS.items() if any(c in text for c in letters))
        raise ValueError(f"In {str(path)!r}: {error}. {' '.join(advice)}".strip()) from error
    except (TypeError, ValueError) as error:
        raise ValueError(f"In {str(path)!r}: {error}") from error


def _programme(file: Mapping[str, Any], find: Resolve) -> Programme:
    checks.mapping("the file", file, _KEYS)
    if isinstance(file.get("rounds"), Mapping):
        raise ValueError("start each round with [[rounds]], in double brackets")
    if "game" not in file:
        raise ValueError('the game is missing. Name it, as in game = "NAME"')
    game = find_game(_text("game", file["game"]))
    tables = checks.sequence("[[rounds]]", file.get("rounds", [{}]))
    checks.whole_number("The number of rounds", len(tables), 1, _MOST_ROUNDS)
    rounds = []
    for number, table in enumerate(tables, 1):
        try:
            rounds.append(_round(game, file, table, number, find))
        except (TypeError, ValueError) as error:
            raise ValueError(f"round {number}: {error}") from error
    if len({len(each.setup.seats) for each in rounds}) > 1:
        raise ValueError("every round needs the same number of seats for people")
    stated: dict[str, Any] = {"first_person": True}
    stated |= {key: _text(key, file[key]) for key in _TEXTS if key in file}
    stated |= {key: checks.truth(key, file[key]) for key in _SWITCHES if key in file}
    stated |= {
        key: checks.real_number(key, file[key], 0.1, 86400) for key in _SECONDS if key in file
    }
    stated["wording"] = {
        key: (checks.truth if key == "notes" else _text)(key, file[key])
        for key in _WORDING
        if key in file
    }
    if "seed" in file:
        stated["seed"] = checks.whole_number("seed", file["seed"], 0, 2**63)
    return Programme(rounds=rounds, is_experiment=True, **stated)


def _round(
    game: Game, file: Mapping[str, Any], table: Any, number: int, find: Resolve
) -> RoundPlan:
    if misplaced := checks.mapping("a round", table).keys() & {*_KEYS} - {*_OF_A_ROUND}:
        raise ValueError(f"{min(misplaced)} is for all rounds. Move it above the first [[rounds]]")
    own = checks.mapping("a round", table, _OF_A_ROUND)
    stated = [
        Layer(source, as_typed(game.options, with_calls(from_plain(dict(options), str))))
        for source, each in (("the file's options", file), ("the round's options", own))
        if (options := checks.mapping("options", each.get("options", {})))
    ]
    both, players = {**file, **own}, file.get("players")
    policies = _policies(game, both["policy"], find) if "policy" in both else ([], {})
    setup = Setup.of(
        game,
        policies,
        stated,
        None if players is None else checks.whole_number("players", players, 1, checks.MAX_AGENTS),
        checks.sequence("seats", both.get("seats", ())),
        stand_in=file.get("stand_in"),
        relative_keys=checks.truth("relative_keys", file.get("relative_keys", False)),
    )
    bots = setup.options.bot_names
    seated = {policy.name for agent, policy in setup.policies.items() if agent not in bots}
    if idle := [policy.name for policy in policies[0] if policy.name not in seated]:
        raise ValueError(
            f"no seat is left for the policy {idle[0]!r}. Raise num_agents, seat fewer people, "
            "or give the policies as a table by agent"
        )
    if setup.options.max_cycles is None and not game.episodes.always_ends:
        raise ValueError("a round must end: set max_cycles")
    practice = checks.truth("practice", own.get("practice", False))
    return RoundPlan(setup, number, practice, _text("instructions", own.get("instructions", "")))


def _policies(game: Game, named: Any, find: Resolve) -> tuple[list[Policy], dict[str, Policy]]:
    """One, a list that takes the seats in turn, or a table by agent."""
    if not named:
        raise ValueError("policy is empty. Name one, or leave the key out")
    if isinstance(named, Mapping):
        return [], {agent: find(game, _text("A policy", spec)) for agent, spec in named.items()}
    listed = named if isinstance(named, list) else [named]
    return [find(game, _text("A policy", spec)) for spec in listed], {}


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a text in quotes, not {checks.shown(value)}")
    return value.strip()
