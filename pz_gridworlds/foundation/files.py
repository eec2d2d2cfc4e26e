"""Users' files: the size limit and errors that all readers share, and safe writing."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Literal

from . import checks

PathLike = str | os.PathLike[str]
Use = Literal["read", "written"]
LATEST = "checkpoint.safetensors"  # in a run's folder
FIGURE_SUFFIXES = (".png", ".pdf", ".svg")

# How files start that people mistake for ours.
_SIGNATURES = {
    "a Python pickle": (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"(lp", b"(dp", b"]q"),
    "a zip archive": (b"PK\x03\x04",),
    "a gzip archive": (b"\x1f\x8b\x08",),
    "a NumPy array": (b"\x93NUMPY",),
    "an image": (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"P5\n"),
}
_uses: ContextVar[list[tuple[PathLike, Use]] | None] = ContextVar("uses", default=None)
_REPLACE_TRIES = 10


class StoredText(str):
    """Text from a recording or a checkpoint. It is never taken for a path."""


def is_file(path: PathLike) -> bool:
    if isinstance(path, StoredText):
        raise ValueError(
            f"{checks.shown(str(path))} is no built-in name, "
            "and a recording or a checkpoint may not name other files"
        )
    return os.path.isfile(path)


def checked_path(path: PathLike, what: str, limit: int = checks.MAX_FILE_BYTES) -> Path:
    if not is_file(path):
        raise FileNotFoundError(f"There is no {what} file {os.fspath(path)!r}")
    if os.path.getsize(path) > limit:
        raise ValueError(
            f"{os.fspath(path)!r} is too large: a {what} file holds at most {limit:,} bytes"
        )
    note_use(path, "read")
    return Path(path)


def refuse_other_kinds(path: Path, what: str, advice: Mapping[str, str] | None = None) -> None:
    """Say what the file is, if that is plain from its start. `advice` is by kind."""
    with path.open("rb") as file:
        start = file.read(8)
    for kind, signatures in _SIGNATURES.items():
        if start.startswith(signatures):
            way_out = (advice or {}).get(kind, "")
            raise ValueError(f"{str(path)!r} is {kind}, not a {what} file. {way_out}".strip())


def read_text(
    path: PathLike,
    what: str,
    limit: int = checks.MAX_FILE_BYTES,
    advice: Mapping[str, str] | None = None,
) -> str:
    """Read a user's file, or raise an error that names the cause.

    Args:
        path: Where it is.
        what: The kind of file, for messages.
        limit: The most bytes that it may have.
        advice: What to say if it is plainly another kind of file, by that kind.

    Returns:
        Its text.
    """
    file = checked_path(path, what, limit)
    refuse_other_kinds(file, what, advice)
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{os.fspath(path)!r} is not UTF-8 text. Save it as UTF-8.") from error


@contextmanager
def protecting_inputs() -> Iterator[None]:
    """Within this, no file may be both read and written, in whichever order."""
    token = _uses.set([])
    try:
        yield
    finally:
        _uses.reset(token)


def note_use(path: PathLike, use: Use) -> None:
    uses = _uses.get()
    if uses is None or not os.path.isfile(path):
        return
    for other, other_use in uses:
        if other_use != use and os.path.exists(other) and os.path.samefile(path, other):
            raise ValueError(
                f"That would overwrite {os.fspath(path)!r}, which this command reads. "
                "Choose another name for the output."
            )
    uses.append((path, use))


def check_writable(*paths: PathLike | None) -> None:
    """Raise now what writing would later. No file is changed or left behind."""
    given = [Path(path) for path in paths if path is not None]
    if len({path.resolve() for path in given}) < len(given):
        raise ValueError("Each file needs a path of its own")
    for path in given:
        note_use(path, "written")
        existed = os.path.lexists(path)
        path.open("ab").close()
        if not existed:
            path.unlink()


def check_outputs(*paths: PathLike | None, overwrite: bool) -> None:
    """Raise now if any of these `paths` cannot be written or, without `overwrite`, holds data.

    An empty file holds none, so one from `tempfile` will do.
    """
    check_writable(*paths)
    for path in filter(None, paths):
        if not overwrite and os.path.isfile(path) and os.path.getsize(path):
            raise FileExistsError(
                f"{os.fspath(path)!r} already exists. Choose another name, or replace it with "
                "--overwrite, which in Python is overwrite=True."
            )


def write_atomically(path: Path, contents: bytes) -> None:
    """Whenever the process dies, `path` holds either its old contents or the new."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        for _ in range(_REPLACE_TRIES):
            with suppress(PermissionError):  # on Windows, while another program has it open
                partial.replace(path)
                return
            time.sleep(0.1)
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        error.filename = error.filename or str(path)  # a full disk names none
        raise
