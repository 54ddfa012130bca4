"""Each qubit's ⟨Z⟩ on a wide circuit as a layer, in time proportional to the width."""

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.engine.structured.expectations import duals, measured_chain
from qenc_cli.engine.structured.gates import Gates
from qenc_cli.execution.layers import Backward, Layer, flat
from qenc_cli.execution.observables import PauliZ, table
from qenc_cli.execution.questions import Readout


def _with_sum(tensors: list[Array], diagonals: list[Array]) -> list[Array]:
    """The chain after a sum of each site's diagonal. A doubled bond says if one has acted yet."""
    doubled = []
    for tensor, diagonal in zip(tensors, diagonals, strict=True):
        before = np.concatenate([tensor, tensor * diagonal[:, None, :, None]], axis=3)
        after = np.concatenate([np.zeros_like(tensor), tensor], axis=3)
        doubled.append(np.concatenate([before, after], axis=1))
    doubled[0] = doubled[0][:, :1]
    doubled[-1] = doubled[-1][..., 1:]
    return doubled


class ChainLayer(Layer):
    """For a question whose observables are `PauliZ`."""

    def __init__(self, question: Readout) -> None:
        circuit, left, right = question.circuit(from_start=True)
        self._chain = measured_chain(Gates(circuit, [*left, *right]), question.measured)
        # For each site, (measured qubits, its outcomes): the signs of those qubits that it holds.
        self._signs = [
            np.equal.outer(np.arange(question.measured), site.qubits)
            @ table(PauliZ(), len(site.qubits)).astype(float)
            for site in self._chain.sites
        ]
        self.row_bytes = 16 * self._chain.size

    def forward(self, left: Array, right: Array, used: Array) -> tuple[Array, Backward]:
        inputs = flat(np.concatenate([left, right.repeat(left.shape[1], axis=1)], axis=2))
        tensors = self._chain.tensors(self._chain.circuit.angles(inputs))
        sites = zip(tensors, duals(tensors, tensors), self._signs, strict=True)
        means = np.zeros((len(inputs), len(self._signs[0])))
        for tensor, dual, signs in sites:
            means += (tensor.conj() * dual).real.sum(axis=(1, 3)) @ signs.T

        def backward(pull: Array) -> tuple[Array, Array]:
            kets = _with_sum(tensors, [flat(pull) @ signs for signs in self._signs])
            slopes = self._chain.gradients(inputs, list(duals(tensors, kets)))
            in_left, in_right = np.split(slopes.reshape(*used.shape, -1), [left.shape[2]], axis=2)
            return in_left, in_right.sum(axis=1, keepdims=True)

        return means.reshape(*used.shape, -1), backward
