"""The letters of maps."""

from dataclasses import replace

import pytest

from pz_gridworlds import register, registry
from pz_gridworlds.engine import Kind, Look

from ..helpers import make
from .games import written


def ground(env):
    env.reset(seed=0)
    return env.state()[..., 1].tolist()


def test_a_kinds_letter_places_it(tmp_path):
    assert ground(written(tmp_path).parallel_env())[1:3] == [[1, 0, 3, 0, 1], [1, 0, 4, 0, 1]]


def test_so_does_that_of_a_kind_that_a_variant_adds():
    harvest = registry.find("harvest")
    look = Look((*harvest.look.kinds, Kind("key", (1, 2, 3), "dot", "k")))
    keys = register(replace(harvest, name="keys", look=look))
    assert ground(keys.parallel_env(map=["PkA"], num_agents=1)) == [[0, 9, 3]]


def test_the_released_games_read_no_further_letters():
    with pytest.raises(ValueError, match="letters '%', '-', 'o', '~'"):
        make("harvest", map=["Po~%-"], num_agents=1)


@pytest.mark.parametrize("game", ["harvest", "collision_avoidance"])
def test_a_games_own_map_may_have_no_unknown_letter_either(game):
    with pytest.raises(ValueError, match="map 'typo' has the letters 'a'"):
        replace(registry.find(game), name="mine", maps={"typo": ["..a"]})
