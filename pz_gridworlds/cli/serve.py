"""`serve`."""

from __future__ import annotations

import dataclasses
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from .. import extras
from ..foundation import checks
from . import arguments as arg
from .models import MaxCalls, Models, Talk, TranscriptPath
from .play import FirstPerson, RelativeKeys, Seats, setup_of
from .terminal import print_json


def command(
    game: Annotated[
        str | None,
        typer.Argument(metavar="[GAME]", help="A name from `list`, or your own game's .py file."),
    ] = None,
    experiment: Annotated[
        Path | None, typer.Option(help="A study with people, as a TOML file, in place of GAME.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep recordings here.")] = None,
    policy: arg.SeatPolicies = None,
    algorithm: arg.Algorithm = None,
    players: Annotated[
        int | None,
        typer.Option(min=0, max=checks.MAX_AGENTS, help="People in each room. [default: 1]"),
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
    record: Annotated[
        Path | None, typer.Option(help="Record the first room here, and any others beside it.")
    ] = None,
    overwrite: arg.Overwrite = False,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. 0.0.0.0 is open to others.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8765,
    max_rooms: Annotated[int, typer.Option(min=1, help="Any more are refused.")] = 100,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the link as a JSON object, with a url.")
    ] = False,
) -> None:
    """Play in a browser, or run an experiment. It prints a link, and serves until Ctrl-C."""
    extras.require("web", "starlette", "uvicorn", "websockets")
    from ..web import server
    from ..web.archive import Archive, Register, new_secret
    from ..web.experiment import Programme, RoundPlan, read_experiment
    from ..web.lobby import Lobby

    if out and record:
        raise ValueError("Choose one of --out and --record")
    of_game: dict[str, object] = {
        "GAME": game,
        "--policy": policy,
        "--algorithm": algorithm,
        "--seat": seat,
    }
    of_game |= {"--set": assignments, "--preset": preset, "--scenario": scenario}
    of_game |= {"--players": players is not None, "--relative-keys": relative_keys}
    if experiment and (given := [flag for flag, value in of_game.items() if value]):
        raise ValueError(f"An experiment's file says what is played, so leave out {given[0]}")
    if experiment and not out:
        raise ValueError("An experiment needs a folder for its recordings: add --out DIR")

    models = Models(transcript, max_calls, talk, record)
    with redirect_stdout(sys.stderr):  # so that the link comes first, whatever a user's code prints
        if experiment:
            programme = read_experiment(experiment, models.resolve)
        elif game:
            chosen = policy, algorithm, assignments, preset, scenario, players, seat
            programme = Programme(
                rounds=[RoundPlan(setup_of(game, *chosen, models, relative_keys=relative_keys))]
            )
        else:
            raise ValueError("Name a GAME, or an --experiment")
        programme = dataclasses.replace(
            programme,
            talk=programme.talk or talk,
            first_person=programme.first_person or first_person,
            seed=programme.seed if seed is None else seed,
        )
        if programme.first_person and not programme.players:
            raise ValueError("--first-person needs a person in a seat")
        models.talk = programme.talk
        models.equip(programme.rounds[0].setup.game, ["serve", policy, experiment])
        server.rehearse(programme)

    with models.reporting(), server.listen(host, port) as listener:
        archive = Archive(out, record, overwrite=overwrite)
        register = Register(out) if experiment and out else None
        if register and experiment:
            register.keep_copy(experiment)
        secret = register.secret() if register else new_secret()
        url = server.link_to(listener, secret)
        if as_json:
            print_json({"url": url})
        else:
            print(url)
            print("Open that link to play. Ctrl-C stops the server.", file=sys.stderr)
        sys.stdout.flush()
        server.serve(Lobby(programme, archive, register, max_rooms), listener, secret)
