"""A digest of a user's code changes with whatever that code reads."""

from pathlib import Path

import pytest

from pz_gridworlds.foundation.fingerprints import fingerprint
from pz_gridworlds.foundation.python_files import run_file

SOURCE = """
import cmath, collections, decimal, fractions, functools, math, operator, pathlib, random, re
import statistics, threading
import numpy as np
import values
from pz_gridworlds import cleanup_v0, harvest_v0

class Slotted:
    __slots__ = ("size",)
    def __init__(self, size):
        self.size = size

def look_up(module):
    return module.HIDDEN

VALUE = {}

def step():
    return VALUE, look_up(values)
"""


def digest(folder: Path, value: str, hidden: int = 0) -> str:
    folder.mkdir(exist_ok=True)
    (folder / "values.py").write_text(f"HIDDEN = {hidden}")
    (folder / "rules.py").write_text(SOURCE.format(value))
    return fingerprint(run_file(str(folder / "rules.py"), "game").step)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("math.log", "math.exp"),
        ("math.sqrt", "cmath.sqrt"),
        ("math", "cmath"),
        ("np.log", "np.exp"),
        ("np.mean", "statistics.mean"),
        ("np.sum", "np.ma.sum"),
        ("min", "max"),
        ("harvest_v0.rules.step", "cleanup_v0.rules.step"),
        ("functools.partial(math.pow, 2)", "functools.partial(math.hypot, 2)"),
        ("operator.itemgetter(0)", "operator.itemgetter(1)"),
        ("{1: 2}.get", "{1: 3}.get"),
        ("fractions.Fraction(1, 2)", "fractions.Fraction(1, 3)"),
        ("decimal.Decimal(1)", "decimal.Decimal(2)"),
        ("pathlib.Path('a')", "pathlib.Path('b')"),
        ("re.compile('a')", "re.compile('b')"),
        ("collections.deque([1])", "collections.deque([2])"),
        ("collections.defaultdict(int)", "collections.defaultdict(list)"),
        ("np.ones(2, np.uint8)", "np.ones(2, np.int64)"),
        ("np.poly1d([1, 2])", "np.poly1d([1, 3])"),
        ("Slotted(1)", "Slotted(2)"),
        ("random.random", "random.gauss"),
    ],
)
def test_values_that_differ_have_different_digests(tmp_path, one, other):
    first, again, changed = (digest(tmp_path / f"v{k}", v) for k, v in enumerate((one, one, other)))
    assert first == again != changed


def test_a_module_that_is_handed_on_is_read(tmp_path):
    assert digest(tmp_path / "a", "0", hidden=1) != digest(tmp_path / "b", "0", hidden=2)


def test_what_cannot_be_read_is_never_equal(tmp_path):
    assert digest(tmp_path / "a", "threading.Lock()") != digest(tmp_path / "a", "threading.Lock()")
