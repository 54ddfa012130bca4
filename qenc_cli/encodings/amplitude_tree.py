"""The circuit that prepares any real amplitudes, and its angles."""

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit
from scipy.linalg import hadamard

from qenc_cli.arrays import Array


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


def tree_angles(qubits: int, x: Array) -> Array:
    """(rows, 2**qubits − 1), for rows `x` that are padded with zeros and divided by their norm."""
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
