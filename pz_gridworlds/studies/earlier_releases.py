"""A study's folder that an earlier release began. Its runs open as they were really trained.

New seeds join them only where today's release would train alike.
"""

from __future__ import annotations

import contextlib
import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import __version__
from ..earlier.digests import OF_GAMES, EarlierReader, bases_of, rules_in_0_3
from ..earlier.options import as_played
from ..earlier.recipes import FIXED_BEFORE_FORMAT_3, FIXED_BEFORE_FORMAT_4, OLD_NAMES, renamed
from ..engine.definition.game import Game
from ..engine.definition.options import COMPARISONS
from ..engine.definition.resolution import preset_options
from ..engine.formats.maps import Pool
from ..foundation.layers import Layer, Merged, Standing
from ..foundation.serialise import digest_of, from_plain, to_plain
from ..training.algorithms import name_of
from ..training.runs import provenance
from .conditions import Condition
from .file import blaming
from .stored_runs import (
    RECORDS,
    Description,
    changed_settings,
    description_of,
    first_options,
    is_before_0_4,
    own_digests,
    version_of,
)

MANIFEST = "manifest.json"  # in which release 0.2 kept a digest of each run's settings


def as_begun(condition: Condition, out: Path) -> Condition:
    """With whatever its first run from an earlier release decides for it."""
    if not isinstance(condition.game, Game):  # no earlier release took any other
        return condition
    for folder in sorted(out.glob(f"{condition.stem}.seed*")):
        stored = description_of(folder)
        if stored and version_of(stored["provenance"][0]) != __version__:
            if stored["algorithm"] == name_of(condition.algorithm):
                with blaming(condition.place), condition.importing():
                    return _with_code(_with_settings(condition, stored), folder, stored)
    return condition


def seconds_in(record: Path, stored: Description) -> float | None:
    """Release 0.2 timed a run in its job's `record`, and not in its checkpoint."""
    if version_of(stored["provenance"][-1]) == "0.2.0":
        with contextlib.suppress(OSError, ValueError, KeyError):
            return float(json.loads(record.read_bytes())["figures"]["seconds"])
    return None


def _with_settings(condition: Condition, stored: Description) -> Condition:
    is_old = is_before_0_4(stored["provenance"][0])
    before = _as_read_before_0_4(condition, stored) if is_old else condition
    inherited = _old_defaults(before, stored)
    now, before = (dataclasses.replace(each, inherited=inherited) for each in (condition, before))
    try:
        reason = next(changed_settings(now, stored), None)
    except ValueError as refusal:
        reason = f"they are now refused: {str(refusal).rstrip('.')}"
    if reason is None or any(changed_settings(before, stored)):  # then the file has been edited
        return now
    return dataclasses.replace(before, outdated=f"its settings now resolve otherwise ({reason})")


def _old_defaults(condition: Condition, stored: Description) -> dict[str, Any]:
    """The settings that the stored run's file had left open, where today's defaults differ."""
    today = to_plain(dataclasses.asdict(condition.settled.recipe))
    differing = {k: v for k, v in stored["recipe"].items() if k in today and v != today[k]}
    if (chosen := stored["provenance"][0].get("chosen_settings")) is None:
        known = (FIXED_BEFORE_FORMAT_3, *condition.engine_game.earlier_recipes)
        known = tuple(map(renamed, known))
        chosen = [k for k, v in differing.items() if not any((k, v) in e.items() for e in known)]
    stated = Merged(condition.recipe).values
    return {k: v for k, v in differing.items() if k not in (*chosen, *stated)}


