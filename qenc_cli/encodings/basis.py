"""Basis encoding: each feature is rounded to an integer, whose bits flip qubits."""

from functools import partial

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.config.encodings import Basis
from qenc_cli.encodings.base import UNIT, Encoding, blank
from qenc_cli.errors import InputError


def build(settings: Basis, features: int) -> Encoding:
    used = settings.features or features
    if used > features:
        raise InputError(f"`features` of `basis` must be at most {features}, but is {used}.")
    circuit, x = blank(used * settings.bits, used * settings.bits)
    for qubit, angle in enumerate(x):
        # RX(π·bit) instead of X, so that one transpiled circuit serves every row.
        circuit.rx(angle, qubit)
    return Encoding(circuit, partial(_flips, used, settings.bits), UNIT)


def _flips(used: int, bits: int, x: Array) -> Array:
    levels = np.rint(x[:, :used] * ((1 << bits) - 1)).astype(int)
    return np.pi * (levels[:, :, None] >> np.arange(bits) & 1).reshape(len(x), used * bits)
