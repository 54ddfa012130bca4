"""QuClassi (Stein et al., arXiv:2103.11307): one trained state for each class."""

from itertools import pairwise

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit

from qenc_cli.arrays import Array
from qenc_cli.config import models as schema
from qenc_cli.encodings.base import Encoding
from qenc_cli.encodings.rewriting import separable
from qenc_cli.execution.questions import Overlap
from qenc_cli.models.heads import Shares
from qenc_cli.models.tasks import LearningTask
from qenc_cli.models.trained import TrainedModel

_PAIR_GATES = {
    "single": [],
    "dual": [("ryy", "rzz")],
    "entangled": [("ryy", "rzz"), ("cry", "crz")],
}


def learned_state(qubits: int, style: str, layers: int) -> QuantumCircuit:
    layer: list[tuple[str, tuple[int, ...]]]
    layer = [(gate, (qubit,)) for qubit in range(qubits) for gate in ("ry", "rz")]
    for gates in _PAIR_GATES[style]:
        layer += [(gate, pair) for pair in pairwise(range(qubits)) for gate in gates]
    circuit = QuantumCircuit(qubits)
    weights = ParameterVector("w", layers * len(layer))
    for (gate, wires), weight in zip(layers * layer, weights, strict=True):
        getattr(circuit, gate)(weight, *wires)
    return circuit


class QuClassi(TrainedModel[schema.QuClassi]):
    # With a learned encoding, each class's own loss would map all rows to one state.
    head = Shares(least=0.01)

    def __init__(
        self,
        settings: schema.QuClassi,
        encoding: Encoding,
        training: schema.Training,
        task: LearningTask,
    ) -> None:
        super().__init__(settings, encoding, training, task)
        state = learned_state(encoding.circuit.num_qubits, settings.style, settings.layers)
        state = separable(state) if settings.separable else state
        self.question = Overlap(encoding.circuit, state, settings.overlap)
        self.n_weights = state.num_parameters

    def learners(self, y: Array) -> list[tuple[Array, Array]]:
        """Each state sees its own class only, so the classes count equally whatever their sizes."""
        members = [np.flatnonzero(y == label) for label in range(self.task.n_outputs)]
        return [(rows, np.ones(len(rows))) for rows in members]

    def targets(self, y: Array) -> Array:
        return np.zeros_like(y)

    def right_rows(self, n_train: int) -> int:
        return self.task.n_outputs


build = QuClassi
