"""Amplitude encoding: the row, padded with zeros and divided by its norm, is the state."""

from functools import partial

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit
from scipy.linalg import hadamard

from qenc_cli.arrays import Array, Arrays
from qenc_cli.config.encodings import MAX_AMPLITUDES, Amplitude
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


def _gray(count: int) -> Array:
    return np.arange(count) ^ np.arange(count) >> 1


def tree(qubits: int) -> QuantumCircuit:
    """A multiplexed RY for each qubit, highest first, each without its closing CX.

    Unlike `StatePreparation`, this can be transpiled before its angles are known.
    """
    circuit = QuantumCircuit(qubits)
    angles = iter(ParameterVector("x", (1 << qubits) - 1))
    for target in reversed(range(qubits)):
        for step in range(1 << (qubits - 1 - target)):
            if step:
                circuit.cx(target + (step & -step).bit_length(), target)
            circuit.ry(next(angles), target)
    return circuit


def _angles(
    qubits: int, x: Array, mean: Array | None = None, constant: Array | None = None
) -> Array:
    if mean is not None and constant is not None:
        x = np.hstack([np.tile(constant, (len(x), 1)), x - mean])
    level = np.zeros((len(x), 1 << qubits))
    # Adding zero turns −0.0, which arctan2 would read as half a turn, into 0.0.
    level[:, : x.shape[1]] = x + 0.0
    stages = []
    while level.shape[1] > 1:
        zero = level[:, 0::2]
        one = level[:, 1::2]
        # An all-zero row has all its angles zero, and so becomes |0…0⟩.
        turns = 2 * np.arctan2(one, zero)
        level = np.hypot(zero, one)
        count = turns.shape[1]
        if count > 1:
            # The CX left out would have swapped these two amplitudes back.
            turns[:, count // 2 :] = np.pi - turns[:, count // 2 :]
        stages.append(turns @ hadamard(count, float)[:, _gray(count)] / count)
    return np.hstack(stages[::-1])
