"""The Chebyshev map: a qubit of degree k has ⟨Z⟩ = T_k(2x − 1)."""

from functools import partial

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.config.encodings import Chebyshev
from qenc_cli.encodings.base import UNIT, Encoding, blank


def build(settings: Chebyshev, features: int) -> Encoding:
    circuit, x = blank(features * settings.degree, features)
    for qubit in range(circuit.num_qubits):
        feature, lower = divmod(qubit, settings.degree)
        circuit.ry((lower + 1) * x[feature], qubit)
    return Encoding(circuit, partial(_angles, settings.scale), UNIT)


def _angles(scale: float, x: Array) -> Array:
    return scale * np.arccos(2 * x - 1)
