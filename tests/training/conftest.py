import pytest


@pytest.fixture(autouse=True)
def quick_runs(undrawn_curves):
    pass
