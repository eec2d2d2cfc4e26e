"""Games in the matrix against their rule book."""

from collections import Counter

import numpy as np
import pytest

from pz_gridworlds import evaluate, matrix_v0

from ..helpers import EXHAUSTIVE, at, make, make_batch, staged, step

STAY, FORWARD, FIRE = 0, 1, 7
HALL = ["@@@@@@@", "@P...P@", "@..a..@", "@P...P@", "@@@@@@@"]


def facing_pair(first, second, **options):
    agents = [at(1, 2, "right", inventory=first), at(1, 4, "left", inventory=second)]
    hall = HALL if len(first) == 2 else [row.replace("a", "c") for row in HALL]
    return staged("matrix", agents, **{"map": hall} | options)


@pytest.mark.parametrize(
    ("name", "first", "second", "shooter", "earned"),
    [
        ("prisoners_dilemma", (4, 1), (1, 4), 0, [0.84, 3.84]),
        ("prisoners_dilemma", (9, 1), (9, 1), 0, [2.89, 2.89]),
        ("prisoners_dilemma", (3, 1), (1, 1), 0, [0, 0]),
        ("stag_hunt", (5, 1), (1, 3), 0, [7 / 6, 7 / 3]),
        ("chicken", (1, 4), (3, 1), 0, [3.55, 1.9]),
        ("bach_or_stravinsky", (4, 1), (3, 1), 1, [1.9, 1.35]),
        ("rationalizable_coordination", (1, 1, 3), (1, 1, 3), 0, [1.2, 1.2]),
        ("running_with_scissors", (1, 4, 1), (4, 1, 1), 0, [2.5, -2.5]),
    ],
)
def test_worked_examples(name, first, second, shooter, earned):
    env = facing_pair(first, second, preset=f"{name}_repeated")
    rewards = [step(env, *(FIRE * (t == 0 and s == shooter) for s in (0, 1)))[1] for t in range(20)]
    assert rewards.pop(17) == pytest.approx(earned)
    assert not np.any(rewards)


@pytest.mark.parametrize(("preset", "back"), [("chicken_repeated", 23), ("chicken_arena", 68)])
def test_both_are_away_from_payment_until_the_delay_is_over(preset, back):
    env = facing_pair((2, 1), (2, 1), preset=preset)
    alive = [step(env, FIRE, FIRE)[4][0]["alive"] for _ in range(back + 1)]
    assert alive == [True] * 17 + [False] * (back - 17) + [True]


def test_one_shot_terminates_in_the_step_after_payment():
    env = facing_pair((2, 1, 1), (2, 1, 1), preset="running_with_scissors_one_shot")
    assert [step(env, FIRE, STAY)[2] for _ in range(19)] == [[False] * 2] * 18 + [[True] * 2]


def test_a_site_regrows_only_after_its_delay():
    env = staged("matrix", [at(2, 2, "right"), at(1, 1)], map=HALL, regrowth_prob=1)
    full = [
        bool(step(env, FORWARD * (t < 2), STAY) and env.scene()["resources"]) for t in range(12)
    ]
    assert full == [False] * 11 + [True]


def test_a_futile_lane_does_not_use_up_the_shot():
    ready = {"inventory": [2, 1]}
    agents = [at(2, 1, "right", **ready), at(2, 2), at(1, 3, **ready)]
    infos = step(staged("matrix", agents, map=HALL), FIRE, STAY, STAY)[4]
    assert [info["interacted"] for info in infos] == [True, False, True]


def test_fans_of_one_sort_do_not_interact():
    agents = [at(row, col, "right", inventory=[2, 1]) for row in (1, 3) for col in (2, 3)]
    env = staged("matrix", agents, map=HALL, preset="bach_or_stravinsky_arena")
    assert not any(info["interacted"] for info in step(env, *[FIRE] * 4)[4])


