"""A transcript: a line of JSON for every call, from which a repeated run is replayed.

Each line has `format`, `version`, `model`, the fields of `Place`, `step`, `messages`, `reply` and
`tokens`. A last line that was cut short is left out, and is written over.
"""

from __future__ import annotations

import json
import os
import tempfile
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from ..foundation import checks
from ..foundation.files import PathLike, check_writable
from ..foundation.serialise import digest_of

FORMAT, VERSION = "pz_gridworlds transcript", 1
Messages = list[dict[str, str]]
_START = json.dumps({"format": FORMAT})[:-1].encode()
_BOM = b"\xef\xbb\xbf"


class Place(NamedTuple):
    """Where in a run a call was made. Equal prompts in two places get a call each.

    Attributes:
        match: A digest of the game, options, seed and players. It is None beside people, where no
            call can be repeated.
        turn: How many calls the agent has had in the episode.
    """

    match: str | None
    world: int
    episode: int
    agent: str
    turn: int


class Call(NamedTuple):
    prompt: str  # its digest
    reply: str


class Transcript:
    """The file at `path`, which need not exist. Several players and threads may share it.

    Other processes are refused for as long as this object lives.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self._lock = threading.Lock()
        self._opened: set[str | None] = set()  # matches
        name = f"pz_gridworlds_{digest_of(str(self.path.resolve()))[:16]}.lock"
        self._claim = FileLock(
            Path(tempfile.gettempdir(), name), thread_local=False, is_singleton=True
        )
        self.rewind()

    def claim(self) -> None:
        """Before a new call, since two runs that write at once could never be replayed."""
        if self.path.is_char_device():  # anyone may write to /dev/null
            return
        with self._lock, suppress(Timeout):
            if not self._claim.is_locked:
                self._claim.acquire(timeout=0)
            if self._length() == self._known_length:
                return
        self.release()
        raise FileExistsError(
            f"Another run is using the transcript {str(self.path)!r}. Start again once it has "
            "ended, or name another file"
        )

    def release(self) -> None:
        """The system does so too, however the process ends."""
        self._claim.release()

    def rewind(self) -> None:
        """Read the file afresh. From now on, a match that it holds is replayed."""
        self._calls: dict[Place, Call] = {}
        self._meetings: Counter[str] = Counter()
        self._size, self._is_tidy = 0, True  # of the whole lines; whether the file ends with them
        if self.path.is_file():
            self._read()
        check_writable(self.path)
        self._found = {place.match for place in self._calls}
        self._known_length = self._length()

    def open_match(self, digest: str) -> str:
        """Gives its name. A new one is refused until the file's own have all been replayed."""
        self._meetings[digest] += 1
        match = f"{digest[:16]}.{self._meetings[digest]}"
        if match not in self._found and self._found - self._opened:
            raise self._refusal("its game, options, seed, partners or model were others")
        self._opened.add(match)
        return match

    def reply_at(self, place: Place, messages: Messages) -> str | None:
        """The one that was given there, if any."""
        call = self._calls.get(place)
        if call and call.prompt != digest_of(messages):
            raise self._refusal(f"{place.agent} was told something else in its turn {place.turn}")
        return call.reply if call else None

    def add(self, place: Place, messages: Messages, reply: str, **about: Any) -> None:
        call = {**place._asdict(), **about, "messages": messages, "reply": reply}
        line = json.dumps({"format": FORMAT, "version": VERSION, **call}) + "\n"
        with self._lock:
            if not self._is_tidy:
                self._tidy()
            with self.path.open("ab") as file:
                file.write(line.encode())
            self._known_length = self._length()

    def _length(self) -> int:
        return self.path.stat().st_size if self.path.is_file() else 0

    def _tidy(self) -> None:
        """The last line was cut short, or has lost only its line break."""
        with self.path.open("r+b") as file:
            file.truncate(self._size)
            file.seek(max(self._size - 1, 0))
            if file.read(1) not in (b"", b"\n"):
                file.seek(0, os.SEEK_END)
                file.write(b"\n")
        self._is_tidy = True

    def _read(self) -> None:
        with self.path.open("rb") as file:
            for number, whole in enumerate(file, 1):
                line, self._is_tidy = whole.removeprefix(_BOM).strip(), whole.endswith(b"\n")
                try:
                    if line:
                        self._take(json.loads(line))
                except (KeyError, TypeError, ValueError, RecursionError) as error:
                    is_garbled = isinstance(error, json.JSONDecodeError | UnicodeDecodeError)
                    is_ours = _START.startswith(line[: len(_START)])
                    if is_garbled and is_ours and not self._is_tidy and line.count(_START) < 2:
                        return  # one call, cut short
                    reason = f"{error} is missing" if isinstance(error, KeyError) else error
                    if is_garbled:
                        reason = "it is damaged" if is_ours else "it is no line of a transcript"
                    raise ValueError(
                        f"Cannot use {str(self.path)!r} as a transcript. Line {number}: {reason}"
                    ) from error
                self._size += len(whole)

    def _take(self, call: Any) -> None:
        if not isinstance(call, dict) or call.get("format") != FORMAT:
            raise ValueError("it is no line of a transcript")
        if call["version"] != VERSION:
            version = checks.shown(call["version"])
            raise ValueError(f"it has format version {version}. Upgrade pz_gridworlds to open it.")
        if not isinstance(call["reply"], str):
            raise TypeError("its reply is no text")
        place = Place(*(call[name] for name in Place._fields))
        if place.match is not None:
            self._calls.setdefault(place, Call(digest_of(call["messages"]), call["reply"]))

    def _refusal(self, reason: str) -> ValueError:
        return ValueError(
            f"The transcript {str(self.path)!r} is from other prompts: {reason}. Repeat the run "
            "that made it, or name another file"
        )
