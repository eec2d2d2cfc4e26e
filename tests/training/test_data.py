"""A rollout is data: it stays as it was, what is set on it counts, and a buffer can replay it."""

import copy
import dataclasses
import pickle
from contextlib import nullcontext

import pytest

from pz_gridworlds import Laser, Role, Vector

from .helpers import SNAKES, TINY, train, trainer_for

# isort: split
import torch

from pz_gridworlds.training import PPO, Batch, ReplayBuffer

from .pretend import PretendDevice, Pretending

NAMES = [field.name for field in dataclasses.fields(Batch) if field.name != "axes"]
UNLIKE = [Role("seer", 2, observation=Vector()), Role("feeler", observation=Laser(beams=8))]
CROWD = {"population": 2, "self_play": True, "window": 2, "memory": "mingru", "critic": "central"}


def contents(steps):
    def on_the_host(value):
        if isinstance(value, dict):
            return {name: on_the_host(each) for name, each in value.items()}
        return value if value is None else value.cpu().clone()

    return {name: on_the_host(getattr(steps, name)) for name in NAMES}


def assert_equal(first, second):
    torch.testing.assert_close(first, second, rtol=0, atol=0)


@pytest.mark.parametrize("size", [16, 9999])
def test_a_change_to_a_batch_leaves_its_rollout(size):
    rollout = trainer_for("foraging", recipe=TINY | {"memory": "mingru"}).collect()
    before = contents(rollout)
    for batch in (*rollout.minibatches(size), *rollout.world_batches(size)):
        for tensor in (batch.obs, batch.rewards, batch.actions, batch.memory):
            tensor += 1
    assert_equal(contents(rollout), before)
    with pytest.raises(AttributeError, match="members cannot be set"):
        rollout.members = rollout.members * 0


@pytest.mark.parametrize("is_replayed", [False, True])
@pytest.mark.parametrize("recipe", [{"memory": "mingru"}, CROWD])
def test_what_a_method_keeps_stays_as_it_was(recipe, is_replayed):
    kept = []

    class Keeps(PPO):
        def update(self, rollout):
            for draw in (rollout.minibatches, rollout.world_batches, lambda _: iter([rollout])):
                torch.manual_seed(self.steps)
                seen = contents(next(draw(16)))
                torch.manual_seed(self.steps)
                kept.append((next(draw(16)), seen))  # which is not read until later
            return super().update(rollout)

    with Pretending() if is_replayed else nullcontext():
        device = PretendDevice() if is_replayed else "cpu"
        trainer = trainer_for("snake", recipe, algorithm=Keeps, device=device, **SNAKES)
        for _ in range(4):
            trainer.update(10**6)
        for steps, seen in kept:
            assert_equal(contents(steps), seen)
    assert not torch.equal(kept[-1][1]["obs"], kept[-4][1]["obs"])


def test_a_copy_has_the_same_steps_and_outputs():
    trainer = trainer_for("snake", CROWD, **SNAKES)
    trainer.update(10**6)
    rollout, evaluate = trainer.collect(), trainer.algorithm.evaluate
    rollout.mine = rollout.rewards + 1
    for steps in (rollout, next(rollout.minibatches(16)), next(rollout.world_batches(16))):
        for twin in (copy.deepcopy(steps), pickle.loads(pickle.dumps(steps))):
            assert_equal([contents(twin), twin.mine], [contents(steps), steps.mine])
            assert_equal(evaluate(twin).values, evaluate(steps).values)
            assert twin.obs.data_ptr() != steps.obs.data_ptr()


@pytest.mark.parametrize("sharing", ["role", "none"])
def test_evaluate_reads_the_observations_that_were_set(sharing):
    trainer = trainer_for("foraging", {"sharing": sharing})
    rollout, evaluate = trainer.collect(), trainer.algorithm.evaluate
    batch = next(rollout.minibatches(16))
    before, batch.obs = evaluate(batch).logits, batch.obs.flip(1)
    torch.testing.assert_close(evaluate(batch).logits, before.flip(1))
    assert not torch.allclose(before, before.flip(1))

    rollout.obs = rollout.obs.flip(0)
    rollout.logits = rollout.logits.flip(0)
    for steps in (rollout, *rollout.minibatches(16), *rollout.world_batches(16)):
        torch.testing.assert_close(evaluate(steps).logits[steps.active], steps.logits[steps.active])


def test_so_it_does_where_the_roles_differ():
    trainer = trainer_for("collision_avoidance", {}, roles=UNLIKE)
    rollout = trainer.collect()
    rollout.obs = rollout.obs | {"feeler": rollout.obs["feeler"].flip(0)}
    values = rollout.join([trainer.algorithm.evaluate(part).values for part in rollout.parts])
    torch.testing.assert_close(values[..., :2], rollout.values[..., :2])
    torch.testing.assert_close(values[..., 2], rollout.values[..., 2].flip(0))


@pytest.mark.parametrize("name", ["memory", "state", "starts"])
def test_it_reads_the_other_inputs_that_were_set(name):
    trainer = trainer_for("snake", CROWD, **SNAKES)
    trainer.update(10**6)
    rollout = trainer.collect()
    before = trainer.algorithm.evaluate(rollout).values
    setattr(rollout, name, torch.zeros_like(getattr(rollout, name)))
    assert not torch.allclose(trainer.algorithm.evaluate(rollout).values, before)


def test_steps_that_a_method_turns_off_do_not_count():
    trainer = trainer_for("foraging", {})
    rollout = trainer.collect()
    numbers = torch.arange(64.0).view(8, 4, 2)
    assert rollout.policy_mean(numbers).unique().tolist() == [31.5]
    rollout.active = numbers < 10
    assert rollout.policy_mean(numbers).unique().tolist() == [4.5]
    assert sum(int(batch.active.sum()) for batch in rollout.minibatches(4)) == 10


