"""Teams with unequal rosters."""

import json

import pytest

from pz_gridworlds import Role, evaluate
from pz_gridworlds.foundation.serialise import from_plain, from_text, to_plain

from ..helpers import at, make, staged, step

UNEQUAL = [Role("raider", 2, team=0), Role("medic"), Role("keeper", team=1, initial_hp=1)]


def test_a_role_may_sit_in_one_team_alone():
    env = make("lasertag", roles=UNEQUAL, map="arena")
    teams = {"raider_0": 0, "raider_1": 0, "medic_0": 0, "medic_1": 1, "keeper_0": 1}
    assert [(agent, env.team_of(agent)) for agent in env.possible_agents] == list(teams.items())
    assert env.options.num_teams == 2


def test_the_rules_and_evaluation_see_those_teams():
    agents = [at(1, 1, "right"), at(9, 1), at(9, 2), at(9, 3), at(1, 3)]
    env = staged("lasertag", agents, roles=UNEQUAL, map="arena")
    assert step(env, 7, 0, 0, 0, 0)[1] == [1, 1, 1, 0, 0]
    report = evaluate("lasertag", opponents=["random"], roles=UNEQUAL, map="arena", episodes=4)
    assert report["win_percent"][0][1] == 100


def test_a_team_survives_text_and_json():
    role = from_text("Role(keeper, team=1, initial_hp=1)")
    assert role == UNEQUAL[2] == from_plain(json.loads(json.dumps(to_plain(role))))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"roles": [Role("a", team=2)], "num_teams": 2}, "in team 2, but num_teams is 2"),
        ({"roles": [Role("a", team=0), Role("b", team=2)]}, "No role is in team 1"),
        ({"roles": UNEQUAL, "num_agents": 8}, "make 5 agents"),
    ],
)
def test_a_bad_roster(options, message):
    with pytest.raises(ValueError, match=message):
        make("lasertag", **options)
