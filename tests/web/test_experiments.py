"""Experiments, through the socket."""

import random
import re
import time

import pytest

from .helpers import Client, experiment, replays, rows, serving

PAIRS = """
game = "kitchen"
players = 2
completion_code = "DONE"
unmatched_code = "ALONE"
options = { max_cycles = 3 }
"""


def begun(link, **parameters):
    client = Client(link, **parameters)
    client.card("Instructions")
    client.send("begin")
    return client


def test_a_blinded_seat_is_sent_nothing_of_what_is_hidden(tmp_path):
    """Two studies differ in the far end of the map, the partner, and all that it does there."""

    def everything_sent(far_end, partner):
        (folder := tmp_path / partner).mkdir()
        study = f"""
            game = "harvest"
            seed = 1
            policy = "{partner}"
            options = {{ map = ["PA{" " * 20}{far_end}"], num_agents = 2, max_cycles = 6 }}
        """
        with serving(experiment(folder, study), folder) as link, begun(link) as client:
            client.until(asks=True)
            client.send("press", "right")
            client.card("Thank you")
        (replay,) = replays(folder)
        assert replay[0]["scene"]["agents"][0]["col"] == 0
        return [each for each in client.messages if "step" in each], str(client.messages), replay

    quiet, busy = everything_sent("  @P", "idle"), everything_sent("AAAP", "greedy")
    assert (quiet[2][-1]["scores"], busy[2][-1]["scores"]) == ([1, 0], [1, 3])
    assert quiet[0] == busy[0]
    assert [each["step"] for each in busy[0]] == list(range(7))
    assert "greedy" not in busy[1]
    assert "agent_1" not in busy[1]


def test_the_waiting_room_has_a_time_limit_and_a_code_of_its_own(tmp_path):
    programme = experiment(tmp_path, PAIRS + "wait_seconds = 0.3")
    with (
        serving(programme, tmp_path) as link,
        begun(link, PROLIFIC_PID="=1+1", STUDY_ID="s") as client,
    ):
        assert "1 more player" in client.card("The waiting room")["text"]
        assert client.card("Thank you for waiting")["code"] == "ALONE"
    assert "DONE" not in str(client.messages)
    with serving(programme, tmp_path) as link, Client(link, participant="=1+1") as again:
        assert again.card("Thank you for waiting")["code"] == "ALONE"
    table = rows(tmp_path / "participants.csv")
    assert [row["stage"] for row in table] == ["reading", "waiting", "unmatched"]
    assert {(row["participant"], row["STUDY_ID"]) for row in table} == {("'=1+1", "s")}


def test_whoever_stays_gets_the_code_and_never_learns_of_the_stand_in(tmp_path):
    programme = experiment(tmp_path, PAIRS + "away_seconds = 0.2\n[[rounds]]\n[[rounds]]")
    with serving(programme, tmp_path) as link, begun(link, participant="stays") as stays:
        with begun(link, participant="leaves") as leaves:
            leaves.until(asks=True)
        for title in ("Round 1 of 2", "Round 2 of 2"):
            stays.until(round=title, asks=True)
            assert "DONE" not in str(stays.messages)
            stays.send("ready")
        assert stays.card("Thank you")["code"] == "DONE"
        with Client(link, participant="leaves") as back:
            assert "code" not in back.card("The room has closed")
    assert not re.search(r"[ '](leaves|chef|bot)[ ']", str(stays.messages))
    for replay in replays(tmp_path):
        assert replay.about["participants"] == {"agent_0": "stays", "agent_1": "leaves"}
        assert (replay[1]["people"], replay[-1]["finished"]) == (["agent_0"], True)


def test_a_partner_who_never_starts_is_replaced_until_they_press_a_key(tmp_path, monkeypatch):
    monkeypatch.setattr("pz_gridworlds.web.party.START_SECONDS", 0.2)
    programme = experiment(tmp_path, PAIRS.replace("= 3", "= 400"))
    with serving(programme, tmp_path) as link, begun(link) as first, begun(link) as second:
        first.until(asks=True)
        first.send("ready")
        assert "A bot is playing" in second.until(step=1)["status"]
        second.send("ready")
        back = second.until(status="")["step"] + 1
        second.until(lambda state: state["step"] >= back)
    (replay,) = replays(tmp_path)
    assert [len(replay[k]["people"]) for k in (1, back)] == [1, 2]


def test_no_round_starts_without_a_person(tmp_path):
    study = (
        'game = "kitchen"\naway_seconds = 0.1\noptions = {max_cycles = 4}\n[[rounds]]\n[[rounds]]'
    )
    with serving(experiment(tmp_path, study), tmp_path) as link:
        with begun(link, participant="p") as client:
            client.until(asks=True)
            client.send("ready")
            client.until(step=1)
        time.sleep(1.5)
        assert [replay[-1]["people"] for replay in replays(tmp_path)] == [[]]
        with Client(link, participant="p") as back:
            back.until(round="Round 2 of 2", asks=True)


@pytest.mark.parametrize("message", [("command", "pause"), ("command", "restart"), ("say", "hi")])
def test_nobody_can_pause_or_restart_or_talk_unasked(tmp_path, message):
    with serving(experiment(tmp_path, 'game = "kitchen"'), tmp_path) as link, begun(link) as client:
        assert client.until(asks=True)["controls"]["commands"] == {}
        client.send(*message)
        assert "not allowed" in client.refusal().reason


def test_a_shuffle_reaches_every_order_and_leaves_practice_first(tmp_path):
    rounds = "[[rounds]]\npractice = true\n" + "[[rounds]]\n" * 3
    programme = experiment(tmp_path, 'game = "kitchen"\nshuffle = true\n' + rounds)
    orders = {tuple(each.number for each in programme.order(random.Random(k))) for k in range(60)}
    assert (len(orders), {order[0] for order in orders}) == (6, {1})


