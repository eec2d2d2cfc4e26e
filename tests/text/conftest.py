import pytest

from .endpoint import serving_chat


@pytest.fixture(autouse=True)
def no_real_server(monkeypatch):
    """Whatever the developer's shell has set, no test pays for a call."""
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def endpoint(monkeypatch, no_real_server):
    """A mock server, which `chat:NAME` reaches."""
    pytest.importorskip("openai", reason="needs the chat extra")
    with serving_chat() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server
