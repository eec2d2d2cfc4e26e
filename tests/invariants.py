"""What must hold in any position of each game, judged from its scene and global state."""

import itertools
import math

import numpy as np

from .helpers import FLOOR, WALL

STEPS = {"down": (1, 0), "left": (0, -1), "up": (-1, 0), "right": (0, 1)}


def check(game, scene, state, options):
    if game == "collision_avoidance":
        return check_discs(scene)
    if game == "foraging":
        cells = [(a["row"], a["col"]) for a in scene["agents"]] + [(*f[:2],) for f in scene["food"]]
        assert len(set(cells)) == len(cells), "two things share a cell"
        assert sum(level for *_, level in scene["food"]) <= scene["food_total"]
        return None
    if game == "soccer":
        assert all(
            abs(d["x"]) <= 15.5 and abs(d["y"]) <= 7.5 for d in (*scene["agents"], scene["ball"])
        )
        return None
    walls = {tuple(cell) for cell in np.argwhere(state[..., 1] == WALL).tolist()}
    if game == "snake":
        cells = [tuple(cell) for agent in scene["agents"] for cell in agent["body"]]
        check_snakes(scene, cells)
    else:
        cells = [(a["row"], a["col"]) for a in scene["agents"] if a["row"] is not None]
    assert len(set(cells)) == len(cells), "two agents share a cell"
    assert all(0 <= row < state.shape[0] and 0 <= col < state.shape[1] for row, col in cells)
    drawn = np.argwhere(state[..., 0] != np.maximum(state[..., 1], 0)).tolist()
    assert set(cells) <= set(map(tuple, drawn)), "an agent is not drawn"
    keys = ("food", "apples", "waste", "beams", "plants", "resources")
    things = [tuple(cell[:2]) for key in keys for cell in scene.get(key, ())]
    assert not walls & {*cells, *things}, "something is on a wall"
    if game == "kitchen":
        assert all(state[*cell, 1] == FLOOR for cell in cells), "a cook is off the floor"
        assert all(
            0 <= cooked <= options.cook_time * (onions > 0) for *_, onions, cooked in scene["pots"]
        )
    if game == "warehouse":
        loaded = [[a["row"], a["col"]] for a in scene["agents"] if a["loaded"]]
        assert all(cell in scene["shelves"] for cell in loaded + scene["requests"])
        assert len(scene["requests"]) == (options.num_requests or options.num_agents)
    if game == "lasertag":
        assert len(cells) == len(scene["agents"])
        assert all(agent["hp"] > 0 for agent in scene["agents"])
        assert options.roles or max(a["hp"] for a in scene["agents"]) <= options.initial_hp
    if game in ("harvest", "cleanup"):
        assert all((agent["row"] is None) == (agent["away"] > 0) for agent in scene["agents"])
    return None


def check_snakes(scene, cells):
    assert not set(cells) & set(map(tuple, scene["food"])), "food lies under a snake"
    for snake in (agent for agent in scene["agents"] if agent["body"]):
        assert len(snake["body"]) >= 3
        steps = [tuple(np.subtract(a, b)) for a, b in itertools.pairwise(snake["body"])]
        assert set(steps) <= set(STEPS.values()), "a body has a gap"
        assert np.add(steps[0], STEPS[snake["facing"]]).any(), "a snake faces its neck"


def check_discs(scene):
    discs = [disc for disc in scene["agents"] if disc["status"] != "absent"]
    for disc in discs:
        assert all(math.isfinite(value) for key, value in disc.items() if key != "status")
        assert abs(disc["heading"]) <= math.pi
        assert disc["status"] != "active" or disc["time_left"] > 0
    for a, b in itertools.combinations(discs, 2):
        if "active" in (a["status"], b["status"]):
            apart = math.dist((a["px"], a["py"]), (b["px"], b["py"]))
            assert apart > a["radius"] + b["radius"], "an active disc touches another"
