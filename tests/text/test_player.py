"""`TextPlayer` wherever a policy goes, with its transcript and its cap."""

import itertools
import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from pz_gridworlds import Overhead, evaluate, rollouts, watch
from pz_gridworlds.policies.policy import Function, PolicyError
from pz_gridworlds.text import CallLimitError, TextPlayer

from ..helpers import EXHAUSTIVE, make_batch
from . import scripts
from .helpers import Model, lines_of

BRIEF = {"episodes": 2, "max_cycles": 20, "opponents": []}  # 16 calls, with `wait 5`


def alone(model, transcript=None, max_calls=2000, **options):
    return evaluate("kitchen", TextPlayer(model, transcript, max_calls), **BRIEF | options)


def restless():
    """No two of its replies are alike, as with a model that samples."""
    numbers, moves = itertools.count(), itertools.cycle(["north", "east", "use 1 0", "wait 3", "?"])
    return Model(lambda _: f"Thought {next(numbers)}\nSAY: hi\nDO: {next(moves)}")


def test_by_default_three_short_episodes_are_played_and_the_report_says_so():
    report = evaluate("harvest", TextPlayer(Model("wait 20")))
    assert (report["episodes"], report["options"]["max_cycles"]) == (3, 200)
    assert (report["calls"], report["invalid_percent"]) == (3 * 5 * 10, 0)
    assert "3 episodes" in report["notes"][0]
    assert "200 steps" in report["notes"][1]
    assert json.loads(json.dumps(report)) == report


def test_the_defaults_give_way_to_stated_values_and_never_lengthen_a_game():
    stated = alone(Model("wait 20"), episodes=1, max_cycles=220)
    assert stated["calls"] == 2 * 11
    assert "text player" not in str(stated["notes"])
    assert evaluate("foraging", TextPlayer(Model("wait 20")))["calls"] == 3 * 2 * 3  # 50 steps


def test_invalid_replies_are_counted():
    model = Model(lambda messages: "wait 5" if "agent_0" in messages[0]["content"] else "Hmm")
    assert [alone(model)[key] for key in ("calls", "invalid_percent")] == [48, 100 * 40 / 48]


def test_messages_are_the_rules_a_window_of_earlier_turns_and_the_text():
    model = Model("<think>long</think>DO: wait 5")
    evaluate("kitchen", TextPlayer(model, history=2), **BRIEF)
    last = model.calls[-1]
    assert [each["role"] for each in last] == ["system", *["user", "assistant"] * 2, "user"]
    assert [each["content"][:7] for each in last[1::2]] == ["Step 5 ", "Step 10", "Step 15"]
    assert last[2]["content"] == "DO: wait 5"


def test_a_scenario_is_scored_beside_random_and_idle():
    short = {"scenario": "helper_v0", "episodes": 3}
    report = evaluate("foraging", TextPlayer(model := Model(scripts.forager)), **short)
    own = report["scenarios"]["helper_v0"]
    assert own["value"] > own["random"]
    assert (own["calls"], own["invalid_percent"]) == (len(model.calls), 0)
    for bot in ("random", "idle"):
        assert report["baselines"][bot]["score"] == evaluate("foraging", bot, **short)["score"]


def test_cross_play_seats_it_on_both_sides():
    short = {"opponents": ["chef"], "max_cycles": 60, "episodes": 2}
    report = evaluate("kitchen", TextPlayer(Model("wait 20")), **short)
    idle = evaluate("kitchen", "idle", **short)
    assert report["cross_play"] == idle["cross_play"]
    assert report["cross_play"][0][1] > 0
    assert report["baselines"]["idle"]["cross_play"] == idle["cross_play"][0]
    assert report["calls"] == 4 * 2 * 3  # two seats with itself, and each beside the chef


def test_a_schelling_diagram_of_two_models():
    short = {"schelling": True, "num_agents": 2, "max_cycles": 10, "episodes": 2}
    calm, angry = TextPlayer(Model("wait 10", "calm")), TextPlayer(Model("fire", "angry"))
    report = evaluate("harvest", calm, opponents=[angry], hit_fine=0, **short)
    assert (report["cooperate"], report["defect"]) == ([0, 0], [-10, -10])
    assert [each["calls"] for each in report["text_players"]] == [3 * 2, 3 * 2 * 10]


def test_all_seats_and_worlds_are_asked_at_the_same_time():
    everyone = threading.Barrier(20, timeout=20)
    model = Model(lambda _: f"{everyone.wait()}\nDO: wait 5")
    assert evaluate("harvest", TextPlayer(model), episodes=4, max_cycles=10)["calls"] == 40


def test_talk_stays_in_its_world_and_reaches_only_players_with_talk():
    numbers = itertools.count()
    talker, deaf = Model(lambda _: f"SAY: <{next(numbers)}>\nDO: wait 5"), Model(name="deaf")
    players = [TextPlayer(talker, talk=True), TextPlayer(deaf)]
    evaluate("harvest", players, num_agents=3, episodes=3, max_cycles=10)
    heard = sorted(line for text in talker.texts for line in text.splitlines() if "said" in line)
    assert sorted(line[-4:-1] for line in heard) == [f"<{k}>" for k in range(6)]
    assert "said" not in str(deaf.calls)


