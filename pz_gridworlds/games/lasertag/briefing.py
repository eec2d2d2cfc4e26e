"""LaserTag in words, for language models."""

from __future__ import annotations

from pz_gridworlds.engine import MAX_MAP_SIDE, Briefing

from .rules import LaserTagOptions


def _rules(options: LaserTagOptions, seat: int) -> str:
    reach = "" if options.beam_length == MAX_MAP_SIDE else f" for {options.beam_length} cells"
    text = (
        f"Tag the other players out. The action fire shoots a beam straight ahead{reach}, as far "
        "as the first wall or player, after everyone has moved. Your beam takes "
        f"{options.damage} from that player's hit points, of which you start with "
        f"{options.initial_hp}. Whoever has none left is tagged out, and returns at once at a "
        f"spawn point with full health. You earn {options.reward_on_tag:g} for each opponent that "
        "you tag out. Firing and being tagged cost nothing."
    )
    if options.num_teams:
        text += f" Beams {'also hurt' if options.friendly_fire else 'do not hurt'} team-mates."
        text += " You are also paid for your team-mates' tags." if options.team_reward else ""
    return text


BRIEFING = Briefing(rules=_rules, words={"faced cell": "", "tagged_out": "got tagged out"})
