"""A recording, a video or a plot replaces a file only when the caller says so."""

from __future__ import annotations

import os

from ..foundation.files import PathLike, check_writable


def check_outputs(*paths: PathLike | None, overwrite: bool) -> None:
    """Raise now if a path cannot be written, or holds data that would be lost.

    An empty file holds none, so one from `tempfile` will do.
    """
    check_writable(*paths)
    for path in filter(None, paths):
        if not overwrite and os.path.isfile(path) and os.path.getsize(path):
            raise FileExistsError(
                f"{os.fspath(path)!r} already exists. Choose another name, or replace it with "
                "--overwrite, which in Python is overwrite=True."
            )
