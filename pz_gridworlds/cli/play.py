"""`play`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Annotated

import typer

from ..foundation.files import check_outputs
from ..rooms.room import Room
from ..rooms.setup import Setup
from . import arguments as arg
from .models import MaxCalls, Models, Talk, TranscriptPath

Seats = Annotated[
    list[str] | None,
    typer.Option("--seat", metavar="AGENT", help="Whom a person plays. Give it for each person."),
]
FirstPerson = Annotated[
    bool, typer.Option("--first-person", help="Show only what your agent can see.")
]
RelativeKeys = Annotated[
    bool,
    typer.Option(
        "--relative-keys", help="Up goes forward, and Left and Right turn, as agents act."
    ),
]


def command(
    game: arg.GameName,
    policy: arg.SeatPolicies = None,
    algorithm: arg.Algorithm = None,
    players: Annotated[
        int | None, typer.Option(min=0, max=2, help="People at the keyboard. [default: 1]")
    ] = None,
    seat: Seats = None,
    talk: Talk = False,
    transcript: TranscriptPath = None,
    max_calls: MaxCalls = None,
    first_person: FirstPerson = False,
    relative_keys: RelativeKeys = False,
    assignments: arg.Assignments = None,
    preset: arg.Preset = None,
    scenario: arg.Scenario = None,
    seed: arg.Seed = None,
    record: arg.RecordPath = None,
    overwrite: arg.Overwrite = False,
) -> None:
    """Play in a window, with bots, a trained policy, a language model or a friend."""
    from ..viewer.loading import load_and_run
    from ..viewer.play import Play
    from ..viewer.window import require_display

    chosen = policy, algorithm, assignments, preset, scenario, players, seat
    models = Models(transcript, max_calls, talk, record)
    setup = setup_of(game, *chosen, models, relative_keys=relative_keys)
    if len(setup.seats) > 2:
        raise ValueError("One keyboard has room for two people. For more, use `serve`")
    check_outputs(record, overwrite=overwrite)
    require_display()
    models.equip(setup.game, ["play", policy])

    with models.reporting(), ExitStack() as files:

        def load() -> Play:
            Room(setup).advance(asks=False)  # it compiles, or the first key would have to wait
            room = Room(setup, seed)
            files.callback(room.close)
            if record:
                room.record(record, overwrite=overwrite)
            interactive = Play(room, has_talk=talk)
            interactive.renderer.first_person = first_person
            return interactive

        load_and_run(setup.game, load)


def setup_of(
    game: str,
    policies: Sequence[str] | None,
    algorithm: str | None,
    assignments: Sequence[str] | None,
    preset: str | None,
    scenario: str | None,
    players: int | None,
    seats: Sequence[str] | None,
    models: Models,
    *,
    relative_keys: bool,
) -> Setup:
    """From the flags that `play` and `serve` share."""
    found = arg.find_game(game)
    chosen = arg.options(found, assignments, preset=preset, scenario=scenario)
    named = arg.seated(found, policies, algorithm, models.resolve)
    return Setup.of(found, named, chosen, players, seats or (), relative_keys=relative_keys)
