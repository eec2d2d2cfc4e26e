"""IQL, VDN and QMIX."""

import numpy as np
import pytest

from pz_gridworlds import ActionMask, Vector, evaluate, load_policy, register

from ..helpers import EXHAUSTIVE, make_batch
from .games import CUE, LIGHTS, TWO_STEP
from .helpers import SHORT, SNAKES, TINY, TINY_FLAGS, checkpoints, log, train, trainer_for

# isort: split
import torch

from pz_gridworlds.training import IQL, QMIX, VDN

from .pretend import PretendDevice, Pretending


@pytest.mark.parametrize(("algorithm", "earned"), [("vdn", 7), ("qmix", 8)])
@EXHAUSTIVE
def test_only_qmix_finds_the_better_half_of_the_two_step_game(tmp_path, algorithm, earned):
    register(TWO_STEP)
    as_in_the_paper = {
        "exploration_steps": 10**9,
        "td_lambda": 0.0,
        "gamma": 0.99,
        "sharing": "none",
    }
    recipe = as_in_the_paper | {"worlds": 64, "rollout_steps": 4, "minibatch_size": 128}
    train(TWO_STEP, 100_000, tmp_path, algorithm=algorithm, recipe=recipe)
    assert sum(evaluate(TWO_STEP, tmp_path, episodes=8)["returns"]) == earned


def test_the_mixer_is_monotonic_and_keeps_teams_apart():
    trainer = trainer_for("snake", {}, algorithm=QMIX, num_teams=2, **SNAKES)
    states, qmix = trainer.collect().state, trainer.algorithm
    for weight in qmix.mixers.parameters():
        torch.nn.init.normal_(weight)
    values = (3 * torch.randn(8, 4, 4)).requires_grad_()
    (slopes,) = torch.autograd.grad(qmix.mix(values, states)[..., 0].sum(), values)
    is_mate = torch.tensor([trainer.batch.team_of(a) == 0 for a in trainer.batch.possible_agents])
    assert (slopes[..., is_mate] > 0).all()
    assert not slopes[..., ~is_mate].any()
    assert len(slopes[..., 0].unique()) > 16  # which a sum's would not be


@pytest.mark.parametrize(
    ("algorithm", "num_teams", "teams"),
    [(IQL, 2, [[0], [1], [2], [3]]), (VDN, None, [[0, 1, 2, 3]]), (VDN, 2, [[0, 1], [2, 3]])],
)
def test_returns_are_the_weighted_mean_of_a_teams_n_step_returns(algorithm, num_teams, teams):
    recipe = {"rollout_steps": 24, "gamma": 0.9, "td_lambda": 0.6, "self_play": False}
    trainer = trainer_for("snake", recipe, algorithm=algorithm, num_teams=num_teams, **SNAKES)
    rollout = trainer.collect()
    rollout.next_values, rollout.learnt_rewards = torch.randn(2, 24, 4, 4) * rollout.active
    ours, goes_on = trainer.algorithm.returns(rollout), rollout.active & ~rollout.terminated
    assert all(flags.any() for flags in (rollout.terminated, rollout.truncated, ~rollout.active))
    for start, world, agent in rollout.active.nonzero().tolist():
        (team,), earned, n_step = (team for team in teams if agent in team), 0, []
        for n, at in enumerate((step, world, team) for step in range(start, 24)):
            earned += 0.9**n * float(rollout.learnt_rewards[at].sum())
            n_step.append(
                earned + 0.9 ** (n + 1) * float((rollout.next_values * goes_on)[at].sum())
            )
            if not (goes_on & ~rollout.truncated)[at].any():
                break
        shares = 0.4 * 0.6 ** np.arange(len(n_step) - 1)
        wanted = np.dot([*shares, 1 - shares.sum()], n_step)
        assert float(ours[start, world, agent]) == pytest.approx(wanted, abs=1e-4)


def test_it_explores_less_and_less_and_never_takes_a_masked_action():
    cell = {"map": ["***", "*P*", "***"], "num_agents": 1}
    sensors = {"self": Vector(), "mask": ActionMask()}
    recipe = {"worlds": 256, "exploration": 0.25, "exploration_steps": 2048}
    recipe["final_exploration"] = 0.05
    trainer = trainer_for("lasertag", recipe, algorithm=IQL, observation=sensors, **cell)
    for epsilon in (1, 0.25, 0.05):
        rollout = trainer.collect()
        assert set(rollout.actions.unique().tolist()) == {0, 1, 2, 8, 9}  # waiting and turning
        is_other = rollout.actions != rollout.logits.argmax(dim=-1)
        assert float(is_other.float().mean()) == pytest.approx(epsilon * 4 / 5, abs=0.04)
        trainer.update(10**6 if epsilon == 1 else 1)  # the second is the last of its run


def test_q_values_are_the_value_plus_advantages_that_average_to_zero():
    cell = {"map": ["***", "*P*", "***"], "num_agents": 1}
    sensors = {"self": Vector(), "mask": ActionMask()}
    trainer = trainer_for("lasertag", {}, algorithm=IQL, observation=sensors, **cell)
    rollout = trainer.collect()
    outputs = trainer.algorithm.evaluate(rollout)
    q_values = trainer.algorithm.q_values(outputs)[..., [0, 1, 2, 8, 9]].detach()
    assert torch.allclose(q_values.mean(dim=-1), outputs.values, atol=1e-5)
    assert torch.allclose(q_values.amax(dim=-1), rollout.values, atol=1e-5)


