"""What a seat is told: the rules, and each turn."""

import dataclasses
import re

import pytest

from pz_gridworlds import Role, evaluate
from pz_gridworlds.cli.arguments import find_game
from pz_gridworlds.engine import Briefing, Guide
from pz_gridworlds.text import TextPlayer, text_env

from ..helpers import EXHAUSTIVE, GAMES, GRID_GAMES, ROOT, at, few, play
from ..rooms.test_knowledge import SECRETS
from .helpers import Model, reply, staged
from .scripts import cells

grid_games = pytest.mark.parametrize("game", GRID_GAMES)


def test_a_turn_in_the_kitchen():
    cooks = at(1, 2, holding="dish"), at(2, 3, "down", holding="soup")
    env = staged("kitchen", *cooks, scene={"pots": [[0, 2, 3, 5]], "counters": [[2, 0, "onion"]]})
    assert reply(env, "DO: west", "DO: interact").splitlines() == [
        "Step 1 of 400. Your score: 20.",
        "Your command west: done.",
        "Since step 0: you earned 20; agent_1 served a soup.",
        "You: at 1 1, facing left, holding dish.",
        "Ahead: onion crate.",
        "agent_1: at 2 3, facing down, holding nothing.",
        "You see the cells 0-3 0-4:",
        "- cooking pot (ready in 14 steps): 0 2",
        "- empty counter: 0 0-1, 0 3-4, 2-3 4, 3 0, 3 2",
        "- onion crate: 1 0, 1 4",
        "- dish stack: 3 1",
        "- serving hatch: 3 3",
        "- onion: 2 0",
    ]


@grid_games
def test_the_rules_take_at_most_500_words_and_name_every_action(game):
    env = text_env(game, talk=True)
    for agent in env.possible_agents:
        rules = env.rules(agent)
        assert len(rules.split()) <= 500
        assert rules.startswith(f"You are {agent},")
        assert ", ".join(env.action_names(agent)) in rules


@grid_games
@few("harvest")
def test_a_turn_takes_at_most_250_words(game):
    env = text_env(game)
    turns = [env.reset(0)[0], *(texts for texts, *_ in play(env, 150))]
    assert 20 < max(len(text.split()) for texts in turns for text in texts.values()) <= 250


@pytest.mark.parametrize(
    ("game", "options", "words"),
    [
        ("kitchen", {"cook_time": 7, "soup_reward": 3}, "earns 3 for each.*ready 7 steps later"),
        ("harvest", {"regrowth_prob_1": 0.25, "hit_fine": 9}, "0.25 with one.*hits loses 9"),
        ("harvest", {"collective_reward": True}, "paid the sum of what all the players earn"),
        ("harvest", {"scenario": "visitor_v0", "max_cycles": 77}, "at most 77 steps"),
        ("harvest", {"svo_weight": 0.2, "svo_angle": 45}, r"= 0.2 .*from svo_angle = 45(.0)? deg"),
        ("harvest", {"svo_weight": 0.2, "svo_form": "socialjax"}, "svo_form = socialjax"),
        ("lasertag", {"num_agents": 4, "num_teams": 2}, "Also in your team: agent_1\\."),
        ("matrix", {"payoffs": [[1, 2], [3, 4]]}, "own green against red pays 2"),
    ],
)
def test_the_rules_have_this_episodes_numbers(game, options, words):
    assert re.search(words, text_env(game, **options).rules("agent_0"))


def test_each_side_of_a_matrix_reads_its_own_pay():
    """Bach pays the row player 3 and the column player 2, and Stravinsky the other way round."""
    env = text_env("matrix", preset="bach_or_stravinsky_repeated")
    assert "For you: own green against green pays 3" in env.rules("agent_0")
    assert "For you: own green against green pays 2" in env.rules("agent_1")


@pytest.mark.parametrize("game", ["lasertag", "harvest"])
def test_a_role_is_told_that_it_lacks_an_action_of_the_rules(game):
    env = text_env(game, roles=[Role("scout", actions=["forward", "step_left"]), Role("guard")])
    assert "do not have the action fire" in env.rules("scout_0")
    assert "do not have" not in env.rules("guard_0")


def test_speech_is_offered_only_with_talk():
    assert ["SAY:" in text_env("kitchen", talk=t).rules("agent_0") for t in (True, False)] == [1, 0]


def test_the_listed_apples_are_those_within_seven_cells():
    env = text_env("harvest")
    env.reset(1)
    texts, scene = play(env, 20)[-1][0], env.scene()
    for own, text in zip(scene["agents"], texts.values(), strict=True):
        near = [
            (row, col)
            for row, col in scene["apples"]
            if abs(row - own["row"]) <= 7 and abs(col - own["col"]) <= 7
        ]
        assert sorted(cells(re.search("- apple: (.*)", text)[1])) == sorted(near)


def test_on_a_crowded_map_the_nearest_things_are_listed():
    rows = ["A " * 7 + "A", " A" * 7 + " "] * 7
    rows[7] = " A A A P A A A "
    text = staged("harvest", at(7, 7), map=rows).texts["agent_0"]
    listed = cells(re.search("- apple: (.*), and more further away", text)[1])
    assert len(listed) == 60
    assert {(6, 6), (8, 8), (7, 5), (7, 9)} <= {*listed}
    assert (0, 0) not in listed


