import pytest


@pytest.fixture(autouse=True)
def scratch(request, tmp_path, monkeypatch, undrawn_curves):
    """Only tests that ask for `drawn` draw the study's figures."""
    for library in ("loky", "torch"):
        pytest.importorskip(library, reason="needs the train extra")
    monkeypatch.chdir(tmp_path)
    if "drawn" not in request.fixturenames:
        monkeypatch.setattr("pz_gridworlds.studies.figures.files_of", lambda *_: {})


@pytest.fixture
def drawn():
    """The study's figures are really drawn."""