def test_a_run_resumes_with_its_mixer_and_plays_greedily_without_a_flag(cli):
    line = ["train", "lasertag", "--out", "run", "--set", "max_cycles=6", *TINY_FLAGS]
    cli(*line, "--algorithm", "qmix", "--steps", 64)
    before = checkpoints.load("run")[1]
    cli(*line, "--resume", "--steps", 128)
    saved, after = checkpoints.load("run")
    key = "algorithm/mixers/0.hypernetwork.2.weight"
    assert 0 < (after[key] - before[key]).abs().max() < 0.01
    assert (saved["algorithm"], float(log("run")[-1]["td_loss"]) > 0) == ("qmix", True)
    assert cli("run", "lasertag", "--policy", "run", "--json")["steps"] == [6]
    policies = [load_policy("run", seed=seed) for seed in (0, 1)]
    seen = make_batch("lasertag", 50, **policies[0].options).reset(seed=0)[0][:, 0]
    assert np.array_equal(*(policy.act(seen, policy.initial_state(50))[0] for policy in policies))


def test_it_waits_for_a_device_only_to_read_its_figures():
    recipe = {"sharing": "none", "memory": "mingru"}
    with Pretending() as pretending:
        trainer = trainer_for("snake", recipe, algorithm=QMIX, device=PretendDevice(), **SNAKES)
        trainer.update(10**6)
        pretending.waits.clear()
        trainer.update(10**6)
    assert len(pretending.waits) == 1


def test_ppos_recipe_for_a_game_is_not_applied():
    ours, ppos = (trainer_for("harvest", {}, **how).recipe for how in ({"algorithm": VDN}, {}))
    assert (ours.gamma, ours.reward_scale, ppos.gamma, ppos.reward_scale) == (0.95, 1, 0.99, 0.1)


@pytest.mark.parametrize(
    ("game", "algorithm", "recipe", "message"),
    [
        ("soccer", "vdn", {}, "VDN needs discrete actions.*ppo"),
        ("snake", "qmix", {"gae_lambda": 0.5}, "setting of ppo, and not of qmix. Use td_lambda"),
        ("snake", "iql", {"critic": "team"}, "setting of ppo, and not of iql. Its settings are"),
        ("snake", "ppo", {"exploration": 0.1}, "of iql, vdn, qmix, and not of ppo. Use entropy"),
        ("snake", "iql", {"population": 2}, "no population"),
    ],
)
def test_what_does_not_suit_an_algorithm_is_refused(tmp_path, game, algorithm, recipe, message):
    with pytest.raises(ValueError, match=message):
        train(game, 1, tmp_path / "run", algorithm=algorithm, recipe=TINY | recipe)
    assert not (tmp_path / "run").exists()


@EXHAUSTIVE
@pytest.mark.parametrize("algorithm", ["iql", "vdn", "qmix"])
@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("lasertag", {"preset": "squads"}),
        ("cleanup", {"bots": {"agent_1": "cleaner"}}),
        ("soccer", {"action_mode": "discrete"}),
        ("collision_avoidance", {}),
    ],
)
def test_roles_bots_and_discs(tmp_path, algorithm, game, options):
    train(game, 400, tmp_path, algorithm=algorithm, **SHORT, **options)
    assert 0 < float(log(tmp_path)[-1]["td_loss"]) < 100


@EXHAUSTIVE
@pytest.mark.parametrize(("memory", "low", "high"), [("none", 0.44, 0.56), ("mingru", 0.95, 1)])
def test_only_memory_lets_vdn_recall_a_cue(tmp_path, memory, low, high):
    register(CUE)
    train(CUE, 200_000, tmp_path, algorithm="vdn", recipe={"memory": memory})
    assert low <= evaluate(CUE, tmp_path, episodes=1000)["returns"][0] <= high


@pytest.mark.parametrize(("memory", "is_replaced"), [("none", False), ("mingru", True)])
def test_with_memory_the_mean_value_stands_in_after_a_time_limit(memory, is_replaced):
    recipe = {"memory": memory, "exploration_steps": 64, "gamma": 0.5}
    trainer = trainer_for("foraging", recipe, algorithm=VDN, max_cycles=3)
    trainer.update(10**6)
    rollout = trainer.collect()
    after = rollout.values.mean().expand_as(rollout.values) if is_replaced else rollout.next_values
    wanted, ends = (rollout.learnt_rewards + 0.5 * after).sum(dim=2), rollout.truncated[..., 0]
    assert ends.any()
    torch.testing.assert_close(trainer.algorithm.returns(rollout)[..., 0][ends], wanted[ends])


@EXHAUSTIVE
def test_vdn_recalls_two_lights_in_episodes_that_a_time_limit_ends(tmp_path):
    register(LIGHTS)
    train(LIGHTS, 2_000_000, tmp_path, algorithm="vdn", recipe={"memory": "mingru"}, max_cycles=5)
    assert evaluate(LIGHTS, tmp_path, episodes=200)["returns"] == [1, 1]
