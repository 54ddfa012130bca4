"""What a model may ask about encoded rows, and the circuits with which a device would answer.

A question has a left side, the data's parameters, and a right side, the weights or other data.
Its answer has a value for each left row, right row and observable.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit

from qenc_cli.arrays import Array
from qenc_cli.engine.program import Program

ENCODED = "encoded"


@dataclass(frozen=True, eq=False)
class Experiment:
    """A circuit, the qubits to measure, and observables: a row of values for each outcome."""

    circuit: QuantumCircuit
    left: Sequence[Parameter]
    right: Sequence[Parameter]
    measured: Sequence[int]
    observables: Array


def _copy(circuit: QuantumCircuit, name: str) -> tuple[QuantumCircuit, list[Parameter]]:
    """With parameters of its own, so that it can stand beside any other circuit."""
    fresh = list(ParameterVector(name, circuit.num_parameters))
    return circuit.assign_parameters(fresh), fresh


def _load(circuit: QuantumCircuit, data: QuantumCircuit, qubits: range) -> None:
    circuit.compose(data, qubits, inplace=True)
    circuit.barrier(qubits, label=ENCODED)


@dataclass(frozen=True, eq=False)
class Overlap:
    """The fidelity of each data state with each state of `other`, or of the data itself.

    With `mixed`, a simulated device gives Tr(ρ·σ) of the noisy states, with a flawless test.
    """

    data: QuantumCircuit
    other: QuantumCircuit | None
    method: Literal["swap", "inverse"]
    mixed: bool = False

    @property
    def width(self) -> int:
        return 2 * self.data.num_qubits + 1 if self.method == "swap" else self.data.num_qubits

    @cached_property
    def data_program(self) -> Program:
        return Program(self.data)

    @cached_property
    def other_program(self) -> Program:
        if self.other is None:
            return self.data_program
        return Program(self.other, trained=self.other.num_parameters)

    @cached_property
    def experiments(self) -> list[Experiment]:
        n = self.data.num_qubits
        data, left = _copy(self.data, "a")
        other, right = _copy(self.data if self.other is None else self.other, "b")
        circuit = QuantumCircuit(self.width)
        if self.method == "inverse":
            _load(circuit, data, range(n))
            circuit.compose(other.inverse(), inplace=True)
            return [Experiment(circuit, left, right, range(n), np.eye(1, 1 << n))]
        if self.other is None:
            _load(circuit, other, range(1, n + 1))
        else:
            circuit.compose(other, range(1, n + 1), inplace=True)
        _load(circuit, data, range(n + 1, 2 * n + 1))
        circuit.h(0)
        for qubit in range(1, n + 1):
            circuit.cswap(0, qubit, qubit + n)
        circuit.h(0)
        return [Experiment(circuit, left, right, [0], np.array([[1.0, -1.0]]))]

    @cached_property
    def preparation(self) -> Experiment:
        data, left = _copy(self.data, "a")
        circuit = QuantumCircuit(data.num_qubits)
        _load(circuit, data, range(data.num_qubits))
        return Experiment(circuit, left, [], [], np.ones((1, 1)))

    @property
    def trained(self) -> list[QuantumCircuit]:
        return [] if self.other is None else [self.other]

    def with_trained(self, circuits: list[QuantumCircuit]) -> "Overlap":
        return replace(self, other=circuits[0])


@dataclass(frozen=True, eq=False)
class Readout:
    """The probability of each class, after the data and a trained block, repeated for each block.

    The blocks share one vector of weights. `classes` names the class of each outcome of the lowest
    qubits.
    """

    data: QuantumCircuit
    trained: list[QuantumCircuit]
    classes: Array

    @property
    def width(self) -> int:
        return self.trained[0].num_qubits

    @cached_property
    def data_program(self) -> Program:
        return Program(QuantumCircuit(self.width).compose(self.data, range(self.data.num_qubits)))

    def _circuit(self, from_start: bool) -> tuple[QuantumCircuit, list[Parameter], list[Parameter]]:
        data, left = _copy(self.data, "a")
        circuit = QuantumCircuit(self.width)
        for index, block in enumerate(self.trained):
            if index or from_start:
                _load(circuit, data, range(data.num_qubits))
            circuit.compose(block, inplace=True)
        return circuit, left, [p for p in circuit.parameters if p not in set(left)]

    @cached_property
    def rest_program(self) -> Program:
        """All that follows the first encoding. It reads the data only if that is uploaded again."""
        circuit, left, right = self._circuit(from_start=False)
        return Program(circuit, [*left, *right] if len(self.trained) > 1 else right, len(right))

    def rest_values(self, left: Array, weights: Array) -> Array:
        return np.hstack([left, weights]) if len(self.trained) > 1 else weights

    @cached_property
    def members(self) -> Array:
        """Which basis states belong to each class."""
        whole = np.resize(self.classes, 1 << self.width)
        return (whole == np.arange(self.classes.max() + 1)[:, None]).astype(float)

    @cached_property
    def experiments(self) -> list[Experiment]:
        measured = range(len(self.classes).bit_length() - 1)
        observables = self.members[:, : len(self.classes)]
        return [Experiment(*self._circuit(from_start=True), measured, observables)]

    def with_trained(self, circuits: list[QuantumCircuit]) -> "Readout":
        return replace(self, trained=circuits)


@dataclass(frozen=True, eq=False)
class Bloch:
    """⟨X⟩ of every qubit, then ⟨Y⟩, then ⟨Z⟩. There is no right side."""

    data: QuantumCircuit

    @property
    def width(self) -> int:
        return self.data.num_qubits

    @cached_property
    def data_program(self) -> Program:
        return Program(self.data)

    @cached_property
    def experiments(self) -> list[Experiment]:
        qubits = range(self.width)
        signs = np.array(
            [np.resize(np.array([1, -1], np.int8).repeat(1 << q), 1 << self.width) for q in qubits]
        )
        data, left = _copy(self.data, "a")
        experiments = []
        for turns in (["h"], ["sdg", "h"], []):
            circuit = QuantumCircuit(self.width)
            _load(circuit, data, qubits)
            for turn in turns:
                getattr(circuit, turn)(qubits)
            experiments.append(Experiment(circuit, left, [], qubits, signs))
        return experiments


Question = Overlap | Readout | Bloch


@dataclass(frozen=True)
class Sampling:
    """`shots` is None for exact answers, and `sequence` None for no dynamical decoupling."""

    shots: int | None = None
    sequence: str | None = None
    mitigate: bool = False


@dataclass(frozen=True, eq=False)
class Request:
    """With `symmetric`, the two sides are the same rows, and each pair is measured once."""

    question: Question
    left: Array
    right: Array = field(default_factory=lambda: np.empty((1, 0)))
    symmetric: bool = False
    sampling: Sampling = field(default_factory=Sampling)
    rng: np.random.Generator | None = None
