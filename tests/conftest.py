import os

import pytest
from support.stub_server import StubServer

# A developer's own keys and addresses must not reach the tests, or the programs that they start.
os.environ["PYTHON_DOTENV_DISABLED"] = "1"


@pytest.fixture
def no_outside_settings(monkeypatch):
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL", "_AUTH_TOKEN")):
            monkeypatch.delenv(name)


@pytest.fixture
def stub(no_outside_settings, monkeypatch):
    """A server on loopback that stands in for every provider."""
    with StubServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server
