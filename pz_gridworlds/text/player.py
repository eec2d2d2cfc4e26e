"""`TextPlayer`: a language model as a policy."""

from __future__ import annotations

import math
import secrets
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from ..engine.definition.game import Game
from ..engine.definition.options import name_of
from ..engine.runtime.simulation import Simulation
from ..foundation import checks
from ..foundation.files import PathLike
from ..foundation.serialise import digest_of, to_plain
from ..policies.policy import Policy, PolicyError, TextPolicy
from ..policies.talk import Talk, one_line
from ..rooms.knowledge import whole_view
from .calls import CallLimitError, Meter, in_background
from .replies import without_reasoning
from .rules import rules_text
from .seat import TextSeat
from .transcripts import Messages, Place, Transcript
from .vocabulary import check_has_text, vocabularies

MAX_CALLS = 2000
_LETTERS_RECALLED = 1000  # of an earlier reply: its end, where the command is
_LETTERS_OF_AN_ERROR = 300  # which may repeat the whole prompt


class TextPlayer(TextPolicy):
    """A policy that reads its seat as text, and asks a `model` for commands.

    Args:
        model: A function from chat messages, each a dict of `role` and `content`, to a string.
            Seats and worlds are asked at the same time, each in a thread.
        transcript: A file that gets every call as it returns. A repeated run replays them.
        max_calls: The most new calls in one evaluation, or otherwise in all. One more is an error.
        talk: Whether it speaks, and hears what others say.
        history: How many of the seat's earlier turns are sent along.
        name: For reports and the transcript. By default, the model's.

    Attributes:
        calls: The replies that it has had in this evaluation, replayed ones included.
        invalid: How many of them were invalid.
    """

    def __init__(
        self,
        model: Callable[[Messages], str],
        transcript: PathLike | None = None,
        max_calls: int = MAX_CALLS,
        talk: bool = False,
        *,
        history: int = 8,
        name: str | None = None,
    ) -> None:
        if not callable(model):
            raise TypeError(
                "A model is a function from chat messages to a string, such as chat_model(NAME) "
                f"gives, not {checks.shown(model)}"
            )
        self.model, self.name = model, name or name_of(model)
        self.identity = self.name, getattr(model, "identity", None)  # in a transcript
        self.meter = Meter(checks.whole_number("max_calls", max_calls, 0, math.inf))
        self.talk = checks.truth("talk", talk)
        self.history = checks.whole_number("history", history, 0, checks.MAX_STEPS)
        self.transcript = None if transcript is None else Transcript(transcript)
        self.calls = self.invalid = 0

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            f"{self.name!r} cannot be copied, since its cap and transcript would not hold"
        )

    def checked_for(self, game: Game) -> Policy:
        check_has_text(game)
        return self

    def take_seats(
        self, sim: Simulation, policies: Mapping[str, Policy], talks: Sequence[Talk]
    ) -> _Seats:
        return _Seats(sim, policies, talks)

    @contextmanager
    def evaluated(self) -> Iterator[None]:
        """Its counts and its cap start afresh, and what it has played before is replayed."""
        self.calls = self.invalid = self.meter.started = 0
        if self.transcript:
            self.transcript.rewind()
        try:
            yield
        finally:
            if self.transcript:
                self.transcript.release()

    def ask(self, place: Place, step: int, messages: Messages) -> Future[str]:
        """The cap's error comes through the future, like any other."""
        known = self.transcript.reply_at(place, messages) if self.transcript else None
        answer: Future[str] = Future()
        if known is not None:
            self.meter.replayed += 1
            answer.set_result(known)
        elif self.meter.started >= self.meter.max_calls:
            answer.set_exception(self._over_the_cap())
        else:
            if self.transcript:
                self.transcript.claim()
            self.meter.started += 1
            return in_background(lambda: self._call(place, step, messages))
        return answer

    def _call(self, place: Place, step: int, messages: Messages) -> str:
        who = f"The model {self.name!r} in the seat of {place.agent}"
        try:
            reply = self.model([dict(message) for message in messages])  # which it may change
        except PolicyError:
            raise
        except Exception as error:
            problem = one_line(f"{type(error).__name__}: {error}", _LETTERS_OF_AN_ERROR)
            raise PolicyError(f"{who} raised {problem}") from error
        if not isinstance(reply, str):
            raise PolicyError(f"{who} gave {checks.shown(reply)}, which is no text")
        if self.transcript:
            tokens = getattr(reply, "tokens", None)
            self.transcript.add(place, messages, reply, step=step, model=self.name, tokens=tokens)
        self.meter.count(reply)
        return reply

    def _over_the_cap(self) -> CallLimitError:
        way_on = (
            f"Its calls are in {str(self.transcript.path)!r}, from which the same run goes on"
            if self.transcript
            else "With a transcript, the same run would go on from here"
        )
        return CallLimitError(
            f"Stopped at the cap of {self.meter.max_calls} new calls (max_calls, or --max-calls), "
            f"before {self.name!r} had finished. {way_on}"
        )


