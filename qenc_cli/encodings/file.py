"""The user's own circuit, from a file."""

from collections.abc import Callable
from functools import partial

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.config.encodings import CircuitFile
from qenc_cli.encodings.base import UNIT, Encoding
from qenc_cli.encodings.circuit_files import read_circuit
from qenc_cli.errors import InputError

_TRANSFORMS: dict[str, Callable[[Array], Array]] = {
    "none": lambda x: x,
    "centered": lambda x: 2 * x - 1,
    "sqrt": np.sqrt,
    "asin": np.arcsin,
    "acos": np.arccos,
    "asin_sqrt": lambda x: np.arcsin(np.sqrt(x)),
}


def build(settings: CircuitFile, features: int) -> Encoding:
    circuit, declared, used = read_circuit(settings.file)
    if declared != features:
        cure = (
            f"Reduce the features to {declared}, as `pca` does, or change the circuit."
            if declared < features
            else f"Use a circuit with {features} inputs, or more features if the data has them."
        )
        raise InputError(
            f"{settings.file} must have one input a feature, but has {declared} inputs for "
            f"{features} features. {cure}"
        )
    return Encoding(circuit, partial(_values, settings.transform, settings.scale, used), UNIT)


def _values(transform: str, scale: float, used: list[int], x: Array) -> Array:
    return scale * _TRANSFORMS[transform](x[:, used])
