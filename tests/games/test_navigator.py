from pz_gridworlds import evaluate

from ..helpers import EXHAUSTIVE, disc, staged


@EXHAUSTIVE
def test_it_solves_most_cases_among_pillars():
    report = evaluate("collision_avoidance", "navigator", map="pillars", episodes=200)
    assert report["success_percent"] >= 85


def test_it_leaves_a_pocket_that_opens_away_from_its_goal():
    pocket = [
        "........",
        "........",
        "..####..",
        ".....#..",
        ".....#..",
        "..####..",
        *["." * 8] * 2,
    ]
    discs = [disc(30, 30, 90, 90, time_left=99.0), disc(0, 0, 6, 0, time_left=60.0)]
    env = staged("collision_avoidance", discs, map=pocket, bots={"agent_1": "navigator"})
    for _ in range(200):
        env.step({"agent_0": 9})
    assert env.scene()["agents"][1]["status"] == "goal"


def test_without_walls_it_is_orca():
    first, second = (evaluate("collision_avoidance", b, episodes=50) for b in ("navigator", "orca"))
    assert first["returns"] == second["returns"]
