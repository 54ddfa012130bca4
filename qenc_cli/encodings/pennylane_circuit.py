"""A PennyLane function of one row, as a Qiskit circuit and a function from rows to its angles."""

import inspect
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from numbers import Integral
from typing import Any

import numpy as np
import pennylane as qml
from qiskit.circuit import ParameterVector, QuantumCircuit
from qiskit.circuit.library import get_standard_gate_name_mapping

from qenc_cli.arrays import Array, stream
from qenc_cli.encodings.amplitude_tree import tree
from qenc_cli.encodings.pennylane_tracing import AMPLITUDES, GLOBAL_PHASE, Gate, Trace, trace
from qenc_cli.engine.program import require_width
from qenc_cli.errors import InputError

Function = Callable[..., object]
Wires = int | Iterable[Hashable] | None
_AMPLITUDE_TEMPLATES = (qml.StatePrep, qml.MottonenStatePreparation)
# Up to this many rows, checking a broadcast would cost more than it saves.
_FEW_ROWS = 5


@dataclass(frozen=True, eq=False)
class Angles:
    """Maps rows, (rows, features), to the circuit's parameters.

    `constants` has each angle that is fixed in the circuit, and NaN for each that is a parameter.
    """

    function: Function
    n_features: int
    label: str
    gates: list[Gate]
    constants: Array

    def __call__(self, X: Array) -> Array:
        if X.shape[1] != self.n_features:
            raise InputError(
                f"`{self.label}` must get {self.n_features} features, but gets {X.shape[1]}. In a "
                f"study, write `pca: {self.n_features}`, or else change its `features`."
            )
        if len(X) > _FEW_ROWS and (batch := self.broadcast(X, _extremes(X))):
            angles = _matrix(batch, len(X))
        else:
            angles = np.reshape([self.of_row(row) for row in X], (len(X), len(self.constants)))
        is_free = np.isnan(self.constants)
        if (is_wrong := ~np.isfinite(angles).all(axis=1)).any():
            raise InputError(
                f"The angles of `{self.label}` must be finite, but are not for the row "
                f"{_shown(X[is_wrong][0])}. Give it an `input_range` on which they are."
            )
        if not np.allclose(angles[:, ~is_free], self.constants[~is_free], 0, 1e-12):
            raise InputError(
                f"The angles of `{self.label}` must come from the row alone, but one that was "
                "fixed has changed. Make the encoding again."
            )
        return angles[:, is_free]

    def of_row(self, row: Array) -> Array:
        return self.checked(_traced(self.function, row, self.label), row)

    def checked(self, recorded: Trace, row: Array) -> Array:
        """The angles of one row's trace."""
        for index, (usual, gate) in enumerate(zip_longest(self.gates, recorded.gates)):
            if usual != gate:
                raise InputError(
                    f"The gates and wires of `{self.label}` must not depend on the values, since "
                    f"one circuit serves all rows. But gate {index + 1} is {_named(gate)} for the "
                    f"row {_shown(row)}, and {_named(usual)} for another. Let the values set only "
                    "angles: RX(π·x) flips a qubit where x is 1."
                )
        if any(angle.size != 1 for angle in recorded.angles):
            raise InputError(f"`{self.label}` must make one circuit of one row, but makes a batch.")
        return _matrix(recorded, 1)[0]

    def broadcast(self, X: Array, witnesses: list[int]) -> Trace | None:
        """One trace for all rows, if it gives the `witnesses` the angles that they get alone.

        A function of one row may fail on many, or mix them up, as `x / x.max()` does.
        """
        expected = [self.of_row(X[index]) for index in witnesses]
        for transposed in (False, True):
            # The user's code may raise anything.
            with suppress(Exception):
                batch = trace(self.function, X, transposed)
                actual = _matrix(batch, len(X))[witnesses]
                if batch.gates == self.gates and np.allclose(actual, expected, 1e-13, 1e-13, True):
                    return batch
        return None


def _extremes(X: Array) -> list[int]:
    """The rows that a branch on the values, or a maximum over all rows, is likeliest to change."""
    measures = np.array([X.min(axis=1), X.max(axis=1)])
    return sorted({*measures.argmin(axis=1), *measures.argmax(axis=1)})


def _matrix(recorded: Trace, rows: int) -> Array:
    columns = [np.broadcast_to(angle, rows) for angle in recorded.angles]
    return np.reshape(columns, (len(columns), rows)).T


def _shown(row: Array) -> str:
    return np.array2string(row, precision=3, threshold=8, separator=", ")


def _named(gate: Gate | None) -> str:
    return f"`{gate.name}` on wires {list(gate.wires)}" if gate else "missing"


def _traced(function: Function, row: Array, label: str) -> Trace:
    try:
        return trace(function, row)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"`{label}` must take one row of {len(row)} features, but fails on {_shown(row)} with "
            f"{type(error).__name__}: {error}"
        ) from error


