"""Harvest and Cleanup against runs of their original implementation."""

from collections import Counter

import numpy as np
import pytest

from pz_gridworlds import Camera

from ..helpers import DATA, EXHAUSTIVE, assert_near_figure, at, load, make_batch, staged, step

SCENARIOS = load("harvest_cleanup/scenarios.json")["scenarios"]
SETTINGS = load("harvest_cleanup/reference.json")["settings"]
FACINGS = {"N": "up", "E": "right", "S": "down", "W": "left"}
OPTIONS = {"collective": "collective_reward", "alpha": "inequity_alpha", "beta": "inequity_beta"}
SYMBOLS = " @ ARHS??0123456789"  # by kind of cell
APPLE, WASTE, FIRST_AGENT = 3, 5, 9


def as_text(kinds):
    return ["".join(SYMBOLS[kind] for kind in row) for row in kinds]


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario["name"])
@pytest.mark.parametrize("seed", range(3))
def test_scenario(scenario, seed):
    agents = [at(a["row"], a["col"], FACINGS[a["facing"]]) for a in scenario["agents"]]
    options = {OPTIONS[name]: value for name, value in scenario["options"].items()}
    options |= {"map": scenario["map"], "observation": Camera(mode="symbolic"), "max_cycles": None}
    env = staged(scenario["game"], agents, seed, **options)
    for entry in scenario["steps"]:
        for _ in range(entry.get("repeat", 1)):
            observations, rewards, *_ = step(env, *entry["actions"])
            scene = env.scene()
            assert [[a["row"], a["col"]] for a in scene["agents"]] == entry["positions"]
            assert [a["facing"] for a in scene["agents"]] == [FACINGS[f] for f in entry["facings"]]
            assert rewards == pytest.approx(entry["rewards"], abs=1e-6)
            assert as_text(env.state()[..., 1]) == entry["cells"]
            assert scene["beams"] == entry["beam_cells"]
            if "view_agent0" in entry:
                assert as_text(observations[0][..., 0]) == entry["view_agent0"]


@pytest.mark.parametrize("setting", SETTINGS, ids=lambda setting: setting["name"])
@EXHAUSTIVE
def test_random_play(setting):
    episodes, seats, probabilities = 4000, setting["num_agents"], setting["action_probs"]
    path = DATA / "harvest_cleanup" / setting["map_file"]
    tiny = Camera(0, 0, 0, mode="symbolic")
    batch = make_batch(setting["game"], episodes, map=path, num_agents=seats, observation=tiny)
    batch.reset(seed=4)
    rng, totals, cells = np.random.default_rng(4), Counter(), None
    for time in range(setting["steps"] + 1):
        if time:
            actions = rng.choice(len(probabilities), (episodes, seats), p=probabilities)
            _, rewards, _, _, infos = batch.step(actions)
            events = {"apples_eaten": infos["apples"], "hits": infos["hits_taken"]}
            totals.update(
                {k: v.sum(axis=1) for k, v in (events | {"team_return": rewards}).items()}
            )
        state = batch.state()
        top, ground = (state[..., plane].reshape(episodes, -1) for plane in (0, 1))
        before, cells = cells, np.array([(top == FIRST_AGENT + i).argmax(1) for i in range(seats)])
        if time:
            totals.update({"moves": (cells != before).sum(axis=0)})
        now = {
            "apples_standing": (ground == APPLE).sum(1),
            "waste_standing": (ground == WASTE).sum(1),
        }
        for figure in setting["figures"]:
            if figure["step"] == time:
                assert_near_figure({**totals, **now}[figure["metric"]], figure, 4.5)
