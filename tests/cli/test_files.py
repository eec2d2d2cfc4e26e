"""A command harms no file, opens none that it was not given, and owns up to a failed write."""

import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ..helpers import EXHAUSTIVE

CSV = "case,agent,px,py,gx,gy,pref_speed,radius\n0,0,-3,0,3,0,1,0.5\n"
SHORT = ("--set", "max_cycles=3")


@pytest.mark.parametrize(
    "arguments",
    [
        "run harvest --set num_agents=1 --set map=m.txt --record m.txt",
        "run harvest --set num_agents=1 --set map=Pool(['m.txt']) --record link.txt",
        "play harvest --set num_agents=1 --set map=m.txt --record ./m.txt",
        "run harvest --policy idler:idle --record idler.py",
        "run collision_avoidance --set map=walls.png --plot walls.png",
        "run collision_avoidance --set cases=c.csv --record c.csv",
        "eval collision_avoidance --set map=walls.png --plot walls.png --overwrite",
    ],
)
def test_an_output_never_replaces_an_input(cli, arguments):
    Path("m.txt").write_text("PA")
    os.link("m.txt", "link.txt")
    Path("c.csv").write_text(CSV)
    Path("idler.py").write_text("def idle(observation): return 4")
    Image.new("L", (8, 8), 255).save("walls.png")
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    cli(*arguments.split(), fails_with="would overwrite")
    assert {path: path.read_bytes() for path in before} == before


def test_eval_replaces_a_plot_only_on_request(cli):
    (path := Path("p.png")).write_text("precious")
    line = ("eval", "collision_avoidance", "--episodes", "2", *SHORT, "--plot", path)
    cli(*line, fails_with="--overwrite")
    assert path.read_text() == "precious"
    cli(*line, "--overwrite")
    assert path.read_bytes().startswith(b"\x89PNG")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
@pytest.mark.parametrize(
    ("flag", "name"),
    [("video", "v.mp4"), ("video", "v.gif"), ("plot", "p.png"), ("plot", "p.mp4"), ("record", "r")],
)
def test_a_full_disk_is_an_error(cli, flag, name):
    os.symlink("/dev/full", name)
    cli("run", "collision_avoidance", *SHORT, f"--{flag}", name, fails_with="No space left")


@pytest.mark.parametrize(
    "options",
    [
        {"cases": "private.csv"},
        {"map": "private.csv"},
        {"map": {"$type": "Pool", "maps": ["private.csv"]}},
    ],
)
def test_a_recording_opens_no_other_file(cli, options):
    Path("private.csv").write_text(CSV)
    cli("run", "collision_avoidance", *SHORT, "--record", "r.jsonl")
    header, *frames = Path("r.jsonl").read_text(encoding="utf-8").splitlines()
    header = json.loads(header) | {"options": options}
    Path("r.jsonl").write_text("\n".join([json.dumps(header), *frames]))
    cli("replay", "r.jsonl", "--json", fails_with="may not name other files")


@pytest.mark.parametrize("protocol", [0, 1, 2, 5])
def test_pickled_cases_are_named_and_the_advice_works(cli, protocol):
    from pz_gridworlds.collision_avoidance_v0 import Cases

    Path("4.p").write_bytes(pickle.dumps([np.array([[-3, 0, 3, 0, 1, 0.5]])], protocol))
    cli("eval", "collision_avoidance", "--cases", "4.p", fails_with=r"pickle.*Cases\(pickle.load")
    Cases(pickle.loads(Path("4.p").read_bytes(), encoding="latin1")).save("cases.csv")
    report = cli("eval", "collision_avoidance", "--cases", "cases.csv", "--json")
    assert report["success_percent"] == 100


def test_another_library_s_model_is_named(cli):
    pytest.importorskip("safetensors")
    with zipfile.ZipFile("model.zip", "w") as archive:
        archive.writestr("policy.pth", "")
    cli("run", "snake", "--policy", "model.zip", fails_with="Stable-Baselines3.*module:function")


@EXHAUSTIVE
def test_a_checkpoint_opens_no_other_file_and_survives_its_own_fine_tuning(cli):
    pytest.importorskip("safetensors")
    from pz_gridworlds.policies.networks import checkpoints

    train = ("train", "harvest", "--steps", 100, "--recipe", "worlds=2", "--out", "run")
    cli(*train)
    cli(*train, "--init", "run", "--overwrite", fails_with="would overwrite")
    Path("m.txt").write_text("PPPPPA")
    description, tensors = checkpoints.load("run")
    description["options"]["map"] = "m.txt"
    checkpoints.save(Path("run", checkpoints.LATEST), description, tensors)
    cli("eval", "harvest", "--policy", "run", fails_with="may not name other files")
    cli("train", "harvest", "--out", "run", "--resume", fails_with="may not name other files")
