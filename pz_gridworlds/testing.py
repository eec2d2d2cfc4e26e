"""`check_game`: what every game must do, as a test that its author can run."""

from __future__ import annotations

import json
import pickle
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from . import extras, registry
from .engine.core.diagnosis import RaceError, RulesError
from .engine.core.mistakes import blamed_on_traceback
from .engine.definition.game import Game
from .engine.definition.options import Options
from .engine.plane import PlaneGame
from .engine.runtime.simulation import Simulation, simulation_of
from .environments.batch import BatchEnv
from .environments.factories import Factories, make_batch, register
from .environments.parallel import GameEnv, TurnEnv

_STRETCH = 10  # steps between scenes


def check_game(
    game: Game | Factories | str, *, steps: int = 100, device: str | None = None, **options: Any
) -> None:
    """Play `steps` random steps in every way the engine can, and see that they agree.

    Args:
        game: A game, its factories or its name. It gets registered.
        steps: The length of each check.
        device: With `"cudasim"`, the GPU's kernels must also play the CPU's episodes, and their
            threads must not race. With `"cuda"`, a real GPU must play them.
        **options: The game's options, such as the sensors to check.

    Raises:
        AssertionError: It names the check that failed, and any line of the rules.
    """
    game = registry.find(game.name if isinstance(game, Factories) else game)
    register(game)
    chosen = game.make_options(**options)
    game = replace(game, unchecked=False) if game.unchecked else game
    with _check("the rules run in the interpreter and compiled, and that the runs agree"):
        env = GameEnv(game, chosen)
        compiled = _play(env, steps)  # first, since the interpreter never leaves an endless loop
        _assert_close(compiled, _play(GameEnv(game, chosen, compiled=False), steps))
    for bot in game.bots:
        with _check(f"the bot {bot!r} runs without a mistake"):
            _watch(game, chosen, bot, steps)
    with _check("a seed replays its episodes"):
        np.testing.assert_equal(_play(env, steps), compiled)
    with _check("a pickled environment plays on as a twin"):
        twin = pickle.loads(pickle.dumps(env))
        np.testing.assert_equal(_play(twin, steps, seed=None), _play(env, steps, seed=None))
    with _check("world 0 of a batch equals the single environment"):
        _compare_with_batch(game, chosen, steps)
    with _check("a scene holds the whole position, through JSON and a reset"):
        _compare_with_scenes(game, chosen, steps)
    with _check("PettingZoo's API tests pass"):
        _run_api_tests(game, chosen, steps)
    if device is not None:
        with _check(f"{device} plays the CPU's episodes, with no race between its threads"):
            compare_with_device(game, chosen, device, steps)


def compare_with_device(
    game: Game, options: Options, device: str, steps: int, worlds: int = 3
) -> None:
    """Every result of every step, through restarts. Numbers on the plane may differ by 1e-5."""
    extras.require("train", "torch")
    from .engine.runtime.devices.simulator import Simulator

    options = replace(options, max_cycles=min(options.max_cycles or steps, max(steps // 3, 1)))
    checked = Simulator(check_races=True) if device == "cudasim" else device
    keywords = {"num_worlds": worlds, "return_state": True}
    cpu, other = (make_batch(game, options, device=each, **keywords) for each in ("cpu", checked))
    assert_same = _assert_close if isinstance(game, PlaneGame) else np.testing.assert_equal
    assert_same(_on_host(other.reset(seed=0)), _on_host(cpu.reset(seed=0)))
    for step in range(steps):
        assert_same(*(_on_host(batch.step(batch.sample_actions(step))) for batch in (other, cpu)))
    assert_same(other.scene(worlds - 1), cpu.scene(worlds - 1))


def _on_host(results: Any) -> Any:
    if isinstance(results, dict):
        return {name: _on_host(value) for name, value in results.items()}
    return list(map(_on_host, results)) if isinstance(results, tuple) else results.cpu().numpy()


@contextmanager
def _check(claim: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        reason = str(error)
        if not isinstance(error, RulesError | RaceError):
            reason = "".join(traceback.format_exception_only(blamed_on_traceback(error))).strip()
        raise AssertionError(f"Failed to show that {claim}:\n{reason}") from error


def _play(env: GameEnv, steps: int, seed: int | None = 0) -> list[Any]:
    """Restarts whenever an episode ends. Without a seed, it goes on from where `env` is."""
    _seed_actions(env)
    history: list[Any] = [] if seed is None else [env.reset(seed=seed)]
    for _ in range(steps):
        result = env.step({agent: env.action_space(agent).sample() for agent in env.agents})
        for agent, seen in result[0].items():
            assert env.observation_space(agent).contains(seen), f"{agent} sees outside its space"
        env.check_consistency()
        history += [result, env.scene(), env.state()]
        if not env.agents:
            # A pickled twin draws its later episodes anew, unless they are seeded.
            history.append(env.reset(seed=len(history) if seed is None else None))
    return history


def _seed_actions(env: GameEnv) -> None:
    for index, agent in enumerate(env.possible_agents):
        env.action_space(agent).seed(index)


def _watch(game: Game, options: Options, bot: str, steps: int) -> None:
    """The bot in every seat."""
    seated = replace(options, bots={seat.name: bot for seat in options.all_seats})
    sim = Simulation(game, seated)
    sim.reset(0)
    for _ in range(steps):
        if sim.step():
            sim.reset()
        sim.check_consistency()


def _compare_with_scenes(game: Game, options: Options, steps: int) -> None:
    """A twin that starts from a scene must play on as the original does."""
    options = replace(options, bots=None)  # bots keep notes
    env, twin = GameEnv(game, options), GameEnv(game, options)
    env.reset(seed=0)
    _seed_actions(env)
    for start in range(0, steps, _STRETCH):
        scene = env.scene()
        twin.reset(seed=start + 1, options={"scene": json.loads(json.dumps(scene))})
        _assert_close(twin.scene(), scene)
        ours, theirs = simulation_of(env), simulation_of(twin)
        for name in ("stream", "time"):  # no part of a scene, by design
            theirs.worlds.rows[name] = ours.worlds.rows[name]
        for name in ("score", "bot", "action", "sits_out"):
            theirs.agents[name] = ours.agents[name]
        twin.agents = env.agents
        for _ in range(_STRETCH):
            actions = {agent: env.action_space(agent).sample() for agent in env.agents}
            _assert_close(twin.step(actions)[1:], env.step(actions)[1:])
            _assert_close([twin.scene(), twin.state()], [env.scene(), env.state()])
        if not env.agents:
            env.reset()


def _compare_with_batch(game: Game, options: Options, steps: int) -> None:
    env, batch = GameEnv(game, options), BatchEnv(game, options, num_worlds=5, num_threads=2)
    env.reset(seed=0)
    batch.reset(seed=0)
    rng = np.random.default_rng(0)

    def of_world_zero(arrays: Any) -> dict[str, Any]:
        names: Any = batch.agent_names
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
