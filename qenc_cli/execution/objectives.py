"""What training asks: how likely each row is to come out right, and the gradient of a loss of that.

Every array has a leading axis over learners. A row's probability is its fidelity with the learner's
state, or that of its class.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from math import pi

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit

from qenc_cli.arrays import Array
from qenc_cli.engine.expressions import Formulas
from qenc_cli.engine.lowering import Lowered
from qenc_cli.engine.machine import CHUNK_BYTES, chunks
from qenc_cli.execution.backends.base import Backend
from qenc_cli.execution.questions import Request, Trainable
from qenc_cli.execution.solvers import solver

Slope = Callable[[Array], Array]
# Up to here, the training rows' states are made once and kept.
STATE_CACHE_BYTES = 4 * CHUNK_BYTES


class Adjoint:
    """Exact, from states. `rows` index `values` and `targets`; padding has no `shares`."""

    def __init__(self, question: Trainable, values: Array, targets: Array) -> None:
        self._solver = solver(question)
        self._values = values
        self._targets = targets
        self._row_bytes = 16 * self._solver.size
        fits = len(values) * self._row_bytes <= STATE_CACHE_BYTES
        self._states = self._solver.encoded(values) if fits else None

    def of(self, learner: int) -> "Adjoint":
        return self

    def _blocks(self, rows: Array) -> Iterator[tuple[slice, slice, tuple[Array, Array, Array]]]:
        """Small enough for the cache. How a batch is cut never depends on the other learners."""
        for batch in chunks(rows.shape[1], self._row_bytes, 1 << 23):
            for some in chunks(len(rows), self._row_bytes * (batch.stop - batch.start), 1 << 21):
                chosen = rows[some, batch]
                values = self._values.take(chosen, axis=0)
                if self._states is not None:
                    states = self._states.take(chosen, axis=0)
                else:
                    flat = self._solver.encoded(values.reshape(chosen.size, values.shape[2]))
                    states = flat.reshape(*chosen.shape, flat.shape[1])
                yield some, batch, (values, self._targets[chosen], states)

    def probabilities(self, weights: Array, rows: Array, shares: Array) -> Array:
        """For several weight vectors a learner: (learners, vectors, rows)."""
        out = np.empty((*weights.shape[:2], rows.shape[1]))
        for some, batch, data in self._blocks(rows):
            for vector in range(weights.shape[1]):
                out[some, vector, batch] = self._solver.forward(weights[some, vector], *data)[0]
        return out

    def gradient(self, weights: Array, rows: Array, shares: Array, slope: Slope) -> Array:
        total = np.zeros(weights.shape)
        for some, batch, data in self._blocks(rows):
            probabilities, backward = self._solver.forward(weights[some], *data)
            total[some] += backward(shares[some, batch] * slope(probabilities))
        return total


@lru_cache(32)
def untied(question: Trainable) -> tuple[Trainable, Formulas]:
    """The question with a free angle for each trained rotation, and those angles from the weights.

    The two-term shift rule holds only for a single Pauli rotation: not for a controlled rotation,
    nor for a weight that is shared or scaled.
    """
    width = question.trained[0].num_qubits
    joined = QuantumCircuit(width)
    for block in question.trained:
        joined.compose(block, inplace=True)
    lowered = Lowered(QuantumCircuit(width), joined.parameters)
    angles = ParameterVector("shifted", 0)
    registers = []
    circuits = []
    for block in question.trained:
        circuit = QuantumCircuit(width)
        for primitive in lowered.extend(block):
            if primitive.kind == "cx":
                circuit.cx(*primitive.qubits)
            elif primitive.kind == "fixed":
                circuit.unitary(primitive.matrix, list(primitive.qubits))
            else:
                angle = lowered.tape.constants[primitive.angle]
                if lowered.tape.reads[primitive.angle]:
                    registers.append(primitive.angle)
                    angles.resize(len(registers))
                    angle = angles[-1]
                getattr(circuit, f"r{primitive.kind.lower()}")(angle, *primitive.qubits)
        circuits.append(circuit)
    return question.with_trained(circuits), lowered.tape.freeze(registers)


class Shifted:
    """From a backend's measurements, with one call to it for all learners."""

    def __init__(
        self,
        question: Trainable,
        values: Array,
        targets: Array,
        backend: Backend,
        streams: Sequence[np.random.Generator],
    ) -> None:
        self._question = question
        self._values = values
        self._targets = targets
        self._backend = backend
        self._streams = streams

    def of(self, learner: int) -> "Shifted":
        """For one learner alone, on its own stream."""
        streams = [self._streams[learner]]
        return Shifted(self._question, self._values, self._targets, self._backend, streams)

    def _ask(self, question: Trainable, right: Array, rows: Array, used: Array) -> Array:
        active = np.flatnonzero(used.any(axis=1)).tolist()
        requests = [
            Request(
                question,
                self._values[rows[learner, used[learner]]],
                right[learner],
                rng=self._streams[learner],
            )
            for learner in active
        ]
        out = np.ones((*right.shape[:2], rows.shape[1]))
        for learner, answer in zip(active, self._backend.run(requests), strict=True):
            targets = self._targets[rows[learner, used[learner]]]
            out[learner][:, used[learner]] = answer[np.arange(len(targets)), :, targets].T
        return out

    def probabilities(self, weights: Array, rows: Array, shares: Array) -> Array:
        return self._ask(self._question, weights, rows, shares > 0)

    def gradient(self, weights: Array, rows: Array, shares: Array, slope: Slope) -> Array:
        question, angles = untied(self._question)
        shifts = pi / 2 * np.eye(angles.size)
        points = angles(weights)[:, None] + np.vstack([np.zeros(angles.size), shifts, -shifts])
        probabilities = self._ask(question, points, rows, shares > 0)
        up, down = np.split(probabilities[:, 1:], 2, axis=1)
        slopes = np.einsum("sb,sab->sa", shares * slope(probabilities[:, 0]), (up - down) / 2)
        return angles.pull_back(weights, slopes)


Objective = Adjoint | Shifted
