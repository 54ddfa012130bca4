"""Feature maps as rows of integers.

Each repetition has, for each qubit, an optional H and a rotation I, X, Y or Z; and then any set of
ZZ pairs. Every gate has its own features and scale.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations
from math import pi
from typing import Any, NamedTuple

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit

from qenc_cli.arrays import Array, Arrays
from qenc_cli.encodings.base import Encoding, pairs
from qenc_cli.encodings.circuit_files import to_qasm

SCALES = (0.125, 0.25, 0.5, 1.0, pi / 2, 2.0, pi)
_ROTATIONS = (None, "rx", "ry", "rz")
# A ZZ angle is Qiskit's (π − a)(π − b), or the plain product of the higher-order map.
_PRODUCTS = (None, "shifted", "plain")


class Gate(NamedTuple):
    name: str
    qubits: tuple[int, ...]
    features: tuple[int, ...] = ()
    scale: float = 0.0

    def angle(self, x: Any) -> Any:
        """Of features that are columns of numbers, or Qiskit expressions."""
        a, *rest = (self.scale * x[feature] for feature in self.features)
        if not rest:
            return 2 * a
        return 2 * (pi - a) * (pi - rest[0]) if self.name == "shifted" else 2 * a * rest[0]


Design = tuple[Gate, ...]


@dataclass(frozen=True)
class Genome:
    """There is a qubit for each feature. A qubit has four genes, and so has a pair."""

    qubits: int
    reps: int

    @cached_property
    def _pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(self.qubits), 2))

    @cached_property
    def choices(self) -> Array:
        """How many values each gene can take."""
        single = [2, len(_ROTATIONS), self.qubits, len(SCALES)]
        double = [len(_PRODUCTS), self.qubits, self.qubits, len(SCALES)]
        return np.array((single * self.qubits + double * len(self._pairs)) * self.reps)

    def design(self, genes: Array) -> Design:
        """Genes that say the same give equal designs."""
        gates: list[Gate] = []
        for repetition in genes.astype(int).reshape(self.reps, -1, 4).tolist():
            for qubit, (hadamard, rotation, feature, scale) in enumerate(repetition[: self.qubits]):
                if hadamard:
                    gates.append(Gate("h", (qubit,)))
                if name := _ROTATIONS[rotation]:
                    gates.append(Gate(name, (qubit,), (feature,), SCALES[scale]))
            for pair, (product, a, b, scale) in zip(
                self._pairs, repetition[self.qubits :], strict=True
            ):
                if name := _PRODUCTS[product]:
                    gates.append(Gate(name, pair, (min(a, b), max(a, b)), SCALES[scale]))
        return tuple(gates)

    def _regular(
        self, reps: int, hadamard: int, rotation: int, links: Sequence[Any], scale: int
    ) -> Array:
        genes = np.zeros((self.reps, len(self.choices) // self.reps // 4, 4), int)
        genes[:, : self.qubits] = [[0, 0, qubit, scale] for qubit in range(self.qubits)]
        genes[:reps, : self.qubits, :2] = hadamard, rotation
        for position, pair in enumerate(self._pairs, self.qubits):
            genes[:, position] = 0, *pair, scale
            genes[:reps, position, 0] = pair in links or pair[::-1] in links
        return genes.ravel()

    def standard_maps(self) -> dict[str, list[Array]]:
        """Each at every scale. The Z and ZZ maps have Qiskit's two repetitions, if they may."""
        reps = min(2, self.reps)
        shapes: dict[str, tuple[int, int, int, Sequence[Any]]] = {
            "angle": (1, 0, 2, []),
            "z": (reps, 1, 3, []),
        }
        for pattern in ("linear", "circular", "full") if self.qubits > 1 else ():
            shapes[f"zz {pattern}"] = (reps, 1, 3, pairs(pattern, self.qubits))
        return {
            name: [self._regular(*shape, scale) for scale in range(len(SCALES))]
            for name, shape in shapes.items()
        }

    def random(self, rng: np.random.Generator) -> Array:
        """Of any density of gates, and apart from that of pairs, so the start favours neither."""
        genes = rng.integers(self.choices).reshape(self.reps, -1, 4)
        for part, switches in ((genes[:, : self.qubits], 2), (genes[:, self.qubits :], 1)):
            part[..., :switches] *= (rng.random(part.shape[:2]) < rng.random())[..., None]
        return genes.ravel()


def gate_counts(design: Design) -> tuple[int, int]:
    """Local gates and CNOTs; a ZZ pair is an RZ between two CNOTs."""
    return len(design), 2 * sum(len(gate.qubits) == 2 for gate in design)


def _circuit(design: Design, qubits: int, angles: Sequence[Any]) -> QuantumCircuit:
    circuit = QuantumCircuit(qubits)
    angle = iter(angles)
    for gate in design:
        if gate.name == "h":
            circuit.h(*gate.qubits)
        elif len(gate.qubits) == 1:
            getattr(circuit, gate.name)(next(angle), *gate.qubits)
        else:
            circuit.cx(*gate.qubits)
            circuit.rz(next(angle), gate.qubits[1])
            circuit.cx(*gate.qubits)
    return circuit


def _angles(turning: list[Gate], x: Array) -> Array:
    return np.reshape([gate.angle(x.T) for gate in turning], (len(turning), len(x))).T


def as_encoding(design: Design, qubits: int) -> Encoding:
    """With one free parameter a gate, which is quicker to build and compile than expressions."""
    turning = [gate for gate in design if gate.features]
    return Encoding(
        _circuit(design, qubits, ParameterVector("a", len(turning))), partial(_angles, turning)
    )


def as_qasm(design: Design, qubits: int, ranges: Arrays) -> str:
    """A circuit file gets π times each feature's place in its range; this undoes that."""
    inputs = ParameterVector("x", qubits)
    lows = ranges.get("low", np.zeros(qubits)).tolist()
    scales = zip(inputs, lows, ranges.get("span", np.ones(qubits)).tolist(), strict=True)
    features = [low + span / pi * x for x, low, span in scales]
    return to_qasm(
        _circuit(design, qubits, [g.angle(features) for g in design if g.features]), inputs
    )
