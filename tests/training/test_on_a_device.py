"""The trainer on a pretend GPU: nothing is misplaced, and the host waits once for each update."""

import numpy as np
import pytest

from pz_gridworlds import ActionMask, Camera, Laser, Role, Vector, evaluate

from ..helpers import EXHAUSTIVE
from .helpers import SNAKES, TINY, Plain, checkpoints, train, trainer_for

# isort: split
import torch

from .pretend import PRETEND, PretendDevice, Pretending

ONE_READ = ["aten._to_copy.default"]
DISCS = {
    "roles": [Role("seer", observation=Vector()), Role("feeler", observation=Laser(beams=8))],
    "num_teams": 2,
    "action_mode": "continuous",
    "max_cycles": 6,
}
SENSORS = {"picture": Camera(1, 1, 1), "self": Vector(), "mask": ActionMask()}


@pytest.fixture
def pretending():
    with Pretending() as mode:
        yield mode


def test_the_pretence_notices_waits_and_misplaced_tensors(pretending):
    values = torch.arange(4.0, device=PRETEND)
    assert (values.sum() * torch.tensor(2.0)).device == PRETEND
    assert pretending.waits == []
    assert (float(values.sum()), len(values[values > 1]), bool(values.any())) == (6, 2, True)
    values.nonzero(), values.cpu(), torch.ones(3).to(PRETEND)
    assert len(pretending.waits) == 6
    with pytest.raises(RuntimeError, match="mixes"):
        values + torch.ones(4)


@pytest.mark.parametrize(
    ("game", "options", "recipe"),
    [
        ("snake", SNAKES, {"population": 2, "self_play": True, "window": 2, "memory": "mingru"}),
        ("snake", SNAKES, {"sharing": "none", "critic": "central", "optimiser": "muon"}),
        pytest.param("collision_avoidance", DISCS, {"memory": "lstm"}, marks=EXHAUSTIVE),
        pytest.param("lasertag", {"observation": SENSORS}, {"critic": "team"}, marks=EXHAUSTIVE),
    ],
)
def test_an_update_waits_only_to_read_its_figures(pretending, game, options, recipe):
    trainer = trainer_for(game, recipe, device=PretendDevice(), **options)
    trainer.update(10**6)
    before = {name: tensor.clone() for name, tensor in trainer.weights().items()}
    pretending.waits.clear()
    for _ in range(2):
        trainer.update(10**6)
    assert pretending.waits == 2 * ONE_READ
    assert trainer.batch.device == PRETEND
    assert not all(torch.equal(before[name], now) for name, now in trainer.weights().items())
    assert all(np.isfinite(row["policy_loss"]) for row in trainer.metrics.rows())


@EXHAUSTIVE
def test_so_does_a_network_of_ones_own(pretending):
    options = SNAKES | {"observation": Vector()}
    trainer = trainer_for("snake", {}, algorithm=Plain, device=PretendDevice(), **options)
    trainer.update(10**6)
    pretending.waits.clear()
    trainer.update(10**6)
    assert pretending.waits == ONE_READ


def test_a_run_moves_between_devices(tmp_path):
    with Pretending():
        first = train("snake", 100, tmp_path, device=PretendDevice(), recipe=TINY, **SNAKES)
    second = train("snake", first["steps"] + 1, tmp_path, resume=True)
    with Pretending():
        third = train("snake", second["steps"] + 1, tmp_path, resume=True, device=PretendDevice())
    assert first["steps"] < second["steps"] < third["steps"]
    assert len(evaluate("snake", tmp_path, episodes=1)["returns"]) == 4


def test_simulated_worlds_teach_what_the_cpus_do(tmp_path):
    for device in ("cpu", "cudasim"):
        train("snake", 200, tmp_path / device, device=device, recipe=TINY, **SNAKES)
    weights = (checkpoints.load(tmp_path / device)[1] for device in ("cpu", "cudasim"))
    torch.testing.assert_close(*weights, atol=0, rtol=0)


def test_worlds_that_cannot_move_are_refused(tmp_path):
    bots = {"agent_1": lambda seen: 0}
    with pytest.raises(ValueError, match=r'(?s)agent_1 runs in Python.*train.* device="cpu"'):
        train("lasertag", 10, tmp_path / "run", device="cudasim", bots=bots)
    assert not (tmp_path / "run").exists()


def test_on_another_kind_of_device_only_the_networks_run(pretending, caplog):
    trainer = trainer_for("lasertag", {"self_play": False}, device=PRETEND.type, max_cycles=6)
    trainer.update(10**6)
    assert (trainer.batch.device, trainer.device, trainer.steps) == (None, PRETEND, 64)
    assert "The worlds play on the CPU" in caplog.text
