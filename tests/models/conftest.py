import pytest
from support.stub_providers import Providers
from support.stub_server import MODELS

from watchstander.models import _client
from watchstander.models._client import FIRST_WAIT_S


@pytest.fixture(autouse=True)
def no_waits(no_outside_settings, monkeypatch):
    monkeypatch.setattr(_client, "FIRST_WAIT_S", 0.0)


@pytest.fixture(params=list(MODELS))
def dialect(request):
    return request.param


@pytest.fixture(scope="module")
def serving():
    with Providers() as server:
        yield server


@pytest.fixture
def providers(serving, no_outside_settings, monkeypatch):
    for name, value in serving.env.items():
        monkeypatch.setenv(name, value)
    return serving


@pytest.fixture
def waits(monkeypatch):
    """The waits between attempts, as they would be by default. They are noted, and not waited."""
    asked, choose = [], _client._wait_s
    monkeypatch.setattr(_client, "FIRST_WAIT_S", FIRST_WAIT_S)
    monkeypatch.setattr(_client, "_wait_s", lambda *arguments: asked.append(choose(*arguments)) or 0)
    return asked
