"""Data re-uploading: the same rotations again and again, with CX gates in between."""

from math import pi

from qenc_cli.config.encodings import Reupload
from qenc_cli.encodings.base import UNIT, Encoding, blank, pairs, scaled


def build(settings: Reupload, features: int) -> Encoding:
    qubits = settings.n_qubits(features)
    circuit, x = blank(qubits, features)
    # A layer is an RY and an RZ on each qubit, as far as the features go.
    layers = [x[start : start + 2 * qubits] for start in range(0, features, 2 * qubits)]
    for number, layer in enumerate(layers * settings.reps):
        for a, b in pairs(settings.entanglement, qubits, number - 1) if number else ():
            circuit.cx(a, b)
        for place, angle in enumerate(layer):
            (circuit.ry if place < qubits else circuit.rz)(angle, place % qubits)
    # Shared among the uploads, or a qubit's turns would add up to a full circle.
    return Encoding(circuit, scaled(pi * settings.scale / settings.reps), UNIT)
