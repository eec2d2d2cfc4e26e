"""What a rollout holds, and who learns from which of its steps."""

import numpy as np
import pytest

from pz_gridworlds import Camera, Laser, Role, Vector, evaluate, register

from ..helpers import EXHAUSTIVE, make_batch
from .games import CUE
from .helpers import SNAKES, train, trainer_for

# isort: split
import torch

from pz_gridworlds.policies.networks.network import Inputs

LONGER = {"rollout_steps": 20}
UNLIKE = [Role("seer", 2, observation=Vector()), Role("feeler", observation=Laser(beams=8))]


def test_it_holds_what_a_batch_gives_for_its_actions():
    options = {"max_cycles": 7, "bots": {"agent_1": "random"}, "observation": Camera(2, 2, 2)}
    trainer = trainer_for("harvest", LONGER | {"critic": "central"}, map="garden", **options)
    trainer.worlds.reset(5, np.zeros(4, int))
    rollout, batch = (
        trainer.collect(),
        make_batch("harvest", return_state=True, **vars(trainer.options)),
    )
    obs, infos = batch.reset(seed=5)
    for step, actions in enumerate(rollout.actions.numpy()):
        assert np.array_equal(rollout.obs[step], obs)
        assert np.array_equal(rollout.state[step], infos["state"])
        obs, rewards, terminated, truncated, infos = batch.step(actions)
        after, state, done = obs.copy(), infos["state"].copy(), infos["world_done"]
        after[done], state[done] = infos["final_obs"], infos["final_state"]
        wanted = {"next_obs": after, "next_state": state, "world_done": done, "rewards": rewards}
        for name, array in (wanted | {"terminated": terminated, "truncated": truncated}).items():
            assert np.array_equal(getattr(rollout, name)[step], array), name
        assert np.array_equal(rollout.infos["apples"][step], infos["apples"])
    assert rollout.truncated.sum() == 2 * 4 * 4


def test_each_role_gets_its_own_observations_actions_and_rewards():
    trainer = trainer_for("soccer", LONGER | {"self_play": True, "latest_share": 1.0})
    trainer.worlds.reset(5, np.zeros(4, int))
    rollout, batch = trainer.collect(), make_batch("soccer", **vars(trainer.options))
    obs, _ = batch.reset(seed=5)
    agents = batch.possible_agents
    columns = {role: list(map(agents.index, names)) for role, names in batch.agent_names.items()}
    spaces = batch.single_action_space
    for step, shares in enumerate((rollout.actions.numpy() + 1) / 2):
        actions = {}
        for role, own in columns.items():
            assert rollout.obs[step][:, own].numpy() == pytest.approx(obs[role], abs=1e-3)
            actions[role] = spaces[role].low + shares[:, own] * (
                spaces[role].high - spaces[role].low
            )
        obs, rewards, *_ = batch.step(actions)
        for role, own in columns.items():
            assert rollout.rewards[step][:, own].numpy() == pytest.approx(rewards[role], abs=1e-4)


def test_roles_that_differ_in_their_spaces_have_dicts_by_role():
    trainer = trainer_for("collision_avoidance", {}, roles=UNLIKE)
    rollout = trainer.collect()
    assert {role: t.shape for role, t in rollout.actions.items()} == {
        "seer": (8, 4, 2),
        "feeler": (8, 4, 1),
    }
    assert (rollout.obs["feeler"].shape[:3], rollout.rewards.shape) == ((8, 4, 1), (8, 4, 3))
    with pytest.raises(ValueError, match=r"each of rollout\.parts"):
        trainer.algorithm.evaluate(rollout)
    values = [trainer.algorithm.evaluate(part).values for part in rollout.parts]
    torch.testing.assert_close(torch.cat(values, dim=2), rollout.values)


@pytest.mark.parametrize("memory", ["mingru", "lstm"])
@pytest.mark.parametrize(
    ("game", "options", "recipe"),
    [
        ("snake", SNAKES, {"population": 3, "self_play": True, "window": 2}),
        (
            "collision_avoidance",
            {"action_mode": "continuous", "max_cycles": 9},
            {"sharing": "none"},
        ),
    ],
)
def test_replayed_log_probabilities_are_those_of_the_rollout(game, options, recipe, memory):
    recipe = recipe | LONGER | {"memory": memory, "learning_rate": 0.03}
    trainer = trainer_for(game, recipe, **options)
    for _ in range(3):  # so that the memory matters, and a rollout starts in mid-episode
        trainer.update(10**6)
    rollout, evaluate, seen = trainer.collect(), trainer.algorithm.evaluate, 0
    (whole,) = rollout.parts

    def replayed(batch):
        return evaluate(batch).evaluate_actions(batch.actions)[0][batch.active]

    for batch in (*rollout.minibatches(25), whole):
        torch.testing.assert_close(replayed(batch), batch.log_probs[batch.active])
        seen += batch.active.sum()
    assert seen == 2 * rollout.active.sum()

    assert whole.starts[1:].any()
    whole.starts = torch.zeros_like(whole.starts)
    assert not torch.allclose(replayed(whole), whole.log_probs[whole.active])


