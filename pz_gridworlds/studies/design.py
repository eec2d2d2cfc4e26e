"""How a study's conditions stand to each other: which are tasks, and which are methods."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from ..engine.definition.game import Game
from ..engine.definition.resolution import map_options, scenario_of, sets_its_place
from ..engine.definition.task import Task
from ..environments.any_game import names_in_task, task_of
from ..foundation import checks
from ..foundation.layers import Merged
from ..foundation.serialise import digest_of, to_plain, to_text
from .conditions import Condition
from .file import ONLY_CONDITION, label_of, text_of

Row = dict[str, Any]
_COMPARE_KEYS = ("measure", "tasks", "normalise", "lower_is_better")
_NAMING_OPTIONS = ("preset", "scenario", "map")


class Design:
    """A task is what the compared evaluation plays, and a method is all else that differs."""

    def __init__(self, conditions: Sequence[Condition]) -> None:
        self.conditions, self.compare = conditions, conditions[0].compare
        self.swept_keys = list(dict.fromkeys(key for c in conditions for key in c.swept))
        _check_compare(self.compare, self.swept_keys)
        groups: dict[Hashable, list[Condition]] = defaultdict(list)
        for condition in conditions:
            groups[self._identity(condition)].append(condition)
        self._method_keys = {key for own in groups.values() for key in self._keys_within(own)}
        self._tasks = {
            condition.label: label
            for label, own in zip(self._labels([*groups.values()]), groups.values(), strict=True)
            for condition in own
        }

    def prefix_of(self, condition: Condition) -> str:
        """Of the evaluation that is compared."""
        measure = self.compare.get("measure", "")
        fitting = (prefix for prefix in condition.tests if measure.startswith(prefix))
        return max(fitting, key=len, default="") if measure else next(iter(condition.tests))

    def task_of(self, condition: Condition) -> str:
        return self._tasks[condition.label]

    def method_of(self, condition: Condition) -> str:
        swept = {k: v for k, v in condition.swept.items() if k in self._method_keys}
        return label_of(condition.name, swept).replace("algorithm=", "")

    def by_task(self, conditions: Sequence[Condition]) -> dict[str, dict[str, Condition]]:
        """And then by method."""
        tasks: dict[str, dict[str, Condition]] = defaultdict(dict)
        for condition in conditions:
            tasks[self.task_of(condition)][self.method_of(condition)] = condition
        return dict(tasks)

    def keys_of(self, condition: Condition) -> Row:
        """The columns that tell a condition's rows from the others'."""
        values = {key: _value_of(condition, key) for key in self.swept_keys}
        nested = {k: text_of(v) for k, v in values.items() if isinstance(v, list | dict)}
        return {"condition": condition.name} | values | nested

    def faults(self) -> Iterator[str]:
        """Wherever rows would have labels that their figures do not bear out."""
        runs: dict[Hashable, Condition] = {}
        for condition in (each for each in self.conditions if not each.outdated):
            if (twin := runs.setdefault(_run_of(condition), condition)) is not condition:
                yield _twins(twin, condition)
            yield from _unplayed_maps(condition)
        for key in self.swept_keys:
            sweeping = [condition for condition in self.conditions if key in condition.swept]
            reasons = [_why_idle(condition, key) for condition in sweeping]
            if all(reasons) and len({text_of(each.swept[key]) for each in sweeping}) > 1:
                yield f"the sweep of {key} would have no effect, since {reasons[0]}"
            if "tasks" in self.compare and key not in {*self.compare["tasks"], *self._method_keys}:
                if len({text_of(each.swept[key]) for each in sweeping}) > 1:
                    yield f"the sweep of {key} changes what is played, so list it in compare.tasks"

    def _tested(self, condition: Condition) -> dict[str | None, Task]:
        """By scenario, or under None."""
        first = next(iter(condition.tested_options.values()))
        tested = condition.tested_options.get(self.prefix_of(condition), first)
        return {name: task_of(condition.game, options) for name, options in tested.items()}

    def _identity(self, condition: Condition) -> Hashable:
        stated = [text_of(_value_of(condition, k)) for k in self.compare.get("tasks", ())]
        return condition.packed_game, *self._tested(condition).items(), *stated

    def _keys_within(self, of_task: Sequence[Condition]) -> Iterator[str]:
        """The swept keys that belong to the methods on one task."""
        values: dict[tuple[str, str], set[str]] = defaultdict(set)
        for condition in of_task:
            names = (*names_in_task(condition.game, condition.settled.options), *_NAMING_OPTIONS)
            of_tasks = {"game", *(f"options.{name}" for name in names)}
            for key in condition.swept.keys() - {*self.compare.get("tasks", ())}:
                values[condition.name, key].add(text_of(condition.swept[key]))
                if key not in of_tasks or len(values[condition.name, key]) > 1:
                    yield key

    def _labels(self, groups: Sequence[Sequence[Condition]]) -> list[str]:
        """In the file's own words, and where those are alike, by the options that differ."""
        firsts = [own[0] for own in groups]
        has_games = len({condition.packed_game for condition in firsts}) > 1
        parts = [[own[0].game_name] * has_games + self._words_for(own) for own in groups]
        counts = Counter(map(tuple, parts))
        played = [[*self._tested(condition).values()][-1] for condition in firsts]
        labels = []
        for words, task in zip(parts, played, strict=True):
            alike = [other for each, other in zip(parts, played, strict=True) if each == words]
            names = dict.fromkeys(name for other in alike for name in task.differences(other))
            more = [task.text(*names)] if counts[tuple(words)] > 1 and names else []
            labels.append(", ".join([*words, *more]))
        return [
            f"{label} ({place + 1})" if labels.count(label) > 1 else label
            for place, label in enumerate(labels)
        ]

    def _words_for(self, of_task: Sequence[Condition]) -> list[str]:
        """Those on which all of a task's conditions agree."""
        first, *others = map(self._words_of, of_task)
        return [word for word in first if all(word in words for words in others)]

    def _words_of(self, condition: Condition) -> list[str]:
        test = condition.tests.get(self.prefix_of(condition), next(iter(condition.tests.values())))
        own, tested = Merged(condition.options).values, Merged(test.options).values
        places = map_options(game) if isinstance(game := condition.game, Game) else ()
        is_moved = tested.keys() & {"preset", *places}
        stated = (tested if is_moved else own | tested) | {
            "scenario": test.scenario or own.get("scenario")
        }
        names = [name for name in _NAMING_OPTIONS if isinstance(stated.get(name), str)]
        hidden = {"game", *self._method_keys, *(f"options.{name}" for name in (*names, *tested))}
        swept = {key: value for key, value in condition.swept.items() if key not in hidden}
        return [str(stated[name]) for name in names] + [label_of(ONLY_CONDITION, swept)] * bool(
            swept
        )


