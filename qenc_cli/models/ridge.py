"""Kernel ridge regression, as plain arrays. `c` is the inverse of scikit-learn's `alpha`."""

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve, pinvh

from qenc_cli.arrays import Array, Arrays
from qenc_cli.models.heads import as_decision

SECONDS_A_TRIPLE = 1.5e-11


def _solve(matrix: Array, targets: Array, ridge: float) -> Array:
    shifted = np.array(matrix, float)
    shifted.flat[:: len(matrix) + 1] += ridge
    try:
        # The transpose is the same matrix, in the order that LAPACK can overwrite.
        return cho_solve(cho_factor(shifted.T, overwrite_a=True, check_finite=False), targets)
    except LinAlgError:
        # The ridge is below the kernel's rounding errors, so this is plain least squares.
        return pinvh(matrix) @ targets


def fit(gram: Array, y: Array, c: float) -> Arrays:
    """Around the labels' mean. Every row is a support vector."""
    duals = _solve(gram, y - y.mean(), 1 / c)
    return {"support": np.arange(len(y)), "duals": duals[:, None], "intercepts": y.mean()[None]}


def fit_on_landmarks(kernel: Array, support: Array, y: Array, c: float) -> Arrays:
    """Nyström's method: `kernel` is of all rows with the rows `support`, which alone get duals."""
    values, vectors = np.linalg.eigh(kernel[support])
    is_resolved = values > 1e-10 * values[-1]
    whitening = vectors[:, is_resolved] / np.sqrt(values[is_resolved])
    features = kernel @ whitening
    duals = whitening @ _solve(features.T @ features, features.T @ (y - y.mean()), 1 / c)
    return {"support": support, "duals": duals[:, None], "intercepts": y.mean()[None]}


def decide(machine: Arrays, kernel: Array) -> tuple[Array, Array]:
    """From the kernel with the support rows."""
    return as_decision(kernel @ machine["duals"] + machine["intercepts"])