@pytest.mark.parametrize("critic", ["own", "central"])
def test_a_truncated_episode_is_worth_its_final_observation_and_state(critic):
    recipe = LONGER | {"critic": critic, "sharing": "none"}
    trainer = trainer_for("harvest", recipe, max_cycles=17, map="garden")
    rollout, network = trainer.collect(), trainer.groups[0].network
    done, count = rollout.world_done, int(rollout.world_done.sum())
    inputs = Inputs({"": rollout.next_obs[done].transpose(0, 1)}, torch.zeros(5, count, 0), None)
    if critic == "central":
        state = rollout.next_state[done].expand(5, -1, -1, -1, -1)
        inputs = inputs._replace(state=state, seats=torch.arange(5)[:, None].expand(5, count))
    assert count >= 4
    torch.testing.assert_close(rollout.next_values[done], network(inputs).values.T)
    goes_on = rollout.next_values[:-1] == rollout.values[1:]
    assert torch.equal(goes_on.all(dim=2), ~done[:-1])


def test_the_central_critic_tells_large_inventories_apart():
    trainer = trainer_for("matrix", {"critic": "central", "hidden": 32})
    state = trainer.collect().state[0, :1].repeat(3, 1, 1, 1)
    state[..., -1] = (state[..., -1] > 0) * torch.tensor([4, 5, 20])[:, None, None]
    features = trainer.groups[0].network.critic.encoder(state[None])[0]
    assert len(features.unique(dim=0)) == 3


@pytest.mark.parametrize("optimiser", ["adam", "muon"])
def test_independent_learners_share_nothing(optimiser):
    """One agent's huge rewards would reach the others through any common clip or normalisation."""
    recipe = {"sharing": "none", "memory": "mingru", "optimiser": optimiser}
    sensors = {
        "view": Camera(2, 2, 2, mode="symbolic"),
        "picture": Camera(1, 1, 1),
        "self": Vector(),
    }
    weights = []
    for bonus in (0, 1e4):
        trainer = trainer_for(
            "harvest", recipe, lambda r, _, b=bonus: r + np.eye(5)[0] * b, observation=sensors
        )
        trainer.update(10**6)
        weights.append(trainer.weights())
    changed = {
        name.split("/")[1]
        for name in weights[0]
        if not torch.equal(weights[0][name], weights[1][name])
    }
    assert changed == {"agent_0"}


def test_each_active_step_is_in_one_minibatch_and_padding_in_none():
    trainer = trainer_for("snake", LONGER | {"sharing": "none"}, observation=Vector(), **SNAKES)
    rollout = trainer.collect()
    rollout.number = torch.arange(20 * 4 * 4).view(20, 4, 4)
    batches = list(rollout.minibatches(16))
    numbers = torch.cat([batch.number[batch.active] for batch in batches])
    assert sorted(numbers) == list(rollout.number[rollout.active])
    assert len(numbers) < 20 * 4 * 4
    assert all(14 <= batch.active.sum(dim=1).max() < 32 for batch in batches)
    assert all((b.number % 4 == torch.arange(4)[:, None]).all() for b in batches)
    assert not torch.equal(batches[0].number, next(rollout.minibatches(16)).number)
    obs = torch.cat([batch.obs[batch.active] for batch in batches])
    assert not (obs == 1).all(dim=1).any()  # what a dead snake observes


@pytest.mark.parametrize(("latest_share", "seats"), [(0, 4), (0.5, 6), (1, 8)])
def test_snapshots_steps_are_never_trained_on(latest_share, seats):
    trainer = trainer_for("lasertag", {"self_play": True, "latest_share": latest_share})
    trainer.update(10**6)
    assert trainer.steps == seats * 8


