"""The original QMIX, HAPPO, CommNet and MEP, as a user writes them."""

import ast
import copy
import runpy

import numpy as np
import pytest

from pz_gridworlds import evaluate, register

from ..helpers import EXHAUSTIVE, ROOT
from .games import HEARSAY
from .helpers import TINY, checkpoints, log, train, trainer_for

# isort: split
import torch

CLASSES = {"qmix": "OriginalQMIX", "happo": "HAPPO", "commnet": "CommNet", "mep": "MEP"}


def example(name):
    return runpy.run_path(ROOT / "examples" / f"{name}.py")


@pytest.mark.parametrize("name", CLASSES)
def test_it_is_short_and_uses_only_public_names(name):
    text = (ROOT / "examples" / f"{name}.py").read_text(encoding="utf-8")
    nodes = list(ast.walk(ast.parse(text)))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert len(text.splitlines()) < 80
    assert {each for each in modules if "pz_" in each} <= {
        "pz_gridworlds",
        "pz_gridworlds.training",
    }
    assert {n.attr for n in nodes if isinstance(n, ast.Attribute) and n.attr[0] == "_"} <= {
        "__init__"
    }


@pytest.mark.parametrize("name", CLASSES)
def test_a_killed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, name):
    def fall(trainer):
        if trainer.updates == 6:
            raise SystemExit

    own = {"qmix": {"buffer_size": 200, "target_every": 2}, "mep": {"population": 2}}.get(name, {})
    keywords = {"algorithm": f"{ROOT}/examples/{name}.py:{CLASSES[name]}", "recipe": TINY | own}
    train("foraging", 640, tmp_path / "whole", **keywords)
    with pytest.raises(SystemExit):
        train("foraging", 640, tmp_path / "broken", callback=fall, save_seconds=0, **keywords)
    train("foraging", None, tmp_path / "broken", resume=True, **keywords)
    whole, broken = (checkpoints.load(tmp_path / run)[1] for run in ("whole", "broken"))
    torch.testing.assert_close(broken, whole, rtol=0, atol=0)


def test_in_each_turn_of_happo_one_agent_moves_and_the_next_is_reweighted():
    turns = []

    class Watched(example("happo")["HAPPO"]):
        def take_turn(self, rollout, name):
            before = copy.deepcopy(trainer.all_tensors())
            super().take_turn(rollout, name)
            now = trainer.all_tensors()
            moved = {key.split("/")[1] for key in now if not torch.equal(now[key], before[key])}
            logs = (
                self.evaluate(rollout).logits.log_softmax(-1).gather(-1, rollout.actions[..., None])
            )
            ratios = (logs[..., 0] - rollout.log_probs)[..., self.agents.index(name), None].exp()
            turns.append((name, moved, rollout.advantages, ratios))

    trainer = trainer_for("foraging", {"learning_rate": 0.02}, algorithm=Watched, num_agents=3)
    for _ in range(3):
        trainer.update(10**6)
    assert [moved for _, moved, *_ in turns] == [{name} for name, *_ in turns]
    assert sorted(name for name, *_ in turns[-3:]) == ["agent_0", "agent_1", "agent_2"]
    (*_, first, ratios), (*_, second, _) = turns[-2:]
    torch.testing.assert_close(second, first * ratios)
    assert not torch.allclose(second, first)


def test_commnet_answers_what_only_its_partner_sees_and_scores_as_it_logged(tmp_path):
    found = example("commnet")

    class Deaf(found["Team"]):
        def messages(self, hidden):
            return torch.zeros_like(hidden)

    class Silent(found["CommNet"]):
        @classmethod
        def network(cls, spec, recipe):
            return Deaf(int(np.prod(spec.space.shape)), spec.outputs, recipe.hidden)

    register(HEARSAY)
    recipe = {"hidden": 32, "learning_rate": 0.01, "rollout_steps": 8, "minibatch_size": 256}
    for algorithm, wanted in ((found["CommNet"], 1), (Silent, 0.5)):
        train(HEARSAY, 30_000, tmp_path, algorithm=algorithm, recipe=recipe, overwrite=True)
        score = np.mean(evaluate(HEARSAY, tmp_path, algorithm=algorithm, episodes=2000)["returns"])
        assert [score, float(log(tmp_path)[-1]["mean_return"])] == pytest.approx(
            [wanted] * 2, abs=0.05
        )


@EXHAUSTIVE
def test_the_original_qmix_learns_foraging(tmp_path):
    train("foraging", 3_000_000, tmp_path, algorithm=example("qmix")["OriginalQMIX"])
    assert evaluate("foraging", tmp_path, opponents=[])["total_return"] >= 0.9


def test_mep_pays_for_actions_that_the_populations_mean_policy_finds_unlikely():
    recipe = {"population": 2, "population_entropy": 0.5, "reward_scale": 1}
    trainer = trainer_for("kitchen", recipe, algorithm=example("mep")["MEP"])
    (group,) = trainer.groups
    for member, chances in enumerate([[0.5, 0.5, 0, 0, 0, 0], [0, 0.25, 0.75, 0, 0, 0]]):
        weights = group.network.weights_of(member)
        weights["head.weight"].zero_()
        weights["head.bias"][..., :6] = torch.tensor(chances).log().clamp(min=-100)
    rollout = trainer.collect()
    assert (rollout.members[..., 0] == rollout.members[..., 1]).all()
    mean_chances = torch.tensor([0.25, 0.375, 0.375])[rollout.actions]
    torch.testing.assert_close(rollout.learnt_rewards, rollout.rewards - 0.5 * mean_chances.log())
