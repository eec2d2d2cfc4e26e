"""A researcher's own method: its rewards, losses, heads, network, settings, figures and state."""

import runpy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from pz_gridworlds import Camera, Vector, evaluate, load_policy

from ..helpers import EXHAUSTIVE, ROOT
from .helpers import SHORT, SNAKES, TINY, TINY_FLAGS, Plain, checkpoints, log, train, trainer_for

# isort: split
import torch
from torch import nn

from pz_gridworlds.training import PPO, Algorithm, setting

FLAT = SNAKES | {"observation": Vector()}
INDEPENDENT = TINY | {"sharing": "none", "memory": "mingru"}


def test_rewards_and_terms_of_the_loss_are_learnt_from_and_logged(tmp_path):
    class Mine(PPO):
        def rewards(self, rollout):
            return rollout.rewards * 0 + (rollout.actions == 1) + 0.1 * rollout.infos["cleaned"]

        def loss(self, batch, outputs):
            return super().loss(batch, outputs) | {"calm": 0.01 * outputs.logits.square().mean(-1)}

    recipe = TINY | {"learning_rate": 0.01, "gamma": 0.0}
    train("cleanup", 3000, tmp_path, algorithm=Mine, recipe=recipe, max_cycles=6)
    first, *_, last = log(tmp_path)
    assert float(first["learnt_reward"]) < 0.3 < 0.6 < float(last["learnt_reward"])
    assert float(first["calm"]) < float(last["calm"])
    assert float(last["mean_reward"]) <= 0  # the game's own
    assert evaluate("cleanup", tmp_path, episodes=1)["episodes"] == 1  # which needs no algorithm


def test_a_term_is_averaged_over_each_policys_active_steps():
    class Mine(PPO):
        def rewards(self, rollout):
            rollout.seat = torch.where(rollout.active, torch.arange(4.0), 1e6)
            return rollout.rewards

        def loss(self, batch, outputs):
            return super().loss(batch, outputs) | {"seat": batch.seat, "flat": torch.tensor(7.0)}

    trainer = trainer_for("snake", INDEPENDENT | {"rollout_steps": 20}, algorithm=Mine, **SNAKES)
    trainer.update(10**6)
    assert trainer.steps < 20 * 4 * 4
    figures = [(row["seat"], row["flat"]) for row in trainer.metrics.rows()]
    assert np.array(figures) == pytest.approx(np.array([(0, 7), (1, 7), (2, 7), (3, 7)]))


class KnowsItsSeat(PPO):
    """Each policy's head learns a number of its own. It counts its updates, too."""

    @dataclass(frozen=True, kw_only=True)
    class Recipe(PPO.Recipe):
        offset: float = setting(1.0, "Is added to every seat's number")

    def heads(self, spec):
        return {"seat": nn.Linear(spec.hidden, 1)}

    def setup(self):
        self.count, self.total, self.extra = 0, torch.zeros(2), nn.Linear(2, 2)
        self.adam = torch.optim.Adam(self.extra.parameters())

    def update(self, rollout):
        rollout.target = torch.arange(4.0).expand_as(rollout.rewards) + self.recipe.offset
        self.count, self.total = self.count + 1, self.total + torch.rand(2)
        self.extra(self.total).sum().backward()
        self.adam.step()
        self.adam.zero_grad()
        guesses = self.evaluate(rollout).head("seat")[..., 0]
        return super().update(rollout) | {"guess": guesses, "count": self.count}

    def loss(self, batch, outputs):
        error = outputs.head("seat")[..., 0] - batch.target
        return super().loss(batch, outputs) | {"seat_loss": error.square()}


def test_each_independent_recurrent_policy_has_a_head_of_its_own():
    recipe = INDEPENDENT | {"learning_rate": 0.02, "offset": -2.0}
    trainer = trainer_for("snake", recipe, algorithm=KnowsItsSeat, **SNAKES)
    for _ in range(50):
        trainer.update(10**9)
        rows = trainer.metrics.rows()
    assert [row["guess"] for row in rows] == pytest.approx([-2, -1, 0, 1], abs=0.4)


