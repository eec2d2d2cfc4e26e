"""Language models on the command line: `chat:NAME`, the transcript, and what has been spent."""

from __future__ import annotations

import inspect
import re
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from ..engine.definition.game import Game
from ..environments.any_game import AnyGame
from ..evaluation.foreign import policy_for
from ..foundation.checks import printable
from ..foundation.files import check_writable
from ..foundation.serialise import digest_of
from ..policies import Policy, resolve
from ..policies.naming import CHAT
from ..text import TextPlayer, chat_model
from ..text.calls import Meter
from ..text.player import MAX_CALLS, text_players
from ..text.transcripts import Transcript

TranscriptPath = Annotated[
    Path | None,
    typer.Option(
        "--transcript",
        metavar="FILE",
        help="Keeps a language model's calls, and replays them. [default: a file in transcripts/]",
    ),
]
MaxCalls = Annotated[
    int | None,
    typer.Option(min=0, help=f"The most new calls to language models. [default: {MAX_CALLS}]"),
]
Talk = Annotated[
    bool, typer.Option("--talk", help="Let people and language models write to each other.")
]
_FOLDER = Path("transcripts")
_SECONDS_BETWEEN_LINES = 10.0


class Models:
    """Those of one command. They share its cap, and any transcript that it names."""

    def __init__(
        self, transcript: Path | None, max_calls: int | None, talk: bool, *outputs: Path | None
    ) -> None:
        """`outputs` are the command's other files."""
        self._outputs = outputs
        self._path, self._max_calls, self.talk = transcript, max_calls, talk
        self._named: dict[str, TextPlayer] = {}
        self._sources: list[bytes] = []  # of users' own text players, which an edit may change
        self.players: list[TextPlayer] = []

    def resolve(self, game: AnyGame, spec: str, algorithm: str | None = None) -> Policy:
        """Any policy. A `module:name` may be a `TextPlayer` too."""
        if not isinstance(game, Game):
            return policy_for(game, spec, algorithm)
        if spec.startswith(CHAT) and spec not in self._named:
            self._named[spec] = TextPlayer(chat_model(spec.removeprefix(CHAT)))
        policy = resolve(game, self._named.get(spec, spec), algorithm).checked_for(game)
        self.players = text_players([*self.players, policy])
        if isinstance(policy, TextPlayer) and spec not in self._named:
            self._sources.append(
                Path(inspect.getfile(sys.modules[spec.split(":")[0]])).read_bytes()
            )
        return policy

    def equip(self, game: AnyGame, asked: Iterable[Any]) -> None:
        """Once all policies are resolved.

        What was `asked` names the usual transcript, so that the same command finds it again.
        """
        if not self.players:
            if self._path or self._max_calls is not None:
                raise ValueError(
                    "--transcript and --max-calls are for a language model. Seat one with "
                    "--policy chat:NAME"
                )
            return
        usual = min(player.meter.max_calls for player in self.players)
        meter = Meter(usual if self._max_calls is None else self._max_calls)
        if lacking := [player for player in self.players if self._path or not player.transcript]:
            transcript = Transcript(self._path or self._usual_path(game, asked))
            for player in lacking:
                player.transcript = transcript
        for player in self.players:
            player.meter, player.talk = meter, player.talk or self.talk
        for path in dict.fromkeys(p.transcript.path for p in self.players if p.transcript):
            check_writable(path, *self._outputs)
            _say(f"Transcript: {path}")

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Prints what has been spent, now and then and at the end, however that comes."""
        if not self.players:
            yield
            return
        meter, is_over = self.players[0].meter, threading.Event()

        def keep_reporting(shown: str) -> None:
            while not is_over.wait(_SECONDS_BETWEEN_LINES):
                if shown != (shown := str(meter)):
                    _say(f"So far: {shown}")

        threading.Thread(target=keep_reporting, args=[str(meter)], daemon=True).start()
        try:
            yield
        finally:
            is_over.set()
            _say(f"In all: {meter}")

    def _usual_path(self, game: AnyGame, asked: Iterable[Any]) -> Path:
        name = re.sub(r"[^\w.]+", "-", self.players[0].name.removeprefix(CHAT))[-40:]
        _FOLDER.mkdir(exist_ok=True)
        digest = digest_of(repr([*asked, self.talk, *self._sources]))
        return _FOLDER / f"{game.name}_{name}_{digest[:8]}.jsonl"


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
