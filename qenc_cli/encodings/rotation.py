"""Rotation encoding, as in QuClassi: RY and RZ put two features on each qubit."""

from functools import partial

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.config.encodings import Rotation
from qenc_cli.encodings.base import UNIT, Encoding, blank, pairs


def build(settings: Rotation, features: int) -> Encoding:
    qubits = settings.n_qubits(features)
    axes = min(2, settings.per_qubit)
    circuit, x = blank(qubits, features)
    for index, angle in enumerate(x):
        layer, place = divmod(index, axes * qubits)
        if layer and not place:
            # A qubit alone has room for two features; entangled, it has room for more.
            for a, b in pairs("pairwise", qubits):
                circuit.cz(a, b)
        (circuit.rz if place % axes else circuit.ry)(angle, place // axes)
    return Encoding(circuit, partial(_angles, settings.scale), UNIT)


def _angles(scale: float, x: Array) -> Array:
    return 2 * scale * np.arcsin(np.sqrt(x))
