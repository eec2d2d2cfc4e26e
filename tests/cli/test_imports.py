"""Each command imports only what it needs, and the package only what is asked for."""

import re

import pytest

from ..helpers import python

HEAVY = {"torch", "matplotlib", "pygame"}
RUN = """
import sys
from pz_gridworlds.cli import main
sys.argv = ["pz-gridworlds", {word!r}]
try:
    main()
except SystemExit as ending:
    assert not ending.code
print("Loaded:", *sys.modules)
"""


def output_and_modules(word):
    printed, _, modules = python(RUN.format(word=word)).partition("Loaded:")
    return printed, set(modules.split())


@pytest.mark.parametrize(
    ("word", "expected"), [("--help", r"\n  train "), ("--version", r"\d\.\d")]
)
def test_help_and_version_load_no_engine(word, expected):
    printed, modules = output_and_modules(word)
    assert re.search(expected, printed)
    assert modules & {*HEAVY, "numba", "llvmlite", "scipy", "pz_gridworlds.engine"} == set()


def test_list_loads_the_games_and_no_other_command():
    printed, modules = output_and_modules("list")
    others = ["training", "evaluation", "viewer", "studies", "bench", "testing", "cli.run"]
    assert "harvest" in printed
    assert modules & {*HEAVY, *(f"pz_gridworlds.{name}" for name in others)} == set()


def test_a_misspelt_command_is_refused(cli):
    cli("trian", fails_with="No such command 'trian'")


def test_importing_the_package_is_enough_for_its_names_and_both_registries():
    python("""
import sys, gymnasium, pettingzoo, pz_gridworlds
assert "numba" not in sys.modules
assert set(pz_gridworlds.__all__) <= set(dir(pz_gridworlds))
assert pettingzoo.make("parallel", "pz_gridworlds/harvest-v0", num_agents=2).max_num_agents == 2
assert gymnasium.make("pz_gridworlds/snake-v0").action_space
assert pz_gridworlds.engine.GridGame
for name in pz_gridworlds.__all__:
    assert getattr(pz_gridworlds, name).__name__ == name
assert not any(hasattr(pz_gridworlds, name) for name in ("Cameras", "__main__", "a.b"))
""")
