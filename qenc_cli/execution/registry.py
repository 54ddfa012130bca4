"""From a scenario to the backend that runs it, with its copies, shots and mitigation."""

from importlib import import_module

from qenc_cli.config.scenarios import Chip, Device, Scenario
from qenc_cli.execution.backends.base import Backend, with_shots
from qenc_cli.execution.copies import Copies
from qenc_cli.execution.devices import Devices
from qenc_cli.execution.mitigation import MITIGATIONS


def build_backend(
    scenario: Scenario, device: Device | None, shots: int | None, devices: Devices
) -> Backend:
    # Shared among scenarios, so that their requests can run together.
    key = (scenario.backend, device and device.changed(label=None))
    if key not in devices.backends:
        module = import_module(f"qenc_cli.execution.backends.{scenario.backend}")
        devices.backends[key] = module.build(device, devices)
    backend = devices.backends[key]
    # Innermost, where the shots are known. A textbook channel has no qubits to choose among.
    if (copies := getattr(scenario, "copies", 1)) != 1 and isinstance(device, Chip):
        backend = Copies(backend, copies)
    backend = with_shots(backend, shots)
    for option, wrap in MITIGATIONS.items():
        if value := getattr(scenario, option, None):
            backend = wrap(backend, value)
    return backend
