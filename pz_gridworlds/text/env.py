"""`text_env`: a game as a `ParallelEnv` of strings."""

from __future__ import annotations

import copy
import string
from collections.abc import Mapping, Sequence
from typing import Any

from gymnasium import spaces

from .. import registry
from ..engine.core.fields import Mark
from ..engine.definition.game import Game
from ..engine.definition.options import Options
from ..engine.runtime.threads import exclusive
from ..environments.parallel import GameEnv, Infos
from ..foundation import checks
from ..policies.talk import Talk
from ..rooms.knowledge import whole_view
from .rules import rules_text
from .seat import TextSeat
from .vocabulary import check_has_text, vocabularies

Texts = dict[str, Any]
_MOST_LETTERS = 100_000


def text_env(
    game: str | Game, *, talk: bool = False, render_mode: str | None = None, **options: Any
) -> TextEnv:
    """A game on a grid, whose observations and actions are strings.

    Args:
        game: A game or its name.
        talk: Whether a reply's `SAY:` lines reach the other agents.
        render_mode: `human`, `rgb_array` or `ansi`.
        **options: The game's options, `preset` or `scenario`.

    Returns:
        The environment, which needs a `reset`.
    """
    game = registry.find(game)
    check_has_text(game)
    return TextEnv(game, game.make_options(**options), render_mode, talk=talk)


class AnyText(spaces.Text):
    """Text in any script. A sample is one of the `examples`, if there are any."""

    def __init__(self, examples: Sequence[str] = ()) -> None:
        super().__init__(_MOST_LETTERS, min_length=0, charset=string.printable)
        self._examples = examples

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length

    def sample(self, *args: Any, **keywords: Any) -> str:
        if not self._examples:
            return super().sample(*args, **keywords)
        return self._examples[int(self.np_random.integers(len(self._examples)))]


class TextEnv(GameEnv):
    """One `step` plays as many of the game's steps as it takes for some agent to need a command."""

    def __init__(
        self, game: Game, options: Options, render_mode: str | None = None, *, talk: bool = False
    ) -> None:
        super().__init__(game, options, render_mode)
        self._engine = {"talk": checks.truth("talk", talk)}  # for copies
        self._has_talk, self._talk = talk, Talk()
        by_seat = vocabularies(game, options, self._seats)
        self._vocabularies = {agent: by_seat[seat] for agent, seat in self._seat.items()}
        self._text_seats: dict[str, TextSeat] = {}
        self._summed = set(game.agent_layout.marked(Mark.PER_STEP))
        self.observation_spaces = {agent: AnyText() for agent in self.possible_agents}
        self.action_spaces = {
            agent: AnyText([f"DO: {action}" for action in own.actions])
            for agent, own in self._vocabularies.items()
        }

    def rules(self, agent: str) -> str:
        """Returns an `agent`'s aim, the rules, the commands and the form of a reply."""
        vocabulary = self._vocabularies[checks.one_of("agent", agent, self.possible_agents)]
        return rules_text(vocabulary, self.options, talk=self._has_talk)

    @exclusive
    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Texts, Infos]:
        """Start an episode, with a `seed` and `options` as for any environment.

        Returns:
            Texts and infos, each by agent.
        """
        super().reset(seed, options)
        self._talk = Talk()
        if self._external:  # text players among the bots join the talk
            self._external.talks[0] = self._talk
        talk = self._talk if self._has_talk else None
        self._text_seats = {a: TextSeat(self._vocabularies[a], talk) for a in self.agents}
        self._look(self.agents)
        infos = {a: {"is_asked": self._is_asked(a), "is_invalid": False} for a in self.agents}
        return self._texts(self.agents), infos

    @exclusive
    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Texts, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Play until some agent needs a command.

        Args:
            actions: A reply from each agent whose info `is_asked`. The others' are ignored.

        Returns:
            Texts, rewards, terminations, truncations and infos, each by agent. Rewards and the
            game's events are summed over the steps that were played.
        """
        if not self.agents:
            return super().step(actions)
        present, seats = self.agents, self._text_seats
        invalid = self._hand_over(actions)
        rewards, infos = dict.fromkeys(present, 0.0), {a: dict[str, Any]() for a in present}
        terminations, truncations = {}, {}
        while True:
            numbers = {a: self._vocabularies[a].actions.index(seats[a].action) for a in self.agents}
            _, earned, terminated, truncated, reported = super().step(numbers)
            terminations.update(terminated)
            truncations.update(truncated)
            for agent, info in reported.items():
                rewards[agent] += earned[agent]
                for name, value in info.items():
                    is_summed = name in self._summed and name in infos[agent]
                    infos[agent][name] = infos[agent][name] + value if is_summed else value
            self._look([*reported])
            if not self.agents or any(map(self._is_asked, self.agents)):
                break
        for agent, info in infos.items():
            info.update(is_asked=self._is_asked(agent), is_invalid=agent in invalid)
        return self._texts(present), rewards, terminations, truncations, infos

    def _hand_over(self, replies: Mapping[str, Any]) -> list[str]:
        """Gives the agents whose replies are invalid. On an error, nothing has changed."""
        checks.mapping("replies", replies, self.possible_agents)
        asked = [agent for agent in self.agents if self._is_asked(agent)]
        for agent in asked:
            if agent not in replies:
                raise ValueError(f"The reply of {agent} is missing")
            if not isinstance(replies[agent], str):
                raise TypeError(
                    f"The reply of {agent} must be a text, not {checks.shown(replies[agent])}"
                )
        for agent in asked:  # before anybody speaks, or the later seats would miss it
            self._text_seats[agent].mark_told()
        return [agent for agent in asked if not self._text_seats[agent].take(replies[agent])]

    def _is_asked(self, agent: str) -> bool:
        return self._text_seats[agent].is_asked and not self._world.done and self._must_act(agent)

    def _look(self, agents: Sequence[str]) -> None:
        whole = whole_view(self._sim)
        for agent in agents:
            self._text_seats[agent].look(whole, self._world)

    def _texts(self, agents: Sequence[str]) -> Texts:
        return {agent: self._text_seats[agent].text(self.options.max_cycles) for agent in agents}

    def __getstate__(self) -> dict[str, Any]:
        """A vocabulary holds the game, so the copy makes its own."""
        seats = {agent: copy.copy(seat) for agent, seat in self._text_seats.items()}
        for seat in seats.values():
            del seat.vocabulary
        return super().__getstate__() | {"text": (seats, self._talk)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._text_seats, self._talk = copy.deepcopy(state["text"])
        for agent, seat in self._text_seats.items():
            seat.vocabulary = self._vocabularies[agent]
