"""Games in the matrix in words, for language models."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from pz_gridworlds.engine import Briefing

from .rules import ENDING_INTERVAL, FIRST_ENDING, LANE_LENGTH, is_ready
from .state import COOLDOWN, MatrixOptions, MatrixWorld, Player

ICE, READY_HALO = (40, 200, 230), (62, 54, 96)
# The strategies go by their colours alone, since a name such as "defect" is advice.
_COLOURS = ("green", "red", "purple")


def _rules(options: MatrixOptions, seat: int) -> str:
    after = (
        "The game then ends."
        if options.one_shot
        else f"You then leave the board for {options.respawn_delay + 1} steps, and return with one "
        "of each again."
    )
    sentences = [
        "Collect resources by stepping onto them, and then play another player. You start with one "
        "of each colour, and are ready once you have collected any. Nobody sees what another "
        f"holds. The action interact shoots a beam {LANE_LENGTH} cells ahead, with a lane on each "
        f"side that starts beside you, and then needs {COOLDOWN} steps to recharge. Walls, players "
        "and resources stop it, and three hits destroy a resource. If it hits a player and you are "
        f"both ready, you are both frozen for {options.freeze_steps + 1} steps, and then paid.",
        after,
        "Your pay is the mean of this table, weighted by the share of each colour in what you hold "
        "and in what the other holds.",
        *_pay(options, seat),
    ]
    if options.regrowth_prob:
        sentences.append(
            f"After {options.regrowth_delay} steps, a resource grows back with a chance of "
            f"{options.regrowth_prob:g} in each step."
        )
    if options.refill:
        sentences.append("All resources return while nobody is on the board.")
    if options.end_prob and (options.max_cycles or np.inf) > FIRST_ENDING:
        sentences.append(
            f"At step {FIRST_ENDING}, and every {ENDING_INTERVAL} steps after it, the game ends "
            f"with a chance of {options.end_prob:g}."
        )
    return " ".join(sentences)


def _pay(options: MatrixOptions, seat: int) -> list[str]:
    if options.column_payoffs is None:
        tables = [f"The table is the same for both: {_table(options.payoffs)}."]
    else:
        row, column = _table(options.payoffs), _table(np.transpose(options.column_payoffs).tolist())
        if not options.fixed_sides:
            return [f"For whoever fires: {row}.", f"For whoever is hit: {column}."]
        own, theirs = (row, column) if 2 * seat < options.num_agents else (column, row)
        tables = [f"For you: {own}.", f"For the other: {theirs}."]
    if options.fixed_sides:
        names, half = [each.name for each in options.all_seats], (options.num_agents + 1) // 2
        tables.append(
            f"You can play only {', '.join(names[half:] if seat < half else names[:half])}."
        )
    return tables


def _table(payoffs: Sequence[Sequence[float]]) -> str:
    return ", ".join(
        f"own {_COLOURS[own]} against {_COLOURS[other]} pays {pay:g}"
        for own, row in enumerate(payoffs)
        for other, pay in enumerate(row)
    )


def _details(w: MatrixWorld, player: Player) -> Iterator[str]:
    if player.frozen:
        yield f"paid in {player.frozen} steps"
    elif player.on_board and not is_ready(player):
        yield "not ready"
    if player.cooldown and player.on_board and not player.frozen:
        yield f"beam recharged in {player.cooldown} steps"


BRIEFING = Briefing(
    rules=_rules,
    details=_details,
    words={f"resource {k}": f"{colour} resource" for k, colour in enumerate(_COLOURS)}
    | {"interacted": "played"},
    halos={ICE: "frozen", READY_HALO: "ready"},
)
