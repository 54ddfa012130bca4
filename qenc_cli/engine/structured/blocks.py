"""A noisy circuit as blocks: all that happens in a row on one pair of qubits is one matrix."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.engine.expressions import Formulas, Tape
from qenc_cli.engine.lowering import Primitive
from qenc_cli.engine.transfer import PLANES, fused, widened

# The Pauli coefficients of |0⟩.
ZERO = np.array([1.0, 0, 0, 1])


@dataclass(eq=False)
class Block:
    """`steps` are channels on all its qubits, and rotations whose `angle` is a column."""

    qubits: tuple[int, ...]
    steps: list[Primitive] = field(default_factory=list)

    def extend(self, primitives: Sequence[Primitive]) -> None:
        for step in primitives:
            if step.kind == "channel":
                matrix = widened(step.matrix, step.qubits, self.qubits)
                if self.steps and self.steps[-1].kind == "channel":
                    matrix = matrix @ self.steps.pop().matrix
                self.steps.append(Primitive("channel", self.qubits, matrix=matrix))
            else:
                self.steps.append(step)

    @cached_property
    def norm(self) -> float:
        """At most how much it lengthens a vector. Only relaxation and readout error do."""
        norms = [np.linalg.norm(step.matrix, 2) for step in self.steps if step.kind == "channel"]
        return float(np.prod(norms))

    def matrices(self, angles: Array) -> Array:
        """Each row's Pauli transfer matrix, in Qiskit's order."""
        size = 4 ** len(self.qubits)
        product = np.tile(np.eye(size), (len(angles), 1, 1))
        for step in self.steps:
            if step.kind == "channel":
                product = step.matrix @ product
                continue
            below = size * 4 ** self.qubits.index(step.qubits[0])
            view = product.reshape(len(angles), -1, 4, below)
            a, b = (view[:, :, pauli] for pauli in PLANES[step.kind])
            angle = angles[:, step.angle, None, None]
            cosine = np.cos(angle)
            sine = np.sin(angle)
            a[:], b[:] = cosine * a - sine * b, cosine * b + sine * a
        return product


def blocks(primitives: Sequence[Primitive], tape: Tape) -> tuple[list[Block], Formulas]:
    """With the formulas of their angles. No primitive may have more than two qubits."""
    result: list[Block] = []
    columns: dict[int, int] = {}
    latest: dict[int, Block] = {}
    waiting: dict[int, list[Primitive]] = defaultdict(list)
    for step in fused(primitives, tape):
        first = step.qubits[0]
        if step.kind != "channel":
            waiting[first].append(step._replace(angle=columns.setdefault(step.angle, len(columns))))
        elif len(step.qubits) == 1:
            waiting[first].append(step)
        else:
            second = step.qubits[1]
            if first not in latest or latest[first] is not latest.get(second):
                result.append(Block(step.qubits))
                latest[first] = latest[second] = result[-1]
            latest[first].extend([*waiting.pop(first, ()), *waiting.pop(second, ()), step])
    for qubit, steps in waiting.items():
        if qubit not in latest:
            result.append(Block((qubit,)))
            latest[qubit] = result[-1]
        latest[qubit].extend(steps)
    return result, tape.freeze(list(columns))


def causal_past(primitives: Sequence[Primitive], measured: Sequence[int]) -> list[Primitive]:
    """Channels keep the trace, so one that reaches no measured qubit changes no outcome."""
    reached = set(measured)
    past = []
    for primitive in reversed(primitives):
        if not reached.isdisjoint(primitive.qubits):
            reached.update(primitive.qubits)
            past.append(primitive)
    return past[::-1]


def pauli_weights(factors: Array) -> Array:
    """An observable's values on the outcomes 0 and 1 (the last axis), as a sum of I, X, Y and Z."""
    return factors @ np.array([[1, 0, 0, 1], [1, 0, 0, -1]]) / 2
