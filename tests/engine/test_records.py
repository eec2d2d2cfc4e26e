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


@pytest.mark.parametrize(
    ("owner", "declaration", "message"),
    [
        ("agent", "bag: Info[Span[Byte]]", "Player.bag: an Info or Event is one"),
        ("agent", "bag: Event[IntList]", "Player.bag: an Info or Event is one"),
        ("agent", "mood: Info[Literal['calm', 'cross']]", "Player.mood: an Info"),
        ("agent", "bag: Span[Info[int]]", "Player.bag is a"),
        ("agent", "bag: Scratch[Span[int]]", "Player.bag: only a world has Scratch"),
        ("agent", "energy: int = 10", "Player.energy: every field starts as zero, not 10"),
        ("agent", "score: int", "Player.score: its base class has a different field"),
        ("agent", "level: Literal[1, 2]", "Player.level: a Literal lists strings"),
        ("agent", "world_done: Info[bool]", "'world_done' of its own"),
        ("world", "raining: Event[bool]", "Room.raining: infos are reported for each agent"),
        ("world", "limit: Shared[int]", "Room.limit: Shared and Scratch apply to a Span"),
        ("world", "bag: Shared[IntList]", "Room.bag: a Shared field never changes"),
    ],
)
def test_an_annotation_that_would_be_misread_is_refused(tmp_path, owner, declaration, message):
    with pytest.raises((TypeError, RuntimeError), match=message):
        written(tmp_path, **{owner: declaration}).parallel_env()
