"""What is to be played, and which seats are for people."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..engine.definition.game import Game
from ..engine.definition.options import Options
from ..engine.definition.resolution import evaluation_layer, merge_options
from ..foundation import checks
from ..foundation.layers import Layer
from ..policies.line_up import line_up
from ..policies.match import Guest, Match
from ..policies.naming import main_bot
from ..policies.policy import Policy
from .knowledge import Sight


@dataclass(frozen=True)
class Setup:
    """Any number of rooms may be made from it."""

    game: Game
    options: Options
    policies: Mapping[str, Policy]  # by agent
    seats: Sequence[int]  # of the people
    sight: Sight
    stand_in: str  # the bot that plays for a person who is away
    relative_keys: bool = False

    @classmethod
    def of(
        cls,
        game: Game,
        policies: tuple[Sequence[Policy], Mapping[str, Policy]],
        stated: Sequence[Layer],
        players: int | None = None,
        seats: Sequence[str] = (),
        *,
        stand_in: str | None = None,
        relative_keys: bool = False,
    ) -> Setup:
        """`policies` are those that take seats in turn, and those of named agents.

        The people take the `seats` that are named, or else the first that are free.
        """
        options, seated = line_up(game, *policies, stated, is_test=True, claimed=seats)
        free = [a for a in seated if a not in (*(options.bots or ()), *policies[1])]
        count = (len(seats) or 1) if players is None else players
        if count > len(free):
            raise ValueError(
                f"{count} people need a seat each, but {game.name} has {len(free)} free. "
                "Raise the option num_agents, or seat fewer people"
            )
        taken = [checks.one_of("free seat", agent, free) for agent in seats or free[:count]]
        if not len({*taken}) == len(taken) == count:
            raise ValueError(f"{count} people need a seat each, but have {taken}")
        names = ["you"] if count == 1 else [f"player {k + 1}" for k in range(count)]
        seated |= dict(zip(taken, map(Guest, names), strict=True))
        # A partner brings the sensors of its training, which must not widen a person's view.
        sensors = merge_options(game, [evaluation_layer(game), *stated]).values.get(
            "observation", game.options.observation
        )
        return cls(
            game,
            options,
            seated,
            [list(seated).index(agent) for agent in taken],
            Sight(game, dataclasses.replace(options, observation=sensors)),
            checks.one_of("bot to stand in:", stand_in or main_bot(game).name, game.all_bots),
            relative_keys,
        )

    def match(self, seed: int | None) -> Match:
        return Match(self.game, self.options, list(self.policies.values()), seed=seed)
