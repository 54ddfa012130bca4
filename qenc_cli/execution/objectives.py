"""What training asks: how likely each row is to come out right, and the gradient of a loss of that.

Every array has a leading axis over learners. A row's chance is its fidelity with the learner's
state, or the probability of its class.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import pi

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit

from qenc_cli.arrays import Array
from qenc_cli.engine.expressions import Formulas
from qenc_cli.engine.lowering import Lowered
from qenc_cli.engine.machine import CHUNK_BYTES, chunks
from qenc_cli.engine.measures import probabilities
from qenc_cli.execution import ideal
from qenc_cli.execution.outcomes import Executor
from qenc_cli.execution.questions import Overlap, Readout, Request, Sampling

Slope = Callable[[Array], Array]


@dataclass(frozen=True)
class Venue:
    """Where and how circuits run."""

    executor: Executor = ideal.run
    sampling: Sampling = Sampling()  # noqa: RUF009

    @property
    def is_exact(self) -> bool:
        return self.executor is ideal.run and self.sampling.shots is None


class Adjoint:
    """Exact, from states. `rows` index `values` and `targets`; padding has no `importance`."""

    def __init__(self, question: Overlap | Readout, values: Array, targets: Array) -> None:
        self._question, self._values, self._targets = question, values, targets
        self._row_bytes = 16 * question.data_program.size
        fits = len(values) * self._row_bytes <= 4 * CHUNK_BYTES
        self._states = question.data_program.states(values) if fits else None

    def of(self, learner: int) -> "Adjoint":
        return self

    def _blocks(self, rows: Array) -> Iterator[tuple[slice, slice, Array]]:
        """Small enough for the cache. How a batch is cut never depends on the other learners."""
        for batch in chunks(rows.shape[1], self._row_bytes, 1 << 23):
            for some in chunks(len(rows), self._row_bytes * (batch.stop - batch.start), 1 << 21):
                chosen = rows[some, batch]
                if self._states is not None:
                    yield some, batch, self._states[chosen]
                else:
                    states = self._question.data_program.states(self._values[chosen.ravel()])
                    yield some, batch, states.reshape(*chosen.shape, -1)

    def _forward(
        self, weights: Array, rows: Array, data: Array
    ) -> tuple[Array, Array, Array, Array]:
        """The chances, and the values, final states and what else their gradient needs."""
        question = self._question
        if isinstance(question, Overlap):
            learned = question.other_program.states(weights)
            amplitudes = np.einsum("sbx,sx->sb", data, learned.conj()).conj()
            return probabilities(amplitudes), weights, learned, amplitudes
        flat = rows.ravel()
        values = question.rest_values(self._values[flat], weights.repeat(rows.shape[1], axis=0))
        final = question.rest_program.states(values, data.reshape(len(flat), -1))
        right = final * question.members[self._targets[flat]]
        chances = np.einsum("rx,rx->r", right.view(float), right.view(float))
        return chances.reshape(rows.shape), values, final, right

    def chances(self, weights: Array, rows: Array, importance: Array) -> Array:
        """For several weight vectors a learner: (learners, vectors, rows)."""
        out = np.empty((*weights.shape[:2], rows.shape[1]))
        for some, batch, data in self._blocks(rows):
            for vector in range(weights.shape[1]):
                chances = self._forward(weights[some, vector], rows[some, batch], data)[0]
                out[some, vector, batch] = chances
        return out

    def gradient(self, weights: Array, rows: Array, importance: Array, slope: Slope) -> Array:
        total, question = np.zeros(weights.shape), self._question
        for some, batch, data in self._blocks(rows):
            chances, values, final, rest = self._forward(weights[some], rows[some, batch], data)
            pull = importance[some, batch] * slope(chances)
            if isinstance(question, Overlap):
                duals = np.einsum("sb,sbx->sx", pull * rest, data)
                total[some] += question.other_program.gradients(values, final, duals)
            else:
                each = question.rest_program.gradients(values, final, rest)
                total[some] += np.einsum("sb,sbw->sw", pull, each.reshape(*pull.shape, -1))
        return total


@lru_cache(32)
def untied(question: Overlap | Readout) -> tuple[Overlap | Readout, Formulas]:
    """The question with a free angle for each trained rotation, and those angles from the weights.

    The two-term shift rule holds only for a single Pauli rotation: not for a controlled rotation,
    nor for a weight that is shared or scaled.
    """
    width = question.trained[0].num_qubits
    joined = QuantumCircuit(width)
    for block in question.trained:
        joined.compose(block, inplace=True)
    lowered = Lowered(QuantumCircuit(width), joined.parameters)
    angles, registers, circuits = ParameterVector("shifted", 0), [], []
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
    """From an executor's measurements, with one call to it for all learners."""

    def __init__(
        self,
        question: Overlap | Readout,
        values: Array,
        targets: Array,
        venue: Venue,
        streams: Sequence[np.random.Generator],
    ) -> None:
        self._question, self._values, self._targets = question, values, targets
        self._venue, self._streams = venue, streams

    def of(self, learner: int) -> "Shifted":
        """For one learner alone, on its own stream."""
        streams = [self._streams[learner]]
        return Shifted(self._question, self._values, self._targets, self._venue, streams)

    def _ask(self, question: Overlap | Readout, right: Array, rows: Array, used: Array) -> Array:
        active = np.flatnonzero(used.any(axis=1)).tolist()
        requests = [
            Request(
                question,
                self._values[rows[one, used[one]]],
                right[one],
                sampling=self._venue.sampling,
                rng=self._streams[one],
            )
            for one in active
        ]
        out = np.ones((*right.shape[:2], rows.shape[1]))
        for one, answer in zip(active, self._venue.executor(requests), strict=True):
            targets = self._targets[rows[one, used[one]]]
            out[one][:, used[one]] = answer[np.arange(len(targets)), :, targets].T
        return out

    def chances(self, weights: Array, rows: Array, importance: Array) -> Array:
        return self._ask(self._question, weights, rows, importance > 0)

    def gradient(self, weights: Array, rows: Array, importance: Array, slope: Slope) -> Array:
        question, angles = untied(self._question)
        shifts = pi / 2 * np.eye(angles.size)
        points = angles(weights)[:, None] + np.vstack([np.zeros(angles.size), shifts, -shifts])
        chances = self._ask(question, points, rows, importance > 0)
        up, down = np.split(chances[:, 1:], 2, axis=1)
        slopes = np.einsum("sb,sab->sa", importance * slope(chances[:, 0]), (up - down) / 2)
        return angles.pull_back(weights, slopes)


Objective = Adjoint | Shifted
