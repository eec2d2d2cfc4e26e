"""An algorithm's access to its policies: any member on any steps, copies, and `only`."""

import copy

import pytest

from pz_gridworlds import Laser, Role, Vector, load_policy

from .helpers import SNAKES, TINY, Plain, train, trainer_for

# isort: split
import torch

from pz_gridworlds.training import PPO

FLAT = SNAKES | {"observation": Vector()}


@pytest.mark.parametrize("memory", ["none", "mingru", "lstm"])
def test_a_member_takes_everyones_steps_as_its_checkpoint_does(tmp_path, memory):
    kept, recipe = [], TINY | {"sharing": "none", "memory": memory, "learning_rate": 0.03}
    train("snake", 300, tmp_path, recipe=recipe, callback=kept.append, **SNAKES)
    algorithm, rollout = kept[-1].algorithm, kept[-1].collect()
    assert algorithm.policies.names == list(load_policy(tmp_path).members)

    module, state, wanted = load_policy(tmp_path, "agent_2").module(), rollout.memory, []
    for obs, starts in zip(rollout.obs, rollout.starts, strict=True):
        state = state.view(16, -1) if memory != "none" else None
        given = [] if state is None else [state * ~starts.repeat_interleave(4)[:, None]]
        outputs = module(obs.flatten(0, 1), *given)
        state = outputs.get("memory")
        wanted.append(outputs["logits"].view(4, 4, -1))
    rollout.wanted = torch.stack(wanted)
    for steps in (rollout, *rollout.minibatches(16), *rollout.world_batches(16)):
        logits = algorithm.evaluate(steps, member="agent_2").logits
        torch.testing.assert_close(logits[steps.active], steps.wanted[steps.active])
    assert not torch.allclose(rollout.wanted, rollout.logits)


@pytest.mark.parametrize("algorithm", [PPO, Plain])
def test_a_member_learns_from_the_steps_of_others(algorithm):
    trainer = trainer_for("snake", {"sharing": "none"}, algorithm=algorithm, **FLAT)
    rollout, before = trainer.collect(), copy.deepcopy(trainer.weights())
    rollout.active = rollout.active & (rollout.members == 0)
    values = trainer.algorithm.evaluate(rollout, member="agent_3").values
    trainer.algorithm.optimise(rollout, {"error": (values - 5).square()})
    moved = {k.split("/")[1] for k, t in trainer.weights().items() if not torch.equal(t, before[k])}
    assert moved == {"agent_3"}


def test_a_member_that_is_unknown_or_unfit_is_refused():
    roles = [Role("seer", observation=Vector()), Role("feeler", observation=Laser(beams=8))]
    trainer = trainer_for("collision_avoidance", {}, roles=roles)
    algorithm, (seers, _) = trainer.algorithm, trainer.collect().parts
    with pytest.raises(ValueError, match="'feeler' cannot take the steps of seer"):
        algorithm.evaluate(seers, member="feeler")
    with pytest.raises(ValueError, match=r"Unknown member 'sear'.*'seer'"):
        algorithm.evaluate(seers, member="sear")
    with pytest.raises(ValueError, match="Unknown member 'sear'"):
        algorithm.optimise(seers, {"value": algorithm.evaluate(seers).values}, only=["sear"])


@pytest.mark.parametrize("recipe", [{}, {"memory": "lstm", "sharing": "none", "critic": "central"}])
def test_after_a_step_the_values_are_the_rollouts_next_ones(recipe):
    trainer = trainer_for("snake", recipe | {"rollout_steps": 20}, **SNAKES)
    trainer.update(10**6)
    rollout = trainer.collect()
    assert (rollout.truncated & rollout.active).any()
    for steps in (rollout, *rollout.minibatches(40)):
        values, goes_on = trainer.algorithm.evaluate(steps, after=True).values, ~steps.terminated
        goes_on &= steps.active
        torch.testing.assert_close(values[goes_on], steps.next_values[goes_on])


def test_a_frozen_copy_stays_until_it_follows():
    trainer = trainer_for("foraging", {"sharing": "none", "learning_rate": 0.03})
    algorithm, rollout = trainer.algorithm, trainer.collect()
    target, first = algorithm.policies.frozen_copy(), copy.deepcopy(algorithm.policies.state_dict())
    trainer.update(10**6)
    then = algorithm.evaluate(rollout, policies=target)
    torch.testing.assert_close((then.logits, then.values), (rollout.logits, rollout.values))
    assert not then.logits.requires_grad
    assert not torch.allclose(algorithm.evaluate(rollout).logits, rollout.logits)

    target.follow(algorithm.policies, 0.25)
    now = algorithm.policies.state_dict()
    wanted = {name: 0.75 * first[name] + 0.25 * now[name] for name in now}
    torch.testing.assert_close(dict(target.state_dict()), wanted)
    target.follow(algorithm.policies, 1)
    assert torch.equal(*(algorithm.evaluate(rollout, policies=p).values for p in (target, None)))
    with pytest.raises(ValueError, match="rate"):
        target.follow(algorithm.policies, 2)


@pytest.mark.parametrize(("base", "optimiser"), [(PPO, "adam"), (PPO, "muon"), (Plain, "adam")])
def test_with_only_the_others_keep_their_weights_statistics_and_momentum(base, optimiser):
    class Picky(base):
        def optimise(self, batch, terms, weights=None):
            super().optimise(batch, terms, weights, only=["agent_1"] if self.steps else None)

    trainer = trainer_for("foraging", {"sharing": "none", "optimiser": optimiser}, algorithm=Picky)
    trainer.update(10**6)  # which gives both of them momentum
    before = copy.deepcopy(trainer.all_tensors())
    trainer.update(10**6)
    moved = {k for k, t in trainer.all_tensors().items() if not torch.equal(t, before[k])}
    assert moved == {name for name in before if "/agent_1/" in name}


def test_each_member_counts_its_own_steps_as_torchs_adam_does():
    trainer = trainer_for(
        "foraging", {"sharing": "none", "max_gradient_norm": 1e6, "optimiser": "adam"}
    )
    algorithm, rollout, bias = (
        trainer.algorithm,
        trainer.collect(),
        trainer.groups[0].network.head.bias,
    )
    theirs = [row.detach().clone().requires_grad_() for row in bias]
    adams = [torch.optim.Adam([row], lr=trainer.recipe.learning_rate, eps=1e-5) for row in theirs]
    for members in ([0, 1], [0], [0], [1], [0, 1]):
        only = [algorithm.policies.names[member] for member in members]
        algorithm.optimise(rollout, {"pull": (bias - 0.003).square().sum()}, only=only)
        for member in members:
            adams[member].zero_grad()
            (2 * (theirs[member] - 0.003).square().sum()).backward()  # once for each member's steps
            adams[member].step()
    torch.testing.assert_close(bias, torch.stack(theirs), atol=1e-8, rtol=1e-5)
