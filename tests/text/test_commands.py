"""Reading replies, and carrying out their commands."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pz_gridworlds import registry
from pz_gridworlds.text import text_env
from pz_gridworlds.text.replies import read_reply
from pz_gridworlds.text.vocabulary import vocabularies

from ..helpers import GRID_GAMES, at, examples, few
from .helpers import places, reply, staged

KITCHEN = registry.find("kitchen")
COOK = vocabularies(KITCHEN, KITCHEN.make_options(), [0])[0]


@pytest.mark.parametrize(
    "text",
    [
        "DO: go_to 2 3",
        "go_to 2 3",
        "  do : GO_TO(2, 3).\r\n",
        "**DO:** `go to [2,3]`",
        "> - **DO**: go\\_to 2 3",
        "```\ngo_to 2 3\n```",
        "DO: use 0 2\nNo, the pot is full.\nDO: go_to 2 3\nThat should do: north.",
        "SAY: DO: north\ngo_to 2 3",
        "<think>\nDO: north\n</think>\ngo_to 2 3",
    ],
)
def test_case_brackets_and_markdown_are_forgiven_and_the_last_command_counts(text):
    assert str(read_reply(text, COOK).command) == "go_to 2 3"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "no line that starts with DO:"),
        ("I will go north", '"I will go north" is none of the commands go_to ROW COL, use'),
        ("Not south, but\nnorth", "no line that starts with DO:"),
        ("What I will DO: north", "no line that starts with DO:"),
        ("DO: north\nDO: fly", '"fly" is none of the commands'),
        ("DO: north or south", "does not have the form north"),
        ("DO: go_to 2", "does not have the form go_to ROW COL"),
        ("DO: go_to 1 2 3 4", "does not have the form go_to ROW COL"),
        ("DO: go_to -1 2", "does not have the form go_to ROW COL"),
        ("DO: go_to 1.5 2", "does not have the form go_to ROW COL"),
        ("DO: wait " + "9" * 5000, "does not have the form wait N"),
        ("DO: wait 0", "at least 1 step"),
        ("DO: use 4 0", "only rows 0 to 3 and columns 0 to 4"),
        ("DO: 3", "none of the commands"),
        ("<think>\nDO: north", "no line that starts with DO:"),
    ],
    ids=lambda text: text[:20],
)
def test_nothing_is_guessed(text, problem):
    read = read_reply(text, COOK)
    assert read.command is None
    assert problem in read.problem


@given(st.text() | st.text("DOSAY: \n*_go_touse0123").map("DO:".__add__))
@examples(1000)
def test_any_reply_is_a_command_or_has_a_short_explanation(text):
    command, problem, _ = read_reply(text, COOK)
    assert bool(command) != bool(problem)
    assert len(problem.splitlines()) <= 1
    assert len(problem) < 300


def test_an_invalid_reply_costs_a_step_and_is_explained_once():
    env = staged("kitchen", at(2, 1), at(1, 3))
    text = reply(env, "Going north now")
    assert places(env) == [(2, 1), (1, 3)]
    assert text.startswith("Step 1 of 400. Your score: 0.\nYour last reply was invalid")
    assert [info["is_invalid"] for info in env.infos.values()] == [True, False]
    assert "invalid" not in reply(env, "stay")
    assert not env.infos["agent_0"]["is_invalid"]


def test_go_to_walks_round_apples_and_eats_only_its_target():
    env = staged("harvest", at(0, 0), map=["PAAA", "    "])
    assert reply(env, "go_to 0 3").startswith("Step 5 of")
    assert (places(env), env.rewards) == ([(0, 3)], {"agent_0": 1})
    assert env.scene()["apples"] == [[0, 1], [0, 2]]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("PA  ", "every way there crosses something, such as the apple at 0 1"),
        ("P@  ", "no way leads there"),
        ("P  @", "you cannot stand on the wall there"),
    ],
)
def test_a_walk_that_cannot_be_made_says_why(row, problem):
    env = staged("harvest", at(0, 0), map=[row])
    assert f"Your command go_to 0 3: failed, since {problem}." in reply(env, "go_to 0 3")
    assert places(env) == [(0, 0)]


def test_a_partner_who_has_taken_the_cell_is_named():
    env = staged("kitchen", at(2, 1), at(1, 2))
    assert "use 0 2: failed, since agent_1 kept you from 1 2." in reply(env, "use 0 2")


def test_two_who_cross_get_past_each_other():
    env = staged("kitchen", at(1, 1), at(1, 3))
    reply(env, "go_to 1 3", "go_to 1 1")
    reply(env, "wait 20", "wait 20")
    assert places(env) == [(1, 3), (1, 1)]


@pytest.mark.parametrize("command", ["wait 99", "go_to 0 29"])
def test_a_command_lasts_at_most_twenty_steps(command):
    text = reply(staged("harvest", at(0, 0), map=["P" + " " * 28 + "A"]), command)
    assert text.startswith("Step 20 of")
    assert f"{command}: stopped after 20 steps" in text


def test_use_walks_up_faces_and_acts():
    env = staged("kitchen", at(2, 1), at(2, 3))
    text = reply(env, "use 1 0")  # north, turn west, interact
    assert text.startswith("Step 3 of")
    assert "use 1 0: done.\nYou: at 1 1, facing left, holding onion." in text
    assert "use 1 0: done, but nothing changed there." in reply(env, "use 1 0")


def test_a_blocked_step_says_so():
    assert "west: done, but the way was blocked" in reply(staged("kitchen", at(2, 1)), "west")


def test_use_goes_on_loading_until_a_partner_comes():
    foragers = {"row": 0, "col": 0, "level": 1}, {"row": 5, "col": 1, "level": 1}
    env = staged("foraging", *foragers, scene={"food": [[0, 1, 2], [7, 7, 2]]})
    assert reply(env, "use 0 1", "use 0 1").startswith("Step 5 of")
    assert env.rewards == {"agent_0": 0.25, "agent_1": 0.25}
    assert "failed, since nothing is there" in reply(env, "use 0 1")


def test_a_robot_turns_as_it_must_and_lifts_the_shelf_above_it():
    env = staged("warehouse", at(0, 0))
    assert "holding shelf" in reply(env, "use 1 1").replace("requested ", "")
    assert places(env) == [(1, 1)]
    assert "cannot stand on" in reply(env, "go_to 2 1")


def test_a_snake_turns_round_without_biting_itself():
    env = staged("snake", {"body": [[5, 5], [5, 4], [5, 3], [5, 2]]}, scene={"food": []})
    assert "go_to 4 1: done.\nYou: head at 4 1" in reply(env, "go_to 4 1")


AT_THE_WALL = {"body": [[5, 1], [5, 2], [5, 3]], "facing": "left"}


def test_a_snake_between_two_pellets_eats_its_way_out():
    env = staged("snake", AT_THE_WALL, scene={"food": [[4, 1], [6, 1]]})
    assert "go_to 5 8: done." in reply(env, "go_to 5 8")
    assert env.rewards == {"agent_0": 1}


@pytest.mark.parametrize(("col", "steps"), [(2, 3), (3, 4)])
def test_a_snake_reaches_a_cell_of_its_body_once_the_tail_has_left(col, steps):
    text = reply(staged("snake", AT_THE_WALL, scene={"food": []}), f"go_to 5 {col}")
    assert text.startswith(f"Step {steps} of")
    assert f"done.\nYou: head at 5 {col}" in text


@pytest.mark.parametrize(
    ("facing", "command", "action", "head"),
    [
        ("left", "go_to 5 1", "down", "6 1"),
        ("left", "go_to 5 0", "down", "6 1"),
        ("up", "go_to 5 1", "up", "4 1"),
        ("up", "Hmm", "up", "4 1"),
    ],
)
def test_whoever_cannot_stand_still_is_told_of_the_step_it_took(facing, command, action, head):
    upwards = {"body": [[5, 1], [6, 1], [7, 1]], "facing": "up"}
    env = staged("snake", upwards if facing == "up" else AT_THE_WALL, scene={"food": []})
    assert "You cannot stand still." in env.rules("agent_0")
    assert f"so you then played {action}.\nYou: head at {head}," in reply(env, command)


def test_a_command_that_a_crash_ends_names_the_crash():
    far = {"body": [[20, 5], [20, 4], [20, 3]]}
    env = staged("snake", AT_THE_WALL, far, scene={"food": []})
    assert "wait 5: ended, since you crashed into a wall." in reply(env, "wait 5")


def test_a_player_who_is_off_the_board_is_not_asked():
    env = staged("harvest", at(0, 0, "right"), at(0, 2), map=["P PA"], timeout_steps=5)
    reply(env, "fire", "wait 9")
    assert not env.infos["agent_1"]["is_asked"]
    assert "wait 9: ended, since you were off the board" in env.texts["agent_1"]
    reply(env, "wait 20")
    assert [info["is_asked"] for info in env.infos.values()] == [False, True]


@pytest.mark.parametrize("game", GRID_GAMES)
@few("snake", "warehouse")
@given(data=st.data())
@examples(30)
def test_any_commands_leave_a_game_sound(game, data):
    env = text_env(game, max_cycles=150)
    env.reset(data.draw(st.integers(0, 99)))
    chance = data.draw(st.randoms(use_true_random=True))
    while env.agents:
        verbs = (chance.choice(["go_to", "use"]) for _ in env.agents)
        commands = [f"{verb} {chance.randrange(12)} {chance.randrange(12)}" for verb in verbs]
        *_, infos = env.step(dict(zip(env.agents, commands, strict=True)))
        assert not env.agents or any(infos[agent]["is_asked"] for agent in env.agents)
    env.check_consistency()
