"""The runs that a study's folder already holds. Each counts only if the file still describes it.

A run's checkpoint says what it was trained with, so it does not matter who trained it.
"""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import __version__, registry
from ..foundation import checks
from ..foundation.serialise import digest_of, to_plain
from ..games.stored_options import as_played
from ..policies.networks import checkpoints
from ..training import provenance, starting
from ..training.algorithms import BUILT_IN, name_of
from .conditions import Condition

RECORDS = ".study"  # the folder of the locks, and of the finished jobs' figures
MANIFEST = "manifest.json"  # in which release 0.2 kept a digest of each run's settings
Description = dict[str, Any]

_DIGESTS = {
    "game_code": "the game's code, or a value that it reads,",
    "method_code": "the algorithm's code, or a value that it reads,",
    "inputs": "a file or a policy that its settings name",
}


def description_of(folder: Path) -> Description | None:
    return checkpoints.load(folder)[0] if (folder / checkpoints.LATEST).exists() else None


def versions_in(description: Description) -> list[str]:
    return [entry["versions"]["pz_gridworlds"] for entry in description["provenance"]]


def as_begun(condition: Condition, out: Path) -> Condition:
    """One that another release began goes on with that release's defaults."""
    folders = sorted(out.glob(f"{condition.stem}.seed*"))
    stored = {folder: found for folder in folders if (found := description_of(folder))}
    for then in (each["options"] for each in stored.values()):
        unstated = {k: v for k, v in as_played(condition.game, then).items() if k not in then}
        condition = dataclasses.replace(condition, options=unstated | condition.options)
    older = [each for each in stored.values() if versions_in(each)[0] != __version__]
    if older and older[0]["algorithm"] == name_of(condition.algorithm):
        condition = dataclasses.replace(condition, inherited=_old_defaults(condition, older[0]))
    for seed in condition.seeds:
        if (folder := condition.folder(out, seed)) in stored:
            check_stored(condition, seed, folder, stored[folder])
    return condition


def check_stored(condition: Condition, seed: int, folder: Path, stored: Description) -> None:
    if change := next(_changes(condition, seed, folder, stored), None):
        raise ValueError(
            f"{str(folder)!r} was not trained as the file now says for "
            f"{checks.printable(condition.label)!r}, seed {seed}: {change}. "
            "Choose another folder for the study, or delete that run to train it again."
        )


def _old_defaults(condition: Condition, stored: Description) -> dict[str, Any]:
    """The settings that the stored run's file had left open, where today's defaults differ."""
    today = to_plain(dataclasses.asdict(starting.settled(condition.request())[1]))
    differing = {k: v for k, v in stored["recipe"].items() if k in today and v != today[k]}
    if (chosen := stored["provenance"][0].get("chosen_settings")) is None:
        known = (checkpoints.FIXED_BEFORE_FORMAT_3, *condition.game.earlier_recipes)
        chosen = [k for k, v in differing.items() if not any((k, v) in e.items() for e in known)]
    return {k: v for k, v in differing.items() if k not in (*chosen, *condition.recipe)}


def _changes(condition: Condition, seed: int, folder: Path, stored: Description) -> Iterator[str]:
    options, recipe = starting.settled(condition.request())
    first = stored["first_options" if "first_options" in stored else "options"]
    stored_options = as_played(condition.game, first)
    now = {
        "game": condition.game.id,
        "algorithm": name_of(condition.algorithm),
        "planned_steps": condition.steps,
        "seed": seed,
    }
    settings = to_plain(dataclasses.asdict(recipe))
    pairs: list[tuple[str, Any, Any]] = [
        ("", {key: stored.get(key) for key in now}, now),
        ("options.", stored_options, to_plain(options)),
        ("recipe.", to_plain(dataclasses.asdict(type(recipe)())) | stored["recipe"], settings),
    ]
    for table, then, present in pairs:
        for key in (key for key in {**then, **present} if then.get(key) != present.get(key)):
            old, new = (checks.shown(each.get(key, "the default")) for each in (then, present))
            yield f"{table}{key.removeprefix('planned_')} was {old}, and is now {new}"

    # A built-in game's version fixes its rules, and the table notes any other edit to the package.
    is_ours = {
        "game_code": registry.is_built_in(condition.game),
        "method_code": condition.algorithm in BUILT_IN.values() and not stored.get("own_reward"),
    }
    for entry in stored["provenance"]:
        for key, what in _DIGESTS.items():
            if key in entry and entry[key] != condition.digests[key] and not is_ours.get(key):
                yield f"{what} has changed"
    if "game_code" not in stored["provenance"][0] and not is_ours["game_code"]:
        if not _is_in_manifest(condition, folder, stored):
            yield "the game's file has changed, or release 0.2 kept no record of it"


def _is_in_manifest(condition: Condition, folder: Path, stored: Description) -> bool:
    path, game = folder.parent / RECORDS / MANIFEST, condition.game_name
    source = provenance.file_digest(game) if Path(game).is_file() else game
    recipe = {
        k: v for k, v in stored["recipe"].items() if k not in checkpoints.FIXED_BEFORE_FORMAT_3
    }
    digest = digest_of([condition.game.id, source, condition.steps, stored["options"], recipe])
    return path.exists() and json.loads(path.read_bytes()).get(folder.name) == digest