HALL = ["P" + " " * 8 + "BBHHPP"]
# As in `SECRETS`: two positions that the first agent cannot tell apart, and one that it can.
HIDDEN = {case: own for case, own in SECRETS.items() if case.split(":")[0] in GRID_GAMES} | {
    "cleanup: far waste": (
        {"num_agents": 2, "map": HALL},
        {"agents": [at(0, 0), at(0, 14)], "waste": [[0, 11]]},
        {"agents": [at(0, 0), at(0, 8)], "waste": [[0, 11], [0, 12]]},
        {"agents": [at(0, 0), at(0, 7)], "waste": [[0, 11]]},
    ),
    "treasure_hunt: behind its back": (
        {},
        *({"agents": [at(1, 1), at(row, 1)]} for row in (5, 7, 2)),
    ),
    "lasertag: behind its back": ({}, *({"agents": [at(1, 1), at(row, 1)]} for row in (5, 7, 2))),
    "matrix: far away": ({}, *({"agents": [at(2, 1), at(1, col)]} for col in (9, 20, 1))),
}


def test_only_the_kitchen_hides_nothing():
    assert {*GRID_GAMES} - {case.split(":")[0] for case in HIDDEN} == {"kitchen"}


@pytest.mark.parametrize("case", HIDDEN)
def test_what_an_agent_cannot_see_does_not_change_its_text(case):
    options, *scenes = HIDDEN[case]
    env = text_env(case.split(":")[0], **options)
    first, alike, other = (env.reset(0, {"scene": scene})[0]["agent_0"] for scene in scenes)
    assert first == alike
    assert first != other


def test_a_way_is_not_chosen_by_what_the_agent_cannot_see():
    """It sets out alike, whichever of two corridors is blocked further on."""

    def first_steps(top, bottom):
        rows = [" " * 12 + top + " ", "P" + "@" * 12 + " ", " " * 12 + bottom + " "]
        return reply(staged("harvest", at(1, 0), map=rows, max_cycles=3), "go_to 1 13")

    assert first_steps("@", " ") == first_steps(" ", "@")


def test_events_and_rewards_out_of_sight_are_not_told():
    hall = {"map": ["PP" + " " * 9 + "PP"]}
    env = staged("harvest", at(0, 0), at(0, 1), at(0, 11, "right"), at(0, 12), **hall)
    assert "Since" not in reply(env, "stay", "stay", "fire", "stay")
    assert "Since step 0: you lost 1; agent_3 got hit by a fire beam." in env.texts["agent_2"]
    assert "you lost 50; you got hit" in env.texts["agent_3"]


@pytest.mark.parametrize("game", [name for name in GAMES if name not in GRID_GAMES])
def test_games_on_the_plane_are_refused_with_the_reason(game):
    for attempt in (lambda: text_env(game), lambda: evaluate(game, TextPlayer(Model()))):
        with pytest.raises(ValueError, match=f"{game} is played on the plane.*row and column"):
            attempt()


@pytest.fixture
def coins():
    return find_game(str(ROOT / "examples" / "coins.py"))


def test_a_users_game_needs_no_extra_code(coins):
    scene = {"blue_coins": [[1, 4]], "orange_coins": [[1, 2]]}
    env = staged(briefed(coins), at(1, 1), at(5, 1, "down"), scene=scene, coin_prob=0)
    assert "Take only your own coins" in env.rules("agent_0")
    assert "theft_cost = 2.0" in env.rules("agent_0")
    assert "- blue coin: 1 4\n- orange coin: 1 2" in env.texts["agent_0"]
    assert "- orange coin: 1 2" in reply(env, "go_to 1 4")
    assert env.rewards == {"agent_0": 1, "agent_1": 0}


def test_the_example_says_whose_coins_are_whose_and_what_they_pay(coins):
    env = text_env(coins, theft_cost=3)
    assert re.search("earn 1. Yours are blue.*owner loses 3", env.rules("agent_0"))
    assert "Yours are orange" in env.rules("agent_1")


def briefed(game, **parts):
    return dataclasses.replace(game, name="briefed", guide=Guide(briefing=Briefing(**parts)))


def test_a_users_game_may_add_its_words(coins):
    game = briefed(
        coins,
        rules=lambda options, seat: f"Seat {seat} loses {options.theft_cost:g} to a thief.",
        details=lambda w, player: [f"owner of colour {player.index}"],
        words={"blue coin": "sapphire", "wall": ""},
    )
    env = staged(game, at(1, 1), at(5, 1), scene={"blue_coins": [[1, 4]]})
    assert "Seat 1 loses 2 to a thief." in env.rules("agent_1")
    assert "facing up, owner of colour 0." in env.texts["agent_0"]
    assert env.texts["agent_0"].endswith(":\n- sapphire: 1 4")


@pytest.mark.parametrize(
    "parts", [{"obstacles": ["rock"]}, {"use_action": "rock"}, {"words": {"rock": "stone"}}]
)
def test_a_briefing_that_names_what_the_game_lacks_is_refused(coins, parts):
    with pytest.raises(ValueError, match="in the briefing: 'rock'"):
        text_env(briefed(coins, **parts))


@EXHAUSTIVE
@grid_games
def test_every_preset_and_scenario_can_be_played(game):
    found = find_game(game)
    choices = [{"preset": name} for name in found.presets]
    choices += [{"scenario": name} for name in found.scenarios if "strangers" not in name]
    for options in choices:
        env = text_env(game, **options)
        env.reset(0)
        assert env.rules(env.agents[0])
        assert play(env, 30)
