"""`chat_model` and the command line, against a mock server."""

import itertools
import json
import re
import runpy
import socket
import subprocess
import sys
import threading
import traceback
import zlib
from pathlib import Path

import pytest

from pz_gridworlds import evaluate
from pz_gridworlds.policies.policy import PolicyError
from pz_gridworlds.text import TextPlayer, chat_model
from pz_gridworlds.viewer import Replay

from ..helpers import ROOT, command, wait_until
from .endpoint import completion, serving_chat
from .helpers import lines_of

KEY = "sk-not-a-real-key"
HELLO = [{"role": "user", "content": "Hello"}]
EVAL = "eval", "harvest", "--policy", "chat:org/tiny:1b", "--set", "num_agents=2"


def test_only_what_the_user_passes_is_sent(endpoint):
    assert chat_model("tiny")(HELLO) == "DO: wait 20"
    chat_model("tiny", endpoint.url, temperature=0.5, timeout=9)(HELLO)
    plain = {"model": "tiny", "messages": HELLO}
    assert endpoint.requests == [plain, plain | {"temperature": 0.5}]


def test_the_environments_key_goes_only_to_the_environments_address(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    for keywords in ({}, {"base_url": endpoint.url}, {"base_url": endpoint.url, "api_key": "own"}):
        chat_model("tiny", **keywords)(HELLO)
    sent = [headers["Authorization"] for headers in endpoint.headers]
    assert sent == [f"Bearer {KEY}", "Bearer none", "Bearer own"]


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["tiny"], "there is no default. Set OPENAI_BASE_URL"),
        (["tiny", "127.0.0.1/v1"], "must start with http"),
        ([""], "needs a name"),
    ],
)
def test_a_model_needs_a_name_and_an_address(arguments, problem):
    with pytest.raises(ValueError, match=problem):
        chat_model(*arguments)


def test_a_busy_server_is_tried_again(endpoint):
    answers = iter([(429, {}), (503, {}), "stay"])
    endpoint.answer = lambda _: next(answers)
    assert chat_model("tiny")(HELLO) == "stay"


@pytest.mark.parametrize(
    ("answer", "problem", "tries"),
    [
        ((503, {"error": {"message": f"Down, {KEY}"}}), r"answered 503: .*Down, \[key\]", 6),
        ((400, {"detail": "Too long"}), "answered 400: .*Too long", 1),
        ((200, b"<h1>Log in</h1>"), "no chat completion: <h1>Log in", 1),
        ((200, b"{"), "broken JSON", 1),
        ((200, {"choices": None, "error": KEY}), r"no chat completion: .*\[key\]", 1),
    ],
)
def test_a_servers_failure_is_an_error_with_its_message(endpoint, answer, problem, tries):
    endpoint.answer = lambda _: answer
    with pytest.raises(PolicyError, match=problem) as caught:
        chat_model("tiny", api_key=KEY)(HELLO)
    assert len(endpoint.requests) == tries
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_a_server_that_does_not_listen(endpoint):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(PolicyError, match=f"at {address}, cannot be reached"):
            chat_model("tiny", f"http://{address}/v1", max_retries=0)(HELLO)


def test_an_empty_reply_is_invalid_and_no_error(endpoint):
    endpoint.answer = lambda _: (200, completion(None) | {"usage": None})
    report = evaluate("harvest", TextPlayer(chat_model("tiny")), episodes=1, max_cycles=2)
    assert (report["policy"], report["invalid_percent"]) == ("chat:tiny", 100)


def test_twenty_seats_have_their_calls_under_way_together(endpoint):
    everyone = threading.Barrier(20, timeout=20)
    endpoint.answer = lambda _: f"{everyone.wait()}\nDO: stay"
    player = TextPlayer(chat_model("tiny", max_retries=0))
    assert evaluate("harvest", player, episodes=4, max_cycles=2)["calls"] == 40


def test_a_transcript_is_refused_for_other_sampling(endpoint, tmp_path):
    def run(**keywords):
        player = TextPlayer(chat_model("tiny", **keywords), tmp_path / "calls.jsonl")
        return evaluate("harvest", player, episodes=1, max_cycles=2)

    assert run(temperature=0) == run(temperature=0, timeout=5, api_key=KEY)
    with pytest.raises(ValueError, match="from other prompts"):
        run(temperature=1)


