"""What a question's circuit costs, as written and on a chip."""

from typing import Any

from qiskit.circuit import QuantumCircuit

from qenc_cli.execution.calibration import Calibration
from qenc_cli.execution.noise import unrolled
from qenc_cli.execution.questions import Experiment
from qenc_cli.execution.scheduling import schedule


def _is_gate(item: Any) -> bool:
    return item.name not in ("barrier", "delay")


def counts(circuit: QuantumCircuit, prefix: str = "") -> dict[str, int]:
    """Depth and two-qubit gates, once unrolled or transpiled."""
    return {
        f"{prefix}depth": circuit.depth(_is_gate),
        f"{prefix}two_qubit_gates": circuit.size(lambda i: _is_gate(i) and len(i.qubits) == 2),
    }


def logical(circuit: QuantumCircuit, prefix: str = "") -> dict[str, int]:
    return {f"{prefix}qubits": circuit.num_qubits, **counts(unrolled(circuit), prefix)}


def on_chip(
    experiment: Experiment, calibration: Calibration, sequence: str | None
) -> dict[str, Any]:
    scheduled = schedule(experiment, calibration, sequence)
    zz = [hz for a, b, hz in calibration.facts["zz"] if {a, b} <= set(scheduled.physical)]
    return {
        **counts(scheduled.circuit, "transpiled_"),
        "duration_us": 1e6 * scheduled.seconds,
        "physical_qubits": " ".join(map(str, scheduled.physical)),
        "dd_pulses": scheduled.pulses,
        "largest_zz_khz": max(map(abs, zz), default=0) / 1e3,
    }