def text_players(policies: Iterable[object]) -> list[TextPlayer]:
    """Each of those among them, once. Any that name one file then share its `Transcript`."""
    players = list({id(p): p for p in policies if isinstance(p, TextPlayer)}.values())
    by_path: dict[object, Transcript] = {}
    for player in players:
        if own := player.transcript:
            player.transcript = by_path.setdefault(own.path.resolve(), own)
    return players


@dataclass
class _Conversation:
    """Of a player with one seat, for one episode."""

    player: TextPlayer
    seat: TextSeat
    rules: str
    earlier: deque[dict[str, str]]
    turn: int = 0
    text: str = ""  # that awaits its reply
    answer: Future[str] | None = None

    def ask(self, place: Place, step: int, max_cycles: int | None) -> None:
        self.text = self.seat.text(max_cycles)
        messages = [_message("system", self.rules), *self.earlier, _message("user", self.text)]
        self.answer = self.player.ask(place, step, messages)
        self.seat.mark_told()

    def take_answer(self) -> None:
        assert self.answer
        reply, self.answer = self.answer.result(), None
        recalled = without_reasoning(reply).strip()[-_LETTERS_RECALLED:] or "(nothing)"
        recalled = recalled.encode(errors="replace").decode()  # half an emoji cannot be sent
        self.earlier += _message("user", self.text), _message("assistant", recalled)
        self.turn += 1
        self.player.calls += 1
        self.player.invalid += not self.seat.take(reply)


@dataclass
class _Episode:
    """The present one of a world."""

    number: int
    talk: Talk
    heard: int = 0  # the lines that had been said by its latest step
    conversations: dict[int, _Conversation] = field(default_factory=dict)  # by seat