def test_a_partners_sensors_do_not_widen_what_a_model_is_told():
    class Trained(Function):
        def match_options(self, game):
            return {"observation": Overhead()}

    beside_bot, beside_trained = Model(), Model()
    for model, partner in ((beside_bot, "idle"), (beside_trained, Trained("far", lambda _: 4))):
        evaluate("harvest", [TextPlayer(model), partner], num_agents=2, episodes=1, max_cycles=5)
    assert beside_bot.calls == beside_trained.calls


def test_it_plays_in_watch_rollouts_and_a_batch_that_restarts():
    assert "use 1 0" in watch("kitchen", [TextPlayer(scripts.cook)], max_cycles=9)._repr_html_()
    data = rollouts("kitchen", TextPlayer(Model("north")), episodes=2, max_cycles=3)
    assert data["actions"].tolist() == [[[0, 0]] * 3] * 2
    model = Model()
    batch = make_batch("kitchen", 2, max_cycles=7, bots={"agent_1": TextPlayer(model)})
    batch.reset(0)
    for _ in range(14):
        batch.step([[4], [4]])
    assert [text[5] for text in model.texts] == [*"00550055"]


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (lambda _: 1 / 0, "raised ZeroDivisionError"),
        (lambda _: None, "gave None, which is no text"),
    ],
)
def test_a_models_error_is_no_invalid_reply(answer, problem):
    with pytest.raises(PolicyError, match=f"'model' in the seat of agent_0 {problem}"):
        alone(Model(answer))


@pytest.mark.parametrize(
    ("attempt", "problem"),
    [
        (lambda: TextPlayer("gpt"), "A model is a function"),
        (lambda: TextPlayer(Model(), max_calls=-1), "max_calls"),
        (lambda: evaluate("kitchen", "chat:gpt"), r"In Python, pass TextPlayer\(chat_model"),
    ],
)
def test_wrong_arguments(attempt, problem):
    with pytest.raises((TypeError, ValueError), match=problem):
        attempt()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "calls.jsonl"


def test_a_repeated_evaluation_pays_for_nothing_and_equal_prompts_get_a_call_each(path):
    first, second = restless(), restless()
    report = alone(first, path)
    assert len(lines_of(path)) == len({call["reply"] for call in lines_of(path)}) == report["calls"]
    assert len({*first.texts[:4]}) == 2  # both worlds start alike
    assert (alone(second, path), second.calls) == (report, [])


def test_a_call_is_one_line_with_all_that_was_sent(path):
    alone(model := Model(), path)
    call = min(lines_of(path), key=lambda call: (call["step"], call["world"], call["agent"]))
    assert call.pop("messages") in model.calls
    assert call.pop("match")
    assert call == {
        **{"format": "pz_gridworlds transcript", "version": 1, "model": "model", "tokens": None},
        **{"world": 0, "episode": 0, "agent": "agent_0", "turn": 0, "step": 0},
        "reply": "DO: wait 5",
    }


def test_any_letters_are_replayed(path):
    odd = "\N{CUCUMBER}\u2028\ud800\0\nDO: wait 5"
    assert alone(Model(odd), path) == alone(unasked := Model(), path)
    assert not unasked.calls


def test_half_an_emoji_is_not_sent_back(path):
    model = Model("SAY: \ud83d é\nDO: wait 5")
    with pytest.raises(CallLimitError):
        evaluate("kitchen", TextPlayer(model, path, 4, talk=True), **BRIEF)
    evaluate("kitchen", TextPlayer(model, path, talk=True), **BRIEF)
    assert model.calls[-1][2]["content"] == "SAY: ? é\nDO: wait 5"
    assert "\ud83d" not in json.dumps(model.calls, ensure_ascii=False)


def test_an_error_that_repeats_the_prompt_is_one_short_line():
    with pytest.raises(PolicyError, match="raised KeyError") as raised:
        alone(Model(lambda messages: {}[str(messages)]))
    assert len(str(raised.value)) < 400


def test_at_the_cap_the_run_stops_and_the_same_run_goes_on(path):
    model = Model()
    for paid in (7, 14):
        with pytest.raises(CallLimitError, match=r"cap of 7 new calls \(max_calls.*calls.jsonl"):
            alone(model, path, max_calls=7)
        assert len(model.calls) == len(lines_of(path)) == paid
    assert alone(model, path, max_calls=7) == alone(Model())
    assert len(model.calls) == 16


def test_calls_that_return_beside_a_failure_are_kept(path):
    everyone = threading.Barrier(4, timeout=20)
    with pytest.raises(PolicyError):
        alone(Model(lambda _: "wait 5" if everyone.wait() else None), path)
    assert len(lines_of(path)) == 3


