"""The engine's Gram matrices, as a qiskit-machine-learning kernel."""

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import QuantumCircuit
from qiskit_machine_learning.kernels import BaseKernel

from qenc_cli.arrays import Array
from qenc_cli.encodings.resolve import EncodingLike, encode, input_count, resolve
from qenc_cli.engine.measures import overlaps
from qenc_cli.engine.program import compiled
from qenc_cli.errors import InputError


class FidelityKernel(BaseKernel):
    """The exact kernel |⟨φ(x)|φ(y)⟩|² of an encoding, which `QSVC` takes.

    Args:
        feature_map: A name, a mapping as in a config, an `Encoding` or a Qiskit circuit. A named
            encoding takes its width from the data, so until the first evaluation the attribute
            `feature_map` is an empty circuit.
        enforce_psd: Has no effect, since an exact kernel is positive semi-definite.

    Example:
        >>> FidelityKernel(feature_map="zz").evaluate([[0.1, 0.2], [0.3, 0.4]]).shape
        (2, 2)
    """

    def __init__(self, *, feature_map: EncodingLike, enforce_psd: bool = True) -> None:
        features = input_count(feature_map)
        circuit = QuantumCircuit() if features is None else resolve(feature_map, features).circuit
        super().__init__(feature_map=circuit, enforce_psd=enforce_psd)
        self._encoding = feature_map

    def evaluate(self, x_vec: ArrayLike, y_vec: ArrayLike | None = None) -> Array:
        """The kernel of shape (n, m) between `x_vec`, (n, features), and `y_vec`, (m, features).

        Without `y_vec`, it is the Gram matrix of `x_vec`.
        """
        left = np.atleast_2d(x_vec)
        right = left if y_vec is None else np.atleast_2d(y_vec)
        if left.shape[1] != right.shape[1]:
            raise InputError(
                "`x_vec` and `y_vec` must have equally many features, but have "
                f"{left.shape[1]} and {right.shape[1]}."
            )
        circuit, rows = encode(self._encoding, left)
        columns = None if np.array_equal(left, right) else encode(self._encoding, right)[1]
        self._feature_map = circuit
        self._num_features = left.shape[1]
        program = compiled(circuit)
        return overlaps(program, rows, program, columns)