def test_its_settings_and_its_state_are_saved_and_resumed(tmp_path):
    recipe, kept = INDEPENDENT | {"offset": 5.0}, []
    keywords = {"algorithm": KnowsItsSeat, "callback": lambda trainer: kept.append(trainer)}
    steps = train("snake", 200, tmp_path, recipe=recipe, **keywords, **SNAKES)["steps"]
    saved, before = checkpoints.load(tmp_path)
    assert (saved["algorithm"], saved["recipe"]["offset"]) == ("KnowsItsSeat", 5)
    assert {"algorithm/extra/weight", "algorithm/adam/0/exp_avg"} < before.keys()
    train("snake", None, tmp_path, resume=True, **keywords)
    torch.testing.assert_close(checkpoints.load(tmp_path)[1], before, rtol=0, atol=0)
    train("snake", steps + 1, tmp_path, resume=True, **keywords)
    assert kept[-1].algorithm.count == len(kept)
    assert float(log(tmp_path)[-1]["count"]) == pytest.approx(len(kept))  # a mean in float32
    with pytest.raises(ValueError, match=r"algorithm is 'KnowsItsSeat'.*--algorithm"):
        train("snake", 10**6, tmp_path, resume=True)
    assert evaluate("snake", tmp_path, episodes=1)["episodes"] == 1


def test_an_unknown_setting_lists_the_algorithms_own_and_they_do_not_leak(tmp_path):
    with pytest.raises(ValueError, match=r"Unknown.*'zzz'.*gamma.*offset"):
        train("snake", 1, tmp_path, algorithm=KnowsItsSeat, recipe={"zzz": 1})
    with pytest.raises((TypeError, ValueError), match="offset"):
        train("snake", 1, tmp_path, algorithm=KnowsItsSeat, recipe={"offset": "large"})
    with pytest.raises(ValueError, match=r"Unknown.*'offset'"):
        train("snake", 1, tmp_path, recipe={"offset": 1})


class Recurrent(nn.Module):
    memory_size = 6

    def __init__(self, inputs, actions):
        super().__init__()
        self.cell, self.head = nn.GRUCell(inputs, 6), nn.Linear(6, actions + 1)

    def forward(self, obs, memory):
        outputs = self.head(memory := self.cell(obs, memory))
        return {"logits": outputs[:, 1:], "values": outputs[:, 0], "memory": memory}


class Remembers(PPO):
    @classmethod
    def network(cls, spec, recipe):
        return Recurrent(spec.space.shape[0], spec.outputs)


def test_a_recurrent_network_of_its_own_is_replayed_as_it_acted():
    recipe = {"sharing": "none", "rollout_steps": 20, "critic": "central"}
    trainer = trainer_for("snake", recipe, algorithm=Remembers, **FLAT)
    trainer.update(10**6)
    for batch in trainer.collect().minibatches(20):
        outputs = trainer.algorithm.evaluate(batch)
        replayed = outputs.evaluate_actions(batch.actions)[0], outputs.values
        for now, then in zip(replayed, (batch.log_probs, batch.values), strict=True):
            torch.testing.assert_close(now[batch.active], then[batch.active])
    first, second = (trainer.weights()[f"policy/agent_{k}/own.module.head.bias"] for k in (0, 1))
    assert not torch.equal(first, second)


OWN_FILE = """
from torch import nn
from pz_gridworlds.training import PPO

class Linear(nn.Linear):
    def forward(self, obs):
        outputs = super().forward(obs)
        return {"logits": outputs[:, 1:], "values": outputs[:, 0]}

class Mine(PPO):
    @classmethod
    def network(cls, spec, recipe):
        return Linear(spec.space.shape[0], spec.outputs + 1)
"""


def test_a_checkpoint_of_its_own_network_is_played_only_with_the_algorithm(cli):
    Path("mine.py").write_text(OWN_FILE)
    named, flat = (
        ("--algorithm", "mine.py:Mine"),
        ("--set", "observation=Vector()", "--set", "max_cycles=9"),
    )
    cli("train", "snake", "--steps", 9, "--out", "run", *named, *flat, *TINY_FLAGS)
    for command in (("run", "snake"), ("eval", "snake", "--episodes", 2)):
        cli(*command, "--policy", "run", fails_with="--algorithm FILE.py:Mine")
        cli(*command, "--policy", "run", *named)
    with pytest.raises(ValueError, match="algorithm=Mine"):
        load_policy("run", algorithm=Plain)
    policy = load_policy("run", algorithm="mine.py:Mine")
    assert evaluate("snake", policy, episodes=4) == evaluate(
        "snake", "run", episodes=4, algorithm="mine.py:Mine"
    )


def test_a_method_that_is_not_ppo_needs_only_update():
    class Reinforce(Algorithm):
        def update(self, rollout):
            rollout.gain = (rollout.actions == 2).float()
            for batch in rollout.minibatches(self.recipe.minibatch_size):
                log_probs, _ = self.evaluate(batch).evaluate_actions(batch.actions)
                self.optimise(batch, {"reinforce": -log_probs * batch.gain})

    trainer = trainer_for("snake", {"learning_rate": 0.02}, algorithm=Reinforce, **SNAKES)
    for _ in range(10):
        trainer.update(10**9)
    rollout = trainer.collect()
    assert (rollout.actions[rollout.active] == 2).float().mean() > 0.9


