"""`check_game`: what every game must do, as a test that its author can run."""

from __future__ import annotations

import json
import pickle
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from . import registry
from .engine.game import Game
from .engine.options import Options
from .environments.batch import BatchEnv
from .environments.factories import Factories, register
from .environments.parallel import GameEnv, TurnEnv


def check_game(game: Game | Factories | str, *, steps: int = 100, **options: Any) -> None:
    """Play `steps` random steps in every way the engine can, and see that they agree.

    Raises AssertionError, naming the check that failed. Registers the game.
    """
    game = registry.find(game.name if isinstance(game, Factories) else game)
    register(game)
    chosen = game.make_options(**options)
    # Interpreted first: there, an index out of range raises instead of corrupting memory.
    with _check("the rules run in the interpreter"):
        interpreted = _play(GameEnv(game, chosen, compiled=False), steps)
    with _check("compiled and interpreted runs agree"):
        env = GameEnv(game, chosen)
        compiled = _play(env, steps)
        _assert_close(compiled, interpreted)
    with _check("a seed replays its episodes"):
        np.testing.assert_equal(_play(env, steps), compiled)
    with _check("a pickled environment plays on as a twin"):
        twin = pickle.loads(pickle.dumps(env))
        np.testing.assert_equal(_play(twin, steps, seed=None), _play(env, steps, seed=None))
    with _check("world 0 of a batch equals the single environment"):
        _compare_with_batch(game, chosen, steps)
    with _check("a scene survives JSON and a reset"):
        scene = env.scene()
        env.reset(options={"scene": json.loads(json.dumps(scene))})
        _assert_close(env.scene(), scene)
    with _check("PettingZoo's API tests pass"):
        _run_api_tests(game, chosen, steps)


@contextmanager
def _check(claim: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise AssertionError(f"Failed to show that {claim}: {error!r}") from error


def _play(env: GameEnv, steps: int, seed: int | None = 0) -> list[Any]:
    """Restarts whenever an episode ends. Without a seed, it goes on from where `env` is."""
    for index, agent in enumerate(env.possible_agents):
        env.action_space(agent).seed(index)
    history: list[Any] = [] if seed is None else [env.reset(seed=seed)]
    for _ in range(steps):
        result = env.step({agent: env.action_space(agent).sample() for agent in env.agents})
        for agent, seen in result[0].items():
            assert env.observation_space(agent).contains(seen), f"{agent} sees outside its space"
        history += [result, env.scene(), env.state()]
        if not env.agents:
            history.append(env.reset())
    return history


def _compare_with_batch(game: Game, options: Options, steps: int) -> None:
    env, batch = GameEnv(game, options), BatchEnv(game, options, num_worlds=5, num_threads=2)
    env.reset(seed=0)
    batch.reset(seed=0)
    rng = np.random.default_rng(0)

    def of_world_zero(arrays: Any) -> dict[str, Any]:
        names = batch.agent_names
        pairs = [(names[r], arrays[r]) for r in names] if options.roles else [(names, arrays)]
        return {
            a: value for agents, array in pairs for a, value in zip(agents, array[0], strict=True)
        }

    for _ in range(steps):
        actions = batch.sample_actions(rng)
        rewards = env.step(of_world_zero(actions))[1]
        batched = of_world_zero(batch.step(actions)[1])
        _assert_close(rewards, {agent: batched[agent] for agent in rewards})
        if not env.agents:
            env.reset()
        np.testing.assert_equal(batch.scene(0), env.scene())


def _run_api_tests(game: Game, options: Options, steps: int) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # PettingZoo's, about its own games
        from pettingzoo.test import api_test, parallel_api_test

    parallel_api_test(GameEnv(game, options), num_cycles=steps)
    if not options.roles:  # it warns about roles whose spaces differ, and may crash on them
        api_test(TurnEnv(GameEnv(game, options)), num_cycles=steps)


def _assert_close(first: Any, second: Any) -> None:
    """Compiled and interpreted trigonometry may differ in the last digits."""
    if isinstance(first, dict):
        assert first.keys() == second.keys(), f"{list(first)} is not {list(second)}"
        first, second = list(first.values()), [second[key] for key in first]
    if isinstance(first, list | tuple):
        for pair in zip(first, second, strict=True):
            _assert_close(*pair)
    elif np.asarray(first).dtype.kind == "f":
        np.testing.assert_allclose(first, second, rtol=1e-5, atol=1e-5)
    else:
        np.testing.assert_equal(first, second)
