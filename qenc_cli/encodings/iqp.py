"""The higher-order map: phases from single features and from their products."""

from math import pi

from qenc_cli.config.encodings import Iqp
from qenc_cli.encodings.base import UNIT, Encoding, blank, pairs, scaled


def build(settings: Iqp, features: int) -> Encoding:
    circuit, x = blank(features, features)
    for repetition in range(settings.reps):
        for qubit, angle in enumerate(x):
            circuit.h(qubit)
            circuit.rz(angle, qubit)
        for a, b in pairs(settings.entanglement, features, repetition):
            circuit.rzz(x[a] * x[b], a, b)
    return Encoding(circuit, scaled(pi * settings.scale), UNIT)
