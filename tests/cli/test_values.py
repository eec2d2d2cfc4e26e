import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

import pytest

from pz_gridworlds import registry
from pz_gridworlds.cli import arguments
from pz_gridworlds.foundation.serialise import as_typed
from pz_gridworlds.foundation.settings import Settings
from pz_gridworlds.studies.file import read_config
from pz_gridworlds.training.recipes import PPORecipe, QRecipe

from ..helpers import GAMES

CLASSES = [PPORecipe, QRecipe, *(registry.find(name).options for name in GAMES)]


@dataclass(frozen=True)
class Mine(Settings):
    word: str = ""
    maybe: str | None = ""
    limit: int | None = 1
    anything: Any = 1
    choice: Literal["none", "007", "1e3", "true", "a-b"] = "a-b"
    size: Literal[1, 2] = 1


def from_toml(settings, line, folder):
    (folder / "a.toml").write_text(f"[options]\n{line}")
    return as_typed(settings, read_config(folder / "a.toml")["options"][0].values)


def parsed(assignments, settings):
    return arguments.parsed("--set", assignments, settings)[0].values


@pytest.mark.parametrize("settings", CLASSES)
def test_every_choice_of_every_setting_can_be_typed(settings, tmp_path):
    hints = get_type_hints(settings).items()
    choices = [(name, c) for name, h in hints if get_origin(h) is Literal for c in get_args(h)]
    assert choices
    for name, choice in choices:
        given = [
            parsed([f"{name}={choice}"], settings),
            from_toml(settings, f'{name} = "{choice}"', tmp_path),
        ]
        given += [from_toml(settings, f"{name} = {choice}", tmp_path)] if choice.isdigit() else []
        assert [getattr(settings(**each), name) for each in given] == [choice] * len(given)


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("word", "none", "none"),
        ("word", "12", "12"),
        ("maybe", "none", None),
        ("maybe", "1e3", "1e3"),
        ("limit", "none", None),
        ("anything", "none", None),
        ("size", "2", 2),
        *(("choice", text, text) for text in ("none", "007", "1e3", "true", "a-b")),
    ],
)
def test_text_is_read_by_the_settings_own_type(name, text, value, tmp_path):
    for given in (parsed([f"{name}={text}"], Mine), from_toml(Mine, f'{name}="{text}"', tmp_path)):
        assert getattr(Mine(**given), name) == value


@pytest.mark.parametrize(
    "name", ["room#2.txt", "room #2", "a,b.txt", "room(2)", "my room [2].txt", "ﬁrst", "1#2"]
)
def test_a_files_name_is_never_cut_short(name, cli):
    Path(name).write_text("PPA", encoding="utf-8")
    flags = "--set", "num_agents=2", "--set", "max_cycles=1", "--json"
    assert cli("run", "harvest", "--set", f"map={name}", *flags)["options"]["map"] == ["PPA"]


@pytest.mark.parametrize("assignment", ["max_cycles=10#00", "bots={agent_1: greedy}#2"])
def test_no_part_of_a_value_is_a_comment(assignment, cli):
    cli("run", "harvest", "--set", assignment, fails_with="#")


def test_a_game_brings_its_own_sensors_to_a_new_process():
    line = ["run", "cleanup", "--set", "max_cycles=1", "--set", "observation=InView()"]
    subprocess.run([sys.executable, "-m", "pz_gridworlds", *line], check=True, capture_output=True)
