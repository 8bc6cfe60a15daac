import pytest

from watchstander.models import _client


@pytest.fixture
def stub(stub, monkeypatch):
    monkeypatch.setattr(_client, "FIRST_WAIT_S", 0.0)
    stub.reasoning = False
    return stub
