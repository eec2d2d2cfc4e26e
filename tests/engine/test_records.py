"""A game's state: how long each field lives, and which annotations mean something."""

import pytest

from pz_gridworlds.environments.parallel import GameEnv

from ..helpers import play
from .games import written

COUNT = "agent.bag[2] += 1; agent.reward = agent.bag[2]"
APPEND = "agent.bag.append(7); agent.reward = len(agent.bag)"


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize(
    ("parts", "rewards"),
    [
        ({"agent": "bag: Span[int]", "step": COUNT}, [1, 2]),
        ({"agent": "bag: IntList", "step": APPEND}, [1, 2]),
        ({"world": "bag: Span[float]", "step": "w.bag[2] += 1; agent.reward = w.bag[2]"}, [1, 3]),
        ({"agent": "bag: PerStep[Span[Byte]]", "step": COUNT}, [1, 1]),
    ],
)
def test_a_span_lasts_an_episode_or_a_step(tmp_path, parts, rewards, compiled):
    made = written(tmp_path, **parts).parallel_env(max_cycles=2)
    env = GameEnv(made.game, made.options, compiled=compiled)
    for _ in range(3):
        env.reset()
        assert [result[1]["agent_0"] for result in play(env, 2)] == rewards
