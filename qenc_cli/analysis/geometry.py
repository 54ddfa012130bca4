"""Measures of a kernel, and of the states behind it."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.sparse.linalg import LinearOperator, eigsh

from qenc_cli.arrays import Array
from qenc_cli.engine.lowering import PAULIS

RIDGE = 1e-3
_RESOLUTION = 0.1


def meyer_wallach(bloch: Array) -> float:
    """0 for product states, and 1 where every qubit alone is wholly mixed."""
    return max(0.0, float(1 - (bloch**2).sum(axis=2).mean()))


def alignment(kernel: Array, targets: Array) -> float:
    """The cosine between the centred kernel and that of the `targets`, (rows, outputs)."""
    centred = kernel - kernel.mean(axis=0) - kernel.mean(axis=1, keepdims=True) + kernel.mean()
    targets = targets - targets.mean(axis=0)
    norm = np.linalg.norm(centred) * np.linalg.norm(targets.T @ targets)
    return float(np.sum(targets * (centred @ targets)) / norm) if norm > 1e-9 else 0.0


def shots_to_resolve(kernel: Array) -> int | None:
    """Shots at which compute–uncompute's error is a tenth of the entries' spread, if any."""
    entries = kernel[~np.tri(len(kernel), dtype=bool)]
    if entries.var() < 1e-24:
        return None
    return max(1, int(np.ceil(np.mean(entries * (1 - entries)) / (_RESOLUTION**2 * entries.var()))))


def geometric_difference(quantum: Array, classical: Array) -> float:
    """√‖√Q·(C + ridge)⁻¹·√Q‖, as the top eigenvalue of Q whitened by C."""
    lower = cholesky(classical + RIDGE * np.eye(len(classical)), lower=True)

    def whitened(vector: Array) -> Array:
        inner = solve_triangular(lower, vector, lower=True, trans="T", check_finite=False)
        return solve_triangular(lower, quantum @ inner, lower=True, check_finite=False)

    operator = LinearOperator(quantum.shape, whitened, dtype=float)
    start = np.cos(np.arange(len(quantum)))
    return float(np.sqrt(eigsh(operator, 1, v0=start, tol=1e-8, return_eigenvectors=False)[0]))


def contrasts(y: Array) -> Array:
    """Row weights that give a class's mean minus the rest's; two classes need only one."""
    members = y == np.arange(1 if y.max() == 1 else y.max() + 1)[:, None]
    others = ~members
    return members / members.sum(axis=1, keepdims=True) - others / others.sum(axis=1, keepdims=True)


def _mean_trace_distance(differences: Iterator[Array]) -> float:
    return float(np.mean([abs(np.linalg.eigvalsh(matrix)).sum() / 2 for matrix in differences]))


def pure_trace_distance(states: Array, y: Array) -> float:
    # Only the space that the states span matters, which is the smaller if there are few of them.
    columns = (
        np.asarray(np.linalg.qr(states.T, mode="r")) if states.shape[1] > len(states) else states.T
    )
    return _mean_trace_distance((columns * weights) @ columns.conj().T for weights in contrasts(y))


def mixed_trace_distance(differences: Array) -> float:
    """From differences of the engine's vectors of Pauli coefficients."""
    qubits = (differences.shape[1].bit_length() - 1) // 2
    paulis = np.array(list(PAULIS.values())) / np.sqrt(2)

    def matrix(vector: Array) -> Array:
        tensor = vector.reshape([4] * qubits)
        for _ in range(qubits):
            tensor = np.tensordot(tensor, paulis, (0, 0))
        rows_then_columns = [*range(0, 2 * qubits, 2), *range(1, 2 * qubits, 2)]
        return tensor.transpose(rows_then_columns).reshape(1 << qubits, -1)

    return _mean_trace_distance(map(matrix, differences))
