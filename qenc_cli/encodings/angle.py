"""Angle encoding: one rotation a feature."""

from math import pi

from qenc_cli.config.encodings import Angle
from qenc_cli.encodings.base import UNIT, Encoding, blank, scaled


def build(settings: Angle, features: int) -> Encoding:
    circuit, x = blank(features, features)
    for qubit, angle in enumerate(x):
        if settings.axis == "z":
            # RZ leaves |0⟩ as it is.
            circuit.h(qubit)
        getattr(circuit, f"r{settings.axis}")(angle, qubit)
    return Encoding(circuit, scaled(pi * settings.scale), UNIT)
