"""Noise channels as Pauli transfer matrices.

These are Aer's channels in closed form, and tests hold them to Aer's. Its own objects take
milliseconds each, and every idle window of a circuit needs another.
"""

from collections.abc import Sequence
from functools import reduce
from math import exp, sqrt

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.engine.transfer import pauli_basis, unitary_transfer

# The Pauli string about which each gate turns too far, as its index. The control is the low qubit.
_AXES = {"sx": 1, "x": 1, "cz": 4 * 3 + 3, "ecr": 4 * 1 + 3, "cx": 4 * 1 + 3}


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


def pauli(probabilities: Sequence[float]) -> Array:
    """X, Y and Z with these three probabilities."""
    return np.diag([1.0, *(1 - 2 * (sum(probabilities) - spared) for spared in probabilities)])


def parity_dephasing(kept: float, qubits: int) -> Array:
    """Z on all the qubits at random, so that `kept` is left of what anticommutes with that."""
    commutes = reduce(np.kron, [np.array([1, -1, -1, 1])] * qubits) > 0
    return np.diag(np.where(commutes, 1.0, kept))


def twirled(transfer: Array) -> Array:
    """The mean over all Pauli frames, which keeps the diagonal alone."""
    return transfer if transfer.ndim == 1 else np.diag(np.diag(transfer))


def over_rotation(gate: str, qubits: int, error: float) -> Array:
    """A turn about the gate's own axis, whose average infidelity is `error`."""
    basis = pauli_basis(qubits)
    size = 1 << qubits
    flips = min(1.0, error * (size + 1) / size)
    return unitary_transfer(sqrt(1 - flips) * basis[0] - 1j * sqrt(flips) * basis[_AXES[gate]])


def gate_noise(gate: str, error: float, relaxations: list[Array], coherent: float = 0.0) -> Array:
    """Relaxation, after as much depolarising as brings the gate to its calibrated error.

    A `coherent` share of that depolarising is an over-rotation instead.
    """
    qubits = len(relaxations)
    size = 1 << qubits
    error = min(error, size / (size + 1))

    def fidelity(transfer: Array) -> float:
        return (np.trace(transfer) / size + 1) / (size + 1)

    noise = reduce(np.kron, relaxations[::-1])
    if coherent and (excess := error - (1 - fidelity(noise))) > 0 and gate in _AXES:
        noise = noise @ over_rotation(gate, qubits, coherent * excess)
    if (excess := error - (1 - fidelity(noise))) <= 0:
        return noise
    p = min(size * excess / (size * fidelity(noise) - 1), size**2 / (size**2 - 1))
    return noise * depolarizing(p, qubits)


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
