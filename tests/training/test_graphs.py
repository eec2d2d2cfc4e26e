"""Updates from a CUDA graph are those that Python would have made."""

import pytest

from pz_gridworlds import Vector

from ..helpers import EXHAUSTIVE
from .helpers import SNAKES, Plain, trainer_for

# isort: split
import torch

from pz_gridworlds.training import PPO

from ..devices.settings import needs_a_gpu
from .pretend import PretendDevice, Pretending

ALL = list(range(6))  # updates
CROWD = {"population": 2, "self_play": True, "window": 2, "memory": "mingru", "optimiser": "muon"}
# For shaping, which begins in update 3, the worlds need another kernel.
LATE_SHAPING = {3: {"inequity_alpha": 2.0}, 5: {"inequity_alpha": 4.0, "max_cycles": 4}}


class Extended(PPO):
    pass


class WithOwnAct(PPO):
    def act(self, outputs):
        return super().act(outputs)


@pytest.fixture(params=["pretend", pytest.param("cuda", marks=needs_a_gpu)])
def device(request):
    if request.param == "cuda":
        yield "cuda"
        return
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


def test_a_setting_that_moves_keeps_the_learning_out_of_the_graph(device):
    recipe = {"schedule": {"entropy": [0.1, 0, 1000]}}
    assert trained(PPO, device, recipe=recipe)[1:] == ([0, 1], ALL)


@EXHAUSTIVE
def test_a_network_of_ones_own_is_not_captured(device):
    assert trained(Plain, device, observation=Vector())[1:] == (ALL, ALL)
