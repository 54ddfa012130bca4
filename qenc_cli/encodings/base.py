"""What an encoding is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit
from qiskit.circuit.library.n_local.n_local import get_entangler_map

from qenc_cli.arrays import Array
from qenc_cli.config.base import Entanglement
from qenc_cli.engine.program import real_array, require_width
from qenc_cli.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Encoding:
    """A parameterised circuit, and a function from rows of features to rows of its parameters.

    The function's columns follow `circuit.parameters`; without one, the features are the
    parameters. With `input_range`, features are brought into that range first.
    """

    circuit: QuantumCircuit
    function: Callable[[Array], Array] | None = None
    input_range: tuple[float, float] | None = None
    label: str = "custom"

    def values(self, features: Array) -> Array:
        """The circuit's parameters, (rows, parameters), for features of shape (rows, features)."""
        # A copy, since the function may write to its argument.
        rows = np.array(real_array(features, "`X`"))
        values = rows
        if self.function is not None:
            values = real_array(self.function(rows), f"the result of `{self.label}`'s function")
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


def scaled(factor: float) -> Callable[[Array], Array]:
    return partial(np.multiply, factor)


def pairs(entanglement: Entanglement, qubits: int, layer: int = 0) -> list[tuple[int, int]]:
    """The pairs of qubits that interact, in Qiskit's order; only `sca` varies by `layer`."""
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
    """An empty circuit and its inputs; a hopeless width is refused before gates are added."""
    require_width(qubits)
    return QuantumCircuit(qubits), ParameterVector("x", parameters)
