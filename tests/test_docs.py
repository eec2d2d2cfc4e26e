"""The README and the manual: their examples run, their links lead somewhere, none is missing."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from pz_gridworlds import registry
from pz_gridworlds.cli import app
from pz_gridworlds.training.recipes import QRecipe, Recipe

from .helpers import EXHAUSTIVE, GAMES, ROOT, in_own_network

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
# Pages whose examples repeat other tests at length.
SLOW = ("baselines", "CONTRIBUTING", "curriculum", "evaluation", "gpu", "training", "viewer")
NEEDS = {
    "sb3": "stable_baselines3",
    "import train": "stable_baselines3",
    "supersuit": "supersuit",
    "torchrl": "torchrl",
    "rllib": "ray",
    "torch": "torch",
}


def blocks(language):
    return [
        pytest.param(
            block,
            id=f"{page.stem}-{index}",
            marks=[EXHAUSTIVE] * ("rllib" in block or "wandb" in block or page.stem in SLOW),
        )
        for page in PAGES
        for index, block in enumerate(
            re.findall(f"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S)
        )
    ]


@pytest.fixture(autouse=True)
def scratch_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    Path("docs/images").mkdir(parents=True)


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples(code, tmp_path):
    for word, library in NEEDS.items():
        if word in code:
            pytest.importorskip(library, reason="needs an extra")
    if "wandb" in code:
        pytest.importorskip("wandb", reason="needs the peers extra")
        in_own_network("-c", code, cwd=tmp_path)
        (record,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
        assert b"agent/unshaped_return" in record.read_bytes()
    elif "rllib" in code:
        in_own_network("-c", code, cwd=tmp_path)
    else:
        exec(code, {"__name__": "__main__"})


@pytest.mark.parametrize("script", blocks("sh"))
def test_commands(cli, script):
    """Those that need a person or take minutes are only parsed."""
    for line in re.findall(r"(?:^|&& )pz-gridworlds (.*)", script.replace("\\\n", ""), re.M):
        name, *words = shlex.split(line, comments=True)
        opens_a_window = name == "play" or (name == "replay" and len(words) == 1)
        if (
            opens_a_window
            or name in ("train", "bench", "study")
            or re.search("runs/|cases_|trained", line)
        ):
            typer.main.get_command(app).commands[name].make_context(name, words)
        else:
            cli(name, *words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    for target, anchor in re.findall(
        r"(?:\]\(|src=\")(?!http)([^)\"#]*)#?([^)\"]*)", page.read_text(encoding="utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall("^#+ (.*)", path.read_text(encoding="utf-8"), re.M) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
        ], anchor


@pytest.mark.parametrize("game", GAMES)
def test_every_option_and_bot_is_documented(game):
    pages = [f"games/{game}", "environments", *(["games/harvest"] if game == "cleanup" else [])]
    text = "".join((ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8") for page in pages)
    found = registry.find(game)
    assert [
        n for n in (*found.options.names(), *found.bots, *found.presets) if f"`{n}`" not in text
    ] == []


def test_every_setting_of_training_is_documented():
    text = (ROOT / "docs" / "training.md").read_text(encoding="utf-8")
    text, settings = text.replace("`", ""), (Recipe.descriptions() | QRecipe.descriptions()).items()
    row = r"^\| {} \| \S+ \| {} \|$".format
    assert [k for k, (_, s) in settings if not re.search(row(k, re.escape(s)), text, re.M)] == []
