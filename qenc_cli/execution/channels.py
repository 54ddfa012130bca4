"""Noise channels as Pauli transfer matrices.

These are Aer's channels in closed form, and tests hold them to Aer's. Its own objects take
milliseconds each, and every idle window of a circuit needs another.
"""

from functools import reduce
from math import exp, sqrt

import numpy as np

from qenc_cli.arrays import Array


def damping(coherence: float, population: float) -> Array:
    """What is left of the off-diagonal, and of the excited population."""
    matrix = np.diag([1.0, coherence, coherence, population])
    matrix[3, 0] = 1 - population
    return matrix


def relaxation(time: float, t1: float, t2: float) -> Array:
    return damping(exp(-time / t2), exp(-time / t1))


def depolarizing(p: float, qubits: int) -> Array:
    """The diagonal of ρ → (1 − p)·ρ + p·I/2ⁿ."""
    return np.concatenate([[1.0], np.full(4**qubits - 1, 1 - p)])


def gate_noise(error: float, relaxations: list[Array]) -> Array:
    """Relaxation, after as much depolarising as brings the gate to its calibrated error."""
    relaxed = reduce(np.kron, relaxations[::-1])
    size = 1 << len(relaxations)
    fidelity = (np.trace(relaxed) / size + 1) / (size + 1)
    excess = min(error, size / (size + 1)) - (1 - fidelity)
    if excess <= 0:
        return relaxed
    p = min(size * excess / (size * fidelity - 1), size**2 / (size**2 - 1))
    return relaxed * depolarizing(p, len(relaxations))


def misreading(confusion: Array) -> Array:
    """Readout error, as a channel just before an ideal measurement."""
    matrix = np.zeros((4, 4))
    signs = np.array([[1, 1], [1, -1]])
    matrix[::3, ::3] = signs @ confusion @ signs / 2
    return matrix


def textbook(name: str, p: float) -> Array:
    if name == "amplitude_damping":
        return damping(sqrt(1 - p), 1 - p)
    if name == "phase_damping":
        return damping(sqrt(1 - p), 1)
    return np.diag([1, 1, 1 - 2 * p, 1 - 2 * p])
