"""`play`."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Annotated

import typer

from ..foundation import checks
from ..foundation.files import check_outputs
from ..policies.line_up import line_up
from ..policies.match import Match
from . import arguments as arg


def command(
    game: arg.GameName,
    policy: arg.SeatPolicies = None,
    algorithm: arg.Algorithm = None,
    players: Annotated[
        int | None, typer.Option(min=0, max=2, help="People at the keyboard. [default: 1]")
    ] = None,
    seat: Annotated[
        list[str] | None,
        typer.Option(metavar="AGENT", help="Whom a person plays. Give it twice for two people."),
    ] = None,
    first_person: Annotated[
        bool, typer.Option("--first-person", help="Show only what your agent observes.")
    ] = False,
    assignments: arg.Assignments = None,
    preset: arg.Preset = None,
    scenario: arg.Scenario = None,
    seed: arg.Seed = None,
    record: arg.RecordPath = None,
    overwrite: arg.Overwrite = False,
) -> None:
    """Play in a window, against bots, a trained policy or a friend."""
    from ..viewer import Recorder
    from ..viewer.loading import load_and_run
    from ..viewer.play import Play, people
    from ..viewer.window import require_display

    found = arg.find_game(game)
    chosen = arg.options(found, assignments, preset=preset, scenario=scenario)
    named = arg.seated(found, policy, algorithm)
    options, seated = line_up(found, *named, chosen, is_test=True, claimed=seat or ())
    free = [agent for agent in seated if agent not in (options.bots or ())]
    count = (len(seat) if seat else 1) if players is None else players
    seats = [checks.one_of("free seat", agent, free) for agent in seat or free[:count]]
    if len(set(seats)) != count or len(seats) != count or count > 2:
        raise ValueError(f"Up to two people need a seat each, but there are {count} for {seats}")
    check_outputs(record, overwrite=overwrite)
    require_display()

    seated |= dict(zip(seats, people(count), strict=True))
    policies = list(seated.values())
    with ExitStack() as files:

        def load() -> Play:
            rehearsal = Match(found, options, policies)  # or the first key would have to wait
            rehearsal.reset()
            rehearsal.step()
            match = Match(found, options, policies, seed=seed)
            recorder = None
            if record:
                recorder = Recorder(match.sim, record, match.players, overwrite=overwrite)
                files.enter_context(recorder)
            interactive = Play(match, recorder)
            interactive.first_person = first_person
            return interactive

        load_and_run(found, load)
