"""A quantum convolutional network (Hur, Kim and Park, arXiv:2108.00661), for any width."""

from collections.abc import Sequence

from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit

from qenc_cli.config import models as schema
from qenc_cli.encodings.base import Encoding
from qenc_cli.models.tasks import LearningTask
from qenc_cli.models.vqc import Variational

# Each step is a gate, and the places in a pair of the qubits that it acts on.
_Steps = Sequence[tuple[str, tuple[int, ...]]]
_ANY_ROTATION: _Steps = [(gate, (place,)) for place in (0, 1) for gate in ("rz", "ry", "rz")]
_REAL_ROTATION: _Steps = [("ry", (0,)), ("ry", (1,))]
_CX: _Steps = [("cx", (0, 1))]
_CONVOLUTIONS: dict[str, _Steps] = {
    "su4": [
        *_ANY_ROTATION,
        *_CX,
        *[("ry", (0,)), ("rz", (1,)), ("cx", (1, 0)), ("ry", (0,))],
        *_CX,
        *_ANY_ROTATION,
    ],
    "so4": [*_REAL_ROTATION, *_CX, *_REAL_ROTATION, *_CX, *_REAL_ROTATION],
}
# The second qubit turns the first, about one axis if it is 1 and another if it is 0.
_POOLING: _Steps = [("crz", (1, 0)), ("x", (1,)), ("crx", (1, 0))]
_FIXED = ("cx", "x")


def _shared(
    circuit: QuantumCircuit,
    weights: ParameterVector,
    steps: _Steps,
    groups: Sequence[Sequence[int]],
) -> None:
    """The steps on each group of qubits, all with the same new weights."""
    angles: list[list[Parameter]] = []
    for gate, _ in steps:
        weights.resize(len(weights) + (gate not in _FIXED))
        angles.append([] if gate in _FIXED else [weights[-1]])
    for qubits in groups:
        for (gate, places), angle in zip(steps, angles, strict=True):
            getattr(circuit, gate)(*angle, *(qubits[place] for place in places))


def network(qubits: int, least: int, convolution: str) -> tuple[QuantumCircuit, int]:
    """The circuit, and how many qubits are left: the lowest, and at least `least`."""
    circuit = QuantumCircuit(qubits)
    weights = ParameterVector("w", 0)
    active = list(range(qubits))
    if qubits == 1:
        _shared(circuit, weights, _ANY_ROTATION[:3], [active])
    while len(active) > 1:
        ring = list(zip(active, active[1:] + active[:1], strict=True))
        neighbours = ring[::2] + ring[1::2] if len(active) > 2 else ring[:1]
        _shared(circuit, weights, _CONVOLUTIONS[convolution], neighbours)
        if len(active[::2]) < least:
            break
        _shared(circuit, weights, _POOLING, ring[: len(active) - 1 : 2])
        active = active[::2]
    for place, qubit in enumerate(active):
        if place != qubit:
            circuit.swap(place, qubit)
    return circuit, len(active)


class Qcnn(Variational[schema.Qcnn]):
    def __init__(
        self,
        settings: schema.Qcnn,
        encoding: Encoding,
        training: schema.Training,
        task: LearningTask,
    ) -> None:
        super().__init__(settings, encoding, training, task)
        least = (task.n_outputs - 1).bit_length()
        qubits = max(encoding.circuit.num_qubits, least)
        circuit, measured = network(qubits, least, settings.convolution)
        self.read_linearly([circuit], measured)


build = Qcnn
build_regressor = Qcnn
