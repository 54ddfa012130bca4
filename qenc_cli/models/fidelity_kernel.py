"""The engine's Gram matrices, as a qiskit-machine-learning kernel."""

import hashlib

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import QuantumCircuit
from qiskit_machine_learning.kernels import BaseKernel

from qenc_cli.arrays import Array, stream
from qenc_cli.encodings.resolve import EncodingLike, encode, input_count, resolve
from qenc_cli.engine import pure
from qenc_cli.engine.program import checked_values
from qenc_cli.errors import InputError
from qenc_cli.execution.questions import Overlap, Request
from qenc_cli.execution.standalone import DeviceLike, announce, backend_for
from qenc_cli.models.svc import positive_semidefinite


class FidelityKernel(BaseKernel):
    """The kernel |⟨φ(x)|φ(y)⟩|² of an encoding, for qiskit-machine-learning's `QSVC`.

    Args:
        feature_map: A name, a mapping as in a config, an `Encoding` or a Qiskit circuit. A named
            encoding takes its width from the data, so until the first evaluation the attribute
            `feature_map` is an empty circuit.
        enforce_psd: Whether a noisy or sampled Gram matrix loses its negative eigenvalues.
        device: A snapshot or a textbook channel, as a name or a mapping as in a config, on which
            the compute–uncompute circuits are simulated. By default there is no noise.
        shots: How many times each entry's circuit is measured. None gives exact probabilities.
        seed: Seeds the shots. The same seed and rows give the same matrix.

    Attributes:
        simulation_error: How far the last evaluation's probabilities may be from the exact ones,
            before any shots. It is zero except for wide, noisy circuits.

    Example:
        >>> from qenc_cli import FidelityKernel
        >>> FidelityKernel(feature_map="angle").evaluate([[0.0], [0.5]]).round(2)
        array([[1. , 0.5],
               [0.5, 1. ]])
    """

    def __init__(
        self,
        *,
        feature_map: EncodingLike,
        enforce_psd: bool = True,
        device: DeviceLike = None,
        shots: int | None = None,
        seed: int = 0,
    ) -> None:
        features = input_count(feature_map)
        circuit = QuantumCircuit() if features is None else resolve(feature_map, features).circuit
        super().__init__(feature_map=circuit, enforce_psd=enforce_psd)
        self._encoding = feature_map
        self._backend = backend_for(device, shots)
        self._seed = seed
        self._question: Overlap | None = None
        self.simulation_error = 0.0

    def evaluate(self, x_vec: ArrayLike, y_vec: ArrayLike | None = None) -> Array:
        """The kernel of shape (n, m) between `x_vec`, (n, features), and `y_vec`, (m, features).

        Without `y_vec`, it is the Gram matrix of `x_vec`. The features must lie in the encoding's
        input range, since nothing is fitted here.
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
        if not (len(left) and len(right)):
            return np.empty((len(left), len(right)))
        if self._backend.is_exact:
            return pure.kernel(circuit, rows, columns)
        return self._measured(circuit, rows, columns)

    def _measured(self, circuit: QuantumCircuit, rows: Array, columns: Array | None) -> Array:
        # Backends keep what they compile for a question, but the circuit may have been edited.
        if self._question is None or self._question.data != circuit:
            self._question = Overlap(circuit.copy(), None, "inverse")
        left = checked_values(rows, circuit.num_parameters)
        right = left if columns is None else checked_values(columns, circuit.num_parameters)
        announce(self._backend, self._question, len(left), len(right))
        rng = stream(self._seed, hashlib.sha256(left.tobytes() + right.tobytes()).hexdigest())
        answer = self._backend.execute([Request(self._question, left, right, columns is None, rng)])
        self.simulation_error = answer[0].provenance.get("simulation_error", 0.0)
        kernel = answer[0].values[..., 0]
        is_repaired = columns is None and self.enforce_psd
        return positive_semidefinite(kernel) if is_repaired else kernel
