"""Learned encodings: a step of kernel alignment against PennyLane."""

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit

from benchmarks.timing import best, header, race
from qenc_cli.encodings.base import Encoding
from qenc_cli.encodings.trainable import rescaled
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.execution.questions import Overlap
from qenc_cli.models.alignment import Misalignment
from qenc_cli.models.base import TrainingSet
from qenc_cli.models.end_to_end import EncodedRows

ROWS = 200
LAYERS = 3


def our_step(X, y, scales, offsets, turns):
    """The loss's gradient in all the weights. RZ's angle is a constant with a trained offset."""
    qubits = X.shape[1]
    circuit = QuantumCircuit(qubits)
    x = ParameterVector("x", qubits + 1)
    for _ in range(LAYERS):
        for qubit in range(qubits):
            circuit.ry(x[qubit], qubit)
            circuit.rz(x[qubits], qubit)
        for qubit in range(qubits - 1):
            circuit.cz(qubit, qubit + 1)
    encoding = rescaled(Encoding(circuit, lambda rows: np.pad(rows, [(0, 0), (0, 1)])), 1.0)
    encoded = EncodedRows.of(encoding, [encoding.fit(X)], [TrainingSet(X, y, 0)])
    loss = Misalignment(
        encoded, np.eye(2)[y], Overlap(encoding.circuit, None, "inverse"), IDEAL, []
    )
    weights = np.stack([np.stack([offsets, turns], 2), np.stack([scales - 1, 0 * turns], 2)])
    batch = (weights.reshape(1, -1), np.arange(len(y))[None], np.ones((1, len(y))))
    return lambda: loss.gradient(*batch).reshape(weights.shape)


def their_step(X, y, *weights):
    """From one state a row, which is far quicker than a circuit for each pair."""
    from benchmarks.peers import jax, qml

    qubits = X.shape[1]

    @qml.qnode(qml.device("default.qubit", wires=qubits), interface="jax", diff_method="backprop")
    def states(rows, scales, offsets, turns):
        for layer in range(LAYERS):
            for qubit in range(qubits):
                qml.RY(scales[layer, qubit] * rows[:, qubit] + offsets[layer, qubit], qubit)
                qml.RZ(turns[layer, qubit], qubit)
            for qubit in range(qubits - 1):
                qml.CZ([qubit, qubit + 1])
        return qml.state()

    def loss(weights, rows, signs):
        psi = states(rows, *weights)
        overlaps = psi @ psi.conj().T
        gram = overlaps.real**2 + overlaps.imag**2
        centred = gram - gram.mean(0) - gram.mean(1, keepdims=True) + gram.mean()
        return 1 - signs @ centred @ signs / jax.numpy.linalg.norm(centred) / (signs @ signs)

    compiled = jax.jit(jax.grad(loss))
    signs = y - y.mean()
    return lambda: [np.asarray(part) for part in compiled(weights, X, signs)]


def alignment(qubits, target):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, qubits))
    arguments = (X - X.mean(axis=0), rng.integers(2, size=ROWS), *rng.random((3, LAYERS, qubits)))
    ours = our_step(*arguments)
    theirs = their_step(*arguments)
    in_offsets, in_scales = ours()
    np.testing.assert_allclose(
        [in_scales[..., 0], *np.moveaxis(in_offsets, 2, 0)], theirs(), atol=1e-9
    )
    name = f"An alignment step, {ROWS} rows, {qubits} qubits"
    race(name, best(ours), {"PennyLane under `jax.jit`": best(theirs)}, target)


def main():
    header("Work", "qenc", "Fastest peer", "Ratio", "Target")
    alignment(4, "2×")
    alignment(8, "8×")
