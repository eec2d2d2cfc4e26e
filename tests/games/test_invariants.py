"""`check_consistency` notices a world that has been spoilt."""

import pytest

from pz_gridworlds.engine.runtime.simulation import simulation_of

from ..helpers import make_batch, module


def onto_the_first(w):
    w.agents[1].px, w.agents[1].py, w.time = w.agents[0].px, w.agents[0].py, 1


@pytest.mark.parametrize(
    ("game", "spoil", "claim"),
    [
        ("snake", lambda w: setattr(w, "food_count", 9), "count of food"),
        ("snake", lambda w: w.bodies.__setitem__(w.agents[0].tail, 0), "unbroken snakes"),
        ("snake", lambda w: w.ground.__setitem__(w.agents[0].cell, 1), "bare floor"),
        ("lasertag", lambda w: setattr(w.agents[1], "hp", 0), "health left"),
        ("lasertag", lambda w: setattr(w.agents[1], "cell", w.agents[0].cell), "cell to itself"),
        ("harvest", lambda w: setattr(w.agents[1], "away", 3), "timed out"),
        ("harvest", lambda w: w.ground.__setitem__(w.cells[50], 99), "the look's kinds"),
        ("cleanup", lambda w: setattr(w, "waste_count", 0), "count of waste"),
        ("collision_avoidance", onto_the_first, "touches another"),
        ("collision_avoidance", lambda w: setattr(w.agents[0], "status", "goal"), "play on"),
    ],
)
def test_a_broken_invariant_is_named_with_its_world(game, spoil, claim):
    batch = make_batch(game)
    batch.reset(seed=0)
    batch.check_consistency()
    spoil(simulation_of(batch).worlds[2])
    with pytest.raises(AssertionError, match=f"world 2 .* {claim}"):
        batch.check_consistency()


def test_the_turn_taking_form_has_it_too():
    with pytest.raises(RuntimeError, match=r"reset\(\) before check_consistency"):
        module("snake").env().check_consistency()
