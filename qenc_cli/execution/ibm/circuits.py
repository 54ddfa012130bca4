"""A request as single circuits, each under the key that the ledger knows it by."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit

from qenc_cli.arrays import Array
from qenc_cli.errors import InputError
from qenc_cli.execution.questions import Experiment, Request
from qenc_cli.execution.scheduling import Scheduled
from qenc_cli.store.records import digest


@dataclass(frozen=True, eq=False)
class Sweep:
    """One experiment of a request: the pairs (`rows`, `columns`), with their values and keys."""

    experiment: Experiment
    rows: Array
    columns: Array
    values: Array
    keys: list[str]


def _nano(values: Any) -> list[int]:
    """Angles that differ only by rounding are the same circuit, and are not bought again."""
    return np.rint(np.ravel(np.asarray(values, complex)).view(float) * 1e9).astype(int).tolist()


def _gates(circuit: QuantumCircuit) -> list[Any]:
    return [
        [
            [circuit.find_bit(qubit).index for qubit in item.qubits],
            [item.name, _nano(item.params)]
            if item.is_standard_gate() or item.name in ("unitary", "delay")
            else _gates(item.operation.definition),
        ]
        for item in circuit.data
        if item.name != "barrier"
    ]


@lru_cache(256)
def _logical(experiment: Experiment) -> str:
    """Stored counts rest on this digest, so it must stay the same in every release."""
    parameters = [*experiment.left, *experiment.right]
    probe = {one: 0.1 + 0.8 * (0.6180339887 * at % 1) for at, one in enumerate(parameters, 1)}
    bound = experiment.circuit.assign_parameters(probe, strict=False)
    return digest(_gates(bound), list(experiment.measured))


def sweeps(request: Request, backend: str) -> list[Sweep]:
    shape = (len(request.left), len(request.right))
    rows, columns = (
        np.triu_indices(shape[0]) if request.symmetric else np.indices(shape).reshape(2, -1)
    )
    values = np.hstack([request.left[rows], request.right[columns]])
    if not np.isfinite(values).all():
        raise InputError("Gate angles must be finite, but some are not. Nothing was sent.")
    exact = [row.tobytes() for row in np.rint(values * 1e9).astype("<i8")]
    found = []
    for experiment in request.question.experiments:
        prefix = digest(_logical(experiment), request.shots, request.sequence, backend)
        seen: Counter[bytes] = Counter()
        keys = []
        for row in exact:
            # Rows that share a state still get shots of their own, as they do in simulation.
            seen[row] += 1
            keys.append(
                hashlib.sha256(b"%s %d %s" % (prefix.encode(), seen[row], row)).hexdigest()[:24]
            )
        found.append(Sweep(experiment, rows, columns, values, keys))
    return found


def on_backend(scheduled: Scheduled, backend: Any) -> QuantumCircuit:
    """The simulated circuit, on the chip's own qubit numbers. Only those get delays and pulses."""
    circuit = QuantumCircuit(backend.num_qubits, len(scheduled.measured))
    circuit.compose(scheduled.circuit, scheduled.physical, inplace=True)
    circuit.measure([scheduled.physical[at] for at in scheduled.measured], circuit.clbits)
    circuit.global_phase = 0
    for item in circuit.data:
        qubits = tuple(circuit.find_bit(qubit).index for qubit in item.qubits)
        # The client would post a circuit that the machine cannot run.
        if item.name != "barrier" and not backend.target.instruction_supported(item.name, qubits):
            raise InputError(
                f"{backend.name} no longer offers `{item.name}` on qubits {qubits}. Nothing was "
                "sent; `--refresh` takes today's calibration."
            )
    return circuit
