"""The engine's Gram matrices, as a qiskit-machine-learning kernel."""

import numpy as np
from numpy.typing import ArrayLike
from qiskit_machine_learning.kernels import BaseKernel

from qenc_cli.arrays import Array
from qenc_cli.engine.measures import overlaps
from qenc_cli.engine.program import compiled


class FidelityKernel(BaseKernel):
    """The exact kernel |⟨φ(x)|φ(y)⟩|² of `feature_map`, which `QSVC` takes."""

    def evaluate(self, x_vec: ArrayLike, y_vec: ArrayLike | None = None) -> Array:
        program, left = compiled(self.feature_map), np.atleast_2d(x_vec)
        is_gram = y_vec is None or np.array_equal(left, np.atleast_2d(y_vec))
        return overlaps(program, left, program, None if is_gram else np.atleast_2d(y_vec))  # type: ignore[arg-type]
