"""The arguments that several commands take, and what they mean."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from ..engine.definition.game import Game
from ..environments.any_game import AnyGame
from ..environments.game_files import find_game as find_game
from ..foundation import checks
from ..foundation.layers import Layer, Merged, check_agree
from ..foundation.serialise import typed
from ..foundation.settings import Settings
from ..policies import Policy

POLICY_FORMS = "A bot's name, trained, module:function, chat:MODEL, a checkpoint or a run's folder"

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


def parsed(flag: str, assignments: Sequence[str] | None, settings: type[Settings]) -> list[Layer]:
    """A layer for each, so that tables merge."""
    layers = []
    for assignment in assignments or ():
        name, equals, text = assignment.partition("=")
        if not equals:
            raise ValueError(f"Write NAME=VALUE, not {checks.shown(assignment)}")
        layers.append(Layer(flag, typed(settings, {name.strip(): text.strip()})))
    return layers


def with_flags(layers: Sequence[Layer], **flags: Any) -> list[Layer]:
    """And the flags that are short for an assignment, where they are given."""
    given = {name: value for name, value in flags.items() if value is not None}
    own = [Layer(f"--{name.replace('_', '-')}", {name: value}) for name, value in given.items()]
    for flag, layer in itertools.product(own, layers):
        check_agree(flag, layer)
    return [*layers, *own]


def options(game: AnyGame, assignments: Sequence[str] | None, **flags: Any) -> list[Layer]:
    layers = parsed("--set", assignments, game.options)
    game.options.check_names(Merged(layer.without("preset", "scenario") for layer in layers).values)
    return with_flags(layers, **flags)


def seated(
    game: Game, specs: Sequence[str] | None, algorithm: str | None, resolve: Callable[..., Policy]
) -> tuple[list[Policy], dict[str, Policy]]:
    """The policies that take seats in turn, and those of named agents."""
    in_turn, by_agent = [], {}
    for spec in specs or ():
        agent, equals, policy = spec.partition("=")
        if not equals or Path(spec).exists():
            in_turn.append(resolve(game, spec, algorithm))
        elif agent in by_agent:
            raise ValueError(f"--policy names two policies for {checks.shown(agent)}")
        else:
            by_agent[agent] = resolve(game, policy, algorithm)
    return in_turn, by_agent
