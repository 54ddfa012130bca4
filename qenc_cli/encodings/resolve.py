"""What the Python API takes as an encoding, and the states that it gives rows of features."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import QuantumCircuit

from qenc_cli import encodings
from qenc_cli.arrays import Array
from qenc_cli.config.encodings import ENCODING, CircuitFile
from qenc_cli.encodings.base import Encoding
from qenc_cli.encodings.file import feature_inputs
from qenc_cli.engine.program import compiled, real_array
from qenc_cli.errors import InputError

EncodingLike: TypeAlias = str | Mapping[str, Any] | Encoding | QuantumCircuit
# Min-max scaling can overshoot its range by a rounding error, in single precision too.
_ROUNDING = 1e-6


def resolve(encoding: EncodingLike, features: int) -> Encoding:
    """A name, a mapping as in a config, a circuit or an `Encoding`, as an `Encoding`."""
    if isinstance(encoding, Encoding):
        return encoding
    if isinstance(encoding, QuantumCircuit):
        return Encoding(encoding)
    if features < 1:
        raise InputError(f"A named encoding must have at least one feature, but has {features}.")
    return encodings.build(ENCODING.single(encoding), features)


def input_count(encoding: EncodingLike) -> int | None:
    """How many inputs the encoding's circuit has; None, if it is built to fit the data."""
    if isinstance(encoding, Encoding) and encoding.n_features:
        return encoding.n_features
    if isinstance(encoding, Encoding | QuantumCircuit):
        return resolve(encoding, 0).n_inputs
    settings = ENCODING.single(encoding)
    return len(feature_inputs(settings)) if isinstance(settings, CircuitFile) else None


def require_fixed(encoding: Encoding) -> None:
    if encoding.fit_weights is not None or encoding.weight_map is not None:
        raise InputError(
            f"`{encoding.label}` learns from training rows with these options, and there are none "
            "here. Use it in a study or an estimator."
        )


def encode(encoding: EncodingLike, X: ArrayLike) -> tuple[QuantumCircuit, Array]:
    """The encoding's circuit, and its parameter values for each row of `X`.

    Nothing is fitted here, so features outside the input range are refused: scaling each batch by
    itself would give the same row different states in training and in testing.
    """
    rows = real_array(X, "`X`")
    if rows.ndim != 2:
        raise InputError(f"`X` must have shape (rows, features), but has shape {rows.shape}.")
    if isinstance(encoding, QuantumCircuit):
        return encoding, rows
    if not np.isfinite(rows).all():
        raise InputError(f"`X` must be finite, but holds {rows[~np.isfinite(rows)][0]}.")
    resolved = resolve(encoding, rows.shape[1])
    require_fixed(resolved)
    if resolved.input_range is not None:
        low, high = resolved.input_range
        clipped = rows.clip(low, high)
        if (abs(rows - clipped) > _ROUNDING * (high - low)).any():
            raise InputError(
                f"The features of `{resolved.label}` must lie in [{low:g}, {high:g}], but run from "
                f"{rows.min():g} to {rows.max():g}. Scale them first, as with "
                f"`MinMaxScaler(({low:g}, {high:g}), clip=True)`."
            )
        rows = clipped
    return resolved.circuit, resolved.values(rows)


def statevectors(encoding: EncodingLike, X: ArrayLike) -> Array:
    """The state that an encoding gives each row of features.

    Args:
        encoding: A name, a mapping as in a config, an `Encoding`, or a Qiskit circuit whose
            parameters are the features. A named encoding takes its width from `X`.
        X: Real features of shape (rows, features), within the encoding's input range.

    Returns:
        Complex amplitudes of shape (rows, 2**qubits), in Qiskit's qubit order.

    Example:
        >>> from qenc_cli import statevectors
        >>> statevectors("zz", [[0.1, 0.2, 0.3]]).shape
        (1, 8)
    """
    circuit, values = encode(encoding, X)
    return compiled(circuit).states(values)
