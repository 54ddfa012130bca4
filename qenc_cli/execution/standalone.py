"""The backend that the Python API's `device` and `shots` describe, outside any study."""

import warnings
from collections.abc import Mapping
from functools import lru_cache
from numbers import Integral
from typing import Any, TypeAlias

from qenc_cli.config.scenarios import Chip, Device
from qenc_cli.config.study import DEVICE
from qenc_cli.engine.pace import slowness
from qenc_cli.errors import InputError
from qenc_cli.execution.backends.base import Backend, with_shots
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.execution.backends.simulated import SimulatedDevice
from qenc_cli.execution.calibration import Calibration, snapshot
from qenc_cli.execution.questions import Question

DeviceLike: TypeAlias = str | Mapping[str, Any] | None
LONG_SECONDS = 60
_MOST_SHOTS = 10**12


def backend_for(device: DeviceLike, shots: int | None) -> Backend:
    """`device` is a name or a mapping as in a config. None, or `ideal`, has no noise."""
    if shots is not None and (
        isinstance(shots, bool) or not isinstance(shots, Integral) or not 0 < shots <= _MOST_SHOTS
    ):
        raise InputError(
            f"`shots` must be None or a whole number from 1 to {_MOST_SHOTS:,}, but is {shots!r}."
        )
    is_ideal = device is None or device == "ideal"
    return with_shots(IDEAL if is_ideal else _simulated(DEVICE.single(device)), shots)


@lru_cache(32)
def _simulated(device: Device) -> Backend:
    if not isinstance(device, Chip):
        return SimulatedDevice(device, None)
    if not device.name.startswith("fake_"):
        raise InputError(
            f"Outside a study, `device` must be a snapshot such as `fake_torino` or a textbook "
            f"channel, but is `{device.name}`. Only a study stores a live calibration."
        )
    return SimulatedDevice(device, Calibration.of(snapshot(device.name)))


def announce(
    backend: Backend, question: Question, rows: int, columns: int, passes: int = 1
) -> None:
    """Refuse what the backend cannot simulate, and warn of noise that will take long."""
    backend.require_fits(question)
    if backend.is_exact:
        return
    seconds = slowness() * passes * backend.seconds(question, rows, columns)
    if seconds > LONG_SECONDS:
        warnings.warn(
            f"Simulating {question.width} qubits for {rows:,} rows will take about "
            f"{seconds / 60:,.0f} min of one core.",
            RuntimeWarning,
            stacklevel=3,
        )
