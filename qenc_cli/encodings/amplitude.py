"""Amplitude encoding: the row, padded with zeros and divided by its norm, is the state."""

from functools import partial

import numpy as np

from qenc_cli.arrays import Array, Arrays
from qenc_cli.config.encoding_base import MAX_AMPLITUDES
from qenc_cli.config.encodings import Amplitude
from qenc_cli.encodings.amplitude_tree import tree, tree_angles
from qenc_cli.encodings.base import Encoding
from qenc_cli.errors import InputError


def build(settings: Amplitude, features: int) -> Encoding:
    if features + bool(settings.constant) > MAX_AMPLITUDES:
        raise InputError(
            f"`amplitude` must have at most {MAX_AMPLITUDES:,} features, its constant included, "
            f"but has {features:,}. Set `pca`."
        )
    qubits = settings.n_qubits(features)
    is_fitted = settings.center or settings.constant
    fit = partial(_fit, settings.center, settings.constant) if is_fitted else None
    return Encoding(tree(qubits), partial(_angles, qubits), fit_weights=fit)


def _fit(center: bool, constant: float, X: Array) -> Arrays:
    mean = X.mean(axis=0) * center
    typical_norm = np.sqrt(((X - mean) ** 2).sum(axis=1).mean())
    return {"mean": mean, "constant": np.array([constant * typical_norm][: bool(constant)])}


def _angles(
    qubits: int, x: Array, mean: Array | None = None, constant: Array | None = None
) -> Array:
    if mean is not None and constant is not None:
        x = np.hstack([np.tile(constant, (len(x), 1)), x - mean])
    return tree_angles(qubits, x)
