"""Soccer, treasure hunt, foraging and the matrix against their rule books' scenarios."""

import numpy as np
import pytest

from ..helpers import load, make, step

TOLERANCES = {"soccer": 1e-3, "treasure_hunt": 1e-5, "foraging": 1e-5, "matrix": 1e-5}


def assert_has(found, wanted, tolerance):
    assert {key: found[key] for key in wanted} == {
        key: pytest.approx(value, abs=tolerance) for key, value in wanted.items()
    }


@pytest.mark.parametrize(
    ("game", "scenario"),
    [
        pytest.param(game, scenario, id=f"{game}-{scenario['name']}")
        for game in TOLERANCES
        for scenario in load(f"{game}/scenarios.json")
    ],
)
def test_scenario(game, scenario):
    tolerance = TOLERANCES[game]
    env = make(game, num_agents=len(scenario["scene"]["agents"]), **scenario["options"])
    for seed in range(3):
        first, _ = env.reset(seed, {"scene": scenario["scene"]})
        if "observations" in scenario:
            np.testing.assert_allclose([*first.values()], scenario["observations"], atol=tolerance)
        for entry in scenario["steps"]:
            seen, rewards, *_ = step(env, *entry["actions"])
            scene = env.scene()
            assert rewards == pytest.approx(entry["rewards"], abs=tolerance)
            for found, wanted in zip(scene["agents"], entry.get("agents", ()), strict=False):
                assert_has(found, wanted, tolerance)
            assert_has(scene.get("ball"), entry.get("ball", {}), tolerance)
            if "observations" in entry:
                np.testing.assert_allclose(seen, entry["observations"], atol=tolerance)
            assert entry.get("ended", not env.agents) == (not env.agents)
