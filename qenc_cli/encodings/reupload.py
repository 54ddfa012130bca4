"""Data re-uploading: the same rotations again and again, with CX gates in between."""

from math import pi

from qenc_cli.config.encodings import Reupload
from qenc_cli.encodings.base import UNIT, Encoding, blank, pairs, scaled


def build(settings: Reupload, features: int) -> Encoding:
    circuit, x = blank(features, features)
    for repetition in range(settings.reps):
        for a, b in pairs(settings.entanglement, features, repetition - 1) if repetition else ():
            circuit.cx(a, b)
        for qubit, angle in enumerate(x):
            circuit.ry(angle, qubit)
    # Shared among the uploads, or a qubit's turns would add up to a full circle.
    return Encoding(circuit, scaled(pi * settings.scale / settings.reps), UNIT)
