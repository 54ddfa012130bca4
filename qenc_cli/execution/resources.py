"""What a question's circuit costs, as written and on a chip."""

from functools import lru_cache
from typing import Any

from qiskit.circuit import QuantumCircuit

from qenc_cli.execution.backends.base import Backend
from qenc_cli.execution.calibration import Calibration
from qenc_cli.execution.noise import unrolled
from qenc_cli.execution.questions import Experiment, Request
from qenc_cli.execution.scheduling import schedule
from qenc_cli.execution.shapes import is_two_qubit_gate


def _is_gate(item: Any) -> bool:
    return item.name not in ("barrier", "delay")


def counts(circuit: QuantumCircuit, prefix: str = "") -> dict[str, int]:
    """Depth and two-qubit gates, once unrolled or transpiled."""
    return {
        f"{prefix}depth": circuit.depth(_is_gate),
        f"{prefix}two_qubit_gates": circuit.size(is_two_qubit_gate),
    }


def logical(circuit: QuantumCircuit, prefix: str = "") -> dict[str, int]:
    return {f"{prefix}qubits": circuit.num_qubits, **counts(unrolled(circuit), prefix)}


def on_chip(
    experiment: Experiment, calibration: Calibration, sequence: str | None, layout: int = 0
) -> dict[str, Any]:
    scheduled = schedule(experiment, calibration, sequence, layout)
    zz = [hz for a, b, hz in calibration.facts["zz"] if {a, b} <= set(scheduled.physical)]
    return {
        **counts(scheduled.circuit, "transpiled_"),
        "duration_us": 1e6 * scheduled.seconds,
        "physical_qubits": " ".join(map(str, scheduled.physical)),
        "dd_pulses": scheduled.pulses,
        "largest_zz_khz": max(map(abs, zz), default=0) / 1e3,
    }


def of_a_row(request: Request, backend: Backend, seed: int) -> dict[str, Any]:
    """What one row takes. Seeds may differ in their tuned circuit and their qubits."""
    circuits = len(request.right) * len(request.question.experiments)
    experiment = backend.experiments(request.question)[0]
    layout = backend.layout(request.question, seed)
    return {
        "circuits_per_row": circuits,
        **_size(experiment, backend.calibration, backend.sequence, layout),
    }


@lru_cache(256)
def _as_written(experiment: Experiment) -> dict[str, int]:
    return logical(experiment.circuit)


@lru_cache(256)
def _size(
    experiment: Experiment, calibration: Calibration | None, sequence: str | None, layout: int
) -> dict[str, Any]:
    sizes: dict[str, Any] = dict(_as_written(experiment))
    sizes |= on_chip(experiment, calibration, sequence, layout) if calibration else {}
    kept = (
        "qubits",
        "two_qubit_gates",
        "transpiled_two_qubit_gates",
        "duration_us",
        "physical_qubits",
    )
    return {name: sizes[name] for name in kept if name in sizes}
