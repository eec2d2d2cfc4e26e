"""Only a game's own folder knows the game, and it uses only what a user's game can."""

import ast
import re
import subprocess

import pytest

from pz_gridworlds import engine, registry

from .helpers import ROOT, module

PACKAGE = ROOT / "pz_gridworlds"


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a clone")
def test_git_ignores_no_file_of_ours():
    """The wheel and ruff would pass over it."""
    listing = ["git", "ls-files", "--cached", "--ignored", "--exclude-per-directory=.gitignore"]
    assert subprocess.check_output(listing, cwd=ROOT, text=True) == ""


def test_a_games_module_offers_the_game_and_its_rules(game):
    found = module(game)
    assert (found.GAME.step, found.GAME.reset) == (found.rules.step, found.rules.reset)


def test_built_in_games_import_only_public_names():
    public = {
        "pz_gridworlds.engine": engine.__all__,
        "pz_gridworlds.engine.plane": engine.plane.__all__,
    }
    imported = [
        (path.name, node.module, name.name)
        for path in PACKAGE.glob("games/**/*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom)
        if node.level > 2 or (node.module or "").startswith("pz_gridworlds")
        for name in node.names
    ]
    assert len(imported) > 100
    assert [entry for entry in imported if entry[2] not in public.get(entry[1], ())] == []


def without_algebra(path, line):
    """In the networks, a matrix is no game."""
    return re.sub("(?i)matrix", "", line) if path.startswith("policies/networks/") else line


def test_no_game_is_named_outside_its_own_places():
    """Comments and docstrings count too. Only the command line's help may give an example."""
    allowed = r"(games|earlier)/.*|\w+_v\d+\.py|registry\.py|bench/targets\.py|cli/examples\.py"
    names = "|".join(name.replace("_", "[_ -]") for name in (*registry.BUILT_IN, "commons"))
    paths = [path.relative_to(PACKAGE).as_posix() for path in PACKAGE.rglob("*.py")]
    found = [
        (path, line.strip())
        for path in paths
        if not re.fullmatch(allowed, path)
        for line in (PACKAGE / path).read_text(encoding="utf-8").splitlines()
        if re.search(names, without_algebra(path, line), re.IGNORECASE) and "help=" not in line
    ]
    assert len(paths) > 100
    assert found == []