def test_the_pool_holds_the_last_snapshots_and_plays_the_other_team():
    roles = [Role("raider", 2, team=0), Role("keeper", team=1)]
    trainer = trainer_for(
        "lasertag", {"self_play": True, "latest_share": 0, "window": 2}, roles=roles
    )
    past = []
    for _ in range(5):
        past.append(trainer.weights()["policy/keeper/head.bias"].clone())
        trainer.update(10**6)
    tensors = trainer.all_tensors()
    torch.testing.assert_close(
        [tensors[f"pool/keeper/{age}/head.bias"] for age in range(2)], past[3:]
    )
    assert trainer.collect().active[0].tolist() == [[True, True, False], [False, False, True]] * 2


def test_a_population_is_seated_at_random_in_each_episode():
    recipe = {"self_play": False, "population": 3, "worlds": 24, "rollout_steps": 200}
    members = trainer_for("lasertag", recipe, max_cycles=2).collect().members.numpy()
    assert (members[::2] == members[1::2]).all()  # nobody moves within an episode
    pairs = 3 * members[::2, :, 0] + members[::2, :, 1]
    assert np.bincount(pairs.ravel()) / pairs.size == pytest.approx(1 / 9, abs=0.025)
    assert len(set(pairs[:, 0])) == 9


def test_all_members_of_a_large_population_can_meet():
    recipe = {"self_play": False, "population": 24, "worlds": 48, "rollout_steps": 1600}
    members = trainer_for("lasertag", recipe, max_cycles=8).collect().members.flatten(0, 1)
    pairs = {frozenset(pair) for pair in members.unique(dim=0).tolist() if pair[0] != pair[1]}
    assert len(pairs) == 24 * 23 // 2


@pytest.mark.parametrize(
    ("memory", "low", "high"),
    [
        ("none", 0.44, 0.56),
        ("mingru", 0.9, 1),
        ("lstm", 0.9, 1),
    ],
)
@EXHAUSTIVE
def test_only_memory_recalls_a_cue_that_was_shown_once(tmp_path, memory, low, high):
    register(CUE)
    train(CUE, 200_000, tmp_path, recipe={"memory": memory})
    assert low <= evaluate(CUE, tmp_path, episodes=1000)["returns"][0] <= high


@pytest.mark.parametrize(
    ("game", "options", "recipe"),
    [
        ("snake", SNAKES, {"sharing": "none"}),
        ("snake", SNAKES, {}),
        ("collision_avoidance", {"roles": UNLIKE, "num_teams": 2}, {"self_play": True}),
    ],
)
def test_batches_of_whole_worlds_replay_each_step_once(game, options, recipe):
    trainer = trainer_for(game, recipe | LONGER | {"memory": "mingru", "worlds": 7}, **options)
    trainer.update(10**6)
    rollout, evaluate = trainer.collect(), trainer.algorithm.evaluate
    rollout.number = torch.arange(rollout.active.numel()).view_as(rollout.active)
    batches = list(rollout.world_batches(45))
    assert len(batches) > 2
    assert sorted(torch.cat([b.number.flatten() for b in batches])) == list(
        rollout.number.flatten()
    )
    for batch in batches:
        values = batch.join([evaluate(part).values for part in batch.parts])
        torch.testing.assert_close(values[batch.active], batch.values[batch.active])


@pytest.mark.parametrize("device", ["cpu", pytest.param("cudasim", marks=EXHAUSTIVE)])
def test_bots_take_their_share_of_the_worlds_and_are_not_learnt_from(device):
    recipe = {"worlds": 16, "rollout_steps": 40, "bot_shares": {"hunter": 0.25, "idle": 0.25}}
    trainer = trainer_for("lasertag", recipe, device=device, max_cycles=20)
    rollout = trainer.collect()
    learners = rollout.active.all(dim=0)
    assert learners.sum(dim=1).tolist() == [1] * 4 + [2] * 4 + [1] * 8
    assert (learners[8:].sum(dim=0).tolist(), rollout.active[:, ~learners].any()) == ([4, 4], False)
    taken = rollout.infos["action_taken"]
    hunters, idlers = (
        taken[:, worlds][:, ~learners[worlds]] for worlds in (slice(8, 12), slice(12, 16))
    )
    assert (hunters == 7).float().mean() > 0.2 > idlers.max()
    trainer.update(10**6)
    trainer.metrics.rows()  # these leave out the episodes that a head start has shortened
    trainer.update(10**6)
    assert trainer.steps == 2 * 20 * 40
    assert trainer.metrics.rows()[0]["episodes"] == 20 * 2
