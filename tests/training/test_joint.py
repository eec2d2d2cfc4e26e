"""Networks over a whole team get the same axes in acting, learning and evaluation."""

import numpy as np
import pytest

from pz_gridworlds import Role, Vector, evaluate, load_policy, rollouts

from ..helpers import make_batch
from .helpers import SNAKES, TINY, checkpoints, log, train, trainer_for

# isort: split
import torch
from torch import nn

from pz_gridworlds.training import PPO, ReplayBuffer

from .pretend import PretendDevice, Pretending

FLAT = SNAKES | {"observation": Vector()}


class Talking(nn.Module):
    """Each agent reads its own observation, its left neighbour's, and its team's last ones."""

    joint, memory_size = True, 4

    def __init__(self, inputs, actions):
        super().__init__()
        self.body, self.head = nn.Linear(2 * inputs + 4, 4), nn.Linear(4, actions + 1)

    def forward(self, obs, memory):
        hidden = self.body(torch.cat([obs, obs.roll(1, 1), memory.flip(1)], dim=2)).tanh()
        outputs = 5 * self.head(hidden)
        return {"logits": outputs[..., 1:], "values": outputs[..., 0], "memory": hidden}


def method(make):
    class Mine(PPO):
        @classmethod
        def network(cls, spec, recipe):
            return make(spec.space.shape[0], spec.outputs)

    return Mine


Talks = method(Talking)


def by_hand(module, rollout, teams):
    """The logits of a plain loop over the steps, for each team apart."""
    logits = torch.zeros_like(rollout.logits)
    for team in teams:
        memory = rollout.memory[:, team]
        for step, starts in enumerate(rollout.starts):
            outputs = module(rollout.obs[step][:, team], memory * ~starts[:, None, None])
            logits[step][:, team], memory = outputs["logits"].detach(), outputs["memory"]
    return logits


@pytest.mark.parametrize(
    ("options", "recipe", "teams"),
    [
        ({}, {}, [[0, 1, 2, 3]]),
        ({"roles": [Role("a", 3), Role("b")]}, {"critic": "central"}, [[0, 1, 2, 3]]),
        ({"bots": {"agent_1": "random"}}, {}, [[0, 1, 2]]),
        ({"num_teams": 2}, {"self_play": True, "population": 2, "worlds": 8}, [[0, 1], [2, 3]]),
    ],
)
def test_acting_learning_and_replay_see_whole_teams(options, recipe, teams):
    trainer = trainer_for(
        "snake", recipe | {"rollout_steps": 20}, algorithm=Talks, **FLAT, **options
    )
    for _ in range(2):
        trainer.update(10**6)
    rollout, buffer = trainer.collect(), ReplayBuffer(10_000)
    assert (rollout.truncated & rollout.active).any()
    for member, module in enumerate(trainer.groups[0].network.own):
        own = rollout.active & (rollout.members == member)
        torch.testing.assert_close(rollout.logits[own], by_hand(module, rollout, teams)[own])
    buffer.add(rollout)
    batches = [*rollout.minibatches(50)]
    assert sum(batch.active.sum() for batch in batches) == rollout.active.sum()
    for steps in (rollout, *batches, *rollout.world_batches(50), buffer.sample(300)):
        now, later = (trainer.algorithm.evaluate(steps, after=after) for after in (False, True))
        goes_on = steps.active & ~steps.terminated
        torch.testing.assert_close(now.logits[steps.active], steps.logits[steps.active])
        torch.testing.assert_close(later.values[goes_on], steps.next_values[goes_on])


@pytest.mark.parametrize(("num_teams", "teams"), [(None, [[0, 1, 2, 3]]), (2, [[0, 1], [2, 3]])])
def test_a_match_plays_as_a_plain_loop_does(tmp_path, num_teams, teams):
    recipe = TINY | {"greedy": True}
    train("snake", 1, tmp_path, algorithm=Talks, recipe=recipe, num_teams=num_teams, **FLAT)
    assert bool(log(tmp_path)[-1]["return_against_bot"]) == bool(num_teams)
    policy = load_policy(tmp_path, algorithm=Talks)
    played, module = rollouts("snake", policy, episodes=6, seed=0), policy.module()
    batch, state = make_batch("snake", 6, **policy.options), policy.initial_state(6)
    obs, memory = batch.reset(seed=0)[0], torch.zeros(6, 4, 4)
    assert len(np.unique(played["actions"][played["active"]])) > 1
    assert (played["active"].any(axis=2) & ~played["active"].all(axis=2)).any()  # some die early
    for step in range(played["actions"].shape[1]):
        actions, counts = np.zeros((6, 4), int), played["active"][:, step]
        for team in teams:
            outputs = module(torch.tensor(obs[:, team]), memory[:, team])
            actions[:, team], memory[:, team] = outputs["logits"].argmax(-1), outputs["memory"]
        assert np.array_equal(actions[counts], played["actions"][:, step][counts])
        own, state = policy.act(obs[:, teams[0]], state)
        assert np.array_equal(own, actions[:, teams[0]])
        obs, *_ = batch.step(actions)
    report = evaluate("snake", policy, episodes=2)
    assert bool(report["opponents"]) == bool(num_teams)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    train(
        "snake", 1, folder := tmp_path_factory.mktemp("run"), algorithm=Talks, recipe=TINY, **FLAT
    )
    return folder


