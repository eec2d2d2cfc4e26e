"""Foraging against its rule book's figures, and beside the `lbforaging` package."""

import numpy as np
import pytest
from lbforaging.foraging import ForagingEnv

from pz_gridworlds import evaluate

from ..helpers import assert_near_figure, make, make_batch, staged, step


@pytest.mark.parametrize(
    ("preset", "year", "team_return", "level"),
    [
        ("10x10-3p-3f", "2021", (0.1462, 0.0030), (2.251, 0.011)),
        ("10x10-3p-3f", "2024", (0.0933, 0.0024), (2.770, 0.014)),
        ("15x15-4p-3f", "2021", (0.1236, 0.0029), (2.028, 0.010)),
        ("15x15-4p-3f", "2024", (0.0717, 0.0021), (2.534, 0.013)),
        ("15x15-3p-5f", "2021", (0.0654, 0.0015), (2.248, 0.010)),
        ("15x15-3p-5f", "2024", (0.0422, 0.0011), (2.752, 0.011)),
    ],
)
def test_random_play(preset, year, team_return, level):
    batch = make_batch("foraging", 8000, preset=preset, food_levels=year, autoreset=False)
    rng = np.random.default_rng(0)
    levels = batch.reset(seed=0)[0][:, 0, 2::3][:, : batch.options.num_food]
    returns = sum(batch.step(batch.sample_actions(rng))[1].sum(axis=1) for _ in range(50))
    for samples, (mean, error) in ((returns, team_return), (levels.mean(axis=1), level)):
        assert_near_figure(samples, {"mean": mean, "se": error}, 4)


def original_at(scene, side, food, sight):
    original = ForagingEnv(
        players=len(scene["agents"]), min_player_level=1, max_player_level=2, min_food_level=1,
        max_food_level=None, field_size=(side, side), max_num_food=food, sight=sight or side,
        max_episode_steps=50, force_coop=False,
    )  # fmt: skip
    original.reset(seed=0)
    original.field[:] = 0
    for row, col, level in scene["food"]:
        original.field[row, col] = level
    original._food_spawned = scene["food_total"]
    for player, agent in zip(original.players, scene["agents"], strict=True):
        player.position, player.level = (agent["row"], agent["col"]), agent["level"]
    original._gen_valid_moves()
    return original


@pytest.mark.parametrize(
    ("side", "agents", "food", "sight"),
    [(5, 2, 2, None), (6, 4, 3, None), (8, 3, 4, 2), (7, 5, 3, 1)],
)
def test_it_agrees_with_lbforaging(side, agents, food, sight):
    env = make("foraging", height=side, width=side, num_agents=agents, num_food=food, sight=sight)
    rng, paid, compared = np.random.default_rng(0), 0, 0
    for seed in range(40):
        env.reset(seed)
        original = original_at(env.scene(), side, food, sight)
        while env.agents:
            actions = rng.choice(6, agents, p=[0.1, 0.15, 0.15, 0.15, 0.15, 0.3])
            seen, rewards, *_ = step(env, *actions)
            wanted, earned, ended, *_ = original.step(actions)
            if len({player.position for player in original.players}) < agents:
                break  # its known defect: one has landed on a stopped agent
            np.testing.assert_equal(seen, list(wanted))
            assert rewards == pytest.approx(earned)
            assert ended == (not env.agents)
            paid, compared = paid + any(rewards), compared + 1
    assert (paid > 20, compared > 800) == (True, True)


def forager(row, col, level=1):
    return {"row": row, "col": col, "level": level}


def test_a_line_stops_behind_a_stopped_agent():
    env = staged("foraging", [forager(0, col) for col in range(4)], scene={"food": [[5, 5, 1]]})
    step(env, 4, 4, 4, 0)
    assert [agent["col"] for agent in env.scene()["agents"]] == [0, 1, 2, 3]


def test_a_loader_between_pieces_takes_the_northern_and_a_scene_keeps_the_total():
    env = staged(
        "foraging", [forager(1, 0)], scene={"food": [[2, 0, 1], [0, 0, 1]], "food_total": 8}
    )
    assert step(env, 5)[1] == [1 / 8]
    assert (env.scene()["food"], env.scene()["food_total"]) == ([[2, 0, 1]], 8)


def test_the_last_piece_terminates_even_in_the_last_step():
    env = staged("foraging", [forager(1, 0)], scene={"food": [[0, 0, 1]]}, max_cycles=1)
    assert step(env, 5)[2:4] == [[True], [False]]


def test_the_state_is_the_first_agents_full_view():
    batch, rng = make_batch("foraging", 64, preset="10x10-3p-3f"), np.random.default_rng(0)
    batch.reset(seed=0)
    for _ in range(40):
        seen = batch.step(batch.sample_actions(rng))[0]
    np.testing.assert_equal(batch.state(), seen[:, 0])
    assert (seen == -1).any()


def test_its_bots_clear_the_field():
    for bot in ("greedy", "team_player"):
        assert evaluate("foraging", bot, preset="10x10-3p-3f", episodes=100)["total_return"] > 0.95


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        ({"food": [[1, 1, 1], [3, 3, 1], [5, 5, 1]]}, "3 pieces, but num_food is 2"),
        ({"food": [[1, 1, 7]]}, "level of food"),
        ({"food": [[1, 1, 0]]}, "level of food"),
        ({"food": [[1, 1, 1], [1, 1, 1]]}, "holds food"),
        ({"food": [[8, 1, 1]]}, "row of food"),
        ({"food": [[1, 1, 3]], "food_total": 2}, "food_total"),
        ({"food": [[1, 1, 1]], "agents": [forager(1, 1), {}]}, "agent_0 on food"),
        ({"agents": [forager(1, 1, 3), {}]}, "level of agent_0"),
        ({"agents": [{"facing": "up"}, {}]}, "facing"),
    ],
)
def test_a_bad_scene_is_refused(scene, message):
    with pytest.raises(ValueError, match=message):
        make("foraging").reset(options={"scene": scene})


def test_more_agents_than_cells_are_refused():
    with pytest.raises(ValueError, match="10 agents do not fit on 9"):
        make("foraging", height=3, width=3, num_agents=10)