def tasks_played(condition: Condition) -> Row:
    """The columns that say what each of its evaluations measured."""
    return {
        f"{prefix}task": "; ".join(
            dict.fromkeys(str(task_of(condition.game, each)) for each in tested.values())
        )
        for prefix, tested in condition.tested_options.items()
    }


def _value_of(condition: Condition, key: str) -> Any:
    """Whether it is swept, fixed or left open. It is empty only if there is no such setting."""
    if key in condition.swept:
        return condition.swept[key]
    table, _, name = key.partition(".")
    if not name:
        return condition.game_name if key == "game" else condition.algorithm_name
    settings, layers = condition.settled.options, condition.options
    if table == "recipe":
        settings, layers = condition.settled.recipe, condition.recipe
    usual = None if name in _NAMING_OPTIONS[:2] else ""
    value = Merged(layers).values.get(name, settings._values().get(name, usual))
    if value is None:
        return "none"
    plain = to_plain(value)
    return plain if "$type" not in text_of(plain) else to_text(value)


def _run_of(condition: Condition) -> Hashable:
    """Alike for two combinations of one condition's sweep that train alike."""
    options, recipe, *_ = condition.settled
    game, stated = condition.game, options._keywords()
    values = game.with_defaults(stated) if isinstance(game, Game) else stated
    packed = condition.packed_game, condition.packed_algorithm
    return condition.name, *packed, digest_of([values, recipe])


def _twins(first: Condition, second: Condition) -> str:
    keys = [key for key, value in first.swept.items() if value != second.swept[key]]
    sources, causes = second.settled.option_sources, []
    for layer in (each for each in sources.layers if each.source.startswith("the preset")):
        lost = (name for name in layer.values if sources.layer_of(name) not in (layer, None))
        causes += [f"{name} from {sources.source_of(name)}" for name in lost]
    why = (
        f", since {' and '.join(causes)} overrides it"
        if causes and "options.preset" in keys
        else ""
    )
    return (
        f"the sweep of {' and '.join(keys)} gives the same run for {first.label!r} and "
        f"{second.label!r}{why}"
    )


def _unplayed_maps(condition: Condition) -> Iterator[str]:
    if not isinstance(game := condition.game, Game):
        return
    keys = {f"options.{name}" for name in ("preset", *map_options(game))} & condition.swept.keys()
    for name in (name for tested in condition.tested_options.values() for name in tested if name):
        if keys and sets_its_place(game, scenario_of(game, name)):
            yield (
                f"the scenario {name} in evaluate sets where it is played, so its rows would not "
                f"show the sweep of {min(keys)}. Choose another scenario, or name each in a "
                "condition of its own"
            )


def _why_idle(condition: Condition, key: str) -> str | None:
    table, _, name = key.partition(".")
    settings = condition.settled.recipe if table == "recipe" else condition.settled.options
    reason: str | None = settings._idle().get(name)
    return None if condition.settled.recipe.schedule and table == "options" else reason


def _check_compare(compare: Any, swept: Sequence[str]) -> None:
    checks.mapping("compare", compare, _COMPARE_KEYS)
    for key in ("normalise", "lower_is_better"):
        checks.truth(f"compare.{key}", compare.get(key, False))
    if not isinstance(compare.get("measure", ""), str):
        raise TypeError("compare.measure must be the name of a column of results.csv")
    for key in checks.sequence("compare.tasks", compare.get("tasks", ())):
        checks.one_of("swept key in compare.tasks:", key, sorted(swept))
