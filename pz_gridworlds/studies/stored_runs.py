"""The runs that a study's folder already holds. Each counts only if the file still describes it.

A run's checkpoint says what it was trained with, so it does not matter who trained it.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from .. import registry
from ..engine.definition.game import Game
from ..environments.any_game import as_stored
from ..foundation import checks
from ..foundation.fingerprints import UNREADABLE
from ..foundation.serialise import to_plain
from ..policies.networks import checkpoints
from ..policies.networks.trained import Trained
from ..policies.partners import digest_of_play
from ..training.algorithms import BUILT_IN, name_of
from ..training.runs.provenance import file_digest
from ..training.runs.starting import Origin
from .conditions import Condition, Source

RECORDS = ".study"  # the folder of the locks, and of the finished jobs' figures
Description = dict[str, Any]

_DIGESTS = {
    "game_code": "the game's code, or a value that it reads,",
    "method_code": "the algorithm's code, or a value that it reads,",
    "inputs": "a file or a policy that its settings name",
}


def description_of(folder: Path) -> Description | None:
    return checkpoints.load(folder)[0] if (folder / checkpoints.LATEST).exists() else None


def first_options(stored: Description) -> Any:
    return stored.get("first_options", stored["options"])


def version_of(entry: Mapping[str, Any]) -> str:
    """`entry` is one of a run's provenance."""
    return str(entry["versions"]["pz_gridworlds"])


def is_before_0_4(entry: Mapping[str, Any]) -> bool:
    return version_of(entry).startswith(("0.1.", "0.2.", "0.3."))


def check_stored(condition: Condition, seed: int, folder: Path, stored: Description) -> None:
    now = {
        "game": condition.game.id,
        "algorithm": name_of(condition.algorithm),
        "planned_steps": condition.steps,
        "seed": seed,
    }
    changes = (
        _differences("", {key: stored.get(key) for key in now}, now),
        changed_settings(condition, stored),
        _changed_code(condition, stored),
        _changed_policies(condition, seed, stored),
    )
    if change := next(itertools.chain(*changes), None):
        raise ValueError(
            f"{str(folder)!r} was not trained as the file now says for "
            f"{checks.printable(condition.label)!r}, seed {seed}: {change}. "
            "Choose another folder for the study, or delete that run to train it again."
        )


def changed_settings(condition: Condition, stored: Description) -> Iterator[str]:
    """What a schedule moves has no value of its own."""
    options, recipe, *_ = condition.settled
    first = as_stored(condition.game, first_options(stored))
    usual, now = (to_plain(dataclasses.asdict(each)) for each in (type(recipe)(), recipe))
    moved = {*(recipe.schedule or ())} & {*(stored["recipe"]["schedule"] or ())}
    yield from _differences("options.", first, to_plain(options), moved)
    yield from _differences("recipe.", usual | stored["recipe"], now, moved)


def own_digests(condition: Condition, stored: Description) -> list[str]:
    """A built-in game's version fixes its rules, and the table notes any edit to the package."""
    is_ours = {
        "game_code": isinstance(condition.game, Game) and registry.is_built_in(condition.game),
        "method_code": condition.algorithm in BUILT_IN.values() and not stored.get("own_reward"),
    }
    return [key for key in _DIGESTS if not is_ours.get(key)]


def _changed_code(condition: Condition, stored: Description) -> Iterator[str]:
    for entry in stored["provenance"]:
        digests = condition.earlier_digests if is_before_0_4(entry) else condition.digests
        for key in own_digests(condition, stored):
            if key in entry and key in digests and entry[key] != digests[key]:
                change = f"{_DIGESTS[key]} has changed"
                if digests[key].startswith(UNREADABLE):
                    kind = digests[key].removeprefix(UNREADABLE).partition(",")[0]
                    change = f"{_DIGESTS[key]} may have changed, since it holds an unreadable{kind}"
                yield change


def _changed_policies(condition: Condition, seed: int, stored: Description) -> Iterator[str]:
    """Of its partners, and of what it started from. A run that is yet to train is judged later."""
    request = condition.bare_request
    partners: list[tuple[str, str | None]] = []
    for name in condition.settled.recipe.partners or ():
        if name in condition.sources:
            partners += [(source.name, _digest_of(source)) for source in condition.sources[name]]
        else:
            partners.append((name, digest_of_play(request.partner_loader.load(name))))
    origins: list[tuple[str, str | None]] = []
    if source := condition.origin_of(seed):
        origins = [(source.name, _digest_of(source))]
    elif condition.init:
        origins = [(condition.init, digest_of_play(Trained(*Origin.of(condition.init))))]

    then, now = [each["name"] for each in stored.get("partners", ())], [n for n, _ in partners]
    if then != now:
        changes = [f"gained {name!r}" for name in now if name not in then]
        changes += [f"lost {name!r}" for name in then if name not in now]
        yield f"it is stale, since its partners have {next(iter(changes), 'another order')}"
    if len(stored.get("init", ())) != len(origins):
        was = repr(stored["init"][0]["name"]) if "init" in stored else "not set"
        yield f"init was {was}, and is now {repr(condition.init) if origins else 'not set'}"
    entries = *stored.get("partners", ()), *stored.get("init", ())
    for entry, (name, digest) in zip(entries, (*partners, *origins), strict=False):
        if digest not in (None, entry["digest"]):
            yield f"it is stale, since {name!r} is no longer the policy that it was trained with"


def _digest_of(source: Source) -> str | None:
    if not (latest := source.folder / checkpoints.LATEST).exists():
        return None
    return _digest_once_trained(
        source.folder, source.path, source.condition.steps, file_digest(latest)
    )


@cache
def _digest_once_trained(folder: Path, path: str, steps: int, version: str) -> str | None:
    """Many runs name the same one. `version` tells whether its files have changed."""
    is_trained = checkpoints.load(folder)[0]["steps"] >= steps
    return digest_of_play(Trained(*Origin.of(path))) if is_trained else None


def _differences(
    table: str, then: Mapping[str, Any], now: Mapping[str, Any], ignored: Collection[str] = ()
) -> Iterator[str]:
    for key in {**then, **now}:
        if key not in ignored and then.get(key) != now.get(key):
            old, new = (
                checks.shown(each[key]) if key in each else "the default" for each in (then, now)
            )
            yield f"{table}{key.removeprefix('planned_')} was {old}, and is now {new}"
