"""What a model may ask about encoded rows, and the circuits with which a device would answer.

A question has a left side, the data's parameters, and a right side, the weights or other data.
Its answer has a value for each left row, right row and observable. Questions only describe; each
backend compiles them in its own way.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit

from qenc_cli.arrays import Array, seed_of
from qenc_cli.execution.observables import AllZero, Correction, Observables, PauliZ

ENCODED = "encoded"


@dataclass(frozen=True, eq=False)
class Experiment:
    """A circuit, the qubits to measure, and what to estimate from their outcomes."""

    circuit: QuantumCircuit
    left: Sequence[Parameter]
    right: Sequence[Parameter]
    measured: Sequence[int]
    observables: Observables


def _copy(circuit: QuantumCircuit, name: str) -> tuple[QuantumCircuit, list[Parameter]]:
    """With parameters of its own, so that it can stand beside any other circuit."""
    fresh = list(ParameterVector(name, circuit.num_parameters))
    return circuit.assign_parameters(fresh), fresh


def _load(circuit: QuantumCircuit, data: QuantumCircuit, qubits: range) -> None:
    circuit.compose(data, qubits, inplace=True)
    circuit.barrier(qubits, label=ENCODED)


@dataclass(frozen=True, eq=False)
class Question(ABC):
    data: QuantumCircuit

    @property
    def width(self) -> int:
        """The qubits that a device needs."""
        return self.data.num_qubits

    @property
    def state_width(self) -> int:
        """The qubits of the states from which the exact answer follows."""
        return self.width

    @property
    def is_of_mixed_states(self) -> bool:
        """Whether a simulated device answers from the noisy states, with a flawless test."""
        return False

    @cached_property
    @abstractmethod
    def experiments(self) -> list[Experiment]:
        """The circuits that a device runs for each pair of a left and a right row."""

    @cached_property
    def preparation(self) -> Experiment:
        """The encoding alone, with nothing measured."""
        data, left = _copy(self.data, "a")
        circuit = QuantumCircuit(data.num_qubits)
        _load(circuit, data, range(data.num_qubits))
        return Experiment(circuit, left, [], [], AllZero())

    @property
    def gates_a_row(self) -> float:
        """About how many passes over a state one left row takes. Fusion halves an encoding's."""
        return len(self.data.data) / 2

    def narrower(self) -> "Question | None":
        """The same question by compute–uncompute, if this is a swap test."""
        return None

    def resolution(self, shots: int) -> float:
        """The least probability or fidelity that this many shots can tell from zero."""
        return 1 / shots

    def summary(self, answer: Array) -> dict[str, float]:
        """Figures of an answer that scores.csv has columns for."""
        return {}


class Trainable(Question):
    """A question whose right side may be weights."""

    @property
    @abstractmethod
    def trained(self) -> list[QuantumCircuit]: ...

    @abstractmethod
    def with_trained(self, circuits: list[QuantumCircuit]) -> Self: ...


@dataclass(frozen=True, eq=False)
class Overlap(Trainable):
    """The fidelity of each data state with each state of `other`, or of the data itself.

    With `mixed`, it is Tr(ρ·σ) of the noisy states.
    """

    other: QuantumCircuit | None
    method: Literal["swap", "inverse"]
    mixed: bool = False

    @property
    def width(self) -> int:
        return 2 * self.data.num_qubits + 1 if self.method == "swap" else self.data.num_qubits

    @property
    def state_width(self) -> int:
        return self.data.num_qubits

    @property
    def is_of_mixed_states(self) -> bool:
        return self.mixed

    @cached_property
    def experiments(self) -> list[Experiment]:
        n = self.data.num_qubits
        data, left = _copy(self.data, "a")
        other, right = _copy(self.data if self.other is None else self.other, "b")
        circuit = QuantumCircuit(self.width)
        if self.method == "inverse":
            _load(circuit, data, range(n))
            circuit.compose(other.inverse(), inplace=True)
            return [Experiment(circuit, left, right, range(n), AllZero())]
        if self.other is None:
            _load(circuit, other, range(1, n + 1))
        else:
            circuit.compose(other, range(1, n + 1), inplace=True)
        _load(circuit, data, range(n + 1, 2 * n + 1))
        circuit.h(0)
        for qubit in range(1, n + 1):
            circuit.cswap(0, qubit, qubit + n)
        circuit.h(0)
        return [Experiment(circuit, left, right, [0], PauliZ())]

    @property
    def trained(self) -> list[QuantumCircuit]:
        return [] if self.other is None else [self.other]

    def with_trained(self, circuits: list[QuantumCircuit]) -> Self:
        return replace(self, other=circuits[0])

    def narrower(self) -> "Overlap | None":
        return replace(self, method="inverse") if self.method == "swap" and not self.mixed else None

    def resolution(self, shots: int) -> float:
        return shots**-0.5 if self.method == "swap" else 1 / shots

    def summary(self, answer: Array) -> dict[str, float]:
        mean = float(answer.mean())
        return {"p_zero": (1 + mean) / 2 if self.method == "swap" else mean}


