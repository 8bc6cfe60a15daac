import os

import pytest
from support.stub_server import MODELS, StubServer

from watchstander.models import _client


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL", "_AUTH_TOKEN")):
            monkeypatch.delenv(name)
    monkeypatch.setattr(_client, "FIRST_WAIT_S", 0.0)


@pytest.fixture
def stub(no_outside_settings, monkeypatch):
    with StubServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture(params=list(MODELS))
def dialect(request):
    return request.param
