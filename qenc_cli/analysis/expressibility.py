"""How evenly a circuit's states cover the Hilbert space (Sim et al., arXiv:1905.10876)."""

import numpy as np
from qiskit.circuit import QuantumCircuit

from qenc_cli.arrays import Array, stream
from qenc_cli.engine.machine import chunks
from qenc_cli.engine.program import Program, compiled

BINS = 75
PAIRS = 5000


def haar_logs(size: int, bins: int = BINS) -> Array:
    """The log of each bin's share of Haar fidelities; the shares themselves underflow."""
    with np.errstate(divide="ignore"):
        above = (size - 1) * np.log(np.linspace(1, 0, bins + 1))
    return above[:-1] + np.log(-np.expm1(np.diff(above)))


def fidelity_histogram(program: Program, first: Array, second: Array, bins: int = BINS) -> Array:
    overlaps = [
        abs(np.vecdot(program.states(first[rows]), program.states(second[rows]))) ** 2
        for rows in chunks(len(first), 32 * program.size)
    ]
    return np.histogram(np.concatenate(overlaps).clip(0, 1), bins, (0, 1))[0] / len(first)


def divergence(shares: Array, size: int) -> float:
    seen = shares > 0
    return float(shares[seen] @ (np.log(shares[seen]) - haar_logs(size, len(shares))[seen]))


def expressibility(
    circuit: QuantumCircuit, seed: int = 0, pairs: int = PAIRS, bins: int = BINS
) -> float:
    """The KL divergence of its fidelities from Haar's, with parameters uniform in [0, 2π)."""
    program = compiled(circuit)
    first, second = stream(seed, "expressibility").uniform(0, 2 * np.pi, (2, pairs, program.inputs))
    return divergence(fidelity_histogram(program, first, second, bins), program.size)
