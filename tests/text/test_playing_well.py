"""The text is enough to play well: scripts that read nothing else keep up with the main bots."""

import pytest

from pz_gridworlds import evaluate
from pz_gridworlds.text import TextPlayer

from ..helpers import EXHAUSTIVE
from . import scripts

PLAYERS = {
    "kitchen": scripts.cook,
    "harvest": scripts.gardener,
    "cleanup": scripts.villager,
    "foraging": scripts.forager,
}


@pytest.mark.parametrize(
    ("game", "episodes", "steps", "options"),
    [
        ("kitchen", 1, 400, {}),
        ("harvest", 1, 200, {}),
        ("cleanup", 1, 200, {}),
        ("foraging", 10, 50, {}),
        pytest.param("harvest", 4, 1000, {}, marks=EXHAUSTIVE),
        pytest.param("cleanup", 4, 1000, {}, marks=EXHAUSTIVE),
        pytest.param("foraging", 100, 50, {"preset": "15x15-3p-5f"}, marks=EXHAUSTIVE),
    ],
)
def test_a_script_earns_four_fifths_of_what_the_main_bot_does(game, episodes, steps, options):
    alike = {"episodes": episodes, "max_cycles": steps, "opponents": [], **options}
    script = evaluate(game, TextPlayer(PLAYERS[game], max_calls=10**5, history=0), **alike)
    bot = evaluate(game, **alike)
    asked = script["calls"] / (episodes * steps * len(script["agents"]))
    print(f"{script['total_return']:g} against {bot['total_return']:g}, asked in {asked:.0%}")
    assert script["total_return"] >= 0.8 * bot["total_return"] > 0
    assert script["invalid_percent"] == 0
    assert asked <= 1 / 3 or game not in ("kitchen", "harvest")