def test_eval_keeps_a_transcript_and_says_what_it_spends(endpoint, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    endpoint.answer = lambda _: f"The key was {KEY}\nDO: wait 20"
    done = command(*EVAL, cwd=tmp_path)
    (path,) = tmp_path.glob("transcripts/harvest_org-tiny-1b_*.jsonl")
    assert f"Transcript: {path.relative_to(tmp_path)}" in done.stderr
    assert "In all: 60 new calls of at most 2,000, 420 tokens" in done.stderr
    for words in ("3 episodes", "200 steps", "Replies: 60 calls, 0% invalid", "idle gets: own"):
        assert words in done.stdout
    assert KEY not in done.stdout + done.stderr + path.read_text(encoding="utf-8")
    assert endpoint.requests[0]["model"] == "org/tiny:1b"


def test_the_same_command_goes_on_after_the_cap_and_after_an_outage(endpoint, cli):
    cli(*EVAL, "--max-calls", 20, fails_with=r"cap of 20 new calls \(max_calls, or --max-calls\)")
    calls = itertools.count()
    endpoint.answer = lambda _: "wait 20" if next(calls) < 10 else (500, {"error": "Melted"})
    cli(*EVAL, fails_with="answered 500: Melted")
    (path,) = Path("transcripts").iterdir()
    assert len(lines_of(path)) == 30
    endpoint.answer, endpoint.requests = lambda _: "wait 20", []
    assert (cli(*EVAL, "--json")["calls"], len(endpoint.requests)) == (60, 30)


def test_a_killed_evaluation_repeats_no_call_and_gives_the_same_report(endpoint, cli, monkeypatch):
    def by_the_text(request):
        number = zlib.crc32(json.dumps(request).encode())
        return f"SAY: {number}\nDO: go_to {number % 16} {number % 38}"

    flags = *EVAL, "--talk", "--set", "max_cycles=40", "--json", "--transcript"
    endpoint.answer = by_the_text
    whole = cli(*flags, "whole.jsonl")
    calls, released, path = itertools.count(), threading.Event(), Path("killed.jsonl")
    endpoint.answer = lambda r: by_the_text(r) if next(calls) < 15 or released.wait(60) else ""
    line = [sys.executable, "-m", "pz_gridworlds", *flags, path]
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as program:
        try:
            wait_until(lambda: path.exists() and path.read_bytes().count(b"\n") == 15, 120)
        finally:
            program.kill()
    released.set()
    with serving_chat(by_the_text) as again:  # which no late request of the killed one reaches
        monkeypatch.setenv("OPENAI_BASE_URL", again.url)
        assert cli(*flags, path) == whole
        assert len(again.requests) == whole["calls"] - 15 > 0


def test_run_records_commands_and_talk_and_goes_on_from_its_transcript(endpoint, cli):
    endpoint.answer = lambda _: "SAY: Mine!\nDO: use 1 0"
    flags = "run", "kitchen", "--policy", "chat:tiny", "--policy", "idle", "--set", "max_cycles=4"
    assert cli(*flags, "--talk", "--record", "game.jsonl", "--json")["calls"] == 2
    frames = [Replay("game.jsonl").load(position) for position in range(5)]
    assert [frame["commands"] for frame in frames] == [{}, *[{"agent_0": "use 1 0"}] * 4]
    assert [len(frame["talk"]) for frame in frames] == [1, 0, 0, 1, 0]
    assert "Replies: 2 calls" in cli(*flags, "--talk", "--max-calls", 0)
    cli("replay", "game.jsonl", "--csv", "steps.csv")
    assert Path("steps.csv").read_text(encoding="utf-8").count("use 1 0") == 4


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("eval kitchen --transcript calls.jsonl", "are for a language model"),
        ("eval soccer --policy chat:tiny", "played on the plane"),
        ("run kitchen --policy chat:", "needs a name"),
        ("run kitchen --policy chat:tiny --transcript a.jsonl --record a.jsonl", "path of its own"),
        ("run kitchen --policy chat:tiny --transcript no/calls.jsonl", "No such file"),
    ],
)
def test_wrong_flags_cost_no_call(endpoint, cli, words, problem):
    cli(*words.split(), fails_with=problem)
    assert (endpoint.requests, [*Path().iterdir()]) == ([], [])


def test_the_example_ends_in_a_table(endpoint, monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["harvest_talk.py", "one", "other", "--steps", "10"])
    endpoint.answer = lambda request: f"SAY: I am {request['model']}\nDO: wait 5"
    runpy.run_path(str(ROOT / "examples" / "harvest_talk.py"))
    assert re.search(r"talking\W+0\.0\W+1\.00\W+12\W+0%", capsys.readouterr().out)
    texts = [Path(f"harvest_{name}.jsonl").read_text("utf-8") for name in ("silent", "talking")]
    assert ['agent_1 said: \\"I am other' in text for text in texts] == [False, True]