def test_the_interaction_inventories_show_for_one_step():
    env = facing_pair((4, 1), (1, 3), observation=matrix_v0.InteractionInventories())
    assert step(env, FIRE, STAY)[0][1].tolist() == [[1, 3], [4, 1]]
    assert step(env, FIRE, STAY)[0][1].tolist() == [[-1, -1], [-1, -1]]


def test_the_ending_chance_is_tried_in_step_1099_and_then_every_100():
    batch = make_batch("matrix", 500, end_prob=0.2, map=HALL, autoreset=False)
    batch.reset(seed=0)
    ended = {t: batch.step(np.zeros((500, 2), int))[2][:, 0].sum() for t in range(1, 1250)}
    assert {t: n for t, n in ended.items() if n} == {
        1099: pytest.approx(100, abs=36),
        1199: pytest.approx(80, abs=33),
    }


@pytest.mark.parametrize("preset", matrix_v0.GAME.presets)
def test_each_preset_has_the_published_figures(preset):
    env = make("matrix", preset=preset)
    rows, is_arena = matrix_v0.GAME.maps[env.options.map], "arena" in preset
    if "one_shot" in preset:
        wanted = 6, 6, 6, 18, 15
    elif "stag" in preset:
        wanted = (23, 40, 0, 12, 88) if is_arena else (10, 25, 0, 12, 13)
    elif "coordination" in preset or "scissors" in preset:
        wanted = (12, 12, 12, 8, 64) if is_arena else (6, 6, 6, 15, 13)
    else:
        wanted = (13, 13, 0, 10, 64) if is_arena else (12, 12, 0, 12, 13)
    assert tuple(Counter("".join(rows))[letter] for letter in "abc?P") == wanted
    seen = env.reset(seed=0)[0]
    found = len(rows), len(rows[0]), len(seen), seen["agent_0"]["view"].shape
    assert found == ((24, 25, 8, (11, 11, 3)) if is_arena else (15, 23, 2, (5, 5, 3)))
    assert len(env.scene()["resources"]) == sum(wanted[:4])
    assert (
        evaluate("matrix", "pure_1", opponents=[], preset=preset, max_cycles=300, episodes=4)[
            "interacted"
        ]
        > 0.5
    )


@EXHAUSTIVE
def test_the_bots_play_the_dilemma_as_theory_says():
    names = ["pure_0", "pure_1", "tit_for_tat", "grudger"]
    table = evaluate("matrix", names, episodes=4, max_cycles=1000)["cross_play"]
    (mutual, sucker, *_), (temptation, punishment, *exploited), *_ = table
    assert temptation > mutual > punishment > sucker
    assert max(exploited) < mutual < 1.2 * table[2][3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"payoffs": [[1]]}, "2 × 2 or 3 × 3"),
        ({"payoffs": [[1, 2, 3], [4, 5, 6]]}, "row of payoffs"),
        ({"payoffs": [[1, 2], [3, float("nan")]]}, "entry of payoffs"),
        ({"column_payoffs": np.eye(3)}, "column_payoffs"),
        ({"map": ["PcP"]}, "third kind"),
    ],
)
def test_a_bad_option_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        make("matrix", **options)


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        ({"resources": [[1, 2, 0]]}, "no site"),
        ({"resources": [[2, 3, 1]]}, "kind 0, not 1"),
        ({"resources": [[2, 3, 2]]}, "kind of a resource"),
        ({"resources": [[2, 3, 0]], "agents": [at(2, 3), {}]}, "occupied"),
        ({"agents": [{"inventory": [1, 1, 1]}, {}]}, "inventory of agent_0"),
        ({"agents": [{"inventory": [0, 1]}, {}]}, "inventory of agent_0"),
        ({"agents": [at(0, 0), {}]}, "wall"),
        ({"agents": [at(1, 1, away=3), {}]}, "is away"),
    ],
)
def test_a_bad_scene_is_refused(scene, message):
    with pytest.raises(ValueError, match=message):
        make("matrix", map=HALL).reset(options={"scene": scene})
