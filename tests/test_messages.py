"""What an error shows of a user's value."""

import re
from pathlib import Path

import numpy as np
import pytest

from pz_gridworlds import evaluate
from pz_gridworlds.foundation.checks import shown

from .helpers import make

LONG = "runs/" + "a_sweep_of_learning_rates/" * 12 + "0000000008.safetensors"


@pytest.mark.parametrize("value", [LONG, Path(LONG), [LONG], {"map": Path(LONG)}])
def test_a_path_is_whole(value):
    assert LONG in shown(value)


@pytest.mark.parametrize(
    "use", [lambda: evaluate("harvest", LONG), lambda: make("harvest", map=LONG)]
)
def test_a_file_that_is_not_there_is_named_in_full(use):
    with pytest.raises((ValueError, FileNotFoundError), match=re.escape(LONG)):
        use()


@pytest.mark.parametrize("value", [np.zeros((30, 30)), list(range(10_000))])
def test_data_are_cut_short(value):
    assert len(shown(value)) < 50
