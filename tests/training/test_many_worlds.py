"""On a GPU, a long run gets more worlds and larger minibatches."""

import pytest

from pz_gridworlds import Camera

from .helpers import train

# isort: split
from pz_gridworlds.training import run, starting

USUAL = 160, 2560  # Harvest's, whose rollout has 160 × 32 × 5 = 25,600 agent steps


@pytest.fixture
def sizes(monkeypatch):
    """Those with which `train` would start, on a device that need not exist."""
    monkeypatch.setattr(run, "checked_device", str)
    monkeypatch.setattr(run, "carry_out", lambda request, *_, **__: starting.settled(request)[1])

    def of(steps, device="cuda", **keywords):
        recipe = train("harvest", steps, "unused", device=device, **keywords)
        return recipe.worlds, recipe.minibatch_size

    return of


@pytest.mark.parametrize(
    ("steps", "factor"),
    [(1, 1), (25_600 * 400 - 1, 1), (25_600 * 400, 2), (50_000_000, 8), (10**12, 32)],
)
def test_they_double_while_the_run_keeps_200_updates(sizes, steps, factor):
    assert sizes(steps) == sizes(steps, "cuda:1") == (160 * factor, 2560 * factor)


def test_other_devices_and_chosen_sizes_are_left_alone(sizes):
    assert sizes(10**9, "cpu") == sizes(10**9, "cudasim") == USUAL
    assert sizes(10**9, recipe={"worlds": 10}) == (10, 2560)
    assert sizes(10**9, recipe={"minibatch_size": 10}) == (160, 10)
    assert sizes(10**9, recipe={"schedule": {"batch_size": [8, 16, 100]}}) == USUAL


def test_a_rollout_of_large_pictures_stays_within_a_gibibyte(sizes):
    # 25,600 pictures of 45 × 45 × 3 bytes take 156 MB, and as many again for the final ones.
    assert sizes(10**12, observation=Camera(scale=3)) == (320, 5120)
