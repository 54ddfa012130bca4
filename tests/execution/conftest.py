import pytest
from standin import StandIn


@pytest.fixture
def ibm():
    standin = StandIn()
    yield standin
    standin.close()
