"""The header of format 2, and `replay --csv`."""

import csv
import json
from pathlib import Path

import pytest

from pz_gridworlds import watch
from pz_gridworlds.text import TextPlayer
from pz_gridworlds.viewer import Replay

from ..helpers import at
from ..pinning import PINNED
from ..rooms.helpers import room_of, tap


def rows(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_recording_has_the_seed_the_task_times_and_whether_it_finished(cli):
    cli(*["run", "kitchen", "--set", "max_cycles=3", "--seed", "7", "--record", "a.jsonl"])
    header, *frames = map(json.loads, Path("a.jsonl").read_text().splitlines())
    assert (header["version"], header["seed"]) == (2, 7)
    assert header["task"] == "kitchen_v0(max_cycles=3)"
    assert [frame["time"] for frame in frames] == sorted(frame["time"] for frame in frames)
    assert [frame["finished"] for frame in Replay("a.jsonl")] == [False, False, False, True]


def test_a_row_for_each_step_and_agent(cli):
    start = {"agents": [at(0, 0, "right"), at(0, 3)]}
    room = room_of("harvest", scene=start, map=["PAAP"], num_agents=2, policies=["idle"])
    room.names[0] = '=HYPERLINK("x"),\''
    room.say(0, "-1 for you")
    room.record("a.jsonl")
    for _ in range(2):
        tap(room, "right")
        room.advance()
    room.say(0, 'é, "so"'), room.say(0, "bye")
    room.close()
    cli("replay", "a.jsonl", "--csv", "a.csv")
    table = rows("a.csv")
    columns = "step", "agent", "human", "action", "reward", "score", "col", "said", "finished"
    assert [[row[column] for column in columns] for row in table] == [
        ["1", "agent_0", "True", "forward", "1.0", "1.0", "1", "'-1 for you", "False"],
        ["1", "agent_1", "False", "stay", "0.0", "0.0", "3", "", "False"],
        ["2", "agent_0", "True", "forward", "1.0", "2.0", "2", 'é, "so"\nbye', "False"],
        ["2", "agent_1", "False", "stay", "0.0", "0.0", "3", "", "False"],
    ]
    assert [row["player"] for row in table[:2]] == ["'=HYPERLINK(\"x\"),'", "idle"]
    assert [row["event_apples"] for row in table] == ["1", "0", "1", "0"]


def test_speech_is_in_the_row_of_the_step_that_it_came_before(tmp_path):
    replies = (f"SAY: I {verb}\nDO: {verb}" for verb in ("fire", "forward", "back"))
    player = TextPlayer(lambda _: next(replies), talk=True)
    watch("lasertag", [player, "idle"], num_agents=2, max_cycles=3).save(path := tmp_path / "a.csv")
    assert [(row["said"], row["command"]) for row in rows(path)[::2]] == [
        ("I fire", "fire"),
        ("I forward", "forward"),
        ("I back", "back"),
    ]


def test_a_folder_of_recordings_in_both_formats(cli):
    Path("all").mkdir()
    Path("all/old.jsonl").write_bytes((PINNED / "replay_1.jsonl").read_bytes())
    watch("soccer", max_cycles=2).save("all/new.jsonl")
    cli("replay", "all", "--csv", "all.csv")
    table = rows("all.csv")
    assert [row["recording"] for row in table] == ["new.jsonl"] * 2 * 8 + ["old.jsonl"] * 12 * 8
    assert len(json.loads(table[0]["action"])) == 4
    assert (table[-1]["time"], table[-1]["finished"], table[0]["finished"]) == ("", "", "True")
    cli("replay", "all", "--html", "a.html", fails_with="a folder, which only --csv takes")
    cli("replay", "all", "--csv", "all.csv", fails_with="already exists")


def test_watch_saves_by_the_suffix(tmp_path):
    episode = watch("kitchen", {"agent_1": "idle"}, max_cycles=3)
    for name in ("a.html", "a.csv", "a.gif"):
        episode.save(tmp_path / name)
    assert [row["player"] for row in rows(tmp_path / "a.csv")] == ["chef", "idle"] * 3
    assert (tmp_path / "a.gif").read_bytes().startswith(b"GIF8")
    with pytest.raises(FileExistsError):
        episode.save(tmp_path / "a.html")
    with pytest.raises(ValueError, match=r"\.html, \.jsonl"):
        episode.save(tmp_path / "a.txt")
    with pytest.raises(ValueError, match="must end"):
        watch("kitchen", max_cycles=None)
