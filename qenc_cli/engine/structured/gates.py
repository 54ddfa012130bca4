"""A circuit's gates in the form that shows which of them commute, and their light cones."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import Parameter, QuantumCircuit

from qenc_cli.arrays import Array
from qenc_cli.engine.expressions import Formulas
from qenc_cli.engine.lowering import Lowered, Primitive, parity_rotations
from qenc_cli.engine.program import checked_values

# What an observable does on a qubit, as it is pulled back through the gates.
_NOTHING, _DIAGONAL, _ANYTHING = range(3)


class Gates:
    """Primitives in which a Z rotation may turn the parity of several qubits.

    A gate's `angle` is a column of `angles(values)`. The global phase is left out.
    """

    def __init__(
        self, circuit: QuantumCircuit, parameters: Sequence[Parameter] | None = None
    ) -> None:
        lowered = Lowered(circuit, list(circuit.parameters if parameters is None else parameters))
        self.qubits = circuit.num_qubits
        self._tape = lowered.tape
        self._columns: dict[int, int] = {}
        self.gates = [
            gate._replace(angle=self._columns.setdefault(gate.angle, len(self._columns)))
            if gate.angle >= 0
            else gate
            for gate in parity_rotations(lowered.primitives)
        ]

    @cached_property
    def _formulas(self) -> Formulas:
        return self._tape.freeze(list(self._columns))

    def check(self) -> None:
        """Raise an `InputError` now if an angle cannot be evaluated."""
        self._tape.freeze([])

    def angles(self, values: ArrayLike) -> Array:
        return self._formulas(checked_values(values, self._tape.inputs))

    def numbers(self, values: ArrayLike) -> Array:
        """The qubits, matrices and angles of all gates, which tell one circuit from another."""
        angles = self.angles(values)
        parts = [angles[:, gate.angle] if gate.angle >= 0 else gate.matrix for gate in self.gates]
        parts += [gate.qubits for gate in self.gates]
        return np.concatenate([[0j], *(part for part in parts if part is not None)], axis=None)

    def pull_back(self, values: Array, slopes: Array) -> Array:
        """The gradient in the parameters, from the gradient in the angles."""
        return self._formulas.pull_back(checked_values(values, self._tape.inputs), slopes)


def light_cone(
    gates: Sequence[Primitive], observed: Iterable[int], is_diagonal: bool
) -> tuple[list[Primitive], list[int]]:
    """The gates and qubits on which observables of the `observed` qubits depend.

    A gate that is diagonal wherever the observable acts commutes with it, and so is left out.
    """
    action = dict.fromkeys(observed, _DIAGONAL if is_diagonal else _ANYTHING)
    cone = []
    for gate in reversed(gates):
        if action.keys().isdisjoint(gate.qubits):
            continue
        before = [action.get(qubit, _NOTHING) for qubit in gate.qubits]
        if gate.kind == "Z":
            if _ANYTHING not in before:
                continue
            after = [max(each, _DIAGONAL) for each in before]
        elif gate.kind == "cx":
            if before == [_DIAGONAL, _NOTHING]:
                continue
            after = [max(before[0], _DIAGONAL), max(before)]
        else:
            after = [_ANYTHING] * len(before)
        action.update(zip(gate.qubits, after, strict=True))
        cone.append(gate)
    return cone[::-1], sorted(action)