def test_an_algorithm_keeps_the_trainers_symbolic_view():
    trainer = trainer_for("snake", {}, algorithm=KnowsItsSeat, **SNAKES)
    assert trainer.options.observation.mode == "symbolic"


@pytest.mark.parametrize(
    ("method", "spoilt", "message"),
    [
        ("rewards", lambda rewards: rewards[0], r"Broken, rewards gave \(4, 4\), not.*\(8, 4, 4\)"),
        ("rewards", lambda rewards: rewards * np.nan, "not finite.*learnt_reward of Broken"),
        ("rewards", lambda rewards: rewards.numpy(), "Broken, rewards gave a ndarray"),
        ("loss", lambda terms: terms | {"odd": torch.ones(3)}, r"Broken, 'odd' gave \(3,\)"),
        ("loss", lambda terms: terms | {"odd": torch.tensor(np.nan)}, "not finite.*odd of Broken"),
        ("loss", lambda terms: terms["value_loss"], "Broken must be a dict"),
        ("loss", lambda terms: terms | {"=1+1": 1.0}, "Broken cannot log a figure as '=1"),
        ("loss", lambda terms: 1 / 0, "Broken failed: ZeroDivisionError"),
    ],
)
def test_a_broken_method_is_named_and_the_last_checkpoint_stays(tmp_path, method, spoilt, message):
    def broken(self, *arguments):
        result = getattr(PPO, method)(self, *arguments)
        return spoilt(result) if self.steps else result

    algorithm, recipe = type("Broken", (PPO,), {method: broken}), TINY | {"rollout_steps": 8}
    with pytest.raises((ValueError, FloatingPointError), match=message):
        train(
            "snake", 10**6, tmp_path, algorithm=algorithm, save_seconds=0, recipe=recipe, **SNAKES
        )
    saved, tensors = checkpoints.load(tmp_path)
    assert saved["turns"] == 1
    assert all(tensor.isfinite().all() for tensor in tensors.values())


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("pop", "Did you mean 'ppo'"),
        ("mine.py", "mine.py:Mine"),
        ("mine.py:Yours", "'mine.py:Yours'.*Yours"),
        ("mine.py:Linear", "no subclass of Algorithm"),
        ("absent.py:Mine", "absent.py"),
        ("faulty.py:Mine", "'faulty.py:Mine'.*nowhere"),
        ("nowhere:Mine", "'nowhere:Mine'.*No module"),
    ],
)
def test_an_algorithm_that_cannot_be_loaded_is_named(cli, name, message):
    Path("mine.py").write_text(OWN_FILE)
    Path("faulty.py").write_text("import nowhere")
    cli("train", "snake", "--steps", 9, "--out", "run", "--algorithm", name, fails_with=message)
    assert not Path("run").exists()


def test_social_influence_is_the_divergence_from_the_counterfactual_mean():
    example = runpy.run_path(ROOT / "examples" / "social_influence.py")
    sensors = example["OBSERVATION"] | {"view": Camera(1, 1, 1, mode="symbolic")}
    recipe = INDEPENDENT | {"learning_rate": 0.03, "influence_weight": 0.1}
    algorithm = example["SocialInfluence"]
    trainer = trainer_for("cleanup", recipe, algorithm=algorithm, observation=sensors)
    for _ in range(4):
        trainer.update(10**6)
    rollout = trainer.collect()
    bonuses = rollout.learnt_rewards / trainer.recipe.reward_scale - rollout.rewards
    step, world = divmod(int(bonuses[..., 2].argmax()), bonuses.shape[1])
    at = step, world, 2  # where rounding matters least
    with torch.no_grad():
        outputs = trainer.algorithm.evaluate(rollout)
        model = trainer.groups[0].network.heads["model"][2]
        others = rollout.actions[step, world, [0, 1, 3, 4]].expand(9, -1)
        given = model(outputs.features[at].expand(9, -1), torch.arange(9), others).exp().double()
    mean = torch.einsum("a,ajb->jb", outputs.logits[at].softmax(0).double(), given)
    actual = given[rollout.actions[at]]
    wanted = float(
        (actual * (actual / mean).log()).sum(dim=1) @ rollout.obs["visible"][at].double()
    )
    assert wanted > 1e-3
    assert float(bonuses[at]) == pytest.approx(0.1 * wanted, rel=1e-2)


@EXHAUSTIVE
def test_its_rewards_work_with_self_play_and_continuous_actions(tmp_path):
    class Mine(PPO):
        def loss(self, batch, outputs):
            return super().loss(batch, outputs) | {"calm": outputs.logits.square()}

    train("soccer", 200, tmp_path, algorithm=Mine, **SHORT)
    assert all(float(row["calm"]) > 0 for row in log(tmp_path))
