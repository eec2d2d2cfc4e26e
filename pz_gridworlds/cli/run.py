"""`run`."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated

import numpy as np
import typer

from ..engine.definition.task import what_is_played
from ..engine.runtime.simulation import UNSHAPED
from ..evaluation.language_models import account
from ..foundation.checks import printable
from ..policies.line_up import departures, line_up
from ..policies.match import Match
from . import arguments as arg
from .models import MaxCalls, Models, Talk, TranscriptPath
from .reports import options_line, remarks_on_text_players
from .terminal import print_json, print_table, progress_bar


def command(
    game: arg.GameName,
    policy: arg.SeatPolicies = None,
    algorithm: arg.Algorithm = None,
    episodes: Annotated[int, typer.Option(min=1, help="How many episodes to play.")] = 1,
    assignments: arg.Assignments = None,
    preset: arg.Preset = None,
    scenario: arg.Scenario = None,
    seed: arg.Seed = None,
    talk: Talk = False,
    transcript: TranscriptPath = None,
    max_calls: MaxCalls = None,
    video: arg.VideoPath = None,
    board_only: arg.BoardOnly = None,
    record: arg.RecordPath = None,
    plot: arg.PlotPath = None,
    plot_style: arg.PlotStyle = "discs",
    overwrite: arg.Overwrite = False,
    as_json: arg.AsJson = False,
) -> None:
    """Play episodes without a window, and print each agent's return."""
    found = arg.find_game(game)
    chosen = arg.options(found, assignments, preset=preset, scenario=scenario)
    models = Models(transcript, max_calls, talk, video, record, plot)
    options, seated = line_up(found, *arg.seated(found, policy, algorithm, models.resolve), chosen)
    if models.players and seed is None:
        seed = 0  # or the same command could not go on from its transcript
    models.equip(found, ["run", policy, assignments, preset, scenario, seed])
    played, notes = (
        what_is_played(found, options),
        [*departures(found, options, [*seated.values()])],
    )
    drawn = secrets.randbits(32) if seed is None else seed  # so that a recording can name it
    match = Match(found, options, list(seated.values()), seed=drawn)
    files: AbstractContextManager[Callable[[], None]] = nullcontext(lambda: None)
    if video or record or plot:
        from ..viewer.outputs import outputs

        files = outputs(
            match.sim,
            match.players,
            video,
            board_only,
            plot,
            plot_style,
            record,
            overwrite=overwrite,
            talk=match.talk,
        )

    lengths, scores, world = [], [], match.sim.worlds[0]
    unshaped = np.zeros(len(seated))
    with (
        models.reporting(),
        files as keep,
        progress_bar(f"Playing {found.name}", as_json) as progress,
    ):
        for episode in range(episodes):
            match.reset()
            keep()
            while not match.done[0]:
                match.step()
                unshaped += match.sim.agents[UNSHAPED][0] / episodes
                keep()
                progress(completed=(episode + world.time / world.step_limit) / episodes)
            lengths.append(world.time)
            scores.append(match.sim.agents["score"][0].tolist())

    returns = dict(zip(seated, np.mean(scores, axis=0).tolist(), strict=True))
    earned = dict(zip(seated, unshaped.tolist(), strict=True))
    replies = account(models.players) if models.players else {}
    if as_json:
        report = {"game": found.id, "seed": seed, "episodes": episodes, "players": match.players}
        print_json(
            report
            | {"steps": lengths, "returns": returns, "episode_returns": scores}
            | {"unshaped_returns": earned, "notes": notes}
            | played
            | replies
        )
        return
    columns = {"return": returns}
    if not np.allclose(unshaped, list(returns.values())):
        columns = {"unshaped return": earned, "shaped return": returns}
    rows = ([a, match.players[a], *(each[a] for each in columns.values())] for a in seated)
    title = f"{found.id}: {sum(lengths):,} steps in {episodes} episode{'s' * (episodes > 1)}"
    print_table(
        ["agent", "policy", *("mean " * (episodes > 1) + name for name in columns)], rows, title
    )
    for line in (options_line(played["options"]), *remarks_on_text_players(replies), *notes):
        print(printable(line))
    for path in filter(None, (video, record, plot)):
        print(f"Wrote {str(path)!r}")
