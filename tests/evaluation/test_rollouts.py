from dataclasses import replace

import numpy as np
import pytest

from pz_gridworlds import (
    Camera,
    Role,
    Vector,
    collision_avoidance_v0,
    register,
    rollouts,
    soccer_v0,
)
from pz_gridworlds.engine.definition.observations import each
from pz_gridworlds.viewer import Recorder, Replay

from ..helpers import few, make_batch, plain

CASE = {"cases": collision_avoidance_v0.generate_cases(1, seed=0), "initial_heading": "goal"}


@few("snake", "collision_avoidance", "matrix")
def test_a_batch_that_is_given_the_actions_plays_the_same_episodes(game):
    rng, options = np.random.default_rng(0), plain(game) | {"max_cycles": 40}
    batch = make_batch(game, 3, autoreset=False, **options)
    count = batch.single_action_space.n
    kept = rollouts(game, lambda _: int(rng.integers(count)), episodes=3, seed=5, **options)

    def check(obs, step, seats):
        each(lambda a, b: np.testing.assert_equal(a[:, step][seats], b[seats]), kept["obs"], obs)
        each(lambda a: np.testing.assert_equal(a[:, step][~seats], 0), kept["obs"])

    check(batch.reset(seed=5)[0], 0, batch.playing)
    for step in range(kept["actions"].shape[1]):
        active = batch.playing.copy()
        assert (kept["active"][:, step] == active).all()
        obs, *results, _ = batch.step(kept["actions"][:, step])
        check(obs, step + 1, active)
        for name, values in zip(("rewards", "terminated", "truncated"), results, strict=True):
            assert (kept[name][:, step] == values * active).all()
    assert not batch.playing.any()


@pytest.mark.parametrize(
    ("game", "bot", "options"),
    [
        ("foraging", "greedy", {}),
        ("collision_avoidance", "orca", {"action_mode": "command", **CASE}),
        ("collision_avoidance", "orca", {"action_mode": "continuous", **CASE}),
    ],
)
def test_a_bots_actions_earn_the_bots_rewards(game, bot, options):
    kept = rollouts(game, bot, episodes=4, seed=1, **options)
    batch = make_batch(game, 4, autoreset=False, **options)
    batch.reset(seed=1)
    rewards = [batch.step(actions)[1] for actions in kept["actions"].swapaxes(0, 1)]
    assert kept["rewards"].sum() > 1
    assert kept["rewards"] == pytest.approx(np.stack(rewards, axis=1), abs=1e-4)


def test_seats_are_given_by_agent_in_turn_or_in_bots():
    def west(_):
        return 3

    for policies, options in (
        ({"agent_1": west}, {}),
        (["greedy", west], {}),
        ("greedy", {"bots": {"agent_1": west}}),
    ):
        kept = rollouts("foraging", policies, episodes=8, **options)
        first, second = (set(kept["actions"][..., k][kept["active"][..., k]]) for k in (0, 1))
        assert (len(first), second) == (6, {3})


def test_roles_with_other_spaces_are_kept_apart():
    roles = [Role("eye", 1, Camera(1, 1, 1), ["load", "stay"]), Role("ear", 2, Vector())]
    kept = rollouts("foraging", "random", episodes=2, roles=roles, max_cycles=9, force_coop=True)
    assert {k: v.shape for k, v in kept["obs"].items()} == {
        "eye": (2, 10, 1, 3, 3, 3),
        "ear": (2, 10, 2, 15),
    }
    assert (set(kept["actions"]["eye"].flat), kept["rewards"].shape) == ({0, 1}, (2, 9, 3))


def test_episodes_without_a_limit_outgrow_their_first_room():
    kept = rollouts("collision_avoidance", lambda _: 9, time_ratio=30)
    assert kept["active"].shape[1] > 130
    assert kept["truncated"].sum() == kept["active"][:, 0].sum() == 4


def test_a_request_too_large_for_memory_is_refused_with_its_size():
    with pytest.raises(ValueError, match=r"take up to [\d,.]+ GiB"):
        rollouts("harvest", episodes=10**7)


def test_actions_are_those_chosen_whatever_the_rules_make_of_them(monkeypatch, tmp_path):
    monkeypatch.setattr("pz_gridworlds.registry._added", {})

    def freeze(w):
        for agent in w.agents:
            agent.action = 0
            for control in range(len(agent.controls)):
                agent.controls[control] = 0

    game = replace(soccer_v0.GAME, name="frozen", step=freeze)
    for mode, action in (("discrete", 7), ("continuous", [0.5, -1, 0.25, 1])):
        data = rollouts(game, lambda _, own=action: own, action_mode=mode, max_cycles=2)
        assert data["actions"].tolist() == [[[action] * 8] * 2]

    env = register(game).parallel_env(action_mode="discrete")
    env.reset(seed=0)
    with Recorder(env, tmp_path / "frozen.jsonl") as recorder:
        recorder.add()
        env.step(dict.fromkeys(env.agents, 7))
        recorder.add()
    assert set(Replay(tmp_path / "frozen.jsonl")[1]["actions"].values()) == {7}
