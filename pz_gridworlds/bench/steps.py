"""What a step costs, through each of the public interfaces."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ..engine.definition.game import Game
from ..engine.runtime.simulation import simulation_of
from ..engine.sensors.images import Camera
from ..environments.factories import Factories
from .timing import Work, best_times

Round = tuple[Work, int, int]  # and the world steps and agent steps in it

WORLDS = 256
_YARDSTICK_SHAPE, _COPIES = (WORLDS, 5, 15, 15, 3), 200
_SIMULATED_STEPS = 10  # its speed says nothing of a GPU's
_ROUND = 256_000  # world steps: at 256 worlds, a whole episode of 1,000 steps


def batch_work(
    game: Game,
    worlds: int,
    threads: int = 1,
    seed: int | None = 0,
    in_place: bool = False,
    **options: Any,
) -> Round:
    """A round of steps with random actions, drawn beforehand. `options` may name a `device`.

    With `in_place`, every step writes its observations into one array.
    """
    batch = Factories(game.id).batch_env(worlds, num_threads=threads, **options)
    batch.reset(seed)
    rng = np.random.default_rng(seed)
    steps = min(max(_ROUND * 5 // (worlds * max(batch.num_agents, 5)), 10), 5000)
    steps = min(steps, _SIMULATED_STEPS) if options.get("device") == "cudasim" else steps
    actions = [batch.sample_actions(rng) for _ in range(steps)]

    results = batch.step(actions[0]) if in_place else [None]
    # A batch of tensors would otherwise make final observations for all worlds, in each step.
    out: Any = results if in_place and batch.device else results[0]

    def work() -> None:
        for each in actions:
            batch.step(each, out=out)
        batch.synchronize()

    return work, steps * worlds, steps * worlds * batch.num_agents


def throughputs(*rounds: Round) -> list[dict[str, float]]:
    """All take turns with the yardstick, so that a slow spell of the machine spoils none."""
    source, target = np.ones(_YARDSTICK_SHAPE, np.uint8), np.ones(_YARDSTICK_SHAPE, np.uint8)

    def yardstick() -> None:
        for _ in range(_COPIES):
            np.copyto(target, source)

    works = [work for work, _, _ in rounds]
    copying, *times = best_times(yardstick, *works, seconds=2 + 2 * len(rounds))
    copy = copying / _COPIES / WORLDS
    return [
        {
            "world_steps_per_second": world_steps / time,
            "agent_steps_per_second": agent_steps / time,
            "copies": time / world_steps / copy,
            "copy_nanoseconds": copy * 1e9,
        }
        for (_, world_steps, agent_steps), time in zip(rounds, times, strict=True)
    ]


def cost_per_agent_step(game: Game, worlds: int = WORLDS, **options: Any) -> float:
    """As a multiple of the default's."""
    (usual, _, usual_steps), (other, _, steps) = (
        batch_work(game, WORLDS),
        batch_work(game, worlds, **options),
    )
    usual_time, time = best_times(usual, other)
    return time / steps / (usual_time / usual_steps)


def costs_per_world_step(game: Game, *settings: Mapping[str, Any]) -> list[float]:
    """For each setting, which may name its `worlds`, a multiple of the default's."""
    rounds = [batch_work(game, **{"worlds": WORLDS, **setting}) for setting in ({}, *settings)]
    times = best_times(*(work for work, _, _ in rounds), seconds=len(rounds))
    usual, *others = (time / steps for time, (_, steps, _) in zip(times, rounds, strict=True))
    return [other / usual for other in others]


def gain_over_torchrls_wrapper(game: Game) -> float:
    """Frames a second in rollouts of random actions: a whole batch, against `wrap`."""
    from ..integrations.torchrl import batched_env, wrap

    factories = Factories(game.id)
    envs = batched_env(factories.batch_env(WORLDS)), wrap(factories.parallel_env())
    ours, theirs = best_times(
        *(partial(env.rollout, 20, break_when_any_done=False) for env in envs)
    )
    return WORLDS * theirs / ours


def parallel_work(env: Any, steps: int) -> Work:
    env.reset(seed=0)
    agents = env.possible_agents
    actions = [{agent: env.action_space(agent).sample() for agent in agents} for _ in range(steps)]

    def work() -> None:
        for each in actions:
            env.step(each)
            if not env.agents:
                env.reset()

    return work


def parallel_overhead(game: Game) -> float:
    """Against a step that only allocates the observations and builds the five dicts."""
    env = Factories(game.id).parallel_env()
    agents = env.possible_agents
    space: Any = env.observation_space(agents[0])
    shape, dtype = space.shape, space.dtype

    def bare_step() -> tuple[Any, ...]:
        return (
            {agent: np.empty(shape, dtype) for agent in agents},
            {agent: 0.0 for agent in agents},  # noqa: C420
            {agent: False for agent in agents},  # noqa: C420
            {agent: False for agent in agents},  # noqa: C420
            {agent: {} for agent in agents},
        )

    def bare() -> None:
        for _ in range(2000):
            bare_step()

    ours, floor = best_times(parallel_work(env, 2000), bare)
    return ours / floor


def gain_over_supersuit_wrappers(game: Game) -> float:
    """Views scaled by 6 and stacked 4 deep, by the engine and by SuperSuit."""
    import supersuit

    camera = game.observation if isinstance(game.observation, Camera) else Camera()
    window = (camera.in_front, camera.behind, camera.side, camera.rotate)
    make = Factories(game.id).parallel_env
    ours = make(observation=Camera(*window, scale=6, stack=4))
    height, width, _ = ours.observation_space(ours.possible_agents[0]).shape or ()
    theirs = supersuit.frame_stack_v2(
        supersuit.resize_v1(make(observation=camera), width, height, linear_interp=False), 4
    )
    own_time, their_time = best_times(parallel_work(ours, 100), parallel_work(theirs, 100))
    return their_time / own_time


def gain_over_supersuit_vectors(game: Game, worlds: int = 64) -> float:
    """The native `VecEnv`, against as many worlds through SuperSuit's vector conversion."""
    import supersuit

    from ..integrations.sb3 import vec_env

    factories = Factories(game.id)
    single = supersuit.pettingzoo_env_to_vec_env_v1(factories.parallel_env(fixed_roster=True))
    theirs = supersuit.concat_vec_envs_v1(single, worlds, base_class="stable_baselines3")
    batch = factories.batch_env(worlds)
    actions = [np.asarray(batch.sample_actions()).ravel() for _ in range(40)]

    def work(env: Any) -> None:
        for each in actions:
            env.step(each)

    envs = (vec_env(batch), theirs)
    for env in envs:
        env.reset()
    own_time, their_time = best_times(*(partial(work, env) for env in envs))
    return their_time / own_time


def frames_per_second(game: Game) -> float:
    """Stepping the main bot's game, and drawing the whole of the default window."""
    from ..rooms.room import Room
    from ..rooms.setup import Setup
    from ..viewer.play import Play

    play = Play(Room(Setup.of(game, ([], {}), [], players=0), seed=0))
    surface = play.blank()

    def work() -> None:
        for _ in range(30):
            play.restart() if play.is_over else play.advance()
            play.draw(surface)

    return 30 / best_times(work, seconds=0.5)[0]


def state_kibibytes(game: Game) -> float:
    return simulation_of(Factories(game.id).parallel_env()).bytes_per_world / 1024
