"""The arguments that several commands take, and what they mean."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from ..engine.definition.game import Game
from ..engine.definition.roster import Roster
from ..environments.game_files import find_game as find_game
from ..foundation import checks
from ..foundation.serialise import typed
from ..foundation.settings import Settings
from ..policies import Policy, inherited_options, resolve, warn_of_missing_bots

POLICY_FORMS = "A bot's name, trained, module:function, a checkpoint or a run's folder"

GameName = Annotated[
    str, typer.Argument(metavar="GAME", help="A name from `list`, or your own game's .py file.")
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Any option of the game. May be repeated."),
]
Preset = Annotated[str | None, typer.Option(help="A named set of options, from `list`.")]
Scenario = Annotated[
    str | None, typer.Option(help="A scenario's bots and options, from `list GAME`.")
]
Seed = Annotated[int | None, typer.Option(min=0, help="The seed of all random choices.")]
Device = Annotated[str, typer.Option(help="cpu, cuda, another of torch's names, or auto.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
SeatPolicies = Annotated[
    list[str] | None,
    typer.Option(
        "--policy",
        metavar="[AGENT=]POLICY",
        help=f"{POLICY_FORMS}. Several take the seats in turn. [default: the game's first bot]",
    ),
]
Algorithm = Annotated[
    str | None,
    typer.Option(
        metavar="FILE.py:CLASS", help="Your method, for a checkpoint that has its network."
    ),
]
RecordPath = Annotated[Path | None, typer.Option(help="Save a recording, for `replay`.")]
VideoPath = Annotated[Path | None, typer.Option(help="Write a .gif or .mp4. Needs no display.")]
BoardOnly = Annotated[
    int | None,
    typer.Option(min=32, max=2048, metavar="HEIGHT", help="A video of the board alone, this high."),
]
PlotPath = Annotated[
    Path | None,
    typer.Option(help="Plot the discs' paths in the last episode: .png, .pdf, .svg, .gif or .mp4."),
]
PlotStyle = Annotated[str, typer.Option(help="discs or dots.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace any files that exist.")]


def parsed(assignments: Sequence[str] | None, settings: type[Settings]) -> dict[str, Any]:
    texts = {}
    for assignment in assignments or ():
        name, equals, text = assignment.partition("=")
        if not equals:
            raise ValueError(f"Write NAME=VALUE, not {checks.shown(assignment)}")
        texts[name.strip()] = text.strip()
    return typed(settings, texts)


def keywords(
    game: Game, assignments: Sequence[str] | None, preset: str | None, scenario: str | None = None
) -> dict[str, Any]:
    values = parsed(assignments, game.options)
    named = {"preset": values.pop("preset", preset), "scenario": scenario}
    game.options.check_names(values)
    return {key: name for key, name in named.items() if name is not None} | values


def line_up(
    game: Game,
    specs: Sequence[str] | None,
    chosen: Mapping[str, Any],
    usual: Mapping[str, Any],
    claimed: Sequence[str] = (),
    algorithm: str | None = None,
) -> tuple[Any, dict[str, Policy]]:
    """The options, and each agent's policy. `chosen` beats `usual`, which beats a checkpoint.

    A checkpoint's bots give way in the seats that people have `claimed`.
    """
    in_turn, seated = [], {}
    for spec in specs or ():
        agent, equals, policy = spec.partition("=")
        if equals and not Path(spec).exists():
            seated[agent] = resolve(game, policy, algorithm)
        else:
            in_turn.append(resolve(game, spec, algorithm))
    if "scenario" in chosen:
        in_turn = [policy.mixed() for policy in in_turn]
    inherited = inherited_options([*in_turn, *seated.values()])
    for agent in (*seated, *claimed):
        inherited.get("bots", {}).pop(agent, None)
    options = game.options_over({**inherited, **usual}, chosen)
    names, in_turn = Roster(game, options).names, in_turn or [resolve(game, None)]
    warn_of_missing_bots(in_turn[0], options)
    for agent in seated:
        checks.one_of("agent", agent, names)
    return options, {a: seated.get(a, in_turn[seat % len(in_turn)]) for seat, a in enumerate(names)}
