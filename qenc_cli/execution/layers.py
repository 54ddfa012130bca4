"""A question as a layer of a network: its answers, and the gradient of a loss in both its sides.

Every array has a leading axis over learners. The left side is (learners, rows, parameters), the
right side (learners, vectors, weights), and the answers (learners, rows, vectors × observables).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.engine.measures import probabilities
from qenc_cli.engine.program import MAX_QUBITS, Program
from qenc_cli.errors import InputError
from qenc_cli.execution.observables import table
from qenc_cli.execution.questions import Overlap, Readout

# From the gradient in the answers, to those in the left and the right side.
Backward = Callable[[Array], tuple[Array, Array]]


class Layer(ABC):
    # What one row holds while it passes, so that a large batch can be cut up; 0 never to cut it.
    row_bytes = 0

    def of(self, learner: int) -> "Layer":
        return self

    @abstractmethod
    def forward(self, left: Array, right: Array, used: Array) -> tuple[Array, Backward]:
        """Rows that are not `used`, (learners, rows), are padding."""

    def answers(self, left: Array, right: Array, used: Array) -> Array:
        """For several points a learner, which are the second axis of both sides."""
        points = range(left.shape[1])
        return np.stack([self.forward(left[:, i], right[:, i], used)[0] for i in points], axis=1)


def flat(array: Array) -> Array:
    """With the learners' rows one after another."""
    return array.reshape(array.shape[0] * array.shape[1], array.shape[2])


class _ReadoutLayer(Layer):
    def __init__(self, question: Readout, learns_left: bool) -> None:
        circuit, left, right = question.circuit(from_start=True)
        trained = len(right) + learns_left * len(left)
        self._program = Program(circuit, [*left, *right], trained)
        unmeasured = 1 << (question.width - question.measured)
        self._table = np.tile(table(question.observables, question.measured), unmeasured) * 1.0
        self.row_bytes = 16 * self._program.size

    def forward(self, left: Array, right: Array, used: Array) -> tuple[Array, Backward]:
        inputs = flat(np.concatenate([left, right.repeat(left.shape[1], axis=1)], axis=2))
        states = self._program.states(inputs)

        def backward(pull: Array) -> tuple[Array, Array]:
            duals = states * flat(pull @ self._table)
            slopes = self._program.gradients(inputs, states, duals).reshape(*used.shape, -1)
            first = slopes.shape[2] - right.shape[2]
            return slopes[..., :first], slopes[..., first:].sum(axis=1, keepdims=True)

        return probabilities(states).reshape(*used.shape, -1) @ self._table.T, backward


class _OverlapLayer(Layer):
    def __init__(self, question: Overlap) -> None:
        self._data, self._other = (
            Program(circuit, trained=circuit.num_parameters)
            for circuit in (question.data, *question.trained)
        )
        self.row_bytes = 16 * self._data.size

    def forward(self, left: Array, right: Array, used: Array) -> tuple[Array, Backward]:
        rows = self._data.states(flat(left)).reshape(*used.shape, -1)
        learned = self._other.states(flat(right)).reshape(*right.shape[:2], -1)
        amplitudes = rows @ learned.conj().swapaxes(1, 2)

        def backward(pull: Array) -> tuple[Array, Array]:
            pulled = pull * amplitudes
            in_rows = self._data.gradients(flat(left), flat(rows), flat(pulled @ learned))
            duals = pulled.conj().swapaxes(1, 2) @ rows
            in_weights = self._other.gradients(flat(right), flat(learned), flat(duals))
            return in_rows.reshape(left.shape), in_weights.reshape(right.shape)

        return probabilities(amplitudes), backward


def require_dense(question: Readout | Overlap) -> None:
    if question.state_width > MAX_QUBITS:
        raise InputError(
            f"With this model, a learned encoding must have at most {MAX_QUBITS} qubits, but has "
            f"{question.state_width}. Use fewer qubits, or `vqc` with its linear readout."
        )


@lru_cache(64)
def adjoint_layer(question: Readout | Overlap, learns_left: bool) -> Layer:
    """Exact, from states. Unless it `learns_left`, the left side's gradient may be empty."""
    if isinstance(question, Readout):
        return _ReadoutLayer(question, learns_left)
    return _OverlapLayer(question)
