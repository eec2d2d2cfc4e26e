"""A sound checkpoint is never called damaged for what the process that opens it lacks."""

import pytest

from pz_gridworlds import Vector, load_policy

from .helpers import SHORT, checkpoints, train

# isort: split
import torch

from pz_gridworlds.training import PPO


@pytest.fixture
def run(tmp_path):
    train("harvest", 10, tmp_path, observation=Vector(), **SHORT)
    return tmp_path


def edited(run, edit):
    saved, tensors = checkpoints.load(run)
    edit(saved, tensors)
    checkpoints.save(run / checkpoints.LATEST, saved, tensors)
    return run


@pytest.mark.parametrize(
    ("sensor", "message"),
    [
        ({"$type": "Sonar"}, "class 'Sonar' is not defined here. Import"),
        ({"$type": "Vector", "pitch": 2}, "class Vector refuses its stored fields.*pitch"),
    ],
)
def test_a_class_that_is_missing_or_has_changed(run, sensor, message):
    edited(run, lambda saved, _: saved["options"].update(observation=sensor))
    for opening in (load_policy, lambda run: train("harvest", 999, run, resume=True)):
        with pytest.raises(ValueError, match=message) as raised:
            opening(run)
        assert "damaged" not in str(raised.value)


class Own(PPO):
    pass


@pytest.mark.parametrize("algorithm", [PPO, Own])
def test_a_full_gpu_on_resuming(tmp_path, monkeypatch, algorithm):
    def run_out(self):
        raise torch.OutOfMemoryError("CUDA out of memory")

    train("harvest", 10, tmp_path, algorithm=algorithm, **SHORT)
    monkeypatch.setattr(algorithm, "setup", run_out)
    with pytest.raises(torch.OutOfMemoryError):
        train("harvest", 999, tmp_path, algorithm=algorithm, resume=True)


def test_too_little_memory_to_read_it(run, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "clone", lambda _: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(MemoryError, match="Out of memory"):
        load_policy(run)


def test_an_optimiser_that_does_not_fit_is_named(run):
    (key,) = (name for name in checkpoints.load(run)[1] if name.endswith("head.bias/exp_avg"))
    edited(run, lambda _, tensors: tensors.update({key: torch.zeros(1)}))
    with pytest.raises(ValueError, match=r"optimiser has no head\.bias/exp_avg shaped"):
        train("harvest", 999, run, resume=True)