@dataclass(frozen=True, eq=False)
class Readout(Trainable):
    """The `observables` of the lowest `measured` qubits, after the data and each trained block.

    The data is loaded again before each block, and the blocks share one vector of weights.
    """

    blocks: list[QuantumCircuit]
    observables: Observables
    measured: int

    @property
    def width(self) -> int:
        return self.blocks[0].num_qubits

    def circuit(self, from_start: bool) -> tuple[QuantumCircuit, list[Parameter], list[Parameter]]:
        """With its left and right parameters; unless `from_start`, without the first encoding."""
        data, left = _copy(self.data, "a")
        circuit = QuantumCircuit(self.width)
        for index, block in enumerate(self.blocks):
            if index or from_start:
                _load(circuit, data, range(data.num_qubits))
            circuit.compose(block, inplace=True)
        inputs = set(left)
        return circuit, left, [p for p in circuit.parameters if p not in inputs]

    @cached_property
    def experiments(self) -> list[Experiment]:
        return [Experiment(*self.circuit(from_start=True), range(self.measured), self.observables)]

    @property
    def gates_a_row(self) -> float:
        encoding = len(self.data.data) / 2
        return sum(encoding + len(block.data) for block in self.blocks)

    @property
    def trained(self) -> list[QuantumCircuit]:
        return self.blocks

    def with_trained(self, circuits: list[QuantumCircuit]) -> Self:
        return replace(self, blocks=circuits)


class Bloch(Question):
    """⟨X⟩ of every qubit, then ⟨Y⟩, then ⟨Z⟩. There is no right side."""

    @cached_property
    def experiments(self) -> list[Experiment]:
        qubits = range(self.width)
        data, left = _copy(self.data, "a")
        experiments = []
        for turns in (["h"], ["sdg", "h"], []):
            circuit = QuantumCircuit(self.width)
            _load(circuit, data, qubits)
            for turn in turns:
                getattr(circuit, turn)(qubits)
            experiments.append(Experiment(circuit, left, [], qubits, PauliZ()))
        return experiments


@dataclass(frozen=True)
class Copy:
    """Which of `count` copies of a circuit is meant, and the shots that they have between them."""

    index: int = 0
    count: int = 1
    all_shots: int | None = None


@dataclass(frozen=True, eq=False)
class Request:
    """A question about some rows. With `symmetric`, both sides are the same rows.

    Models state the rows and `rng`. The rest is filled in by the wrappers of a backend: `shots`
    (None for the exact answer), the `sequence` of dynamical decoupling, a readout `correction`,
    the `copy` on the chip, and whether it `is_twirled`.
    """

    question: Question
    left: Array
    right: Array = field(default_factory=lambda: np.empty((1, 0)))
    symmetric: bool = False
    rng: np.random.Generator | None = None
    shots: int | None = None
    sequence: str | None = None
    correction: Correction | None = None
    copy: Copy = field(default_factory=Copy)
    is_twirled: bool = False

    @property
    def seed(self) -> int:
        """Of the trial that asks. Its training and all its scores meet the chip in one state."""
        return seed_of(self.rng) if self.rng else 0
