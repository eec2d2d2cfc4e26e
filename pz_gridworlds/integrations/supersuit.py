"""SuperSuit's image wrappers in the order that works, and its vectors with sound seeds."""

from __future__ import annotations

import math
from functools import partial
from importlib.util import find_spec
from typing import Any

import cloudpickle
import numpy as np
from gymnasium import spaces
from pettingzoo.utils.wrappers import BaseParallelWrapper

from ..engine.definition.randomness import streams
from ..foundation import checks

if find_spec("supersuit") is None:
    raise ModuleNotFoundError(
        "This needs SuperSuit, which on Windows with Python 3.13 or later must be compiled. "
        "Install Microsoft's C++ Build Tools and run `pip install supersuit`, or use "
        "Python 3.12. A camera's own scale=, stack= and mode= need neither."
    )

import supersuit
from supersuit.vector import MakeCPUAsyncConstructor


def preprocess(env: Any, size: int = 42, grey: bool = False, stack: int = 4) -> Any:
    """Returns `env` with pictures of `size` × `size`, `grey` or not, and `stack` frames deep.

    A camera's own `scale` and `stack` are much faster, where a whole factor will do.
    """
    size = checks.whole_number("size", size, 1, checks.MAX_IMAGE_SIDE)
    stack = checks.whole_number("stack", stack, 1, 64)
    if hasattr(env, "num_worlds"):
        raise TypeError("SuperSuit cannot wrap a batch. Use the camera's scale= and stack=.")
    channels = {_channels(env.observation_space(agent), agent) for agent in env.possible_agents}
    if checks.truth("grey", grey) and channels != {1}:
        if 1 in channels:
            raise ValueError("For grey=True, give all roles' cameras the same mode")
        env = supersuit.color_reduction_v0(env, "full")
        env = supersuit.observation_lambda_v0(env, lambda picture, _: picture[..., None])
    env = supersuit.resize_v1(env, size, size, linear_interp=False)  # keeps the palette
    if stack > 1:
        env = supersuit.frame_stack_v2(env, stack)
    # The stack is one array, which SuperSuit overwrites at every step.
    return supersuit.observation_lambda_v0(env, lambda picture, _: picture.copy())


def vector_env(
    env: Any,
    copies: int,
    *,
    seed: int | None = None,
    num_cpus: int = 0,
    base_class: str = "gymnasium",
) -> Any:
    """What `concat_vec_envs_v1` gives, from a `parallel_env`. Each copy plays its own episodes.

    After `reset(seed=s)`, copy `k` plays the episodes of the seed `s + k`.

    Args:
        env: The environment.
        copies: How many there are of it.
        seed: Decides all their episodes.
        num_cpus: How many processes share them. With 0, this one does.
        base_class: As for `concat_vec_envs_v1`.

    Returns:
        The vector environment.
    """
    copies = checks.whole_number("copies", copies, 1, np.inf)
    checks.one_of("base_class", base_class, ("gymnasium", "stable_baselines3"))
    if not env.unwrapped.options.fixed_roster:
        raise ValueError("A vector needs every agent in every step: use fixed_roster=True")
    single = supersuit.pettingzoo_env_to_vec_env_v1(env)
    seeds = streams(seed, copies).view(np.uint64).tolist()
    processes = min(checks.whole_number("num_cpus", num_cpus, 0, np.inf), copies)
    # To a seed, SuperSuit adds a copy's process and its place there, and such sums repeat.
    pickled, share = cloudpickle.dumps(env), math.ceil(copies / max(processes, 1))
    makers = [partial(_copy, pickled, s, k - sum(divmod(k, share))) for k, s in enumerate(seeds)]
    joined = MakeCPUAsyncConstructor(processes)
    envs = joined(makers, single.observation_space, single.action_space)
    if base_class == "gymnasium":
        return envs
    from supersuit.vector.sb3_vector_wrapper import SB3VecEnvWrapper

    return SB3VecEnvWrapper(envs)


class _ShiftedSeeds(BaseParallelWrapper[Any, Any, Any]):
    def __init__(self, env: Any, shift: int) -> None:
        super().__init__(env)
        self._shift = shift

    def reset(self, seed: int | None = None, options: Any = None) -> Any:
        return super().reset(None if seed is None else seed + self._shift, options)


def _copy(pickled: bytes, first_seed: int, shift: int) -> Any:
    env = cloudpickle.loads(pickled)
    env.reset(seed=first_seed)
    return supersuit.pettingzoo_env_to_vec_env_v1(_ShiftedSeeds(env, shift))


def _channels(space: Any, agent: str) -> int:
    is_picture = isinstance(space, spaces.Box) and space.dtype == np.uint8
    if not is_picture or space.shape[2:] not in ((1,), (3,)):
        raise ValueError(
            f"SuperSuit's image wrappers need one unstacked picture, but {agent} observes {space}. "
            "Use observation=Camera(), or give each camera of a dict its own scale= and stack=."
        )
    return int(space.shape[2])
