"""Exact answers and adjoint gradients from dense states: each kind of question, compiled."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit

from qenc_cli.arrays import Array
from qenc_cli.engine.machine import chunks
from qenc_cli.engine.measures import bloch_vectors, overlaps, probabilities
from qenc_cli.engine.program import Program
from qenc_cli.execution.observables import ClassIndicators, table
from qenc_cli.execution.outcomes import estimate, estimate_overlaps
from qenc_cli.execution.questions import Bloch, Overlap, Question, Readout, Request

# From how much each row's probability counts, to each learner's gradient.
Backward = Callable[[Array], Array]


class Solver(ABC):
    # The complex numbers in one row's state.
    size: int

    @abstractmethod
    def answer(self, request: Request) -> Array: ...

    def encoded(self, values: Array) -> Array:
        """What `forward` takes as these rows' `states`."""
        raise NotImplementedError(f"{type(self).__name__} has no weights to train.")

    def forward(
        self, weights: Array, values: Array, targets: Array, states: Array
    ) -> tuple[Array, Backward]:
        """Each row's probability of its target, (learners, rows), and the way back to `weights`.

        `weights` is (learners, weights). `values`, `targets` and `states` are the rows' circuit
        parameters, classes and encoded states, each with the leading axes (learners, rows).
        """
        raise NotImplementedError(f"{type(self).__name__} has no weights to train.")


class _DenseSolver(Solver):
    def __init__(self, question: Question) -> None:
        whole = QuantumCircuit(question.state_width)
        is_wider = question.state_width > question.data.num_qubits
        qubits = range(question.data.num_qubits)
        self.data = Program(whole.compose(question.data, qubits) if is_wider else question.data)
        self.size = self.data.size

    def encoded(self, values: Array) -> Array:
        return self.data.states(values)


class _OverlapSolver(_DenseSolver):
    def __init__(self, question: Overlap) -> None:
        super().__init__(question)
        self._method = question.method
        other = question.other
        self._other = self.data if other is None else Program(other, trained=other.num_parameters)

    def answer(self, request: Request) -> Array:
        right = None if request.symmetric else request.right
        exact = overlaps(self.data, request.left, self._other, right)
        return estimate_overlaps(request, exact, self._method)

    def forward(
        self, weights: Array, values: Array, targets: Array, states: Array
    ) -> tuple[Array, Backward]:
        learned = self._other.states(weights)
        amplitudes = np.einsum("sbx,sx->sb", states, learned.conj()).conj()

        def backward(pull: Array) -> Array:
            duals = np.einsum("sb,sbx->sx", pull * amplitudes, states)
            return self._other.gradients(weights, learned, duals)

        return probabilities(amplitudes), backward


class _ReadoutSolver(_DenseSolver):
    def __init__(self, question: Readout) -> None:
        super().__init__(question)
        # All that follows the first encoding reads the data only if that is uploaded again.
        self._is_reuploaded = len(question.blocks) > 1
        circuit, left, right = question.circuit(from_start=False)
        self._rest = Program(circuit, [*left, *right] if self._is_reuploaded else right, len(right))
        unmeasured = 1 << (question.width - question.measured)
        self._table = np.tile(table(question.observables, question.measured), unmeasured)
        # Classes exclude each other, so their shots are drawn directly, not outcome by outcome.
        self._is_of_classes = isinstance(question.observables, ClassIndicators)

    def _inputs(self, values: Array, weights: Array) -> Array:
        return np.hstack([values, weights]) if self._is_reuploaded else weights

    def answer(self, request: Request) -> Array:
        left = request.left
        shots = None if self._is_of_classes else request.shots
        means = np.empty((len(left), len(request.right), len(self._table)))
        for rows in chunks(len(left), 16 * self._rest.size + 8 * self._rest.inputs, 1 << 22):
            states = self.data.states(left[rows])
            for column, weights in enumerate(request.right):
                inputs = self._inputs(left[rows], np.tile(weights, (len(states), 1)))
                final = self._rest.states(inputs, states)
                means[rows, column] = estimate(
                    shots, request.rng, probabilities(final), self._table
                )
        if not self._is_of_classes:
            return means
        return estimate(request.shots, request.rng, means, np.eye(len(self._table)))

    def forward(
        self, weights: Array, values: Array, targets: Array, states: Array
    ) -> tuple[Array, Backward]:
        rows = targets.size
        inputs = self._inputs(values.reshape(rows, -1), weights.repeat(targets.shape[1], axis=0))
        final = self._rest.states(inputs, states.reshape(rows, -1))
        right = final * self._table[targets.ravel()]
        hits = np.einsum("rx,rx->r", right.view(float), right.view(float))

        def backward(pull: Array) -> Array:
            gradients = self._rest.gradients(inputs, final, right)
            return np.einsum("sb,sbw->sw", pull, gradients.reshape(*pull.shape, -1))

        return hits.reshape(targets.shape), backward


class _BlochSolver(_DenseSolver):
    def __init__(self, question: Bloch) -> None:
        super().__init__(question)
        self._question = question

    @cached_property
    def _bases(self) -> list[Program]:
        experiments = self._question.experiments
        return [Program(experiment.circuit, experiment.left) for experiment in experiments]

    def answer(self, request: Request) -> Array:
        if request.shots is None:
            parts = [bloch_vectors(states) for _, states in self.data.chunked(request.left)]
            return np.concatenate(parts).transpose(0, 2, 1).reshape(len(request.left), 1, -1)
        # Qubits are read in the same shots, so their errors are drawn together.
        signs = table(self._question.experiments[0].observables, self.data.qubits)
        estimates = [
            [
                estimate(request.shots, request.rng, probabilities(states), signs)
                for _, states in basis.chunked(request.left)
            ]
            for basis in self._bases
        ]
        return np.hstack([np.concatenate(parts) for parts in estimates])[:, None]


SOLVERS: dict[type[Question], Callable[[Any], Solver]] = {
    Overlap: _OverlapSolver,
    Readout: _ReadoutSolver,
    Bloch: _BlochSolver,
}
