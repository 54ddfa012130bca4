"""What an encoding is."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.util import find_spec
from typing import TypeAlias

import numpy as np
from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit
from qiskit.circuit.library.n_local.n_local import get_entangler_map

from qenc_cli.arrays import Array, Arrays, prefixed, unprefixed
from qenc_cli.config.base import Entanglement
from qenc_cli.encodings.weights import HISTORY, NAMED_START, WeightMap, offsets, positions
from qenc_cli.engine.program import real_array
from qenc_cli.errors import InputError

_WEIGHTS = "encoding."
MAX_WIDTH = 1000
# Past this, only to build the gates between all pairs would take many seconds.
_MAX_FULL_WIDTH = 100
WeightName: TypeAlias = str | Parameter | ParameterVector


@dataclass(frozen=True, eq=False, repr=False)
class Encoding:
    """A parameterised circuit, and a function from rows of features to rows of its parameters.

    Args:
        circuit: A unitary Qiskit circuit. The data sets its free parameters.
        function: Maps all rows at once, (rows, features), to (rows, parameters). Its columns follow
            `circuit.parameters`, without the `weights`. By default the features are the parameters.
        input_range: The (low, high) that the function expects. Studies and estimators map the
            training rows onto that range, and clip later rows to it.
        label: The encoding's name in tables.
        fit_weights: Takes the training features, (rows, features), and returns a dictionary of
            arrays, such as a mean. `function` then gets those arrays as keyword arguments.
        needs_range: False if the function takes any value. A study with `scaling: standard` or
            `none` then ignores `input_range`.
        weights: The parameters that are trained on the labels, and not set by the data: a
            `Parameter`, a `ParameterVector`, a name, or a list of these. They start near 1.

    Example:
        >>> import numpy as np
        >>> from qiskit.circuit.library import real_amplitudes
        >>> from qenc_cli import Encoding
        >>> encoding = Encoding(real_amplitudes(2, reps=1), np.arccos, input_range=(-1, 1))
        >>> encoding.values(np.array([[1, 0, -1, 1]])).round(2)
        array([[0.  , 1.57, 3.14, 0.  ]])
    """

    circuit: QuantumCircuit
    function: Callable[..., Array] | None = None
    input_range: tuple[float, float] | None = None
    label: str = "custom"
    fit_weights: Callable[[Array], Arrays] | None = None
    needs_range: bool = True
    weights: WeightName | Sequence[WeightName] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.circuit, QuantumCircuit):
            raise InputError(
                f"An `Encoding` must start with a Qiskit circuit, but got {self.circuit!r}. For a "
                "PennyLane function, use `Encoding.from_pennylane`."
            )
        if self.input_range is not None:
            ends = real_array(self.input_range, "`input_range`")
            if ends.shape != (2,) or not -np.inf < ends[0] < ends[1] < np.inf:
                raise InputError(
                    "`input_range` must be two finite numbers, the lower first, but is "
                    f"{self.input_range!r}."
                )

    @cached_property
    def weight_map(self) -> WeightMap | None:
        """How trained weights move the circuit's parameters, if there are any."""
        given = [self.weights] if isinstance(self.weights, WeightName) else self.weights
        if not (wanted := [getattr(weight, "name", str(weight)) for weight in given]):
            return None
        names = [parameter.name for parameter in self.circuit.parameters]
        return offsets(len(names), positions(wanted, names, f"`{self.label}`"))

    @property
    def n_inputs(self) -> int:
        """How many of the circuit's parameters the features set."""
        named = self.weight_map.size if self.weights and self.weight_map else 0
        return self.circuit.num_parameters - named

    def inputs(self, features: Array, fitted: Arrays) -> Array:
        """What trained weights multiply, (rows, `weight_map.n_inputs`).

        `features` and `fitted` are as for `values`.
        """
        return np.ones((len(features), 1 if self.weight_map else 0))

    def fit(self, X: Array, keep_scale: bool = False) -> Arrays:
        """Learn the input range's scaling, and whatever `fit_weights` learns.

        Args:
            X: The training features, (rows, features).
            keep_scale: Whether to leave the features unscaled, if `needs_range` allows that.

        Returns:
            The arrays to pass to `values` as `fitted`. The encoding itself does not change.
        """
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
        """The values of `circuit.parameters`, (rows, parameters).

        Args:
            features: Real numbers of shape (rows, features).
            fitted: What `fit` returned. Without it, the features are not scaled.
        """
        fitted = fitted or {}
        values = self.untrained_values(features, fitted)
        if self.weight_map is None or HISTORY not in fitted:
            return values
        return values + self.weight_map.shifts(self.inputs(features, fitted), fitted[HISTORY][-1])

    def untrained_values(self, features: Array, fitted: Arrays) -> Array:
        """As `values`, for the same `features` and `fitted`, but before any training."""
        # A copy, since the function may write to its argument.
        rows = self._in_range(np.array(real_array(features, "`X`")), fitted)
        values = rows
        if self.function is not None:
            result = self.function(rows, **unprefixed(_WEIGHTS, fitted))
            values = real_array(result, f"the result of `{self.label}`'s function")
        if values.shape[:1] != (len(rows),):
            raise InputError(
                f"The function of `{self.label}` must return a row for each of the {len(rows)} "
                f"rows that it gets, but returns shape {values.shape}. It gets all rows at once, "
                "so feature i is `X[:, i]`."
            )
        if values.shape != (len(rows), self.n_inputs):
            raise InputError(
                f"The circuit of `{self.label}` has {self.n_inputs} parameters, but "
                f"{rows.shape[1]} features give it values of shape {values.shape} for "
                f"{len(rows)} rows. Change the circuit, or the number of features (`pca` in a "
                "study)."
            )
        if self.weight_map is None:
            return values
        whole = np.full((len(rows), self.circuit.num_parameters), NAMED_START)
        whole[:, np.delete(np.arange(whole.shape[1]), self.weight_map.targets)] = values
        return whole

    @classmethod
    def from_pennylane(
        cls,
        function: Callable[..., object],
        features: int,
        *,
        wires: int | Iterable[Hashable] | None = None,
        input_range: tuple[float, float] | None = None,
        label: str | None = None,
    ) -> "Encoding":
        """Convert a PennyLane circuit to an encoding whose states equal its `qml.state()`.

        Args:
            function: A PennyLane function, QNode or template that takes one row, (features,). Its
                angles may be any function of the row, but its gates and wires must be fixed.
            features: The length of a row.
            wires: The number of wires, or their labels in order. A function with a `wires` argument
                gets them, by default one for each feature.
            input_range: The (low, high) into which studies and estimators scale the features.
            label: The encoding's name in tables. By default it is the function's name.

        Example:
            >>> import pennylane as qml
            >>> from qenc_cli import Encoding
            >>> Encoding.from_pennylane(qml.IQPEmbedding, 3)
            Encoding('IQPEmbedding', 3 qubits)
        """
        if find_spec("pennylane") is None:
            raise InputError("PennyLane must be installed, but is not: `pip install pennylane`.")
        from qenc_cli.encodings.pennylane_circuit import convert

        name = getattr(getattr(function, "func", function), "__name__", "")
        label = label or (name if name.isidentifier() else "pennylane")
        return cls(*convert(function, features, wires, input_range, label), input_range, label)

    @property
    def n_features(self) -> int | None:
        """The length of a row, if the function states it. The circuit may have more parameters."""
        return getattr(self.function, "n_features", None)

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
