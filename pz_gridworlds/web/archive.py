"""Where a server keeps its recordings, and an experiment its participants and its link."""

from __future__ import annotations

import csv
import itertools
import secrets
import tomllib
from datetime import UTC, datetime
from pathlib import Path

from ..foundation.files import check_outputs, check_writable, read_text
from ..recordings.table import as_cell
from .visitor import Visitor

DETAILS = ("STUDY_ID", "SESSION_ID")  # that Prolific adds to a link
_COLUMNS = ("time", "participant", "stage", "room", *DETAILS)


class Archive:
    """A `folder`, or one `file` and others beside it, or neither. No visitor names a path."""

    def __init__(self, folder: Path | None, file: Path | None, *, overwrite: bool) -> None:
        self._folder, self._file, self._is_first = folder, file, True
        check_outputs(file, overwrite=overwrite)
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            check_writable(folder / f"{secrets.token_hex(8)}.jsonl")

    def new_path(self, stem: str) -> Path | None:
        """For a recording, which may replace what is there."""
        if self._file and self._is_first:
            self._is_first = False
            return self._file
        if not (first := self._file or (self._folder and self._folder / f"{stem}.jsonl")):
            return None
        others = (first.with_stem(f"{first.stem}_{number}") for number in itertools.count(2))
        return next(path for path in itertools.chain([first], others) if not path.exists())


class Register:
    """An experiment's `participants.csv`, with a row whenever somebody reaches another stage."""

    def __init__(self, folder: Path) -> None:
        self._path, self._secret = folder / "participants.csv", folder / ".secret"
        if not self._path.exists():
            self._write(*_COLUMNS)
        rows = csv.DictReader(read_text(self._path, "participants").splitlines())
        if tuple(rows.fieldnames or ()) != _COLUMNS:
            raise ValueError(
                f"{str(self._path)!r} must have the columns {','.join(_COLUMNS)}. "
                "If it was saved from a spreadsheet, restore it, or choose another folder"
            )
        table = list(rows)
        self._stages = {row["participant"]: row["stage"] for row in table}
        self.earlier_rooms = len({row["room"] for row in table if row["room"]})

    def keep_copy(self, experiment: Path) -> None:
        """Rounds go by their numbers, so those of another file must not join the recordings."""
        copy, text = self._path.with_name("served.toml"), read_text(experiment, "experiment")
        if copy.exists() and any(copy.parent.glob("*.jsonl")):
            if tomllib.loads(read_text(copy, "experiment")) != tomllib.loads(text):
                raise ValueError(
                    f"The recordings in {str(copy.parent)!r} are of another experiment, which is "
                    f"kept in {str(copy)!r}. Choose another --out. If the two may be pooled, "
                    "delete that file"
                )
        else:
            copy.write_text(text, encoding="utf-8")

    def secret(self) -> str:
        """The link's, which must outlast the server once it has been published."""
        self._secret.touch(0o600)
        if not self._secret.read_text().strip():
            self._secret.write_text(new_secret())
        return self._secret.read_text().strip()

    def stage_of(self, participant: str) -> str | None:
        return self._stages.get(as_cell(participant))

    def note(self, visitor: Visitor, room: str = "") -> None:
        now, name = datetime.now(UTC).isoformat(timespec="seconds"), visitor.name
        self._stages[as_cell(name)] = visitor.stage
        self._write(now, name, visitor.stage, room, *(visitor.details.get(k, "") for k in DETAILS))

    def _write(self, *cells: str) -> None:
        with self._path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file).writerow(map(as_cell, cells))


def new_secret() -> str:
    return secrets.token_hex(16)