@pytest.mark.parametrize(
    "keywords",
    [
        {"opponents": ["random"]},
        {"bots": {"agent_2": "random"}},
        {"schelling": True, "opponents": ["random"]},
    ],
)
def test_a_stranger_in_one_of_its_seats_is_refused(run, keywords):
    with pytest.raises(ValueError, match=r"is a joint policy.*cannot be split"):
        evaluate("snake", run, algorithm=Talks, episodes=1, **keywords)


def test_it_plays_beside_the_bots_of_its_training(tmp_path):
    train("snake", 1, tmp_path, algorithm=Talks, recipe=TINY, bots={"agent_1": "random"}, **FLAT)
    assert (
        evaluate("snake", tmp_path, algorithm=Talks, episodes=1)["players"]["agent_1"] == "random"
    )


@pytest.mark.parametrize(
    ("recipe", "options", "message"),
    [
        ({"sharing": "none"}, {}, "sharing=none from .* would split the joint network"),
        ({"sharing": "role"}, {"roles": [Role("a", 3), Role("b")]}, "sharing=role from .* split"),
        ({"self_play": True}, {}, "self_play=.* would split.*there are no teams"),
        ({"bot_shares": {"random": 0.5}}, {}, "bot_shares=.* would split"),
        ({}, {"num_teams": 2, "bots": {"agent_0": "random"}}, "teams of 1 and of 2 learners"),
    ],
)
def test_a_recipe_that_would_split_it_is_refused(tmp_path, recipe, options, message):
    with pytest.raises(ValueError, match=message):
        train("snake", 1, tmp_path / "a", algorithm=Talks, recipe=TINY | recipe, **FLAT, **options)
    assert not (tmp_path / "a").exists()


def test_a_games_own_self_play_gives_way(tmp_path):
    recipe = {"worlds": 4, "rollout_steps": 8}
    train(
        "lasertag", 1, tmp_path, algorithm=Talks, recipe=recipe, observation=Vector(), max_cycles=6
    )
    train("lasertag", 99, tmp_path, algorithm=Talks, resume=True)
    assert not checkpoints.load(tmp_path)[0]["recipe"]["self_play"]
    assert trainer_for("lasertag", {}).recipe.self_play


class Mixing(nn.Module):
    """Its channel starts closed."""

    def __init__(self, inputs, actions, mix):
        super().__init__()
        self.head, self.mix, self.gate = (
            nn.Linear(inputs, actions + 1),
            mix,
            nn.Parameter(torch.zeros(())),
        )

    def forward(self, obs):
        outputs = self.head(obs + self.gate * self.mix(obs))
        return {"logits": outputs[..., 1:], "values": outputs[..., 0]}


@pytest.mark.parametrize(
    "mix",
    [
        lambda obs: obs.mean(dim=0),
        lambda obs: obs.view(-1, 2, obs.shape[1]).flip(1).flatten(0, 1),
        lambda obs: obs.roll(1, 0) if len(obs) % 4 == 0 else obs,
    ],
)
def test_rows_that_affect_each_other_are_refused_without_joint(tmp_path, mix):
    algorithm = method(lambda *sizes: Mixing(*sizes, mix))
    with pytest.raises(ValueError, match=r"Mixing, one row of a batch affects.*joint = True"):
        train("snake", 1, tmp_path, algorithm=algorithm, recipe=TINY, **FLAT)


def test_so_are_worlds_that_do_with_it(tmp_path):
    joint = type("Joint", (Mixing,), {"joint": True})
    algorithm = method(lambda *sizes: joint(*sizes, lambda obs: obs.mean(dim=0)))
    with pytest.raises(ValueError, match="one world affects another"):
        train("snake", 1, tmp_path, algorithm=algorithm, recipe=TINY, **FLAT)


def test_an_encoder_may_be_joint_too(tmp_path):
    class Pooling(nn.Linear):
        def forward(self, obs):
            return super().forward(obs + obs.mean(dim=-2, keepdim=True))

    recipe = TINY | {"memory": "mingru", "learning_rate": 0.0}
    keywords = FLAT | {"recipe": recipe, "encoder": lambda space: Pooling(space.shape[0], 4)}
    with pytest.raises(ValueError, match="joint = True"):
        train("snake", 1, tmp_path, **keywords)
    Pooling.joint = True
    train("snake", 1, tmp_path, **keywords)
    assert float(log(tmp_path)[0]["approx_kl"]) == pytest.approx(0, abs=1e-7)
    assert evaluate("snake", load_policy(tmp_path, encoder=keywords["encoder"]), episodes=1)
    Pooling.joint = False
    with pytest.raises(ValueError, match="Pooling is not joint"):
        load_policy(tmp_path, encoder=keywords["encoder"])


def test_it_waits_for_a_device_only_to_read_its_figures():
    recipe, options = {"self_play": True, "population": 2}, FLAT | {"num_teams": 2}
    with Pretending() as pretending:
        trainer = trainer_for("snake", recipe, algorithm=Talks, device=PretendDevice(), **options)
        trainer.update(10**6)
        pretending.waits.clear()
        trainer.update(10**6)
    assert len(pretending.waits) == 1
