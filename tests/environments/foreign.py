"""Small environments as a stranger would write them, whose right answers are known."""

import os
from functools import partial
from pathlib import Path

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from pz_gridworlds.environments.foreign.game import ForeignGame
from pz_gridworlds.foundation.layers import ARGUMENTS, Layer

COUNTER, QUIZ = f"{__name__}:Counter", f"{__name__}:Quiz"


class Counter(ParallelEnv):
    """Each agent sees the step, its own seat and the episode's seed, and earns its action.

    Agent k plays from step `comes[k]` until step `leaves[k]`, or else until the time limit.
    Like many, it writes over the arrays that it has given.
    """

    metadata = {"name": "counter"}  # noqa: RUF012

    def __init__(self, limit=3, comes=(0, 0), leaves=(None, None), first=0, names=None):
        self.possible_agents = list(names or (f"agent_{k}" for k in range(len(comes))))
        self.limit, self.comes, self.leaves, self.first = limit, comes, leaves, first
        self.seen = {agent: np.zeros(3) for agent in self.possible_agents}

    def observation_space(self, agent):
        return spaces.Box(0, np.inf, (3,), float)

    def action_space(self, agent):
        return spaces.Discrete(3, start=self.first)

    def reset(self, seed=None, options=None):
        self.time, self.seed, self.agents = 0, seed, []
        self.arrive()
        return self.observe(self.agents), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert sorted(actions) == sorted(self.agents)
        assert all(self.action_space(agent).contains(own) for agent, own in actions.items())
        self.time += 1
        self.arrive()
        listed, leaves = self.agents, dict(zip(self.possible_agents, self.leaves, strict=True))
        terminations = {agent: leaves[agent] == self.time for agent in listed}
        truncations = dict.fromkeys(listed, self.time == self.limit)
        self.agents = [agent for agent in listed if not (terminations[agent] or truncations[agent])]
        rewards = {agent: np.sum(actions.get(agent, 0)) for agent in listed}
        return self.observe(listed), rewards, terminations, truncations, {a: {} for a in listed}

    def arrive(self):
        comes = zip(self.possible_agents, self.comes, strict=True)
        self.agents = self.agents + [agent for agent, time in comes if time == self.time]

    def observe(self, agents):
        for agent in agents:
            self.seen[agent][:] = self.time, self.possible_agents.index(agent), self.seed % 1000
        return {agent: self.seen[agent] for agent in agents}


class Quiz(ParallelEnv):
    """In each of four steps, an agent is shown one of three signs, and earns 1 for naming it.

    With a mask, it is an error to choose the sign after the one that is shown.
    """

    metadata = {"name": "quiz"}  # noqa: RUF012
    possible_agents = ("pupil_0", "pupil_1")

    def __init__(self, shown="box", mask=None, is_continuous=False):
        self.shown, self.mask, self.is_continuous = shown, mask, is_continuous

    def observation_space(self, agent):
        space = SIGNS[self.shown][0]
        if self.mask == "observation":
            return spaces.Dict(observation=space, action_mask=spaces.MultiBinary(3))
        return space

    def action_space(self, agent):
        return spaces.Box(10, 12, (1, 1)) if self.is_continuous else spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.agents, self.time = list(self.possible_agents), 0
        self.rng = np.random.default_rng(seed)
        return self.ask()

    def step(self, actions):
        assert all(self.action_space(agent).contains(own) for agent, own in actions.items())
        answers = {
            a: round(own.item()) - 10 if self.is_continuous else own for a, own in actions.items()
        }
        assert not self.mask or all(answers[a] != (self.signs[a] + 1) % 3 for a in answers)
        rewards = {agent: float(answers[agent] == self.signs[agent]) for agent in answers}
        self.time += 1
        observations, infos = self.ask()
        ends = dict.fromkeys(self.agents, self.time == 4)
        self.agents = [] if self.time == 4 else self.agents
        return observations, rewards, ends, dict.fromkeys(ends, False), infos

    def ask(self):
        self.signs = {agent: int(self.rng.integers(3)) for agent in self.agents}
        seen = {agent: SIGNS[self.shown][1](sign) for agent, sign in self.signs.items()}
        masks = {
            a: {"action_mask": np.roll([1, 0, 1], s).astype("i1")} for a, s in self.signs.items()
        }
        if self.mask == "observation":
            seen = {agent: {"observation": own} | masks[agent] for agent, own in seen.items()}
        return seen, masks if self.mask == "infos" else {agent: {} for agent in seen}


def picture(shape, sign):
    pixels = np.zeros(shape, np.uint8)
    pixels[10 * sign : 10 * sign + 10] = 255
    return pixels


# By name: a space, and how a sign is shown in it.
SIGNS = {
    "box": (spaces.Box(0, 1, (3,)), lambda sign: np.eye(3, dtype="f4")[sign]),
    "discrete": (spaces.Discrete(3, start=5), lambda sign: 5 + sign),
    "scalar": (spaces.Box(0, 2, ()), np.float32),
    "nested": (
        spaces.Dict({"a.b/c": spaces.Box(0, 1, (2, 2)), "d": spaces.Dict(e=spaces.Discrete(3))}),
        lambda sign: {"a.b/c": np.ones((2, 2), "f4"), "d": {"e": sign}},
    ),
    "grey": (spaces.Box(0, 255, (32, 32), np.uint8), partial(picture, (32, 32))),
    "colour": (spaces.Box(0, 255, (32, 40, 3), np.uint8), partial(picture, (32, 40, 3))),
}


def changed(make=Counter, **attributes):
    """A function that makes an environment with these attributes in place of its own."""

    def made():
        env = make()
        vars(env).update(attributes)
        return env

    return made


class Fragile(Counter):
    """While the file `trap` exists, a step raises or ends its process, as that file says."""

    def __init__(self, trap):
        super().__init__()
        self.trap = Path(trap)

    def step(self, actions):
        if self.trap.exists():
            if self.trap.read_text(encoding="utf-8") == "die":
                os._exit(7)
            raise OSError("the simulator is on fire")
        return super().step(actions)


def resolved(function, **keywords):
    game = ForeignGame(function)
    return game, game.resolve([Layer(ARGUMENTS, keywords)]).options