def test_a_transcript_is_refused_while_another_process_has_it_and_free_once_that_is_killed(path):
    code = (
        "import sys, pz_gridworlds.text as t; p = t.TextPlayer(str, sys.argv[1]); "
        "p.transcript.claim(); input('held')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, path], **pipes) as other:
        assert other.stdout.read(4) == b"held"
        with pytest.raises(FileExistsError, match=r"Another run is using .*calls\.jsonl"):
            alone(Model(), path)
        other.kill()
    assert alone(Model(), path)["calls"] == len(lines_of(path))


def test_a_player_frees_its_transcript_when_its_evaluation_stops(path):
    stopped = TextPlayer(Model(), path, max_calls=3)
    with pytest.raises(CallLimitError):
        evaluate("kitchen", stopped, scenario="idle_v0", episodes=1, max_cycles=60)
    model = Model()
    report = evaluate(
        "kitchen", TextPlayer(model, path), scenario="idle_v0", episodes=1, max_cycles=60
    )
    assert len(model.calls) == report["calls"] - 3 > 0
    with pytest.raises(FileExistsError, match="Another run"):  # it has not read the newer calls
        stopped.transcript.claim()


def test_two_models_share_a_file_through_scenarios_and_seatings(path):
    def run():
        models = restless(), restless()
        one, other = (TextPlayer(model, path, talk=True) for model in models)
        reports = [
            evaluate("kitchen", one, opponents=[other], episodes=1, max_cycles=6),
            evaluate("kitchen", one, scenario="with_chef_v0", episodes=1, max_cycles=6),
        ]
        return reports, sum(len(model.calls) for model in models)

    reports, paid = run()
    assert paid == len(lines_of(path))
    assert run() == (reports, 0)


@pytest.mark.parametrize(
    "other",
    [
        lambda model, path: alone(model, path, seed=1),
        lambda model, path: alone(model, path, cook_time=5),
        lambda model, path: evaluate("harvest", TextPlayer(model, path)),
        lambda model, path: evaluate("kitchen", TextPlayer(model, path, name="other"), **BRIEF),
        lambda model, path: evaluate("kitchen", TextPlayer(model, path, talk=True), **BRIEF),
        lambda model, path: evaluate("kitchen", TextPlayer(model, path, history=1), **BRIEF),
    ],
    ids=["seed", "options", "game", "model", "rules", "history"],
)
def test_a_transcript_from_other_prompts_is_refused_before_anything_is_paid(path, other):
    alone(Model(), path)
    before, model = path.read_bytes(), Model()
    with pytest.raises(ValueError, match=r"calls\.jsonl' is from other prompts"):
        other(model, path)
    assert (model.calls, path.read_bytes()) == ([], before)


@pytest.mark.parametrize(
    ("saved", "lost"),
    [
        (lambda data: data[:-40], 1),
        (lambda data: data[:-1], 0),
        (lambda data: data + data[:5], 0),
        (lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n"), 0),
    ],
    ids=["cut", "no last break", "cut early", "Notepad"],
)
def test_a_transcript_as_a_crash_or_an_editor_leaves_it(path, saved, lost):
    with pytest.raises(CallLimitError):
        alone(Model(), path, max_calls=8)
    path.write_bytes(saved(path.read_bytes()))
    assert alone(model := Model(), path) == alone(Model(), path, max_calls=0)
    assert len(model.calls) == 8 + lost


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("my notes", "Line 1: it is no line of a transcript"),
        ('{"format": "pz_gridworlds replay"}\n', "Line 1: it is no line of a transcript"),
        ('\n{"format": "pz_gridworlds transcript", "ver\n{}\n', "Line 2: it is damaged"),
        ('{"format": "pz_gridworlds transcript"} ' * 2, "Line 1: it is damaged"),
        ('{"format": "pz_gridworlds transcript", "version": 2}\n', "version 2. Upgrade"),
        ('{"format": "pz_gridworlds transcript", "version": 1}\n', "'reply' is missing"),
    ],
)
def test_another_file_is_refused_and_left_alone(path, text, problem):
    path.write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=problem):
        TextPlayer(Model(), path)
    assert path.read_text(encoding="utf-8") == text


@EXHAUSTIVE
def test_it_meets_a_trained_partner():
    pytest.importorskip("torch", reason="needs the train extra")
    report = evaluate("kitchen", TextPlayer(scripts.cook), opponents=["trained"], episodes=1)
    assert report["cross_play"][0][1] > report["baselines"]["idle"]["cross_play"][1]


def test_an_edited_model_is_not_replayed_from_the_command_lines_own_transcript(cli, monkeypatch):
    def calls(command):
        code = f"import pz_gridworlds.text as t\nplayer = t.TextPlayer(lambda _: {command!r})"
        Path("edited.py").write_text(code, encoding="utf-8")
        monkeypatch.delitem(sys.modules, "edited", raising=False)
        return cli("run", "kitchen", "--policy", "edited:player", "--json")["calls"]

    assert [calls("wait 20"), calls("wait 20"), calls("DO: wait 10")] == [40, 40, 80]
    assert len([*Path("transcripts").iterdir()]) == 2