def test_options_merge_from_the_file_to_the_round(tmp_path):
    rounds = (
        '[[rounds]]\noptions = { cook_time = 5, preset = "counter_circuit" }\nseats = ["agent_1"]'
    )
    text = '\ufeffgame = "kitchen"\r\noptions = { max_cycles = 1e2, cook_time = 9 }\r\n' + rounds
    (only,) = experiment(tmp_path, text).rounds
    options = only.setup.options
    assert (options.max_cycles, options.cook_time, options.map) == (100, 5, "counter_circuit")
    assert only.setup.seats == [1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("game = ", r"experiment\.toml.*Invalid value"),
        ("players = 1", "the game is missing"),
        ('game = "kitchen"\ncompletion_cod = "a"', "Did you mean 'completion_code'"),
        ('game = "kitchen"\ncompletion_code = 12', "completion_code must be a text in quotes"),
        ('game = "kitchen"\nplayers = 0', "players must be between 1"),
        ('game = "kitchen"\nrounds = []', "number of rounds"),
        (
            'game = "kitchen"\n[[rounds]]\n[[rounds]]\npolicy = "chf"',
            "round 2.*Did you mean 'chef'",
        ),
        ('game = "kitchen"\n[[rounds]]\nshuffle = true', "round 1.*Move it above"),
        ('game = "kitchen"\n[[rounds]]\npractise = true', "Did you mean 'practice'"),
        ('game = "kitchen"\npolicy = "idle"\noptions = {scenario = "with_chef_v0"}', "no seat"),
        ('game = "kitchen"\n[rounds]', "double brackets"),
        ("game = “kitchen”", "straight quotes"),
        ('game = "C:\\Users\\a.py"', "single quotes"),
        ('game = "kitchen"\npolicy = []', "policy is empty"),
        ('game = "kitchen"\nplayers = 2\npolicy = "chef"', "no seat is left for the policy 'chef'"),
        ('game = "kitchen"\nplayers = 1\nseats = ["agent_0", "agent_1"]', "a seat each"),
        ('game = "kitchen"\noptions = { max_cycles = "none" }', "a round must end"),
        ('game = "kitchen"\nstand_in = "trained"', "bot to stand in"),
    ],
)
def test_a_wrong_file(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        experiment(tmp_path, text)


def test_the_games_own_words_can_be_replaced(tmp_path):
    study = 'game = "matrix"\ntitle = "Gems"\naim = "Collect."\nnotes = false'
    with serving(experiment(tmp_path, study), tmp_path) as link, begun(link) as client:
        assert client.until(asks=True)["game"] == {"title": "Gems", "aim": "Collect."}
    assert not re.search("Matrix|dilemma|cooperate|strategy", str(client.messages))


def test_after_a_restart_rooms_get_new_seeds(tmp_path):
    programme = experiment(tmp_path, 'game = "kitchen"\nseed = 5')
    for name in ("a", "b"):
        with serving(programme, tmp_path) as link, begun(link, participant=name) as client:
            client.until(asks=True)
            client.send("ready")
            client.until(step=1)
            with Client(link, PROLIFIC_PID="{{%PROLIFIC_PID%}}") as unnamed:
                assert "placeholder" in unnamed.refusal().reason
    assert len({replay.seed for replay in replays(tmp_path)}) == 2


def test_with_talk_people_and_bots_are_tagged_alike(tmp_path):
    study = 'game = "foraging"\nplayers = 2\ntalk = true\noptions = { num_agents = 3 }'
    with serving(experiment(tmp_path, study), tmp_path) as link, begun(link) as a, begun(link) as b:
        a.until(asks=True)
        b.until(asks=True)
        b.send("say", "hello")
        a.until(talk=[["agent_1", "hello"]])
    assert [name for _, name, _ in a.state["marks"]] == ["you", "agent_1", "agent_2"]


def test_missed_turns_are_not_human_and_bring_the_stand_in(tmp_path, monkeypatch):
    monkeypatch.setattr("pz_gridworlds.rooms.room.TURN_SECONDS", 0.01)
    programme = experiment(tmp_path, 'game = "foraging"\nplayers = 2')
    with serving(programme, tmp_path) as link, begun(link) as a, begun(link, participant="b") as b:
        for client in (b, a):
            client.until(asks=True)
            client.send("ready")
        seat = f"agent_{b.state['you']}"
        a.until(status="Your turn: each key takes one")
        for step in range(1, 8):
            a.send("press", "use")
            a.until(step=step)
    frames = list(replays(tmp_path)[0])[1:]
    assert [frame["players"][seat] for frame in frames] == ["b"] * 6 + ["greedy"]
    assert not any(seat in frame["people"] for frame in frames)


def test_another_experiment_is_refused_beside_the_recordings(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("pz_gridworlds.web.server.serve", lambda *_: None)
    line, links = ["serve", "--experiment", "a.toml", "--out", "out", "--port", "0", "--json"], []
    for text in ('game = "foraging"', 'game = "kitchen"', '# a note\ngame = "kitchen"'):
        (tmp_path / "a.toml").write_text(text)
        links.append(cli(*line)["url"].split("/")[3])
        if "kitchen" in text:
            (tmp_path / "out" / "a.jsonl").touch()
    assert len({*links}) == 1  # the secret outlasts a restart
    (tmp_path / "a.toml").write_text('game = "kitchen"\ntalk = true')
    cli(*line, fails_with="of another experiment.*served.toml")
