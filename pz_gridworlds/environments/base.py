"""What single and batched environments share: options, scenes, rendering and pickling."""

from __future__ import annotations

from collections.abc import Mapping
from threading import RLock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import registry
from ..engine.definition.game import Game, Scene
from ..engine.definition.options import Options
from ..engine.runtime.simulation import Simulation
from ..engine.runtime.threads import exclusive
from ..foundation import checks
from ..policies import resolve
from ..policies.players import Players

RENDER_MODES = ("human", "rgb_array", "ansi")


class BaseEnv:
    metadata: dict[str, Any]

    def __init__(
        self, game: Game, options: Options, render_mode: str | None, **engine: Any
    ) -> None:
        self._busy = RLock()
        self._viewer: Any = None
        self.render_mode = render_mode
        self.metadata = {
            "name": game.id,
            "render_modes": list(RENDER_MODES),
            "render_fps": game.steps_per_second,
            "is_parallelizable": True,
        }
        self._engine = engine
        self._sim = sim = self._simulation(game, options, **engine)
        if not sim.roster.groups:
            raise ValueError("Bots hold every seat. Leave one free, or watch them with evaluate()")
        self._seats = sorted(seat for group in sim.roster.groups for seat in group.seats)
        self.possible_agents = [sim.roster.names[seat] for seat in self._seats]
        self.state_space = game.state_space(options)
        bots = options.bots or {}
        seated = {agent: resolve(game, bot) for agent, bot in bots.items()}
        policies = {agent: each for agent, each in seated.items() if not game.has_bot(bots[agent])}
        self._external = Players(sim, policies) if policies else None

    @property
    def game(self) -> Game:
        """The game that it plays."""
        return self._sim.game

    @property
    def options(self) -> Any:
        """The game's frozen options."""
        return self._sim.options

    @property
    def render_mode(self) -> str | None:
        """`human`, `rgb_array`, `ansi` or None. It may be set."""
        return self._render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._render_mode = (
            mode if mode is None else checks.one_of("render_mode", mode, RENDER_MODES)
        )
        self._close_window()

    @property
    def max_cycles(self) -> int | None:
        """The step at which episodes are truncated. It may be set."""
        return self._sim.options.max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int | None) -> None:
        self.set_options(max_cycles=steps)

    @exclusive
    def set_options(self, **changes: Any) -> None:
        """Make `changes` to options that alter no shape, from the next step on."""
        self._sim.set_options(changes)

    def team_of(self, agent: str) -> int:
        """Returns an `agent`'s team. Without `num_teams`, each agent is a team of its own."""
        return self._sim.roster.teams[self._sim.roster.seat_of(agent)]

    def action_names(self, agent: str) -> list[str]:
        """Returns the names of an `agent`'s discrete actions in order, or of a continuous one's
        numbers.
        """
        roster = self._sim.roster
        return list(roster.action_sets[roster.role_of[roster.seat_of(agent)]].names)

    @exclusive
    def check_consistency(self) -> None:
        """Raise AssertionError if one of the game's invariants is broken in any world."""
        self._sim.check_consistency()

    def close(self) -> None:
        """Close any window."""
        self._close_window()

    def _close_window(self) -> None:
        if self._viewer is not None:
            self._viewer.close()
            self._viewer = None

    def _simulation(self, game: Game, options: Options, **engine: Any) -> Simulation:
        return Simulation(game, options, **engine)

    def _reset(self, seed: int | None, which: NDArray[np.intp], options: Mapping[str, Any]) -> None:
        self._sim.reset(seed, which, self._scenes(options, which.tolist()))
        if self._external and seed is not None:
            self._external.seed(seed)

    @exclusive
    def _render(self, each_world: bool = False, **layout: Any) -> Any:
        if self.render_mode is None:
            raise RuntimeError("Choose a render_mode when you make the environment")
        sim = self._sim
        sim.require_reset("render()")
        sim.fetch()
        if self.render_mode == "ansi":
            texts = [sim.game.text(sim.worlds[k]) for k in range(sim.num_worlds)]
            return texts if each_world else "\n\n".join(texts)
        if self._viewer is None:
            from ..viewer.env_viewer import EnvViewer

            self._viewer = EnvViewer(sim, show=self.render_mode == "human")
        return self._viewer.pictures() if each_world else self._viewer.render(**layout)

    @exclusive
    def _set_agent(self, world: int, agent: str, values: Mapping[str, Any]) -> None:
        sim = self._sim
        sim.require_reset("set_agent()")
        w = sim.worlds[checks.whole_number("world", world, 0, sim.num_worlds - 1)]
        sim.fetch()
        sim.game.episodes.set_agent(w, w.agents[sim.roster.seat_of(agent)], values, agent)
        sim.store()

    def _scenes(self, options: Mapping[str, Any], which: list[int]) -> list[Scene] | None:
        """A scene for each world in `which`. A list in `options` has an entry for every world."""
        given = {
            k: options[k]
            for k in ("scene", *self.game.episodes.reset_keys)
            if options.get(k) is not None
        }
        if not given:
            return None
        count = self._sim.num_worlds
        for key, value in given.items():
            is_list = isinstance(value, list | tuple | np.ndarray)
            given[key] = (
                checks.sequence(f"{key}, one for each world,", value, count)
                if is_list
                else [value] * count
            )
        scenes = given.pop("scene", [{}] * count)
        return [
            {
                **checks.mapping("A scene", scenes[k]),
                **{key: each[k] for key, each in given.items()},
            }
            for k in which
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        # The options go as fields, since only the packed game can be sure to bring their class.
        fields = {name: getattr(self.options, name) for name in self.options.names()}
        recipe = (type(self), registry.pack(self.game), fields, self.render_mode)
        return _rebuild, (*recipe, self._engine), self.__getstate__()

    @exclusive
    def __getstate__(self) -> dict[str, Any]:
        return {
            "worlds": self._sim.snapshot(),
            "is_broken": self._sim.worlds.is_broken,
            "external": self._external and self._external.snapshot(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._sim.restore(state["worlds"])
        self._sim.worlds.is_broken = state.get("is_broken", False)
        if self._external:
            self._external.restore(state["external"])


def _rebuild(
    cls: Any, packed: str | bytes, options: dict[str, Any], render_mode: str | None, engine: Any
) -> Any:
    game = registry.unpack(packed)
    return cls(game, game.options(**options), render_mode, **engine)
