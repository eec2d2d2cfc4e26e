"""The `pz-gridworlds` command. Each subcommand imports what it needs only when it runs."""

from __future__ import annotations

import atexit
import gc
import os
import sys
import warnings
from typing import Annotated

import typer

from .. import __version__
from ..foundation.checks import printable
from ..foundation.files import protecting_inputs
from .commands import Group

app = typer.Typer(
    cls=Group,
    help="Multi-agent reinforcement learning games. Start with: pz-gridworlds list",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"pz-gridworlds {__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    """Set PZ_GRIDWORLDS_DEBUG=1 to get a traceback with an error."""
    sys.path.append(os.getcwd())  # for module:function
    # Torch's threads spin while they wait, which is many times slower if any core is busy.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # or the exit would search the libraries' objects for half a second
    try:
        with warnings.catch_warnings(), protecting_inputs():
            warnings.showwarning = _show_warning
            app(prog_name="pz-gridworlds")
    except Exception as error:
        if os.environ.get("PZ_GRIDWORLDS_DEBUG"):
            raise
        lines = (str(error) or repr(error)).splitlines()
        sys.exit("Error: " + "\n".join(map(printable, lines)))


def _show_warning(message: Warning | str, *place: object, **keywords: object) -> None:
    print(f"Warning: {printable(str(message))}", file=sys.stderr)
