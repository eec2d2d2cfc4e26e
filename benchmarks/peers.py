"""Times one peer suite, and prints its world steps per second. `compare.py` runs this."""

import sys
import time
from collections.abc import Callable

import numpy as np

Round = tuple[Callable[[], object], int]  # some work, and the world steps in it


def jaxmarl() -> Round:
    return _jaxmarl("MPE_simple_spread_v3", 1024, num_agents=4, num_landmarks=4)


def jaxmarl_overcooked(worlds: int = 1024) -> Round:
    return _jaxmarl("overcooked", worlds)


def _jaxmarl(name: str, worlds: int, steps: int = 50, **options: int) -> Round:
    import jax
    from jaxmarl import make

    env = make(name, **options)
    keys = jax.random.split(jax.random.PRNGKey(0), worlds)
    _, start = jax.vmap(env.reset)(keys)
    actions = {agent: np.random.randint(5, size=(steps, worlds)) for agent in env.agents}

    def step(state, chosen):  # type: ignore[no-untyped-def]
        observations, state, *_ = jax.vmap(env.step)(keys, state, chosen)
        return state, observations

    scan, actions = jax.jit(lambda *given: jax.lax.scan(step, *given)), jax.device_put(actions)
    return lambda: jax.block_until_ready(scan(start, actions)), worlds * steps


def vmas() -> Round:
    import torch
    import vmas

    torch.set_num_threads(1)
    env = vmas.make_env("navigation", num_envs=1024, n_agents=4)
    actions = [env.get_random_actions() for _ in range(20)]
    return lambda: [env.step(each) for each in actions], 1024 * 20


def pogema() -> Round:
    from pogema import GridConfig, pogema_v0

    return _parallel(pogema_v0(GridConfig(num_agents=8, size=16, integration="PettingZoo")))


def mpe2() -> Round:
    from mpe2 import simple_spread_v4

    return _parallel(simple_spread_v4.parallel_env(N=4))


def lbforaging() -> Round:
    """The default task of `foraging_v0`."""
    return _gymnasium("lbforaging:Foraging-8x8-2p-2f-v3")


def rware() -> Round:
    """The default task of `warehouse_v0`."""
    return _gymnasium("rware:rware-tiny-2ag-v2")


def overcooked(steps: int = 400) -> Round:
    """The default task of `kitchen_v0`, with the same observation."""
    np.Inf = np.inf  # type: ignore[attr-defined]  # NumPy 2 has dropped that name
    from overcooked_ai_py.mdp.actions import Action
    from overcooked_ai_py.mdp.overcooked_mdp import OvercookedGridworld

    kitchen = OvercookedGridworld.from_layout_name("cramped_room")
    chosen = np.random.randint(len(Action.ALL_ACTIONS), size=(steps, 2))
    actions = [tuple(Action.ALL_ACTIONS[index] for index in pair) for pair in chosen]

    def work() -> None:
        state = kitchen.get_standard_start_state()
        for each in actions:
            state, _ = kitchen.get_state_transition(state, each)
            kitchen.lossless_state_encoding(state)

    return work, steps


def _gymnasium(name: str, steps: int = 2000) -> Round:
    """Without Gymnasium's wrappers."""
    import gymnasium

    env = gymnasium.make(name).unwrapped
    env.reset()
    actions = [env.action_space.sample() for _ in range(steps)]

    def work() -> None:
        for each in actions:
            _, _, terminated, truncated, _ = env.step(each)
            if terminated or truncated:
                env.reset()

    return work, steps


def _parallel(env, steps: int = 500) -> Round:  # type: ignore[no-untyped-def]
    env.reset()
    actions = [{a: env.action_space(a).sample() for a in env.possible_agents} for _ in range(steps)]

    def work() -> None:
        for each in actions:
            _, _, terminated, truncated, _ = env.step(each)
            if all(terminated.values()) or all(truncated.values()):
                env.reset()

    return work, steps


if __name__ == "__main__":
    peers = jaxmarl, jaxmarl_overcooked, vmas, pogema, mpe2, lbforaging, rware, overcooked
    work, steps = {peer.__name__: peer for peer in peers}[sys.argv[1]](*map(int, sys.argv[2:]))
    times = []
    for _ in range(8):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    print(steps / min(times))
