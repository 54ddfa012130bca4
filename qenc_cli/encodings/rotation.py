"""Rotation encoding, as in QuClassi: RY and RZ put two features on each qubit."""

from functools import partial

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.config.encodings import Rotation
from qenc_cli.encodings.base import UNIT, Encoding, blank


def build(settings: Rotation, features: int) -> Encoding:
    circuit, x = blank((features + 1) // 2, features)
    for index, angle in enumerate(x):
        (circuit.rz if index % 2 else circuit.ry)(angle, index // 2)
    return Encoding(circuit, partial(_angles, settings.scale), UNIT)


def _angles(scale: float, x: Array) -> Array:
    return 2 * scale * np.arcsin(np.sqrt(x))
