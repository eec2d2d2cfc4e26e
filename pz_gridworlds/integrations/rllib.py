"""RLlib: the games as multi-agent environments, a policy for each role, and a way to train."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
from gymnasium import spaces

from .. import extras, registry
from ..environments.factories import Factories
from ..foundation import checks
from ..foundation.files import PathLike

extras.require("rllib", "ray", "torch")

import ray  # noqa: E402
from ray._private import ray_constants  # noqa: E402
from ray.rllib.algorithms.ppo import PPOConfig  # noqa: E402
from ray.rllib.core.rl_module.rl_module import RLModuleSpec  # noqa: E402
from ray.rllib.env.multi_agent_env import MultiAgentEnv  # noqa: E402
from ray.tune.registry import register_env  # noqa: E402

from .rllib_module import SensorModule  # noqa: E402


class RLlibEnv(MultiAgentEnv):
    """RLlib's own wrapper never ends an episode whose last agents end in different ways."""

    def __init__(self, env: Any) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.parallel_env, self.possible_agents = env, list(env.possible_agents)
        self.agents = list(env.possible_agents)
        self.observation_spaces, self.action_spaces = env.observation_spaces, env.action_spaces
        self.observation_space = spaces.Dict(env.observation_spaces)
        self.action_space = spaces.Dict(env.action_spaces)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        result = self.parallel_env.reset(seed, options)
        self.agents = list(result[0])
        return result

    def step(self, action_dict: Any) -> Any:
        observations, rewards, terminated, truncated, infos = self.parallel_env.step(action_dict)
        self.agents = list(observations)
        is_over, is_cut_short = not self.parallel_env.agents, any(truncated.values())
        terminated["__all__"] = is_over and not is_cut_short
        truncated["__all__"] = is_over and is_cut_short
        return observations, rewards, terminated, truncated, infos

    def render(self) -> Any:
        return self.parallel_env.render()

    def close(self) -> None:
        self.parallel_env.close()


def register_games() -> None:
    """As `pz_gridworlds/NAME-v0`. `env_config` holds the game's options."""
    for game in map(registry.find, registry.ids()):
        name = registry.library_id(game.name, game.version)
        register_env(name, partial(_make, Factories(game.id).parallel_env()))


def _make(template: Any, options: Any) -> RLlibEnv:
    """Unpickling `template` has taught this worker the game, even if it is a user's."""
    return RLlibEnv(Factories(template.game.id).parallel_env(**options))


def role_of(agent: Any, episode: Any = None, **_: Any) -> str:
    """Returns an `agent`'s policy in any `episode`: for `sniper_1`, the policy `sniper`."""
    return str(agent).rpartition("_")[0]


def ppo_config(game: str, *, workers: int = 2, seed: int | None = None, **options: Any) -> Any:
    """Returns RLlib's configuration of PPO, with a policy for each role.

    Args:
        game: A game or its name.
        workers: How many processes collect experience.
        seed: RLlib's seed.
        **options: The game's options.
    """
    found = registry.find(game)
    env = Factories(found.id).parallel_env(**options)
    register_games()
    return (
        PPOConfig()
        .environment(registry.library_id(found.name, found.version), env_config=options)
        .env_runners(num_env_runners=checks.whole_number("workers", workers, 0, np.inf))
        .multi_agent(policies=set(map(role_of, env.possible_agents)), policy_mapping_fn=role_of)
        .rl_module(rl_module_spec=RLModuleSpec(module_class=SensorModule))
        .training(lr=5e-4, num_epochs=3, minibatch_size=512, lambda_=0.95, entropy_coeff=0.01)
        .training(vf_clip_param=np.inf)  # at RLlib's 10, an error above 3.2 has no gradient
        .debugging(seed=seed)
    )


def train(
    game: str,
    iterations: int,
    out: PathLike,
    *,
    address: str | None = None,
    resume: bool = False,
    configure: Callable[[Any], Any] = lambda config: config,
    **keywords: Any,
) -> dict[str, Any]:
    """Train with RLlib's PPO, and save its checkpoint.

    Args:
        game: A game or its name.
        iterations: How many to train for.
        out: The checkpoint's folder.
        address: That of a Ray cluster. By default, it starts a Ray on loopback alone.
        resume: Whether to go on from the checkpoint.
        configure: May change the configuration.
        **keywords: Those of `ppo_config`.

    Returns:
        The last iteration's results.
    """
    iterations = checks.whole_number("iterations", iterations, 1, np.inf)
    folder = Path(out).resolve()
    if resume != (folder.exists() and any(folder.iterdir())):
        state = "has nothing to resume" if resume else "is not empty: resume it, or choose another"
        raise ValueError(f"{str(folder)!r} {state}")
    config = configure(ppo_config(game, **keywords))
    folder.mkdir(parents=True, exist_ok=True)
    with _connected(address, config.num_env_runners):
        register_games()  # a Ray that has been shut down forgets them
        algorithm = config.build_algo()
        try:
            if resume:
                algorithm.restore_from_path(str(folder))
            for _ in range(iterations):
                results = algorithm.train()
                _save(algorithm, folder)
        finally:
            algorithm.stop()
    return dict(results)


@contextmanager
def _connected(address: str | None, workers: int) -> Iterator[None]:
    """To the caller's own Ray if there is one, or else to a cluster or a new local Ray."""
    if ray.is_initialized():
        yield
    elif address:
        with ray.init(address):
            yield
    else:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        cores = max(os.cpu_count() or 1, workers + 1)  # or it would wait for ever
        # Whoever reaches its ports can run code. Ray keeps them on loopback only with clusters
        # off, as on macOS, and has read that variable on import. Its other processes read it anew.
        with (
            patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
            patch.dict(os.environ, {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}),
            ray.init("local", num_cpus=cores, include_dashboard=False),
        ):
            yield


def _save(algorithm: Any, folder: Path) -> None:
    """RLlib writes in place, so a save that failed would spoil the one before."""
    with TemporaryDirectory(dir=folder, prefix=".partial") as new:
        algorithm.save_to_path(new)
        for file in [path for path in Path(new).rglob("*") if path.is_file()]:
            target = folder / file.relative_to(new)
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
