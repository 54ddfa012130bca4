"""Lets scikit-learn's searches list Qiskit circuits among their candidates.

After its last fit, a search hands the candidates to `np.array`, which takes a circuit for a
sequence of gate matrices and fails on the first free parameter. No estimator takes part in that
step, so the function that tabulates the candidates is wrapped. Grids without circuits pass through.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from qiskit.circuit import QuantumCircuit
from sklearn.model_selection import _search

_TABULATE = "_yield_masked_array_for_each_param"


def allow_circuits_in_grids() -> None:
    """Wrap the function, if this version of scikit-learn has it."""
    tabulate = getattr(_search, _TABULATE, None)
    if tabulate is None:
        return

    def tabulate_circuits(candidates: Sequence[Mapping[str, Any]]) -> Iterator[tuple[str, Any]]:
        # A string makes the column one of objects, which can then take the circuit.
        stand_ins = [
            {key: "" if isinstance(value, QuantumCircuit) else value for key, value in row.items()}
            for row in candidates
        ]
        for name, column in tabulate(stand_ins):
            for index, row in enumerate(candidates):
                if isinstance(value := row.get(name.removeprefix("param_")), QuantumCircuit):
                    column.data[index] = value
            yield name, column

    setattr(_search, _TABULATE, tabulate_circuits)