def _as_read_before_0_4(condition: Condition, stored: Description) -> Condition:
    """The file's words, restated so that they come to what they did then.

    A table replaced a table whole, and one setting could cancel another.
    """
    game, then = condition.engine_game, first_options(stored)
    options, recipe = (
        {key: value for layer in layers for key, value in layer.values.items()}
        for layers in (condition.options, condition.recipe)
    )
    played = as_played(game, then)
    cancelled = {*(then.keys() - played.keys()), *(recipe.get("schedule") or ())}
    preset = preset_options(game, options["preset"]) if options.get("preset") else {}
    ours = {**game.training_options, **preset}
    # These stayed whatever the file said, or gave way to a scenario.
    stayed = {"collective_reward", *game.paired_options.values()}
    stayed |= game.training_options.keys() if options.get("scenario") else set()
    kept = {k: played.get(k, getattr(game.options, k)) for k in stayed & ours.keys() - {*options}}
    reread = {k: v for k, v in played.items() if v != then.get(k)}
    is_own_map = "map" in options and str(options["map"]) not in game.maps
    if is_own_map and isinstance(from_plain(played.get("map")), list | Pool):  # read otherwise now
        reread |= {"map": played["map"], "legend": None}
    if played.get("collective_reward"):
        cancelled |= {*COMPARISONS}
    options = {k: v for k, v in options.items() if k not in cancelled} | from_plain(kept | reread)
    whole = {key: None for key, value in recipe.items() if isinstance(value, Mapping)}
    recipe = {key: value for key, value in recipe.items() if key not in cancelled}
    if moves := recipe.get("schedule"):
        recipe["schedule"] = {
            k: moves[k] for k in moves if k in (stored["recipe"]["schedule"] or ())
        }
    source = "the file, as it was read before 0.4"
    return dataclasses.replace(
        condition,
        options=[Layer(source, options, Standing.NAMED)],
        recipe=[Layer(source, whole), Layer(source, recipe)],
    )


def _with_code(condition: Condition, folder: Path, stored: Description) -> Condition:
    """Before 0.4, digests passed over some values, and read ours as well as the user's."""
    entry, keys = stored["provenance"][0], own_digests(condition, stored)
    if not is_before_0_4(entry):
        return condition
    game, rules = condition.engine_game, provenance.rules_of(condition.engine_game)
    readers: list[EarlierReader] = []

    def read(*values: Any) -> str:
        if values[0] is type(game):  # its rules, and then its bots
            values = *rules_in_0_3(game, rules), *values[1 + len(rules) :]
        readers.append(EarlierReader(values))
        return readers[-1].digest()

    digests, doubt = condition.digests_by(read), ""
    if "game_code" in keys and "game_code" not in entry:
        if not _is_in_manifest(condition, folder, stored):
            raise ValueError(
                f"{str(folder)!r} was trained with another version of the game's file, or release "
                "0.2 kept no record of it. Choose another folder, or delete that run."
            )
    elif "game_code" in keys and entry["game_code"] != digests["game_code"]:
        if _has_changed_base(condition.engine_game):
            doubt = "the game that it is a variant of has changed in this package"
            del digests["game_code"]
    if unread := [name for reader in readers for name in reader.unread]:
        doubt = f"that release's digest of its code passed over {unread[0]}"
    doubt = doubt and f"its code cannot be shown to be the same, since {doubt}"
    return dataclasses.replace(
        condition, earlier_digests=digests, outdated=condition.outdated or doubt
    )


def _has_changed_base(game: Game) -> bool:
    """Whether it extends a built-in game that no longer has the digest that it had in 0.3."""
    return any(
        EarlierReader(rules_in_0_3(base, provenance.rules_of(base))).digest() != OF_GAMES[base.id]
        for base in bases_of(game)
    )


def _is_in_manifest(condition: Condition, folder: Path, stored: Description) -> bool:
    path, game = folder.parent / RECORDS / MANIFEST, condition.game_name
    source = provenance.file_digest(game) if Path(game).is_file() else game
    recipe = {
        OLD_NAMES.get(key, key): value
        for key, value in stored["recipe"].items()
        if key not in (*FIXED_BEFORE_FORMAT_3, *FIXED_BEFORE_FORMAT_4)
    }
    digest = digest_of([condition.game.id, source, condition.steps, stored["options"], recipe])
    return path.exists() and json.loads(path.read_bytes()).get(folder.name) == digest
