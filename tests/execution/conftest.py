import pytest
from standin import StandIn
from standin_machines import Machine


@pytest.fixture
def ibm():
    standin = StandIn()
    # The client takes most of a second to read a large chip's calibration, and reads it often.
    standin.machines["ibm_quiet"] = Machine("hanoi", queue=1)
    yield standin
    standin.close()
