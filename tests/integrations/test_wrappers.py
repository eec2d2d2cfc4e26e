"""Every wrapper of SuperSuit and PettingZoo, on each game whose spaces it fits."""

import inspect

import numpy as np
import pytest
from pettingzoo.utils import wrappers

from pz_gridworlds import ActionMask, Camera, Vector

from ..helpers import GAMES, ROOT, few, module
from .reference import options_for

pytest.importorskip("supersuit", reason="is not installed on every platform")

import supersuit

PICTURES, NUMBERS = {"observation": Camera()}, {"observation": Vector(scaled=True)}
BOXES = NUMBERS | {"action_mode": "continuous"}
MASKS = {"observation": {"observation": Vector(), "action_mask": ActionMask()}}

# By a word of their names: the options that they need, and their arguments.
NEEDS = {
    "color": (PICTURES, ()),
    "resize": (PICTURES, (8, 8)),
    "clipactions": (BOXES, ()),
    "clipoutofbounds": (BOXES, ()),
    "scaleaction": (BOXES, (0.5,)),
    "rescale": (NUMBERS, ()),
    "nanzeros": (BOXES, ()),
    "nannoop": (NUMBERS, (0,)),
    "delay": (NUMBERS, (2,)),
    "dtype": (PICTURES, (np.float32,)),
    "frameskip": (NUMBERS, (4,)),
    "maxobservation": (PICTURES, (2,)),
    "multiepisode": (NUMBERS, (2,)),
    "reshape": (PICTURES, ((15, 45),)),
    "sticky": (NUMBERS, (0.5,)),
    "illegal": (MASKS, (-1,)),
    "actionlambda": (NUMBERS, (lambda action, space: action, lambda space: space)),
    "observationlambda": (NUMBERS, (lambda seen, space: seen,)),
    "rewardlambda": (NUMBERS, (abs,)),
    "recordvideo": (NUMBERS | {"render_mode": "rgb_array"}, ("videos",)),
    "capturestdout": (NUMBERS | {"render_mode": "human"}, ()),
}
# By name: the steps that it adds to an episode of any game.
BROKEN = {"black_death_v3": 1}


def all_wrappers():
    for name in dir(supersuit):
        if name[-1].isdigit() and "vec" not in name:  # vectors have tests of their own
            yield from ((name, getattr(supersuit, name), api) for api in ("parallel_env", "env"))
    for name, wrapper in inspect.getmembers(wrappers, inspect.isclass):
        is_parallel = issubclass(wrapper, wrappers.BaseParallelWrapper)
        yield name, wrapper, "parallel_env" if is_parallel else "env"


def sample(env, agent, seen):
    mask = seen["action_mask"] if isinstance(seen, dict) else None
    return env.action_space(agent).sample(mask)


def play_in_parallel(env):
    seen, steps = env.reset(seed=0)[0], 0
    while env.agents and steps < 100:
        seen, steps = env.step({a: sample(env, a, seen[a]) for a in env.agents})[0], steps + 1
        assert all(env.observation_space(a).contains(seen[a]) for a in seen)
    return steps


def play_in_turns(env):
    env.reset(seed=0)
    steps = 0
    for agent in env.agent_iter(1000):
        seen, _, *flags, _ = env.last()
        env.step(None if any(flags) else sample(env, agent, seen))
        steps += agent == env.possible_agents[0] and not any(flags)
    return steps


def cases():
    for name, wrapper, api in all_wrappers():
        words = name.lower().replace("_", "")
        options, arguments = next((v for k, v in NEEDS.items() if k in words), (NUMBERS, ()))
        games = [
            g for g in GAMES if options.keys() <= {"render_mode", *module(g).GAME.options.names()}
        ]
        for game in games:  # a wrapper's code is the same for all, so the first one tries it
            values = name, wrapper, arguments, game, api, options
            yield pytest.param(*values, id=f"{name}-{api}-{game}", marks=few(games[0]))


@pytest.mark.parametrize(("name", "wrapper", "arguments", "game", "api", "options"), list(cases()))
def test_it_plays_an_episode_to_its_end(
    name, wrapper, arguments, game, api, options, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    short = {"max_cycles": 2} if "render_mode" in options else {}
    env = wrapper(getattr(module(game), api)(**options_for(game) | options | short), *arguments)
    steps = (play_in_parallel if api == "parallel_env" else play_in_turns)(env)
    most = 12 * (2 if "MultiEpisode" in name else 1) + BROKEN.get(name, 0)
    assert 0 < steps <= most
    assert not env.agents
    env.close()


def test_the_manual_names_the_broken_ones():
    manual = (ROOT / "docs" / "integrations.md").read_text(encoding="utf-8")
    assert [name for name in BROKEN if f"`{name}`" not in manual] == []
