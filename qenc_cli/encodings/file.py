"""The user's own circuit, from a file."""

from collections.abc import Callable
from functools import partial

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.config.encodings import CircuitFile
from qenc_cli.encodings.base import UNIT, Encoding
from qenc_cli.encodings.circuit_files import read_named
from qenc_cli.encodings.weights import positions
from qenc_cli.errors import InputError

_TRANSFORMS: dict[str, Callable[[Array], Array]] = {
    "none": lambda x: x,
    "centered": lambda x: 2 * x - 1,
    "sqrt": np.sqrt,
    "asin": np.arcsin,
    "acos": np.arccos,
    "asin_sqrt": lambda x: np.arcsin(np.sqrt(x)),
}


def feature_inputs(settings: CircuitFile) -> list[int]:
    """The positions of the file's inputs that are no weights."""
    names = read_named(settings.file)[1]
    wanted = [settings.weights] if isinstance(settings.weights, str) else settings.weights
    weights = positions(wanted, names, settings.file) if wanted else []
    return [index for index in range(len(names)) if index not in weights]


def build(settings: CircuitFile, features: int) -> Encoding:
    circuit, _, used = read_named(settings.file)
    inputs = feature_inputs(settings)
    declared = len(inputs)
    if declared != features:
        cure = (
            f"Reduce the features to {declared}, as `pca` does, or change the circuit."
            if declared < features
            else f"Use a circuit with {features} inputs, or more features if the data has them."
        )
        if declared > features and not settings.weights:
            cure += " Inputs that are to be trained go under `weights`."
        raise InputError(
            f"{settings.file} must have one input a feature, but has {declared} inputs for "
            f"{features} features. {cure}"
        )
    columns = [inputs.index(place) for place in used if place in inputs]
    weights = [p for p, place in zip(circuit.parameters, used, strict=True) if place not in inputs]
    if settings.weights and not weights:
        raise InputError(f"Some gate of {settings.file} must use its `weights`, but none does.")
    function = partial(_values, settings.transform, settings.scale, columns)
    return Encoding(circuit, function, UNIT, weights=weights)


def _values(transform: str, scale: float, used: list[int], x: Array) -> Array:
    return scale * _TRANSFORMS[transform](x[:, used])
