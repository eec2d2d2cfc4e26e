"""Reward shaping, against the formulas worked out in NumPy from an unshaped twin."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from pz_gridworlds import Role, evaluate, kitchen_v0, soccer_v0

from ..helpers import at, few, make, make_batch, room, staged, step
from .games import written

BUSY = {
    "soccer": {"roles": None, "num_agents": 4, "progress_reward": 1.0},
    "snake": {"height": 10, "width": 10, "food_rate": 0.05, "respawn_mode": "all"},
    "lasertag": {"map": room(5, 5, "*"), "num_agents": 4, "initial_hp": 1},
    "harvest": {"map": "garden", "hit_fine": 2.0},
    "cleanup": {"map": "brook", "waste_threshold": 0.9, "timeout_steps": 3},
    "collision_avoidance": {"goal_radius": 2.0, "step_reward": -0.01, "min_agents": 1},
    "warehouse": {"map": ["xgx", "gxg"], "num_agents": 3, "num_requests": 2, "two_stage": True},
    "treasure_hunt": {"pickers": 1, "refresh_rate": 1},
    "foraging": {"height": 5, "width": 5, "num_agents": 4, "num_food": 4},
    "matrix": {"map": ["aPb", "bPa"], "freeze_steps": 0, "respawn_delay": 0, "regrowth_delay": 0},
}
SHAPINGS = [
    {"collective_reward": True},
    {"inequity_alpha": 5.0, "inequity_beta": 0.05},
    {"svo_angle": 60.0, "svo_weight": 0.2},
    {"svo_angle": 90.0, "svo_weight": 0.5, "svo_form": "socialjax"},
    {
        "reward_smoothing": 0.9,
        "inequity_alpha": 0.5,
        "inequity_beta": 0.3,
        "svo_angle": -30.0,
        "svo_weight": 0.1,
    },
]


def shaped(
    r,
    e,
    present,
    collective_reward=False,
    inequity_alpha=0,
    inequity_beta=0,
    svo_angle=0,
    svo_weight=0,
    svo_form="mckee",
):
    """Each array is (worlds, agents)."""
    if collective_reward:
        return np.broadcast_to(r.sum(axis=1, keepdims=True), r.shape)
    is_other = present[:, None, :] & ~np.eye(r.shape[1], dtype=bool)
    others = np.maximum(is_other.sum(axis=2), 1)
    behind = (e[:, None, :] - e[:, :, None]) * is_other
    envy, guilt = behind.clip(0).sum(axis=2), (-behind).clip(0).sum(axis=2)
    mean = np.where(is_other, e[:, None, :], 0).sum(axis=2) / others
    miss = np.abs(np.radians(svo_angle) - np.arctan2(mean, e))
    miss *= (
        present.sum(axis=1, keepdims=True) if svo_form == "socialjax" else (mean != 0) | (e != 0)
    )
    miss *= is_other.any(axis=2)
    return r - (inequity_alpha * envy + inequity_beta * guilt) / others - svo_weight * miss


@pytest.mark.parametrize("shaping", SHAPINGS, ids=lambda shaping: "-".join(shaping))
@few("snake", "harvest", "collision_avoidance")
def test_shaped_rewards_follow_the_formulas(game, shaping):
    if game == "kitchen":
        pytest.skip("random cooks serve too little, and all are paid alike")
    options = BUSY[game] | {"max_cycles": 25}
    plain, batch = make_batch(game, 8, **options), make_batch(game, 8, **options, **shaping)
    weights = {name: value for name, value in shaping.items() if name != "reward_smoothing"}
    for each in (plain, batch):
        each.reset(seed=0)
    rng, present, e, changed = np.random.default_rng(0), plain.playing, 0.0, 0
    for _ in range(80):
        actions, playing = plain.sample_actions(rng), plain.playing
        _, r, _, _, infos = plain.step(actions)
        _, rewards, _, _, shaped_infos = batch.step(actions)
        e = shaping.get("reward_smoothing", 0) * e + r.astype(float)
        assert rewards == pytest.approx(shaped(r, e, present, **weights) * playing, abs=1e-4)
        assert shaped_infos["unshaped_reward"].tolist() == infos.get("unshaped_reward", r).tolist()
        changed += (rewards != r).sum()
        restarted = infos["world_done"][:, None]
        e, present = e * ~restarted, np.where(restarted, plain.playing, present)
    are_equal = game == "treasure_hunt"  # which leaves nothing to envy
    assert changed > 20 or (are_equal and shaping.keys() == {"inequity_alpha", "inequity_beta"})


def test_a_role_has_its_own_weights():
    roles = [
        Role("eater", inequity_beta=0.25),
        Role("saint", svo_angle=90.0, svo_weight=3.0),
        Role("grump", inequity_alpha=4.0),
    ]
    agents, scene = [at(2, 1), at(2, 2), at(2, 3)], {"apples": [[1, 1]]}
    env = staged("harvest", agents, scene=scene, map=room(5, 5), roles=roles)
    assert step(env, 2, 4, 4)[1] == pytest.approx([0.75, 0, -2])


def test_it_can_be_switched_on_in_a_running_game():
    env = staged("snake", [{"body": [[1, 1], [2, 1], [3, 1]]}, {}, {}])
    env.set_options(collective_reward=True)
    _, rewards, _, _, infos = step(env, 2, 0, 0)
    assert rewards == [sum(info["unshaped_reward"] for info in infos)] * 3 != [0] * 3


def test_a_scene_keeps_the_smoothed_rewards():
    options = {"map": room(5, 5), "reward_smoothing": 0.5, "inequity_alpha": 1.0}
    env = staged("harvest", [at(2, 1), at(2, 3)], scene={"apples": [[1, 1]]}, **options)
    step(env, 2, 4)
    twin = make("harvest", num_agents=2, **options)
    twin.reset(options={"scene": env.scene()})
    assert step(twin, 4, 4)[1] == [0, -0.5]


def test_social_metrics_count_unshaped_rewards():
    plain, pooled = (
        evaluate("harvest", episodes=2, max_cycles=30, collective_reward=flag)
        for flag in (False, True)
    )
    assert pooled["efficiency"] == plain["efficiency"] > 0


def test_a_changed_rule_is_no_shaping():
    def living_costs(w):
        kitchen_v0.rules.step(w)
        for agent in w.agents:
            agent.reward -= 0.01
            agent.bonus += 0.25

    game = replace(kitchen_v0.GAME, name="hungry_kitchen", step=living_costs)
    report = evaluate(game, "idle", opponents=[], episodes=1, max_cycles=100)
    assert report["total_return"] == pytest.approx(-2)
    assert report["returns"] == pytest.approx([24, 24])


def test_soccers_shaping_is_no_part_of_a_return():
    shaping = {"progress_reward": 1.0, "zone_cost": 0.1, "save_reward": 1.0}
    plain, paid = (
        evaluate(soccer_v0.GAME, opponents=["idle"], episodes=4, max_cycles=20, **options)
        for options in ({}, shaping)
    )
    assert paid["returns"] != plain["returns"]
    for key in ("unshaped_returns", "cross_play", "win_percent"):
        assert paid[key] == plain[key]


@pytest.mark.parametrize(("shapes_rewards", "paid"), [(True, 1), (False, 2)])
def test_a_game_that_declares_an_option_again_says_who_applies_it(shapes_rewards, paid):
    def pay(w):
        for agent in w.agents:
            agent.reward = 1

    @dataclass(frozen=True, kw_only=True)
    class Pooled(kitchen_v0.GAME.options):
        collective_reward: bool = True

    changes = {"name": "pooled", "options": Pooled, "step": pay}
    with pytest.raises(TypeError, match="declares collective_reward again"):
        replace(kitchen_v0.GAME, **changes)
    game = replace(kitchen_v0.GAME, **changes, shapes_rewards=shapes_rewards)
    assert evaluate(game, "idle", opponents=[], episodes=1, max_cycles=1)["returns"] == [paid] * 2


def test_a_games_own_field_is_not_taken_for_the_bonus(tmp_path):
    with pytest.raises(RuntimeError, match="Player declares bonus"):
        written(tmp_path, agent="bonus: Event[float]")
