"""A method's attributes: restored on resuming, brought along by `init`, or refused by name."""

import collections
import copy
import enum
import itertools
import json
import random
import shutil
import threading
from dataclasses import dataclass

import numpy as np
import pytest

from ..pinning import PINNED
from .helpers import TINY, checkpoints, train

# isort: split
import torch
from torch import nn

from pz_gridworlds.training import PPO, ReplayBuffer

Pair = collections.namedtuple("Pair", ["steps", "tensor"])
Phase = enum.Enum("Phase", ["EARLY", "LATE"])


@dataclass
class Average:
    mean: float = 0.0


class Tally(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("unsaved", torch.zeros(1), persistent=False)
        self.count, self.total, self.average = 0, torch.zeros(1), Average()
        self.lstm, self.squash = nn.LSTM(1, 1), lambda x: x / 100

    def forward(self):
        self.count, self.total, self.unsaved = self.count + 1, self.total + 2, self.unsaved + 3
        self.average.mean += 4
        inputs = self.count + self.total + self.unsaved + self.average.mean
        return self.squash(inputs) + self.lstm(torch.ones(1, 1))[0].sum()


class Stateful(PPO):
    """Every attribute feeds the rewards, so the weights show any that is lost."""

    def setup(self):
        self.models = {"guess": nn.Sequential(nn.Linear(1, 3), nn.Tanh(), nn.Linear(3, 1))}
        self.log_weight = torch.zeros((), requires_grad=True)
        self.adam = torch.optim.Adam([*self.models["guess"].parameters(), self.log_weight], lr=0.1)
        self.scheduler = torch.optim.lr_scheduler.MultiStepLR(self.adam, [2, 5, 7], 0.5)
        self.target = self.old_policies = self.buffer = self.late_average = None
        self.draws = [np.random.default_rng(0), random.Random(0), torch.Generator().manual_seed(0)]
        self.recent, self.visits = collections.deque(maxlen=3), collections.defaultdict(int)
        self.average, self.totals, self.phase = Average(), np.zeros(2), Phase.EARLY
        self.tally = nn.Sequential(Tally())
        self.same_totals, self.squash, self.words = self.totals, torch.tanh, ""

    def rewards(self, rollout):
        if self.target is None:
            self.target, self.buffer = copy.deepcopy(self.models["guess"]), ReplayBuffer(200)
            self.old_policies, self.late_average = self.policies.frozen_copy(), Average()
            self.first, self.phase = next(rollout.minibatches(8)), Phase.LATE
            self.late_tally = copy.deepcopy(self.tally[0])
        self.buffer.add(rollout)
        guess = self.models["guess"](torch.ones(1))
        (guess - 3 + self.log_weight).square().sum().backward()
        self.adam.step()
        self.adam.zero_grad()
        self.scheduler.step()
        self.recent.append(Pair(self.steps, guess.detach()))
        self.visits[len(self.recent), "seen"] += 1
        self.average.mean += self.draws[0].random() + self.draws[1].random()
        self.late_average.mean += float(torch.rand((), generator=self.draws[2]))
        self.totals += 1
        self.words += self.phase.name
        with torch.no_grad():
            old = self.evaluate(self.buffer.sample(16), policies=self.old_policies).values.sum()
            parts = [old, self.evaluate(self.first).values.sum(), guess, self.target(guess)]
            parts += [self.tally[0](), self.late_tally()]
        parts += [
            self.recent[0].tensor,
            self.visits[3, "seen"],
            self.same_totals[0],
            len(self.words),
        ]
        bonus = self.squash(0.01 * (sum(parts) + self.average.mean + self.late_average.mean))
        return rollout.rewards + bonus * (rollout.actions == 1)


def die_at(updates):
    def callback(trainer):
        if trainer.updates == updates:
            raise SystemExit

    return callback


def test_a_killed_run_ends_as_an_unbroken_one(tmp_path):
    keywords = {"algorithm": Stateful, "recipe": TINY | {"memory": "mingru"}}
    train("foraging", 640, tmp_path / "whole", **keywords)
    with pytest.raises(SystemExit):
        train("foraging", 640, tmp_path / "broken", callback=die_at(5), save_seconds=0, **keywords)
    train("foraging", None, tmp_path / "broken", resume=True, **keywords)
    whole, broken = (checkpoints.load(tmp_path / name)[1] for name in ("whole", "broken"))
    torch.testing.assert_close(broken, whole, rtol=0, atol=0)


def test_a_networks_random_tensor_must_be_saved(tmp_path):
    class Projected(nn.Module):
        def __init__(self, space, make):
            super().__init__()
            self.projection = make(*space.shape, 4)
            self.layer = nn.utils.spectral_norm(nn.Linear(4, 4))

        def forward(self, obs):
            return self.layer(obs @ self.projection)

    def run(make):
        keywords = {"recipe": TINY, "overwrite": True}
        train("foraging", 64, tmp_path, encoder=lambda space: Projected(space, make), **keywords)

    run(torch.ones)
    with pytest.raises(ValueError, match=r"Projected\.projection differs.*register_buffer"):
        run(torch.randn)


@pytest.mark.parametrize(
    ("make", "when", "message"),
    [
        (itertools.count, "setup", "'mine' is a count, which no checkpoint can hold"),
        (lambda: {"lock": threading.Lock()}, "setup", "'mine/lock' is a lock"),
        (lambda: nn.Linear(2, 2), "update", "'mine' is a Linear.* unless setup makes it"),
        (lambda: lambda: 1, "update", "'mine' is a function.* unless setup makes it"),
        (np.random.default_rng, "update", "'mine' is a Generator.* unless setup makes it"),
    ],
)
def test_what_cannot_be_restored_is_refused_by_name(tmp_path, make, when, message):
    algorithm = type("Odd", (PPO,), {when: lambda self, *_: setattr(self, "mine", make())})
    with pytest.raises(ValueError, match=f"Odd failed.*{message}"):
        train("foraging", 1000, tmp_path, algorithm=algorithm, recipe=TINY, save_seconds=0)
    assert when == "setup" or checkpoints.load(tmp_path)[0]["steps"] == 0


def test_a_method_that_saves_its_own_state_is_trusted(tmp_path):
    class Counts(PPO):
        def setup(self):
            self.counter, self.last = itertools.count(), -1

        def update(self, rollout):
            self.last = next(self.counter)

        def state_dict(self):
            return super().state_dict() | {"next": torch.tensor(self.last + 1)}

        def load_state_dict(self, state):
            super().load_state_dict(state)
            self.counter = itertools.count(int(state["next"]))

    train("foraging", 128, tmp_path, algorithm=Counts, recipe=TINY)
    train("foraging", 192, tmp_path, algorithm=Counts, resume=True)
    assert checkpoints.load(tmp_path)[1]["algorithm/next"] == 3


@pytest.mark.parametrize("kind", ["subprocess.Popen", "Exception"])
def test_a_checkpoint_can_name_no_class_but_the_methods_own(tmp_path, kind):
    train("foraging", 64, tmp_path, algorithm=Stateful, recipe=TINY)
    header, tensors = checkpoints.load(tmp_path)
    outline = json.dumps(checkpoints.from_json(tensors["algorithm/$outline"]))
    tensors["algorithm/$outline"] = checkpoints.as_json(
        json.loads(outline.replace("Average", kind))
    )
    checkpoints.save(tmp_path / checkpoints.LATEST, header, tensors)
    with pytest.raises(ValueError, match=r"saved attribute .*late_average.* does not fit"):
        train("foraging", 128, tmp_path, algorithm=Stateful, resume=True)


class Released(PPO):
    """Release 0.3 has trained it for two updates, into checkpoint_3_attributes."""

    def setup(self):
        self.count, self.total, self.extra = 0, torch.zeros(2), nn.Linear(2, 2)
        self.adam = torch.optim.Adam(self.extra.parameters())

    def update(self, rollout):
        self.count, self.total = self.count + 1, self.total + 1
        self.extra(self.total).sum().backward()
        self.adam.step()
        self.adam.zero_grad()


def test_the_attributes_of_format_3_are_restored(tmp_path):
    shutil.copy(PINNED / "checkpoint_3_attributes.safetensors", tmp_path / checkpoints.LATEST)
    bias, kept = checkpoints.load(tmp_path)[1]["algorithm/extra/bias"], []
    train("foraging", 192, tmp_path, algorithm=Released, resume=True, callback=kept.append)
    method = kept[-1].algorithm
    assert (repr(method.count), method.total.tolist()) == ("3", [3, 3])
    assert method.adam.state[method.extra.bias]["step"] == 3
    torch.testing.assert_close(method.extra.bias.detach(), bias - 1e-3)  # its gradient is constant


@pytest.mark.parametrize("source", ["", "history/0000000128.safetensors"])
def test_init_brings_qmixs_mixer(tmp_path, source):
    train("foraging", 128, tmp_path / "a", algorithm="qmix", recipe=TINY)
    recipe, init = TINY | {"learning_rate": 0.0}, tmp_path / "a" / source
    train("foraging", 1, tmp_path / "b", algorithm="qmix", recipe=recipe, init=init, seed=1)
    old, new = (checkpoints.load(tmp_path / name)[1] for name in "ab")
    mixers = [checkpoints.under("algorithm/mixers", tensors) for tensors in (old, new)]
    assert mixers[0]
    torch.testing.assert_close(*mixers, rtol=0, atol=0)
    assert (old["algorithm/adam/0/step"], new["algorithm/adam/0/step"]) == (8, 4)


def test_init_comes_before_setup_and_brings_modules_and_parameters_alone(tmp_path):
    class Anchored(Stateful):
        def setup(self):
            super().setup()
            self.anchor = self.policies.frozen_copy()

    train("foraging", 128, tmp_path / "a", algorithm=Anchored, recipe=TINY)
    kept = []
    keywords = {"algorithm": Anchored, "recipe": TINY, "callback": kept.append, "seed": 1}
    train("foraging", 1, tmp_path / "b", init=tmp_path / "a", **keywords)
    old, start = (
        checkpoints.load(p)[1] for p in (tmp_path / "a", min(tmp_path.glob("b/history/*")))
    )
    for name in ("algorithm/models/guess/0.weight", "algorithm/log_weight"):
        assert torch.equal(start[name], old[name])
    method = kept[-1].algorithm
    assert torch.equal(method.anchor.networks[0].head.weight[0], old["policy/agent/head.weight"])
    assert method.totals.tolist() == [1, 1]


def test_a_module_of_another_shape_starts_anew(tmp_path, caplog):
    train("foraging", 1, tmp_path / "a", algorithm="qmix", recipe=TINY)
    recipe = TINY | {"mixer_hidden": 4}
    train("foraging", 1, tmp_path / "b", algorithm="qmix", recipe=recipe, init=tmp_path / "a")
    assert "'mixers' starts anew" in caplog.text
