"""One environment, read as arrays. Training and evaluation both play through it."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .game import ForeignGame, ForeignOptions
from .spaces import first_observations

# Evaluation draws its seeds below this, and training from here to twice this. All fit an int32.
SEEDS = 2**30


class ForeignWorld:
    """Its lists are by seat, which is the order of `possible_agents`.

    Attributes:
        obs: A finished agent keeps its last arrays, and one that is yet to come has zeros.
        as_given: Each agent's latest observation, as the environment gave it.
        playing: Whether an agent's next action counts. The episode ends when none does.
        finished: Whether its end has been told. That of one that never came is the episode's.
    """

    def __init__(self, game: ForeignGame, options: ForeignOptions) -> None:
        self._game, self._layout, self.env = game, options.layout, game.make(options.keywords)
        self._seats = {agent: seat for seat, agent in enumerate(self._layout.ids)}

    def reset(self, seed: int) -> None:
        self.obs = [spaces.blank for spaces in self._layout.spaces]
        self.finished = [False] * len(self._seats)
        self.as_given: dict[Hashable, Any] = {}
        with self._game.blaming("a reset"):
            present = self._observe(*first_observations(self.env, seed))
            self.playing = [agent in present for agent in self._seats]

    def step(self, actions: Sequence[Any]) -> tuple[list[float], list[bool], list[bool]]:
        """The rewards, and who is terminated or truncated. Each agent's end is told once."""
        seats, playing = self._seats, self.playing
        earned, terminated, truncated = (
            [0.0] * len(seats),
            [False] * len(seats),
            [False] * len(seats),
        )
        with self._game.blaming("a step"):
            chosen = {agent: actions[seats[agent]] for agent in self.env.agents}
            observations, rewards, terminations, truncations, infos = self.env.step(chosen)
            present = self._observe(observations, infos or {})
            for agent, seat in seats.items():
                reward = rewards.get(agent, 0)
                earned[seat] = float(reward.item() if isinstance(reward, np.ndarray) else reward)
                has_ended, is_cut_short = terminations.get(agent), truncations.get(agent)
                if agent in present and not (has_ended or is_cut_short):
                    playing[seat] = playing[seat] or agent in observations
                    if playing[seat] and self.finished[seat]:
                        raise ValueError(
                            f"{agent} came back after its end, which PettingZoo forbids"
                        )
                elif playing[seat]:
                    # With both flags, or with neither, there is no future to bootstrap from.
                    (truncated if is_cut_short and not has_ended else terminated)[seat] = True
                    playing[seat], self.finished[seat] = False, True
            if not math.isfinite(sum(earned)):
                raise ValueError("it gave a reward that is not finite")
        if not any(playing):  # so that the log counts their returns of 0, as evaluation does
            ends = truncated if any(truncated) else terminated
            for seat in (seat for seat, is_told in enumerate(self.finished) if not is_told):
                ends[seat] = self.finished[seat] = True
        return earned, terminated, truncated

    def state(self) -> NDArray[Any]:
        if self._layout.state is None:
            own = zip(self.obs, self._layout.spaces, strict=True)
            return np.concatenate([obs[k].ravel() for obs, each in own for k in each.parts])
        with self._game.blaming("state()"):
            return self._layout.state.read(self.env.state())

    def close(self) -> None:
        self._game.close(self.env)

    def _observe(self, observations: Mapping[Any, Any], infos: Mapping[Any, Any]) -> set[Hashable]:
        """Gives the agents that the environment now lists."""
        if not (present := {*self.env.agents}) <= self._seats.keys():
            raise ValueError(f"{present - self._seats.keys()} is not among its possible_agents")
        self.as_given.update(observations)
        for seat, (agent, spaces) in enumerate(zip(self._seats, self._layout.spaces, strict=True)):
            if agent in observations:
                self.obs[seat] = spaces.read(observations[agent], infos.get(agent) or {})
        return present
