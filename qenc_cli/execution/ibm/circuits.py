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
from qenc_cli.execution.shapes import Shape, shape_of
from qenc_cli.store.records import digest


@dataclass(frozen=True)
class Template:
    """A circuit as it is sent, but for its values. Its `copies` share its `shots`."""

    experiment: Experiment
    shots: int
    sequence: str | None
    copies: int
    is_twirled: bool = False

    @property
    def width(self) -> int:
        return self.experiment.circuit.num_qubits

    @property
    def shape(self) -> Shape:
        return shape_of(self.experiment)


# The values of each template's circuits, by their keys.
Wanted = dict[Template, dict[str, Array]]


def templates(request: Request) -> list[Template]:
    shots = request.copy.all_shots or request.shots or 1
    return [
        Template(experiment, shots, request.sequence, request.copy.count, request.is_twirled)
        for experiment in request.question.experiments
    ]


@dataclass(frozen=True, eq=False)
class Sweep:
    """One experiment of a request: the pairs (`rows`, `columns`), with their values and keys."""

    template: Template
    rows: Array
    columns: Array
    values: Array
    keys: list[str]


def _nanoradians(values: Any) -> list[int]:
    """Angles that differ only by rounding are the same circuit, and are not bought again."""
    return np.rint(np.ravel(np.asarray(values, complex)).view(float) * 1e9).astype(int).tolist()


def _gates(circuit: QuantumCircuit) -> list[Any]:
    return [
        [
            [circuit.find_bit(qubit).index for qubit in item.qubits],
            [item.name, _nanoradians(item.params)]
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
    probe = {
        parameter: 0.1 + 0.8 * (0.6180339887 * index % 1)
        for index, parameter in enumerate(parameters, 1)
    }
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
    swept = []
    for template in templates(request):
        # One untwirled copy has the key that a circuit always had. Qubits are in no key.
        copies = [template.copies] if template.copies > 1 else []
        twirled = ["twirled"] if template.is_twirled else []
        logical = _logical(template.experiment)
        prefix = digest(logical, template.shots, template.sequence, backend, *copies, *twirled)
        seen: Counter[bytes] = Counter()
        keys = []
        for row in exact:
            # Rows that share a state still get shots of their own, as they do in simulation.
            seen[row] += 1
            keys.append(
                hashlib.sha256(b"%s %d %s" % (prefix.encode(), seen[row], row)).hexdigest()[:24]
            )
        swept.append(Sweep(template, rows, columns, values, keys))
    return swept
