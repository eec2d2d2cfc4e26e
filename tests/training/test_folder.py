"""A run's folder, its log, and who plays when it is evaluated."""

from pathlib import Path

import numpy as np
import pytest

from pz_gridworlds import Role, Vector, evaluate, load_policy

from ..helpers import EXHAUSTIVE
from .helpers import SHORT, TINY, checkpoints, log, train


def files(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def test_overwriting_removes_only_what_a_run_wrote(tmp_path):
    train("harvest", 1000, tmp_path, **SHORT)
    earlier = files(tmp_path).keys()
    mine = [
        "history/notes.md",
        "history/best.safetensors",
        "tensorboard/other/events.out.tfevents.1",
        "tensorboard/events.out.tfevents.2",
    ]
    for name in mine:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("mine")
    train("harvest", 10, tmp_path, overwrite=True, **SHORT)
    now = files(tmp_path)
    assert [now[name] for name in mine] == [b"mine"] * 4
    assert len(now) == len(mine) + 8 < len(earlier)  # with the lock, and two milestones


@pytest.mark.parametrize("name", ["checkpoint.safetensors", "provenance.json", "progress.csv"])
def test_an_overwrite_that_cannot_write_leaves_the_earlier_run(tmp_path, name):
    train("harvest", 320, tmp_path, **SHORT)
    before = files(tmp_path)
    (tmp_path / f"{name}.partial").mkdir()
    with pytest.raises(OSError, match=name):
        train("harvest", 160, tmp_path, overwrite=True, seed=1, **SHORT)
    assert files(tmp_path) == before


def test_a_failed_overwrite_keeps_the_new_run_once_that_has_a_log(tmp_path):
    def overwrite(failing_update):
        def callback(trainer):
            assert trainer.updates < failing_update

        with pytest.raises(AssertionError):
            train("harvest", 480, tmp_path, overwrite=True, seed=1, callback=callback, **SHORT)
        return checkpoints.load(tmp_path)[0]["seed"], len(log(tmp_path))

    train("harvest", 320, tmp_path, **SHORT)
    assert [overwrite(1), overwrite(2)] == [(0, 2), (1, 1)]


@pytest.mark.parametrize(
    "name",
    ["progress.csv", "curve.png", "checkpoint.safetensors", "history/0000000000.safetensors"],
)
def test_another_programs_file_of_the_same_name_is_not_overwritten(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(FileExistsError, match="no run of ours wrote it"):
        train("harvest", 10, tmp_path, overwrite=True, **SHORT)
    assert files(tmp_path) == {name: b"mine"}


@pytest.mark.parametrize("how", ["resume", "overwrite"])
def test_a_live_runs_folder_is_refused(tmp_path, how):
    def intrude(trainer):
        before = files(tmp_path)
        with pytest.raises(FileExistsError, match="Another run is training"):
            train("harvest", 10, tmp_path, **{how: True}, **SHORT)
        assert files(tmp_path).keys() == before.keys()

    assert train("harvest", 10, tmp_path, callback=intrude, **SHORT)["steps"] == 160


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(b",", b";"),
        lambda text: text[:-30],
        lambda text: text.decode().encode("utf-16"),
        lambda text: text.replace(b"\n160,", b"\n1.6E+02,"),
        lambda text: b"",
    ],
)
def test_a_log_that_has_been_changed_is_refused_until_it_is_moved(tmp_path, resave):
    train("harvest", 320, tmp_path, **SHORT)
    path = tmp_path / "progress.csv"
    path.write_bytes(resave(path.read_bytes()))
    before = files(tmp_path)
    with pytest.raises(ValueError, match=r"progress.csv' has been changed.*move it away"):
        train("harvest", 480, tmp_path, resume=True)
    assert files(tmp_path) == before
    path.unlink()
    train("harvest", 480, tmp_path, resume=True)
    assert [row["steps"] for row in log(tmp_path)] == ["480"]


def test_the_log_has_each_agents_measures_and_invents_none(tmp_path):
    options = {"map": ["P@P"], "num_agents": 2, "max_cycles": 12}
    bonus = np.float32([1, 2])
    train(
        "harvest",
        640,
        tmp_path,
        reward=lambda r, _: r * 0 + bonus,
        recipe=TINY | {"sharing": "none"},
        **options,
    )
    rows = log(tmp_path)
    assert {(row["policy"], row["mean_reward"]) for row in rows} == {
        ("agent_0", "1.0"),
        ("agent_1", "2.0"),
    }
    assert {row["mean_return/agent_1"] for row in rows} == {"", "24.0"}
    assert (rows[0]["mean_return"], rows[0]["apples"], rows[-1]["return_against_bot"] != "") == (
        "",
        "",
        True,
    )
    assert {row["apples/agent_0"] for row in rows} == {"", "0.0"}
    assert all(0 < float(row["entropy"]) <= np.log(8) + 1e-5 and row["approx_kl"] for row in rows)


