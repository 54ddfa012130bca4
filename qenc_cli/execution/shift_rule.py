"""A question as a layer, with answers and gradients from a backend's measurements."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import pi

import numpy as np
from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit

from qenc_cli.arrays import Array
from qenc_cli.encodings.rewriting import free_angles
from qenc_cli.engine.expressions import Tape
from qenc_cli.execution.backends.base import Backend
from qenc_cli.execution.layers import Backward, Layer
from qenc_cli.execution.questions import ENCODED, Overlap, Readout, Request


class Side:
    """A circuit with a parameter for each rotation, and those angles from the `parameters`.

    Only the angles that depend on the last `trained` parameters are shifted.
    """

    def __init__(
        self, circuit: QuantumCircuit, parameters: Sequence[Parameter], trained: int
    ) -> None:
        self.circuit, expressions = free_angles(circuit, for_shift_rule=True)
        tape = Tape(parameters)
        registers = [tape.register(expression) for expression in expressions]
        self.angles = tape.freeze(registers)
        self.n_inputs = len(parameters)
        is_shifted = [bool(tape.reads[r] >> (len(parameters) - trained)) for r in registers]
        self._directions = np.eye(len(registers))[np.array(is_shifted, bool)]
        self.n_shifts = 2 * len(self._directions)

    def shifted(self, angles: Array) -> Array:
        """Each row with each angle raised in turn, and then with each lowered."""
        shifts = pi / 2 * np.vstack([self._directions, -self._directions])
        return (angles[:, None] + shifts).reshape(-1, angles.shape[1])

    def gradient(self, inputs: Array, losses: Array) -> Array:
        """In the `inputs`, from the first-order loss at each of the `shifted` rows."""
        up, down = np.split(losses.reshape(len(inputs), -1), 2, axis=1)
        return self.angles.pull_back(inputs, (up - down) / 2 @ self._directions)


@lru_cache(32)
def sides(question: Readout | Overlap, learns_left: bool) -> tuple[Readout | Overlap, Side, Side]:
    """The same question in free angles, cut after the last upload of the data.

    Each upload's gates must be shifted apart, so the left side holds the blocks between them. Its
    inputs are then the row's parameters and the weights.
    """
    data = question.data
    values = list(ParameterVector("value", data.num_parameters))
    weights = list(dict.fromkeys(p for block in question.trained for p in block.parameters))
    *between, last = question.trained or [data]
    upload = data.assign_parameters(values)
    first = QuantumCircuit(last.num_qubits if between else data.num_qubits)
    qubits = range(data.num_qubits)
    first.compose(upload, qubits, inplace=True)
    for block in between:
        first.barrier(qubits, label=ENCODED)
        first.compose(block, inplace=True)
        first.compose(upload, qubits, inplace=True)
    early = weights if between else []
    left = Side(first, [*values, *early], learns_left * len(values) + len(early))
    right = Side(last, weights or list(data.parameters), len(weights))
    freed = replace(question, data=left.circuit)
    if question.trained:
        names = ParameterVector("shifted", right.angles.size)
        freed = freed.with_trained([right.circuit.assign_parameters(names)])
    return freed, left, right


@dataclass(frozen=True, eq=False)
class MeasuredLayer(Layer):
    """Each step calls the backend once for all learners, each on its own stream."""

    question: Readout | Overlap
    learns_left: bool
    backend: Backend
    streams: Sequence[np.random.Generator]

    def of(self, learner: int) -> "MeasuredLayer":
        return replace(self, streams=[self.streams[learner]])

    def answers(self, left: Array, right: Array, used: Array) -> Array:
        active = np.flatnonzero(used.any(axis=1)).tolist()
        places = [(learner, point) for learner in active for point in range(left.shape[1])]
        answers = self.backend.run(
            [
                Request(
                    self.question,
                    left[learner, point, used[learner]],
                    right[learner, point],
                    rng=self.streams[learner],
                )
                for learner, point in places
            ]
        )
        out = np.ones((*left.shape[:3], answers[0][0].size))
        for (learner, point), answer in zip(places, answers, strict=True):
            out[learner, point, used[learner]] = answer.reshape(len(answer), -1)
        return out

    def forward(self, left: Array, right: Array, used: Array) -> tuple[Array, Backward]:
        question, first, last = sides(self.question, self.learns_left)
        n_values = left.shape[2]
        active = np.flatnonzero(used.any(axis=1)).tolist()
        inputs = {}
        requests = {}
        for learner in active:
            early = right[learner, :1, : first.n_inputs - n_values].repeat(
                used[learner].sum(), axis=0
            )
            inputs[learner] = np.hstack([left[learner, used[learner]], early])
            rows = first.angles(inputs[learner])
            columns = last.angles(np.ascontiguousarray(right[learner]))
            pairs = [(rows, columns), (first.shifted(rows), columns), (rows, last.shifted(columns))]
            for part, pair in enumerate(pairs):
                if all(map(len, pair)):
                    requests[learner, part] = Request(question, *pair, rng=self.streams[learner])
        answers = dict(zip(requests, self.backend.run(list(requests.values())), strict=True))
        out = np.ones((*used.shape, answers[active[0], 0][0].size))
        for learner in active:
            out[learner, used[learner]] = answers[learner, 0].reshape(len(inputs[learner]), -1)

        def backward(pull: Array) -> tuple[Array, Array]:
            in_left = np.zeros(left.shape)
            in_right = np.zeros(right.shape)
            for learner in active:
                pulled = pull[learner, used[learner]].reshape(answers[learner, 0].shape)
                n_rows, n_vectors, n_observables = pulled.shape
                if first.n_shifts:
                    moved = answers[learner, 1].reshape(n_rows, -1, n_vectors, n_observables)
                    slopes = first.gradient(
                        inputs[learner], np.einsum("rvo,rkvo->rk", pulled, moved)
                    )
                    in_left[learner, used[learner]] = slopes[:, :n_values]
                    in_right[learner, 0, : first.n_inputs - n_values] = slopes[:, n_values:].sum(
                        axis=0
                    )
                if last.n_shifts:
                    moved = answers[learner, 2].reshape(n_rows, n_vectors, -1, n_observables)
                    losses = np.einsum("rvo,rvko->vk", pulled, moved)
                    in_right[learner] += last.gradient(np.ascontiguousarray(right[learner]), losses)
            return in_left, in_right

        return out, backward


def shift_points(question: Readout | Overlap, learns_left: bool) -> int:
    """How many circuits a gradient takes for each pair of a left and a right row."""
    _, left, right = sides(question, learns_left)
    return 1 + left.n_shifts + right.n_shifts
