"""Updates from a CUDA graph are those that Python would have made."""

import sys

import pytest

from pz_gridworlds import Vector

from ..helpers import EXHAUSTIVE
from .helpers import SNAKES, Plain, trainer_for

# isort: split
import torch

from pz_gridworlds.training import PPO

from ..devices.settings import needs_a_gpu
from .pretend import PRETEND, PretendDevice, Pretending

ALL = list(range(6))  # updates
CROWD = {"population": 2, "self_play": True, "window": 2, "memory": "mingru", "optimiser": "muon"}
# For shaping, which begins in update 3, the worlds need another kernel.
LATE_SHAPING = {3: {"inequity_alpha": 2.0}, 5: {"inequity_alpha": 4.0, "max_cycles": 4}}


class Extended(PPO):
    pass


class WithOwnAct(PPO):
    def act(self, outputs):
        return super().act(outputs)


class Keeping(PPO):
    """Its last loss holds on to autograd's record of the weights."""

    capturable = True

    def loss(self, batch, outputs):
        self.last_terms = super().loss(batch, outputs)
        return self.last_terms


class WithOwnAdam(PPO):
    capturable = True

    def setup(self):
        self.guess = torch.zeros(1, device=self.device, requires_grad=True)
        self.adam = torch.optim.Adam([self.guess], lr=0.1, foreach=False)

    def update(self, rollout):
        (self.guess - 1).square().sum().backward()
        self.adam.step()
        self.adam.zero_grad()
        return super().update(rollout)


@pytest.fixture(params=["pretend", pytest.param("cuda", marks=needs_a_gpu)])
def device(request, monkeypatch):
    if request.param == "cuda":
        yield "cuda"
        return
    adam = sys.modules[torch.optim.Adam.__module__]
    monkeypatch.setattr(adam, "_get_capturable_supported_devices", lambda **_: [PRETEND.type])
    with Pretending():
        yield PretendDevice()


def trained(algorithm, device, game="snake", options=SNAKES, recipe=None, changes=None, **method):
    """What was learnt and logged, and the updates in which Python has played and has learnt."""
    trainer = trainer_for(game, recipe or {}, None, algorithm, device, **options | method)
    played, learnt = set(), set()
    step, update = trainer.worlds.step, trainer.algorithm.update
    trainer.worlds.step = lambda *given: played.add(trainer.updates) or step(*given)
    trainer.algorithm.update = lambda rollout: learnt.add(trainer.updates) or update(rollout)
    for number in ALL:
        torch.manual_seed(number)
        trainer.batch.set_options(**(changes or {}).get(number, {}))
        trainer.update(1000)  # so few that the learning rate falls quickly
    del trainer.algorithm.update  # which no checkpoint could hold
    tensors = {k: v.cpu() for k, v in (trainer.all_tensors() | trainer.worlds.state_dict()).items()}
    rows = [{k: v for k, v in row.items() if k != "policy"} for row in trainer.metrics.rows()]
    return (tensors, rows), sorted(played), sorted(learnt)


@pytest.mark.parametrize(
    ("game", "options", "recipe"),
    [
        ("snake", SNAKES, CROWD),
        pytest.param("harvest", {"max_cycles": 7}, {"critic": "central"}, marks=EXHAUSTIVE),
        pytest.param("soccer", {"max_cycles": 7}, {"memory": "lstm"}, marks=EXHAUSTIVE),
    ],
)
def test_replays_learn_and_log_the_same(device, game, options, recipe):
    whole, playing, plain = (
        trained(algorithm, device, game, options, recipe)
        for algorithm in (PPO, Extended, WithOwnAct)
    )
    assert (whole[1:], playing[1:], plain[1:]) == (([0, 1], [0, 1]), ([0, 1], ALL), (ALL, ALL))
    torch.testing.assert_close([whole[0], playing[0]], [plain[0]] * 2, rtol=1e-4, atol=1e-5)


def test_a_graph_follows_the_options_and_is_made_anew_for_other_kernels(device):
    whole, plain = (trained(each, device, changes=LATE_SHAPING) for each in (PPO, WithOwnAct))
    assert whole[1] == [0, 1, 3, 4]
    torch.testing.assert_close(whole[0], plain[0], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("device", [pytest.param("cuda", marks=needs_a_gpu)], indirect=True)
def test_a_method_may_keep_a_tensor_with_a_gradient(device):
    kept, plain = (trained(each, device) for each in (Keeping, PPO))
    assert kept[1:] == ([0, 1], [0, 1])
    torch.testing.assert_close(kept[0], plain[0], rtol=1e-4, atol=1e-5)


def test_a_methods_own_adam_goes_on_counting_in_replays(device):
    (tensors, _), _, learnt = trained(WithOwnAdam, device)
    guess = torch.zeros(1, requires_grad=True)
    adam = torch.optim.Adam([guess], lr=0.1)
    for _ in ALL:
        guess.grad = 2 * (guess.detach() - 1)
        adam.step()
    assert (learnt, tensors["algorithm/adam/0/step"]) == ([0, 1], len(ALL))
    torch.testing.assert_close(tensors["algorithm/guess"], guess, rtol=1e-4, atol=1e-5)


def test_a_warm_up_comes_before_each_capture():
    events = []

    class Watched(PretendDevice):
        def warming_up(self):
            events.append("warm-up")
            return super().warming_up()

        def capture(self, work):
            events.append("capture")
            return super().capture(work)

    with Pretending():
        trained(PPO, Watched(), changes=LATE_SHAPING)
    assert events == ["warm-up", "capture"] * 2


def test_a_setting_that_moves_keeps_the_learning_out_of_the_graph(device):
    recipe = {"schedule": {"entropy": [0.1, 0, 1000]}}
    assert trained(PPO, device, recipe=recipe)[1:] == ([0, 1], ALL)


@EXHAUSTIVE
def test_a_network_of_ones_own_is_not_captured(device):
    assert trained(Plain, device, observation=Vector())[1:] == (ALL, ALL)
