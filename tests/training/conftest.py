import pytest


@pytest.fixture(autouse=True)
def undrawn_curves(request, monkeypatch):
    """Drawing them takes most of a tiny run's time, so only tests that ask for `curves` do."""
    from pz_gridworlds.evaluation import plots

    if "curves" not in request.fixturenames:
        monkeypatch.setattr(plots, "learning_curves", lambda *_: None)
        monkeypatch.setattr(plots, "save", lambda _, path: path.touch())


@pytest.fixture
def curves():
    """The run's curve.png is really drawn."""
