"""No recording, video or plot replaces a file unasked."""

from pathlib import Path

import numpy as np
import pytest

from pz_gridworlds.viewer import RecordEpisodes, Recorder, Replay, Trajectories, Video

from ..helpers import make, play

RUN = "run collision_avoidance --set max_cycles=2"


@pytest.fixture
def window_that_closes(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr("pz_gridworlds.viewer.window._WITHOUT_A_SCREEN", ())
    monkeypatch.setattr("pz_gridworlds.viewer.interactive.Interactive.run", lambda *_: None)


@pytest.mark.parametrize(
    "line",
    [
        "play collision_avoidance --record old.jsonl",
        f"{RUN} --video new.gif --record old.jsonl",
        f"{RUN} --record new.jsonl --video old.mp4",
        f"{RUN} --record new.jsonl --plot old.png",
        "replay source.jsonl --video old.gif",
        "replay source.jsonl --video new.gif --plot old.gif",
    ],
)
def test_a_command_needs_the_flag(cli, window_that_closes, line):
    cli(*RUN.split(), "--record", "source.jsonl")
    old = Path(line.split()[-1])
    old.write_text("precious")
    cli(*line.split(), fails_with=f"'{old}' already exists.*--overwrite")
    assert old.read_text() == "precious"
    assert not list(Path().glob("new.*"))
    cli(*line.split(), "--overwrite")
    assert old.stat().st_size > 100


def test_the_flag_does_not_let_an_output_replace_an_input(cli):
    Path("m.txt").write_text("PA")
    line = "run harvest --set num_agents=1 --set map=m.txt --record m.txt --overwrite"
    cli(*line.split(), fails_with="which this command reads")
    assert Path("m.txt").read_text() == "PA"


def write_recording(env, path, **keywords):
    with Recorder(env, path, **keywords) as recorder:
        recorder.add()


def write_video(env, path, **keywords):
    with Video(path, **keywords) as video:
        video.add(np.zeros((8, 8, 3), np.uint8))


def write_plot(env, path, **keywords):
    paths = Trajectories(env)
    paths.add()
    paths.save(path, **keywords)


@pytest.mark.parametrize(
    ("write", "name"), [(write_recording, "a.jsonl"), (write_video, "a.gif"), (write_plot, "a.png")]
)
def test_python_needs_the_keyword_unless_the_file_is_empty(tmp_path, write, name):
    env, path = make("collision_avoidance"), tmp_path / name
    env.reset(seed=0)
    path.touch()
    write(env, path)
    path.write_text("precious")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        write(env, path)
    assert path.read_text() == "precious"
    write(env, path, overwrite=True)
    assert b"precious" not in path.read_bytes()


def test_a_plot_without_a_suffix_does_not_land_on_another_file(tmp_path):
    env = make("collision_avoidance")
    env.reset(seed=0)
    (tmp_path / "a.png").write_text("precious")
    with pytest.raises(ValueError, match="needs a suffix"):
        write_plot(env, tmp_path / "a")


def test_environments_that_share_a_folder_keep_all_their_episodes(tmp_path):
    envs = [RecordEpisodes(make("harvest"), tmp_path, video=None, record=True) for _ in range(2)]
    for steps, env in enumerate(envs * 2, 1):
        env.reset(seed=0)
        play(env, steps)
    for env in envs:
        env.close()
    assert [len(Replay(path)) for path in sorted(tmp_path.iterdir())] == [2, 3, 4, 5]
