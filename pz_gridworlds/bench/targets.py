"""Each measurement beside the figure that the project holds itself to."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib.util import find_spec
from typing import Any

from .. import registry
from ..engine.definition.game import Game
from ..engine.grid.game import GridGame
from ..engine.plane import Laser, Occupancy
from ..engine.sensors.images import Camera
from . import processes, steps

_COPIES = {
    "snake": 6,
    "lasertag": 5,
    "collision_avoidance": 12,
    "soccer": 65,
    "treasure_hunt": 4,
    "foraging": 3,
    "matrix": 6,
    "kitchen": 6,
    "warehouse": 4.5,
}
_USUAL_COPIES = 9
# The games on which the interfaces, crowds and threads are measured too.
_IN_FULL = ("snake", "lasertag", "harvest", "cleanup", "collision_avoidance")
# Options that experiments add, and the most that each may multiply a step's cost by.
_OPTIONS: dict[str, dict[str, tuple[dict[str, Any], float]]] = {
    "harvest": {
        "return_state": ({"return_state": True}, 1.7),
        "Camera(stack=4)": ({"observation": Camera(stack=4)}, 3.2),
        "16 worlds, with out=": ({"worlds": 16, "in_place": True}, 2),
    },
    "snake": {"three seekers": ({"bots": {f"agent_{seat}": "seeker" for seat in (1, 2, 3)}}, 4.5)},
    "collision_avoidance": {
        "ten discs": ({"num_agents": 10}, 4.5),
        "Laser()": ({"observation": Laser()}, 100),
        "Occupancy()": ({"observation": Occupancy()}, 10),
    },
}


@dataclass(frozen=True)
class Row:
    game: str
    work: str
    value: float
    unit: str
    target: float
    is_minimum: bool = False

    @property
    def holds(self) -> bool:
        return self.value >= self.target if self.is_minimum else self.value <= self.target

    @property
    def goal(self) -> str:
        return f"{'at least' if self.is_minimum else 'at most'} {self.target:g}"

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"holds": self.holds}


def all_rows(game: Game, copies: float) -> Iterator[Row]:
    """Of a user's game, only those rows that need no knowledge of it."""
    row, at_least = partial(Row, game.name), partial(Row, game.name, is_minimum=True)
    yield row("batch step", copies, "copies", _COPIES.get(game.name, _USUAL_COPIES))
    if game.name == "snake":
        assert isinstance(game.observation, Camera)
        camera = replace(game.observation, mode="symbolic")
        (symbolic,) = steps.throughputs(steps.batch_work(game, steps.WORLDS, observation=camera))
        yield row("batch step, symbolic view", symbolic["copies"], "copies", 6.5)
    yield row("agent step, 4,096 worlds", steps.cost_per_agent_step(game, 4096), "x default", 3.7)
    yield row("a world's state", steps.state_kibibytes(game), "KiB", 16)
    yield row("growth over a million steps", processes.growth_kibibytes(game), "KiB", 64)
    yield at_least("window", steps.frames_per_second(game), "frames/s", 60)
    yield from option_rows(game)
    if game.name in registry.BUILT_IN:
        cold, warm = processes.start_up_seconds(game)
        yield row("first step, empty cache", cold, "s", 10)
        yield row("first step, afterwards", warm, "s", 1.5)
    if game.name in registry.BUILT_IN and find_spec("torchrl"):
        gain = steps.gain_over_torchrls_wrapper(game)
        yield at_least("batched TorchRL", gain, "x wrap's speed", 30)
    if game.name not in _IN_FULL:
        return

    for work, options in _crowds(game).items():
        yield row(f"agent step, {work}", steps.cost_per_agent_step(game, **options), "x default", 3)
    yield row("parallel_env step", steps.parallel_overhead(game), "x bare dicts", 4)
    if find_spec("supersuit"):
        gain = steps.gain_over_supersuit_wrappers(game)
        yield at_least("scale 6, stack 4", gain, "x SuperSuit's speed", 15)
    if find_spec("supersuit") and find_spec("stable_baselines3"):
        gain = steps.gain_over_supersuit_vectors(game)
        yield at_least("native VecEnv", gain, "x SuperSuit's speed", 20)
    share = processes.threads_against_processes(game)
    yield at_least("two threads, 2,048 worlds", share, "% of two processes", 40)
    if game.name == "harvest" and find_spec("stable_baselines3"):
        yield from learning_rows(game)


def option_rows(game: Game) -> Iterator[Row]:
    if named := _OPTIONS.get(game.name):
        costs = steps.costs_per_world_step(game, *(setting for setting, _ in named.values()))
        for (work, (_, target)), cost in zip(named.items(), costs, strict=True):
            yield Row(game.name, f"world step, {work}", cost, "x default", target)


def learning_rows(game: Game) -> Iterator[Row]:
    from . import learning

    at_least, memory = partial(Row, game.name, is_minimum=True), {"memory": "mingru"}
    recipes: Any = {}, memory, memory | {"sharing": "none"}
    baseline, plain, recurrent, independent = learning.steps_per_second(game, *recipes)
    yield at_least("training", plain / baseline, "x Stable-Baselines3's speed", 25)
    yield at_least("training, minGRU", recurrent / baseline, "x Stable-Baselines3's speed", 17)
    yield at_least("training, five minGRU learners", 100 * independent / recurrent, "% of one", 80)
    if find_spec("resource"):
        yield Row(game.name, "training, peak memory", learning.peak_mebibytes(game), "MiB", 1024)


def _crowds(game: Game) -> dict[str, dict[str, Any]]:
    """Options for many more agents, each with the default's observation and room."""
    options = game.make_options()
    crowd = {"num_agents": 10 * options.num_agents}
    if isinstance(game, GridGame):
        tiled = [row * 2 for row in game.map_rows(options)[0]] * 5
        return {"10 x agents and area": crowd | {"map": tiled}}
    near = {"max_observed": options.observed_rows, "sensing_horizon": 3.0}
    return {"10 x agents": near | crowd, "100 agents": near | {"num_agents": 100}}
