"""Users' files: the size limit and errors that all readers share, and safe writing."""

from __future__ import annotations

import os
from pathlib import Path

from . import checks

PathLike = str | os.PathLike[str]
FIGURE_SUFFIXES = (".png", ".pdf", ".svg")


def checked_path(path: PathLike, what: str, limit: int = checks.MAX_FILE_BYTES) -> Path:
    if not os.path.isfile(path):
        raise FileNotFoundError(f"There is no {what} file {os.fspath(path)!r}")
    if os.path.getsize(path) > limit:
        raise ValueError(
            f"{os.fspath(path)!r} is too large: a {what} file holds at most {limit:,} bytes"
        )
    return Path(path)


def read_text(path: PathLike, what: str, limit: int = checks.MAX_FILE_BYTES) -> str:
    try:
        return checked_path(path, what, limit).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{os.fspath(path)!r} is not UTF-8 text. Save it as UTF-8.") from error


def check_writable(*paths: PathLike | None) -> None:
    """Raise now what writing would later. No file is changed or left behind."""
    given = [Path(path) for path in paths if path is not None]
    if len({path.resolve() for path in given}) < len(given):
        raise ValueError("Each file needs a path of its own")
    for path in given:
        existed = os.path.lexists(path)
        path.open("ab").close()
        if not existed:
            path.unlink()


def write_atomically(path: Path, contents: bytes) -> None:
    """Whenever the process dies, `path` holds either its old contents or the new."""
    partial = path.with_name(f"{path.name}.partial")
    with partial.open("wb") as file:
        file.write(contents)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
