"""Exact answers and adjoint gradients on wide circuits, from the structure of their gates."""

from collections.abc import Callable
from typing import Any

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.engine.machine import chunks
from qenc_cli.engine.measures import probabilities
from qenc_cli.engine.structured.chain import chains, overlaps
from qenc_cli.engine.structured.contraction import multiplications
from qenc_cli.engine.structured.expectations import (
    Marginals,
    amplitudes,
    duals,
    measured_chain,
    weighted,
)
from qenc_cli.engine.structured.gates import Gates
from qenc_cli.execution.observables import PauliZ
from qenc_cli.execution.outcomes import estimate_overlaps
from qenc_cli.execution.questions import Bloch, Overlap, Question, Readout, Request
from qenc_cli.execution.statevector import Backward, Solver

# In seconds of a usual core (`engine.pace`): complex products in NumPy, and in the kernel.
_NUMPY_PRODUCT = 4e-9
_KERNEL_PRODUCT = 0.3e-9
_CALL_A_QUBIT = 1e-4
_CALL_A_TRAINED_GATE = 1.3e-4


class StructuredSolver(Solver):
    row_seconds: float
    pair_seconds = 0.0

    def __init__(self, question: Question) -> None:
        self._qubits = question.state_width

    def seconds(self, rows: int, columns: int) -> float:
        return self._qubits * _CALL_A_QUBIT + rows * (
            self.row_seconds + columns * self.pair_seconds
        )

    def step_seconds(self, trained_gates: int, rows: int) -> float:
        """Of one gradient over so many rows. Few rows are mostly NumPy's calls for each gate."""
        a_row = 50 * self.pair_seconds if self.pair_seconds else 8 * self.row_seconds
        return trained_gates * _CALL_A_TRAINED_GATE + rows * a_row


class _OverlapSolver(StructuredSolver):
    def __init__(self, question: Overlap) -> None:
        super().__init__(question)
        self._method = question.method
        sides = chains(*map(Gates, [question.data, *question.trained]))
        self._data = sides[0]
        self._other = sides[-1]
        self.size = self._data.size
        self.row_seconds = self._data.work * _NUMPY_PRODUCT
        self.pair_seconds = multiplications(self._data.shapes, self._other.shapes) * _KERNEL_PRODUCT

    def encoded(self, values: Array) -> Array:
        return self._data.states(values)

    def answer(self, request: Request) -> Array:
        right = None if request.symmetric else request.right
        exact = overlaps(self._data, request.left, self._other, right)
        return estimate_overlaps(request, exact, self._method)

    def forward(
        self, weights: Array, values: Array, targets: Array, states: Array
    ) -> tuple[Array, Backward]:
        learned = self._other.unpacked(self._other.states(weights).repeat(targets.shape[1], axis=0))
        rows = self._data.unpacked(states.reshape(targets.size, -1))
        inner = amplitudes(learned, rows).reshape(targets.shape)

        def backward(pull: Array) -> Array:
            summed = [
                np.einsum("sb,sbx->sx", pull * inner.conj(), dual.reshape(*pull.shape, -1))
                for dual in duals(learned, rows)
            ]
            return self._other.gradients(weights, summed)

        return probabilities(inner), backward


class _ReadoutSolver(StructuredSolver):
    def __init__(self, question: Readout) -> None:
        super().__init__(question)
        circuit, left, right = question.circuit(from_start=True)
        self._chain = measured_chain(Gates(circuit, [*left, *right]), question.measured)
        self._observables = question.observables
        self._products = question.observables.products(question.measured)
        # A product of ones has the mean 1, and no gradient.
        self._varying = np.flatnonzero((self._products.factors != 1).any(axis=(1, 2)))
        self.size = self._chain.size
        contracting = len(self._varying) * multiplications(self._chain.shapes, self._chain.shapes)
        self.row_seconds = self._chain.work * _NUMPY_PRODUCT + 2 * contracting * _KERNEL_PRODUCT

    def seconds(self, rows: int, columns: int) -> float:
        return max(1, columns) * super().seconds(rows, 0)

    def encoded(self, values: Array) -> Array:
        """Nothing: each site's tensor is made from the data and the weights together."""
        return np.empty((len(values), 0))

    def _means(self, inputs: Array) -> tuple[Array, list[Array]]:
        """Of each product, and the tensors that they were read from."""
        tensors = self._chain.tensors(self._chain.circuit.angles(inputs))
        means = np.ones((len(inputs), len(self._products.factors)), complex)
        for product in self._varying:
            kets = weighted(self._chain, tensors, self._products.factors[product])
            means[:, product] = amplitudes(tensors, kets)
        return means, tensors

    def answer(self, request: Request) -> Array:
        left = request.left
        means = np.empty((len(left), len(request.right), len(self._products.factors)), complex)
        for rows in chunks(len(left), 48 * self.size):
            for column, weights in enumerate(request.right):
                inputs = np.hstack([left[rows], np.tile(weights, (len(left[rows]), 1))])
                means[rows, column] = self._means(inputs)[0]
        if request.shots is None:
            return self._products.combined(means)
        return self._observables.sampled(self._products, means, request.shots, request.rng)

    def forward(
        self, weights: Array, values: Array, targets: Array, states: Array
    ) -> tuple[Array, Backward]:
        rows = targets.size
        inputs = np.hstack([values.reshape(rows, -1), weights.repeat(targets.shape[1], axis=0)])
        means, tensors = self._means(inputs)
        coefficients = self._products.coefficients[targets.ravel()]

        def backward(pull: Array) -> Array:
            totals = [np.zeros(tensor.shape, complex) for tensor in tensors]
            for product in self._varying:
                kets = weighted(self._chain, tensors, self._products.factors[product])
                for total, dual in zip(totals, duals(tensors, kets), strict=True):
                    total += coefficients[:, product, None, None, None] * dual
            gradients = self._chain.gradients(inputs, totals)[:, values.shape[2] :]
            return np.einsum("sb,sbw->sw", pull, gradients.reshape(*pull.shape, -1))

        return (means * coefficients).sum(axis=1).real.reshape(targets.shape), backward


class _BlochSolver(StructuredSolver):
    def __init__(self, question: Bloch) -> None:
        super().__init__(question)
        self._marginals = Marginals(Gates(question.data))
        self.size = self._marginals.size
        self.row_seconds = self._marginals.work * _NUMPY_PRODUCT

    def answer(self, request: Request) -> Array:
        vectors = self._marginals.bloch_vectors(request.left)
        exact = vectors.transpose(0, 2, 1).reshape(len(request.left), 1, -1)
        return exact if request.shots is None else PauliZ.drawn(exact, request.shots, request.rng)


SOLVERS: dict[type[Question], Callable[[Any], StructuredSolver]] = {
    Overlap: _OverlapSolver,
    Readout: _ReadoutSolver,
    Bloch: _BlochSolver,
}
