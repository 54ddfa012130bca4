"""From the probabilities of outcomes to estimates, with the noise of their shots."""

from typing import Any

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.engine.machine import chunks
from qenc_cli.execution.observables import frequencies
from qenc_cli.execution.questions import Request


def grouped(observables: Array) -> tuple[Array, Array]:
    """Outcomes that no observable tells apart, as one: each outcome's group, and their values."""
    _, first, group = np.unique(observables, axis=1, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[group], observables[:, np.sort(first)]


def estimate(shots: int | None, rng: Any, probabilities: Array, values: Array) -> Array:
    """The observables' means over the shots; the last axis is over groups of outcomes."""
    if shots is None:
        return probabilities @ values.T
    return frequencies(probabilities, shots, rng) @ values.T / shots


def estimate_fidelity(shots: int | None, rng: Any, fidelity: Array, method: str) -> Array:
    if shots is None:
        return fidelity[..., None]
    values = np.array([[1.0, -1.0 if method == "swap" else 0.0]])
    estimates = np.empty((fidelity.size, 1))
    flat = fidelity.reshape(-1)
    # Drawing takes ten times the memory of a kernel, and gives the same in blocks.
    for block in chunks(len(flat), 80, 1 << 22):
        zero = (1 + flat[block]) / 2 if method == "swap" else flat[block]
        estimates[block] = estimate(shots, rng, np.stack([zero, 1 - zero], axis=-1), values)
    return estimates.reshape(*fidelity.shape, 1)


def roughly_sampled(shots: int | None, rng: Any, fidelity: Array, method: str) -> Array:
    """`estimate_fidelity` by the normal approximation, which is many times quicker to draw."""
    if shots is None:
        return fidelity
    zero = ((1 + fidelity) / 2 if method == "swap" else fidelity).clip(0, 1).astype(np.float32)
    noise = rng.standard_normal(zero.shape, np.float32) * np.sqrt(shots * zero * (1 - zero))
    # Whole counts, so that a fidelity far below 1 / shots reads as zero.
    share = np.rint(shots * zero + noise).clip(0, shots).astype(float) / shots
    return 2 * share - 1 if method == "swap" else share


def shares(shots: int, copies: int) -> list[int]:
    """Each copy's shots. The better copies, which come first, take what does not divide.

    Example:
        >>> shares(10, 4)
        [3, 3, 2, 2]
    """
    return [shots // copies + (index < shots % copies) for index in range(copies)]


def mirrored(request: Request, answer: Array) -> Array:
    if request.symmetric:
        for row in range(1, len(answer)):
            answer[row, :row] = answer[:row, row]
    return answer


def estimate_overlaps(request: Request, fidelity: Array, method: str) -> Array:
    sampled = estimate_fidelity(request.shots, request.rng, fidelity, method)
    return sampled if request.shots is None else mirrored(request, sampled)


def confusion(zero_as_one: float, one_as_zero: float) -> Array:
    """P(read i | was j)."""
    return np.array([[1 - zero_as_one, one_as_zero], [zero_as_one, 1 - one_as_zero]])


def twirled_readout(matrix: Array) -> Array:
    """A confusion, when half of the shots flip the qubit first and the bit afterwards."""
    return (matrix + matrix[::-1, ::-1]) / 2