def test_what_a_method_sets_reaches_neither_the_log_nor_the_statistics():
    class Meddles(PPO):
        def update(self, rollout):
            rollout.rewards += 100
            rollout.obs = rollout.obs + 100

    trainers = [
        trainer_for("foraging", {"learning_rate": 0.0, "normalise_values": False}, algorithm=each)
        for each in (Meddles, PPO)
    ]
    for trainer in trainers:
        torch.manual_seed(0)
        trainer.update(10**6)
    assert_equal(*(trainer.weights() for trainer in trainers))
    assert len({trainer.metrics.rows()[0]["mean_reward"] for trainer in trainers}) == 1


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda obs: obs[..., 1:, :], r"obs is shaped \(.*\), where \(.*\) is needed"),
        (lambda obs: obs[:, 1:], "obs is shaped"),
        (lambda obs: obs.float(), "obs holds kinds, which are whole numbers"),
        (lambda obs: obs.numpy(), "obs must be a tensor"),
        (lambda obs: {"view": obs}, "obs must have the sensors"),
    ],
)
def test_observations_that_the_network_cannot_read_are_refused(spoil, message):
    trainer = trainer_for("snake", {}, **SNAKES)
    batch = next(trainer.collect().minibatches(16))
    batch.obs = spoil(batch.obs)
    with pytest.raises((ValueError, TypeError), match=message):
        trainer.algorithm.evaluate(batch)


@pytest.mark.parametrize(
    ("game", "options", "recipe"),
    [
        ("snake", SNAKES, {"memory": "lstm"}),
        ("snake", SNAKES, CROWD),
        ("collision_avoidance", {"roles": UNLIKE}, {"memory": "mingru", "sharing": "none"}),
    ],
)
def test_a_sample_is_whole_worlds_of_the_newest_rollouts(game, options, recipe):
    trainer = trainer_for(game, recipe | {"learning_rate": 0.0}, **options)
    steps, worlds, agents = 8, 4, len(trainer.algorithm.agents)
    buffer, rollouts = ReplayBuffer(10 * steps * agents + 3), []
    for number in range(4):
        rollouts.append(rollout := trainer.collect())
        rollout.run = torch.arange(worlds).expand(steps, -1) + worlds * number
        buffer.add(rollout)
    sample = buffer.sample(200 * steps * agents)
    assert (len(buffer), sample.active.shape) == (10 * steps * agents, (steps, 200, agents))
    assert sample.run.unique().tolist() == list(range(6, 16))

    def of_world(value, world, name):
        if isinstance(value, dict):
            return {key: of_world(each, world, name) for key, each in value.items()}
        return None if value is None else value[world] if name == "memory" else value[:, world]

    for place, run in enumerate(sample.run[0, :30].tolist()):
        for name in NAMES:
            wanted = of_world(getattr(rollouts[run // worlds], name), run % worlds, name)
            assert_equal(of_world(getattr(sample, name), place, name), wanted)
    for batch in (*sample.parts, *sample.minibatches(400)):  # with memory, from mid-episode
        values = trainer.algorithm.evaluate(batch).values
        torch.testing.assert_close(values[batch.active], batch.values[batch.active])


def test_a_buffer_that_is_too_large_is_refused_with_its_size(tmp_path):
    class Greedy(PPO):
        def setup(self):
            self.buffer = ReplayBuffer(10**12)

        def update(self, rollout):
            self.buffer.add(rollout)

    with pytest.raises(
        ValueError, match=r"Greedy.*1,000,000,000,000 agent steps.*[\d,]{7}\.\d GiB"
    ):
        train("foraging", 1000, tmp_path, algorithm=Greedy, recipe=TINY)


def test_other_mistakes_with_a_buffer_are_named():
    rollout, buffer = trainer_for("foraging", {}).collect(), ReplayBuffer(1000)
    with pytest.raises(ValueError, match="capacity"):
        ReplayBuffer(0)
    with pytest.raises(ValueError, match="is empty"):
        buffer.sample(8)
    with pytest.raises(ValueError, match="cannot hold one world of a rollout, which has 16"):
        ReplayBuffer(15).add(rollout)
    with pytest.raises(TypeError, match="whole worlds, not a Batch"):
        buffer.add(next(rollout.minibatches(16)))
    buffer.add(rollout)
    with pytest.raises(ValueError, match=r"A sample of .* GiB"):
        buffer.sample(10**12)
    rollout.bonus = rollout.rewards
    with pytest.raises(ValueError, match="had nothing as bonus"):
        buffer.add(rollout)


def test_replay_waits_for_no_device():
    class Replays(PPO):
        def setup(self):
            self.target, self.buffer = self.policies.frozen_copy(), ReplayBuffer(1000)

        def update(self, rollout):
            self.buffer.add(rollout)
            batch = self.buffer.sample(64)
            then = self.evaluate(batch, policies=self.target, after=True)
            now = self.evaluate(batch, member="agent_1")
            self.optimise(batch, {"drift": (now.values - then.values).square()}, only=["agent_1"])
            self.target.follow(self.policies, 0.01)

    recipe = {"sharing": "none", "memory": "mingru"}
    with Pretending() as pretending:
        trainer = trainer_for("snake", recipe, algorithm=Replays, device=PretendDevice(), **SNAKES)
        trainer.update(10**6)
        pretending.waits.clear()
        trainer.update(10**6)
    assert len(pretending.waits) == 1