def _probes(features: int, input_range: tuple[float, float] | None) -> Array:
    """Made-up rows of the kinds that encodings take: real, two-valued and of unit length."""
    rng = stream(0, "pennylane probes")
    low, high = input_range or (0, 1)
    inside = rng.uniform(low, high, (4, features))
    corners = np.where(np.arange(features) % 2 == [[0], [1]], low, high)
    if input_range:
        return np.vstack([inside, corners])
    units = inside / np.linalg.norm(inside, axis=1, keepdims=True)
    return np.vstack([inside, corners, units, rng.uniform(-7, 7, (4, features))])


def _accepted(function: Function, rows: Array, label: str) -> list[tuple[Array, Trace]]:
    """The rows that the function takes, with their traces. Its domain is not known."""
    accepted = []
    for row in rows:
        with suppress(InputError):
            accepted.append((row, _traced(function, row, label)))
    return accepted or [(rows[0], _traced(function, rows[0], label))]


def _listed(wires: Wires) -> list[Hashable] | None:
    return None if wires is None else list(range(wires) if isinstance(wires, int) else wires)


def _of_one_row(given: Any, features: int, wires: Wires) -> tuple[Function, list[Hashable] | None]:
    """The function that takes just a row, and the order of the wires if anything states it."""
    order = _listed(wires)
    if isinstance(given, qml.QNode):
        return given.func, order or _listed(given.device.wires)
    if isinstance(given, qml.operation.Operator) or not callable(given):
        raise InputError(
            "`function` must be a function of one row or a template's class, such as "
            f"`qml.AngleEmbedding`, but is an object of the class {type(given).__name__}."
        )
    parameter = inspect.signature(given).parameters.get("wires")
    if parameter is None or parameter.default is not parameter.empty:
        return given, order
    template = getattr(given, "func", given)
    is_amplitudes = isinstance(template, type) and issubclass(template, _AMPLITUDE_TEMPLATES)
    order = order or list(range(max(1, (features - 1).bit_length()) if is_amplitudes else features))
    return partial(given, wires=order), order


def _wire_order(recorded: Trace, stated: list[Hashable] | None, label: str) -> list[Hashable]:
    """Unless it is stated, that of a `default.qubit` device with no wires of its own."""
    used = list(dict.fromkeys([*recorded.wires, *(w for g in recorded.gates for w in g.wires)]))
    if stated is None:
        numbers: list[Hashable] = list(range(len(used)))
        return numbers if set(used) == set(numbers) else used
    if len(set(stated)) < len(stated) or not set(used) <= set(stated):
        raise InputError(
            f"`wires` must list each wire of `{label}` once, but is {stated}, and it uses {used}."
        )
    return stated


def _circuit(gates: Sequence[Gate], constants: Array, order: Sequence[Hashable]) -> QuantumCircuit:
    require_width(len(order))
    circuit = QuantumCircuit(len(order))
    # PennyLane's first wire is a state's highest bit, and Qiskit's first qubit is the lowest.
    qubit_of = {wire: qubit for qubit, wire in enumerate(reversed(order))}
    inputs = iter(ParameterVector("x", int(np.isnan(constants).sum())))
    angles: Iterator[Any] = (next(inputs) if np.isnan(c) else c for c in constants.tolist())
    standard = get_standard_gate_name_mapping()
    for name, wires in gates:
        qubits = [qubit_of[wire] for wire in wires]
        if name == GLOBAL_PHASE:
            circuit.global_phase -= next(angles)
        elif name == AMPLITUDES:
            part = tree(len(qubits))
            part.assign_parameters([next(angles) for _ in part.parameters], inplace=True)
            circuit.compose(part, qubits[::-1], inplace=True)
        else:
            gate = standard[name]
            circuit.append(gate.base_class(*(next(angles) for _ in gate.params)), qubits)
    return circuit


def convert(
    given: Function,
    features: int,
    wires: Wires,
    input_range: tuple[float, float] | None,
    label: str,
) -> tuple[QuantumCircuit, Angles]:
    """See `Encoding.from_pennylane`."""
    if not isinstance(features, Integral) or features < 1:
        raise InputError(f"`features` must be a whole number from 1, but is {features!r}.")
    function, stated = _of_one_row(given, features, wires)
    accepted = _accepted(function, _probes(features, input_range), label)
    first_row, first = accepted[0]
    constants = np.full(len(first.angles), np.nan)
    free = Angles(function, features, label, first.gates, constants)
    values = [free.checked(recorded, row) for row, recorded in accepted]
    if not np.array_equal(free.of_row(first_row), values[0], equal_nan=True):
        raise InputError(
            f"`{label}` must give a row the same angles each time, but does not. Draw any random "
            "numbers outside it."
        )
    # Only a broadcast shows that an angle is fixed: max(x − 9, 0) is the same on all probes too.
    rows = np.array([row for row, _ in accepted])
    if batch := free.broadcast(rows, list(range(len(rows)))):
        constants = np.array([np.nan if angle.ndim else angle for angle in batch.angles], float)
    if not np.isnan(constants).any():
        raise InputError(f"Some angle of `{label}` must depend on the row, but none does.")
    circuit = _circuit(first.gates, constants, _wire_order(first, stated, label))
    return circuit, Angles(function, features, label, first.gates, constants)
