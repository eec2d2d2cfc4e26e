import gc
import json
import os
import re
import signal
import sys

# Before Numba loads: the built-in games get the checks that a user's code always has.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("OMP_NUM_THREADS", "1")

# Collecting imports the large libraries, whose millions of objects would only be sifted in vain.
gc.disable()

import pytest
from hypothesis import HealthCheck, settings

from .helpers import GAMES

PASSED = "pz_gridworlds/passed"  # in pytest's cache

# A shell starts its background jobs deaf to Ctrl-C, which some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=HealthCheck,
    max_examples=100,
)
settings.register_profile("quick", settings.get_profile("seeded"), max_examples=10)


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true", help="every test, on every game")
    parser.addoption("--leftover", action="store_true", help="only what the last run did not pass")


def pytest_configure(config):
    settings.load_profile("seeded" if config.getoption("exhaustive") else "quick")


def pytest_collection_modifyitems(config, items):
    passed = set(config.cache.get(PASSED, [])) if config.getoption("leftover") else ()

    def is_wanted(item):
        return item.nodeid not in passed and (
            config.getoption("exhaustive") or not is_exhaustive(item)
        )

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


def pytest_terminal_summary(terminalreporter, config):
    if hasattr(config, "cache"):  # not with -p no:cacheprovider
        config.cache.set(PASSED, [each.nodeid for each in terminalreporter.stats.get("passed", ())])


def pytest_collection_finish():
    gc.freeze()
    gc.enable()


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs a GPU")


def is_exhaustive(item):
    few = item.get_closest_marker("few")
    game = item.callspec.params.get("game") if hasattr(item, "callspec") else None
    return bool(item.get_closest_marker("exhaustive") or (few and game and game not in few.args))


@pytest.fixture(params=GAMES)
def game(request):
    """The name of each game in turn."""
    return request.param


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs the command line in this process and a scratch folder. Gives its JSON or text."""
    from pz_gridworlds.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails_with=None):
        monkeypatch.setattr(sys, "argv", ["pz-gridworlds", *map(str, arguments)])
        monkeypatch.setattr(sys, "path", list(sys.path))
        with pytest.raises(SystemExit) as ending:
            main()
        printed = capsys.readouterr()
        if fails_with:
            assert ending.value.code
            assert re.search(fails_with, f"{ending.value.code} {printed.err}")
            return None
        assert not ending.value.code, printed.err
        return json.loads(printed.out) if "--json" in arguments else printed.out

    return run


@pytest.fixture
def undrawn_curves(request, monkeypatch):
    """Drawing them takes most of a tiny run's time, so only tests that ask for `curves` do."""
    from pz_gridworlds.evaluation import plots

    if "curves" not in request.fixturenames:
        save = plots.save
        monkeypatch.setattr(plots, "learning_curves", lambda *_: None)
        monkeypatch.setattr(
            plots, "save", lambda fig, path: save(fig, path) if fig else path.touch()
        )


@pytest.fixture
def curves():
    """A run's learning curves are really drawn."""
