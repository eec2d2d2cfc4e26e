"""The one PettingZoo adapter: a batch of one world, as a `ParallelEnv`."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import ParallelEnv
from pettingzoo.utils.conversions import parallel_to_aec_wrapper

from ..engine.core.reports import RowReader
from ..engine.core.stages import Link, blank_arrays, data_address
from ..engine.definition.actions import Choices
from ..engine.definition.game import Game, Scene
from ..engine.definition.observations import Observation
from ..engine.definition.options import Options
from ..engine.runtime.plan import Plan
from ..engine.runtime.simulation import REPORT
from ..engine.runtime.stepper import Call
from ..engine.runtime.threads import IN_USE, exclusive
from ..foundation import checks
from .base import BaseEnv

Infos = dict[str, dict[str, Any]]
Observations = dict[str, Observation]
StepResult = tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]

_FORWARDED = {
    *("options", "max_cycles", "set_options", "team_of", "action_names"),
    *("scene", "set_agent", "check_consistency", "render_mode", "np_random"),
}


class _OfThosePresent(dict[str, Any]):
    """Some libraries take it for granted that every possible agent starts an episode."""

    def __missing__(self, agent: str) -> Any:
        raise KeyError(f"{agent} is not in this episode. To keep every seat, use fixed_roster=True")


@dataclass(frozen=True)
class _NextSeed:
    """For the next reset that gives none. Unpickling draws a new one, and copying keeps it.

    SuperSuit makes its vectors by pickling one environment, so their worlds would else be twins.
    """

    value: int | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _drawn_seed, ()

    def __deepcopy__(self, memo: object) -> _NextSeed:
        return self


def _drawn_seed() -> _NextSeed:
    return _NextSeed(secrets.randbits(128))


class GameEnv(BaseEnv, ParallelEnv[str, Any, Any]):
    """Any game behind PettingZoo's parallel API.

    Args:
        game: The game.
        options: Its options, from `game.make_options`.
        render_mode: `human`, `rgb_array` or `ansi`.
        **engine: Further arguments of `Simulation`.
    """

    def __init__(
        self, game: Game, options: Options, render_mode: str | None = None, **engine: Any
    ) -> None:
        super().__init__(game, options, render_mode, **engine)
        sim = self._sim
        self.agents: list[str] = []
        self._chance: int | np.random.Generator | None = None  # a seed, until it is first used
        self._next_seed = _NextSeed()
        self.observation_spaces, self.action_spaces = {}, {}
        self._action_sets = {}
        for group, observer in zip(sim.roster.groups, sim.observers, strict=True):
            for agent in group.agents:
                self.observation_spaces[agent] = observer.space()
                self.action_spaces[agent] = group.actions.space()
                self._action_sets[agent] = group.actions
        self._seat = dict(zip(self.possible_agents, self._seats, strict=True))
        self._world = sim.worlds[0]
        self._records = {agent: self._world.agents[seat] for agent, seat in self._seat.items()}
        # Worked out once, since a step takes only a few microseconds.
        self._report = self._row_reader()
        self._usual = {
            a: (record, self._action_sets[a].usual) for a, record in self._records.items()
        }
        self._plan = plan = Plan(sim)
        # Each is compiled when it is first needed. A `cached_property` would slow all attributes.
        self._observing: Call | None = None
        self._stepping: Call | None = None
        self._unread_report = sim.blank_report()  # `RowReader` reads the records themselves
        plan.arrays[REPORT] = data_address(self._unread_report)
        self._outputs = [
            (each.now, blank_arrays(each.shape[1:], each.dtype)) for each in plan.sensors
        ]
        numbers = plan.by_role(range(len(plan.sensors)))
        self._sources = [
            (list(enumerate(group.agents)), observer.pack(own))
            for group, observer, own in zip(sim.roster.groups, sim.observers, numbers, strict=True)
        ]

    @property
    def np_random(self) -> np.random.Generator:
        """For wrappers, and seeded by `reset`. The game itself has a stream of its own."""
        self._chance = np.random.default_rng(self._chance)
        return self._chance

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._chance = generator

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """Returns the space of an `agent`'s observations."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """Returns the space of an `agent`'s actions."""
        return self.action_spaces[agent]

    @exclusive
    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        """Start an episode.

        Args:
            seed: Decides this episode and all that follow it.
            options: `{"scene": scene}` starts from a position. Unknown keys are ignored.

        Returns:
            Observations and empty infos, each by agent.
        """
        options = checks.mapping("options", {} if options is None else options)
        seed = self._next_seed.value if seed is None else seed
        self._reset(seed, np.arange(1), options)
        if seed is not None:
            self._chance, self._next_seed = int(seed), _NextSeed()
        keep_all = self.options.fixed_roster
        self.agents = [a for a in self.possible_agents if keep_all or self._must_act(a)]
        if self._render_mode == "human":
            self.render()
        self._observing = self._observing or self._ending_in_sensors([])
        results = self._observe(self._observing), {agent: {} for agent in self.agents}  # type: ignore[var-annotated]
        if len(self.agents) < len(self.possible_agents):
            return _OfThosePresent(results[0]), _OfThosePresent(results[1])
        return results

    def step(self, actions: Mapping[str, Any]) -> StepResult:
        """Play one step.

        An agent that finishes leaves `agents`, and the episode ends when none is left.

        Args:
            actions: One for each of `agents`, by name. A wrong one raises, and changes nothing.

        Returns:
            Observations, rewards, terminations, truncations and infos, each by agent.
        """
        if not self._busy.acquire(False):  # `exclusive` would add a tenth to a step
            raise RuntimeError(IN_USE)
        try:
            if not self.agents:
                self._sim.require_reset("step()")
                if checks.mapping("actions", actions):
                    raise RuntimeError("The episode is over: call reset()")
                return {}, {}, {}, {}, {}
            if not self._take_usual(actions):
                self._take(actions)
            if self._external:
                self._external.act()
            if self._stepping is None:
                self._stepping = self._ending_in_sensors(self._sim.playing_links)
            observations = self._observe(self._stepping)
            report, seats = self._report.read(), self._seat

            rewards, terminations, truncations, infos, remaining = {}, {}, {}, {}, []
            for agent in self.agents:
                rewards[agent], terminated, truncated, info = report[seats[agent]]
                terminations[agent], truncations[agent] = terminated, truncated
                infos[agent] = info.copy()
                if not (terminated or truncated):
                    remaining.append(agent)
            self.agents = remaining
            if self._render_mode == "human":
                self.render()
            return observations, rewards, terminations, truncations, infos
        finally:
            self._busy.release()

    def set_options(self, **changes: Any) -> None:
        """Make `changes` to options that alter no shape, from the next step on."""
        super().set_options(**changes)
        self._report = self._row_reader()
        self._stepping = None

    def check_action(self, agent: str, action: Any) -> None:
        """Raise what `step` would for this action."""
        if self._must_act(agent):
            self._action_sets[agent].check_one(action, agent)

    @exclusive
    def scene(self) -> Scene:
        """Returns the position, as data that JSON can hold and `reset` can start from."""
        return self._sim.scene()

    @exclusive
    def state(self) -> NDArray[Any]:
        """Returns the global state, for a central critic."""
        return self._sim.state()[0]  # type: ignore[no-any-return]

    def set_agent(self, agent: str, **values: Any) -> None:
        """Give new `values`, such as `px` and `py`, to an `agent` whose dynamics are external."""
        self._set_agent(0, agent, values)

    def render(self) -> NDArray[np.uint8] | str | None:
        """Returns a picture or a text, or draws in a window, as `render_mode` says."""
        return self._render()  # type: ignore[no-any-return]

    def _row_reader(self) -> RowReader:
        return RowReader(self.game.agent_layout, self._sim.agents[0], self._sim.info_names)

    def _must_act(self, agent: str) -> bool:
        record = self._records[agent]
        return not (record.finished or record.bot)

    def _take_usual(self, actions: Any) -> bool:
        """The quick way, if all actions are plain whole numbers and none is missing."""
        if type(actions) is not dict:
            return False
        if len(actions) < len(self._usual) and not all(map(actions.__contains__, self.agents)):
            return False
        chosen = []
        try:
            for agent, action in actions.items():
                record, usual = self._usual[agent]
                chosen.append((record, usual[type(action)][action]))
        except KeyError:
            return False
        for record, number in chosen:
            record.action = number
        return True

    def _take(self, actions: Mapping[str, Any]) -> None:
        if type(actions) is not dict or not actions.keys() <= self._seat.keys():
            checks.mapping("actions", actions, self._seat)
        checked = []
        for agent in self.agents:
            if self._must_act(agent):
                if agent not in actions:
                    raise ValueError(f"The action of {agent} is missing")
                record, action_set = self._records[agent], self._action_sets[agent]
                checked.append((record, action_set, action_set.check_one(actions[agent], agent)))
        for record, action_set, action in checked:
            if type(action_set) is Choices:
                record.action = action
            else:
                record.controls[: record.num_controls] = action

    def _ending_in_sensors(self, links: Sequence[Link]) -> Call:
        plan = self._plan
        return self._sim.chain(plan.arrays, [*links, *plan.observing(with_state=False)]).over(0, 1)

    def _observe(self, run: Call) -> Observations:
        """Run a chain that ends with the sensors, into new arrays."""
        arrays: list[Any] = []
        addresses = self._plan.arrays
        for number, blanks in self._outputs:
            addresses[number], array = next(blanks)
            arrays.append(array)
        run()
        observations: Observations = {}
        for slots, source in self._sources:
            if type(source) is dict:
                for slot, agent in slots:
                    observations[agent] = {name: arrays[k][slot] for name, k in source.items()}
            else:
                views = arrays[source]  # type: ignore[index]
                for slot, agent in slots:
                    observations[agent] = views[slot]
        if len(observations) == len(self.agents) and len(self._sources) == 1:
            return observations
        return {agent: observations[agent] for agent in self.agents}

    def __getstate__(self) -> dict[str, Any]:
        spaces = {"action_spaces": self.action_spaces}  # with the state of their samplers
        seeds = {"chance": self._chance, "next_seed": self._next_seed}
        return super().__getstate__() | spaces | seeds | {"agents": self.agents}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.agents, self.action_spaces = list(state["agents"]), state["action_spaces"]
        self._chance, self._next_seed = state["chance"], state["next_seed"]


class TurnEnv(parallel_to_aec_wrapper[str, Any, Any]):
    """The AEC form. A bad action raises in its own turn, not at the end of the cycle."""

    env: GameEnv

    def step(self, action: Any) -> None:
        self.env._sim.require_reset("step()")
        if not self.agents:
            raise RuntimeError("The episode is over: call reset()")
        agent = self.agent_selection
        if not (self.terminations[agent] or self.truncations[agent]):
            self.env.check_action(agent, action)
        elif action is not None:
            raise ValueError(f"{agent} has finished, so its action must be None")
        super().step(action)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FORWARDED:
            setattr(self.env, name, value)
        else:
            super().__setattr__(name, value)

    def __getattr__(self, name: str) -> Any:
        if name in _FORWARDED:
            return getattr(self.env, name)
        raise AttributeError(f"No attribute {name!r}; those of a running game need a reset() first")
