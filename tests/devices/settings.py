"""Options that between them reach every kernel of a game, and the kernels of a batch."""

import pytest

from pz_gridworlds import (
    ActionMask,
    Camera,
    Laser,
    Maze,
    Occupancy,
    Overhead,
    Pool,
    Rays,
    Vector,
    registry,
)
from pz_gridworlds.engine import NumberSensor
from pz_gridworlds.engine.plane import PlaneGame
from pz_gridworlds.engine.runtime.plan import Plan
from pz_gridworlds.engine.runtime.simulation import simulation_of

from ..helpers import crowded, module

needs_a_gpu = pytest.mark.gpu


def every_sensor(name):
    game = registry.find(name)
    sensors = {
        "near": Camera(3, 1, 2, stack=3, scale=2),
        "wide": Camera(2, 17, 9, mode="grey", padding_value=7),
        "pinned": Camera(2, 2, 2, at=(1, 2), mode="symbolic", stack=2),
        "map": Overhead(mode="symbolic"),
        "self": Vector(stack=2, scaled=True),
        "mask": ActionMask(),
    }
    if isinstance(game, PlaneGame):
        sensors["rays"] = Rays(5)
        sensors |= {} if game.arena else {"laser": Laser(16), "occupancy": Occupancy(9)}
    offered = vars(module(name)).values()
    own = (cls for cls in offered if isinstance(cls, type) and issubclass(cls, NumberSensor))
    return sensors | {cls.__name__: cls() for cls in own if ".games." in cls.__module__}


def everything(name):
    """Every sensor, shaping, and as many bots as there are seats for."""
    game, options = registry.find(name), crowded(name)
    bots = {f"agent_{seat}": bot for seat, bot in zip((2, 3), game.all_bots, strict=False)}
    shaping = {"inequity_alpha": 2.0, "svo_weight": 0.1, "svo_angle": 30.0}
    return options | shaping | {"observation": every_sensor(name), "bots": bots}


MAPS = {
    "maze": Maze(11, 13, num_respawns=6),
    "pool": Pool([["*****", "*P.P*", "*****"], ["*****", "*PP.*", "*****"]]),
}


def loops_of(batch):
    """Those of one step."""
    plan = Plan(simulation_of(batch))
    links = [*plan.playing(with_state=True), *plan.observing(with_state=True, restart=True)]
    return list(dict.fromkeys(link.stage.loop for link in links))
