"""What plain `parallel_env` gives, for each adapter to be compared with."""

import numpy as np

from ..helpers import make, one_array

SHORT = {"max_cycles": 12}
EARLY_DEATHS = {"respawn_mode": "all", "height": 12, "width": 12}


def options_for(game):
    return SHORT | one_array(game) | (EARLY_DEATHS if game == "snake" else {})


def episodes(game, count=3, seed=5, **options):
    """For each episode, its first observations and its steps.

    A step is actions, observations, rewards, terminations and truncations, in seat order.
    """
    env, rng = (
        make(game, fixed_roster=True, **options_for(game) | options),
        np.random.default_rng(0),
    )
    for episode in range(count):
        first, steps = list(env.reset(seed=None if episode else seed)[0].values()), []
        while env.agents:
            actions = rng.integers(env.action_space("agent_0").n, size=len(env.agents))
            results = env.step(dict(zip(env.agents, actions, strict=True)))
            steps.append((actions, *(list(result.values()) for result in results[:4])))
        yield first, steps


def assert_same_step(found, observations, rewards, *flags):
    np.testing.assert_equal(np.asarray(found[0]), np.asarray(observations))
    np.testing.assert_allclose(found[1], rewards, rtol=1e-6)
    assert [np.asarray(each).tolist() for each in found[2:]] == list(flags)
