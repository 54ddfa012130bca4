"""The kernel of 6,400 rows on 165 qubits, in a process of its own so that its memory shows."""

from pathlib import Path

import numpy as np

from benchmarks.timing import header, python, row, shown


def kernel(rows=6400, qubits=165):
    from qiskit.circuit.library import zz_feature_map

    from qenc_cli import FidelityKernel

    x = 0.02 * np.random.default_rng(0).random((rows, qubits))
    gram = FidelityKernel(feature_map=zz_feature_map(qubits, entanglement="pairwise")).evaluate(x)
    assert np.allclose(gram.diagonal(), 1)
    assert 0 < gram[0, 1:].mean() < 0.99


def main():
    header("Work", "Time", "Peak memory", "Target")
    path = f"import sys; sys.path.append({str(Path(__file__).parents[1])!r})"
    seconds, megabytes = python("-c", f"{path}; from benchmarks.largest import kernel; kernel()")
    row("Kernel of 6,400 rows, 165 qubits", shown(seconds), f"{megabytes:,.0f} MB", "10 min, 2 GB")
