"""Policies seated in a batch of worlds: what evaluation, `run` and `play` all step."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine.definition.actions import MAX_ACTIONS, Controls
from ..engine.definition.game import Game, Scene
from ..engine.definition.options import Options
from ..engine.definition.roster import Group, Roster
from ..engine.definition.world import CALLER
from ..engine.runtime.simulation import Simulation
from ..foundation import checks
from .naming import resolve
from .players import Players
from .policy import Bot, Policy


@dataclasses.dataclass(frozen=True)
class Guest(Policy):
    """Somebody who is never asked, but whose actions are handed to `Match.step`."""

    name: str


class Match:
    """`policies` has one for each seat, save that the option `bots` keeps its seats.

    Worlds do not restart: one that has finished stands still until the next `reset`.
    """

    def __init__(
        self,
        game: Game,
        options: Options,
        policies: Sequence[Policy],
        num_worlds: int = 1,
        seed: int | None = None,
    ) -> None:
        names = Roster(game, options).names
        seated = dict(zip(names, policies, strict=True))
        seated |= {agent: resolve(game, bot) for agent, bot in (options.bots or {}).items()}
        bots = {agent: policy.name for agent, policy in seated.items() if isinstance(policy, Bot)}
        options = dataclasses.replace(options, bots=bots, fixed_roster=False)
        self.policies = seated
        self.sim = Simulation(game, options, num_worlds, play_out=True)
        self._seed = None if seed is None else checks.whole_number("seed", seed, 0, np.inf)
        asked = {agent: p for agent, p in seated.items() if not isinstance(p, Bot | Guest)}
        self._players = Players(self.sim, asked)
        self._players.seed(self._seed)
        self.talk = self._players.talks[0]  # in the first world

    @property
    def players(self) -> dict[str, str]:
        """The name of each agent's policy."""
        return {agent: policy.name for agent, policy in self.policies.items()}

    def reset(self, scenes: Sequence[Scene] | None = None, seed: int | None = None) -> None:
        """The first reset takes the match's seed. Later ones go on from there, or from `seed`."""
        self.sim.reset(seed if self.sim.started else self._seed, scenes=scenes, allow_ended=True)
        if self._players.text_seats:
            self._players.text_seats.restart()

    def consult(self) -> bool:
        """Ask any language models, and do not wait. Gives whether a reply is still awaited."""
        return bool(self._players.text_seats and self._players.text_seats.consult())

    @property
    def done(self) -> NDArray[np.bool_]:
        return self.sim.worlds.rows["done"] | self.sim.agents["finished"].all(axis=1)  # type: ignore[no-any-return]

    def seat_bot(self, seat: int, bot: str | None) -> None:
        """From the next step on, a bot plays a guest's seat, or with None the guest does again."""
        agents = self.sim.agents[:, seat]
        number = CALLER if bot is None else self.sim.game.bot_number(bot)
        agents["bot"][agents["bot"] == agents["seated_bot"]] = number  # unless the game has lent it
        agents["seated_bot"] = number
        self.sim.set_options({})  # which takes the bot into the step

    def step(self, guests: Mapping[int, Any] | None = None, *, waits: bool = True) -> None:
        """`guests` has an action for each guest's seat, which it takes in every world.

        Unless it `waits`, language models go on with the replies that `consult` has taken.
        """
        for seat, action in (guests or {}).items():
            group = self.sim.roster.group_of([seat])
            shape = self.sim.num_worlds, *group.action_shape
            self.sim.write_actions(group, np.full(shape, action, group.actions.dtype))
        self._players.act(waits=waits)
        self.sim.step()


def actions_taken(sim: Simulation, role: Group) -> NDArray[Any]:
    """What a role's agents chose in the last step, bots included, in the role's own space."""
    allowed = role.actions
    options = sim.options.for_role(sim.roster.roles[sim.roster.role_of[role.seats[0]]])
    seats = role.seats if len(role.seats) < sim.agents.shape[1] else slice(None)  # without a copy
    controls = sim.controls_as_chosen[:, seats] if sim.game.has_controls else np.empty(0)
    taken = sim.game.actions_taken(sim.agents[:, seats], controls, options)
    if isinstance(allowed, Controls):
        return np.asarray(
            taken[..., : len(allowed.names)].clip(allowed.low, allowed.high), np.float32
        )
    positions = np.zeros(MAX_ACTIONS, int)
    positions[list(allowed.numbers)] = range(len(allowed.numbers))
    return np.asarray(positions[taken])
