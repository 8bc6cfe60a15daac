import pytest
from support.stub_server import StubServer, shuts_down


@pytest.fixture
def stub(monkeypatch):
    with StubServer(shuts_down) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server
