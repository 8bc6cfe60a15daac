import pytest
from support.stub_server import shuts_down


@pytest.fixture
def stub(stub):
    stub.policy = shuts_down
    return stub