class _Seats:
    """All the seats of a simulation that text players hold, in every world."""

    def __init__(
        self, sim: Simulation, policies: Mapping[str, Policy], talks: Sequence[Talk]
    ) -> None:
        self._sim, self._policies, self._talks = sim, policies, talks
        text_players(policies.values())
        self._players = {
            seat: player
            for seat, agent in enumerate(sim.roster.names)
            if isinstance(player := policies.get(agent), TextPlayer)
        }
        self._vocabularies = vocabularies(sim.game, sim.options, [*self._players])
        self._groups = {seat: sim.roster.group_of([seat]) for seat in self._players}
        self._episodes: dict[int, _Episode] = {}  # by world
        self._matches: dict[Transcript | None, str] | None = None
        self._has_looked = False

    def restart(self) -> None:
        self._has_looked = False

    def consult(self) -> bool:
        self._look()
        for _, _, conversation in self._playing():
            if conversation.answer and conversation.answer.done():
                conversation.take_answer()
        self._ask({})
        return any(conversation.answer for _, _, conversation in self._playing())

    def act(self, *, waits: bool) -> None:
        self._look()
        self._has_looked = False
        if waits:
            self._ask_and_wait()
        actions = {seat: np.zeros((self._sim.num_worlds, 1), np.int64) for seat in self._players}
        for episode in self._episodes.values():
            episode.talk.commands, episode.heard = {}, len(episode.talk.lines)
        for world, seat, conversation in self._playing():
            own = conversation.seat
            actions[seat][world] = own.vocabulary.actions.index(own.action)
            if own.command:
                self._talks[world].commands[seat] = own.command
        for seat, own_actions in actions.items():
            self._sim.write_actions(self._groups[seat], own_actions)

    def _playing(self) -> list[tuple[int, int, _Conversation]]:
        playing = self._sim.playing() & ~self._sim.worlds.rows["done"][:, None]
        return [
            (world, seat, conversation)
            for world, episode in self._episodes.items()
            for seat, conversation in episode.conversations.items()
            if playing[world, seat]
        ]

    def _look(self) -> None:
        """Once in each position."""
        if self._has_looked:
            return
        sim, self._has_looked = self._sim, True
        sim.fetch()
        for world, is_starting in enumerate(sim.starting()):
            if is_starting or world not in self._episodes:
                self._episodes[world] = self._new_episode(world)
        playing = self._playing()
        views = {world: whole_view(sim, world) for world in {world for world, _, _ in playing}}
        for world, _, conversation in playing:
            conversation.seat.look(views[world], sim.worlds[world])

    def _new_episode(self, world: int) -> _Episode:
        last, talk = self._episodes.get(world), self._talks[world]
        heard = last.heard if last and last.talk is talk else 0
        episode = _Episode(last.number + 1 if last else 0, talk, heard)
        for seat, player in self._players.items():
            vocabulary = self._vocabularies[seat]
            episode.conversations[seat] = _Conversation(
                player,
                TextSeat(vocabulary, talk if player.talk else None, heard),
                rules_text(vocabulary, self._sim.options, talk=player.talk),
                deque(maxlen=2 * player.history),
            )
        return episode

    def _ask(self, matches: Mapping[Transcript | None, str]) -> None:
        sim = self._sim
        for world, seat, own in self._playing():
            if own.seat.is_asked and not own.answer:
                match, episode = matches.get(own.player.transcript), self._episodes[world].number
                place = Place(match, world, episode, sim.roster.names[seat], own.turn)
                own.ask(place, sim.worlds[world].time, sim.options.max_cycles)

    def _ask_and_wait(self) -> None:
        """Replies are taken in the order of the seats, so a replay has the same talk."""
        if self._matches is None:
            transcripts = dict.fromkeys(player.transcript for player in self._players.values())
            self._matches = {t: t.open_match(self._digest(t)) for t in transcripts if t}
        self._ask(self._matches)
        waiting = [conversation for _, _, conversation in self._playing() if conversation.answer]
        answers = [conversation.answer for conversation in waiting if conversation.answer]
        try:
            wait([answer for answer in answers if not _is_capped(answer)], None, FIRST_EXCEPTION)
        finally:
            answers = [answer for answer in answers if not answer.cancel()]
        wait(answers)  # what is paid for gets into the transcript, whatever else has failed
        for answer in answers:
            answer.result()
        for conversation in waiting:
            conversation.take_answer()

    def _digest(self, transcript: Transcript) -> str:
        """Of what sets this match apart."""
        sim, cast = self._sim, dict[str, Any](self._sim.options.bot_names)
        for agent, policy in self._policies.items():
            cast[agent] = policy.name
            if isinstance(policy, TextPlayer) and policy.transcript is transcript:
                cast[agent] = policy.identity
        options = {name: value for name, value in to_plain(sim.options).items() if name != "bots"}
        seed = secrets.token_hex() if sim.seed is None else sim.seed
        return digest_of([sim.game.id, options, cast, seed])


def _is_capped(answer: Future[str]) -> bool:
    return answer.done() and isinstance(answer.exception(), CallLimitError)


def _message(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": content}