@pytest.mark.parametrize("sharing", ["role", "none"])
def test_a_run_is_evaluated_with_its_cast(cli, sharing):
    bots = {"agent_0": "cleaner", "agent_3": "free_rider"}
    train("cleanup", 50, "run", bots=bots, max_cycles=60, recipe=TINY | {"sharing": sharing})
    assert evaluate("cleanup", "run", episodes=2) == evaluate(
        "cleanup", "run", episodes=2, bots=bots
    )
    assert evaluate("cleanup", "run", episodes=2) != evaluate("cleanup", "run", episodes=2, bots={})
    assert cli("run", "cleanup", "--policy", "run", "--json")["players"].items() >= bots.items()
    assert len(evaluate("cleanup", "run", episodes=2, num_agents=2)["returns"]) == 2


def test_a_python_policy_in_the_cast_is_never_loaded_from_the_file(cli):
    Path("guest.py").write_text("def act(seen): return 4")
    cli(
        "train",
        "harvest",
        "--out",
        "run",
        "--steps",
        9,
        "--recipe",
        "worlds=1",
        "--set",
        "max_cycles=5",
        "--set",
        "bots={agent_1: 'guest:act'}",
    )
    report = evaluate("harvest", "run", episodes=1)
    assert "trained beside 'guest:act' in the seat of agent_1" in report["notes"][-1]
    with pytest.raises(ValueError, match="run's bots"):
        train("harvest", None, "run", resume=True)


@pytest.mark.parametrize(
    ("options", "recipe"),
    [
        pytest.param({"roles": [Role("a"), Role("b", observation=Vector())]}, {}, marks=EXHAUSTIVE),
        pytest.param({"num_agents": 2}, {"sharing": "none"}, marks=EXHAUSTIVE),
        ({}, {"population": 2}),
    ],
)
@EXHAUSTIVE
def test_a_scenario_draws_its_seats_from_the_members_unless_one_is_named(tmp_path, options, recipe):
    train("harvest", 10, tmp_path, recipe=TINY | recipe | {"greedy": True}, max_cycles=5, **options)
    saved, tensors = checkpoints.load(tmp_path)
    for member, action in zip(saved["members"], (4, 7), strict=True):  # one stays, and one fires
        tensors[f"policy/{member}/head.bias"][0, action] = 1e6
    checkpoints.save(tmp_path / checkpoints.LATEST, saved, tensors)

    def value(policy):
        report = evaluate("harvest", policy, scenario="visitor_v0", episodes=40, max_cycles=1000)
        return report["scenarios"]["visitor_v0"]["value"]

    assert value(load_policy(tmp_path, member=list(saved["members"])[1])) == -1000
    assert -750 < value(tmp_path) < -250


@EXHAUSTIVE
def test_options_too_large_for_a_header_are_saved_and_opened(tmp_path):
    train("harvest", 10, tmp_path, **SHORT)
    saved, tensors = checkpoints.load(tmp_path)
    saved["options"]["map"] = ["P" * 1000] * 101_000
    checkpoints.save(tmp_path / checkpoints.LATEST, saved, tensors)
    assert checkpoints.load(tmp_path)[0] == saved


def test_a_log_that_is_open_elsewhere_does_not_stop_the_run(tmp_path, monkeypatch):
    """On Windows, a file cannot be replaced while a spreadsheet has it open."""
    replace, refusals = Path.replace, iter(range(12))

    def replace_unless_open(path, target):
        if Path(target).name == "progress.csv" and next(refusals, None) is not None:
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", replace_unless_open)
    with pytest.warns(UserWarning, match="open elsewhere"):
        train("foraging", 3 * 256, tmp_path, recipe={"worlds": 4, "rollout_steps": 32})
    assert len((tmp_path / "progress.csv").read_text(encoding="utf-8").splitlines()) == 4


def test_a_log_that_stays_open_to_the_end_loses_no_row(tmp_path, monkeypatch):
    def replace_unless_open(path, target, replace=Path.replace):
        if Path(target).name == "progress.csv":
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    train("harvest", 160, tmp_path, **SHORT)
    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="open elsewhere"):  # noqa: PT031
        patch.setattr(Path, "replace", replace_unless_open)
        patch.setattr("pz_gridworlds.foundation.files._REPLACE_TRIES", 0)
        with pytest.raises(PermissionError, match="use --resume"):
            train("harvest", 480, tmp_path, resume=True)
    train("harvest", None, tmp_path, resume=True)
    assert [row["steps"] for row in log(tmp_path)] == ["160", "320", "480"]
    assert "progress.new.csv" not in files(tmp_path)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"resume": True, "overwrite": True}, ValueError, "between resuming a run and overwriting"),
        ({"callback": 3}, TypeError, "callback must be a function, not 3"),
    ],
)
def test_a_request_that_makes_no_sense_writes_nothing(tmp_path, keywords, error, message):
    with pytest.raises(error, match=message):
        train("harvest", 10, tmp_path, **keywords, **SHORT)
    assert not files(tmp_path)
