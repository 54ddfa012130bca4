"""What an encoding is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit
from qiskit.circuit.library.n_local.n_local import get_entangler_map

from qenc_cli.arrays import Array, Arrays, prefixed, unprefixed
from qenc_cli.config.base import Entanglement
from qenc_cli.engine.program import real_array
from qenc_cli.errors import InputError

_WEIGHTS = "encoding."
MAX_WIDTH = 1000
# Past this, only to build the gates between all pairs would take many seconds.
_MAX_FULL_WIDTH = 100


@dataclass(frozen=True, eq=False, repr=False)
class Encoding:
    """A parameterised circuit, and a function from rows of features to rows of its parameters.

    Args:
        circuit: Its free parameters are what the data sets.
        function: Maps features, (rows, features), to (rows, parameters), in the order of
            `circuit.parameters`. Without one, the features are the parameters.
        input_range: If given, `fit` maps the training rows' range onto it, and later rows are
            clipped to it.
        label: What tables show.
        fit_weights: Learns arrays from the training features. `function` then takes them as
            keyword arguments.
        needs_range: False if the function takes any value, so that a study's own `scaling` can
            stand in place of `input_range`.

    Example:
        >>> from qiskit.circuit.library import real_amplitudes
        >>> Encoding(real_amplitudes(2, reps=1), np.arccos, input_range=(-1, 1))
        Encoding('custom', 2 qubits)
    """

    circuit: QuantumCircuit
    function: Callable[..., Array] | None = None
    input_range: tuple[float, float] | None = None
    label: str = "custom"
    fit_weights: Callable[[Array], Arrays] | None = None
    needs_range: bool = True

    def fit(self, X: Array, keep_scale: bool = False) -> Arrays:
        """What the encoding learns from training features, (rows, features), for `values`."""
        is_mapped = self.input_range is not None and (self.needs_range or not keep_scale)
        fitted = unit_range(X) if is_mapped else {}
        if self.fit_weights is not None:
            fitted |= prefixed(_WEIGHTS, self.fit_weights(self._in_range(X, fitted)))
        return fitted

    def _in_range(self, X: Array, fitted: Arrays) -> Array:
        if self.input_range is None or "low" not in fitted:
            return X
        low, high = self.input_range
        return low + (high - low) * np.clip((X - fitted["low"]) / fitted["span"], 0, 1)

    def values(self, features: Array, fitted: Arrays | None = None) -> Array:
        """The circuit's parameters, (rows, parameters), for features of shape (rows, features)."""
        fitted = fitted or {}
        # A copy, since the function may write to its argument.
        rows = self._in_range(np.array(real_array(features, "`X`")), fitted)
        values = rows
        if self.function is not None:
            result = self.function(rows, **unprefixed(_WEIGHTS, fitted))
            values = real_array(result, f"the result of `{self.label}`'s function")
        if values.shape != (len(rows), self.circuit.num_parameters):
            raise InputError(
                f"The circuit of `{self.label}` has {self.circuit.num_parameters} parameters, but "
                f"{rows.shape[1]} features give it values of shape {values.shape} for "
                f"{len(rows)} rows. Change the circuit or the number of features."
            )
        return values

    def __repr__(self) -> str:
        return f"Encoding({self.label!r}, {self.circuit.num_qubits} qubits)"


UNIT = (0.0, 1.0)


def unit_range(X: Array) -> Arrays:
    """Features already in [0, 1] stay as they are; others are min-max scaled on these rows."""
    if X.min() >= 0 and X.max() <= 1:
        return {"low": np.zeros(X.shape[1]), "span": np.ones(X.shape[1])}
    span = np.ptp(X, axis=0)
    return {"low": X.min(axis=0), "span": np.where(span > 0, span, 1.0)}


def scaled(factor: float) -> Callable[[Array], Array]:
    return partial(np.multiply, factor)


def require_width(qubits: int, entanglement: Entanglement = "none") -> None:
    """Refuses a hopeless width before gates are added. What can be simulated is decided later."""
    if qubits > MAX_WIDTH:
        raise InputError(
            f"An encoding must have at most {MAX_WIDTH:,} qubits, but this one needs {qubits:,}. "
            "Use fewer features (`pca`)."
        )
    if entanglement == "full" and qubits > _MAX_FULL_WIDTH:
        raise InputError(
            f"With `entanglement: full` a circuit must have at most {_MAX_FULL_WIDTH} qubits, but "
            f"this one needs {qubits}. Use `entanglement: linear`, or fewer features (`pca`)."
        )


def pairs(entanglement: Entanglement, qubits: int, layer: int = 0) -> list[tuple[int, int]]:
    """The pairs of qubits that interact, in Qiskit's order; only `sca` varies by `layer`."""
    require_width(qubits, entanglement)
    if entanglement == "none":
        return []
    if isinstance(entanglement, str):
        return get_entangler_map(2, qubits, entanglement, layer) if qubits > 1 else []
    for a, b in entanglement:
        if a == b or max(a, b) >= qubits:
            raise InputError(
                f"`entanglement` must pair two different qubits from 0 to {qubits - 1}, but lists "
                f"[{a}, {b}]."
            )
    return list(entanglement)


def blank(qubits: int, parameters: int) -> tuple[QuantumCircuit, ParameterVector]:
    """An empty circuit and its inputs."""
    require_width(qubits)
    return QuantumCircuit(qubits), ParameterVector("x", parameters)
