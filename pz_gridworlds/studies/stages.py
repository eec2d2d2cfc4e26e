"""Stages: the runs that `condition:NAME` stands for in partners, in opponents and in `init`."""

from __future__ import annotations

import graphlib
from collections.abc import Sequence
from pathlib import Path

from ..foundation import checks
from ..policies.history import is_kept, split_share
from .conditions import Condition, Source
from .file import CONDITION, blaming, identity_of, label_of


def link(conditions: Sequence[Condition], out: Path) -> None:
    """Give each its `sources`. A circle in training is refused.

    An evaluation needs only that its opponents have been trained, so those form no circle.
    """
    for condition in conditions:
        for reference in (*condition.references_in_training, *condition.references_in_tests):
            named, share = _named(reference, condition, conditions)
            if reference == condition.init:
                with blaming(condition.place):
                    _check_init(condition, named)
            condition.sources[reference] = [
                Source(other, seed, other.folder(out, seed), share, _name_of(other, condition))
                for other in named
                for seed in other.seeds
            ]
    needs = {
        own.label: [s.condition.label for r in own.references_in_training for s in own.sources[r]]
        for own in conditions
    }
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1][::-1]
        place = next(each.place for each in conditions if each.label == circle[0])
        raise ValueError(
            f"In {place}: the conditions form a circle, so none of them can train first: "
            + " needs ".join(repr(checks.printable(label)) for label in circle)
        ) from None


def _named(
    reference: str, condition: Condition, conditions: Sequence[Condition]
) -> tuple[list[Condition], float | None]:
    """Those of that name that agree with `condition` on the keys that both sweep, and any share."""
    names, name = dict.fromkeys(each.name for each in conditions), reference.removeprefix(CONDITION)
    with blaming(condition.place):
        name, share = (name, None) if name in names else split_share(name)
        checks.one_of("condition", name, names)
        if share is not None and not is_kept(share):
            raise ValueError(
                f"{checks.printable(reference)!r} names no checkpoint. A run keeps one at each "
                "tenth, from @0 to @1"
            )
        own = identity_of(condition.swept)
        named = [
            other
            for other in conditions
            if other.name == name
            and all(own.get(key, value) == value for key, value in identity_of(other.swept).items())
        ]
        if not named:
            raise ValueError(f"no run of {checks.printable(reference)!r} has these swept values")
    return named, share


def _name_of(other: Condition, condition: Condition) -> str:
    """Without the values that both sweep, so that an opponent's column serves the whole sweep."""
    return label_of(other.name, {k: v for k, v in other.swept.items() if k not in condition.swept})


def _check_init(condition: Condition, named: Sequence[Condition]) -> None:
    first, *others = named
    if others:
        keys = ", ".join(key for key in first.swept if key not in condition.swept)
        raise ValueError(f"init needs one run for each seed, but {first.name!r} also sweeps {keys}")
    if lacking := [seed for seed in condition.seeds if seed not in first.seeds]:
        raise ValueError(
            f"init takes the run with the same seed, and {first.name!r} has no seed {lacking[0]}"
        )
