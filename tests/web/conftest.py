import pytest


@pytest.fixture(autouse=True)
def short_results(monkeypatch):
    monkeypatch.setattr("pz_gridworlds.web.party.RESULT_SECONDS", 0.3)
