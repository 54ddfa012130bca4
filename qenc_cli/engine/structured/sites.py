"""The tensors of a matrix product state, straight from the gates and with no truncation.

Each gate on several qubits is a short sum of products of one-qubit matrices. The index of that sum
is a link, and a bond is all the links that cross a cut. A qubit's tensor then follows from its own
gates alone, for all rows at once.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from math import prod
from typing import NamedTuple

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit
from scipy.sparse import csr_array

from qenc_cli.arrays import Array
from qenc_cli.engine.lowering import PAULIS, Primitive
from qenc_cli.engine.program import Program
from qenc_cli.engine.structured.lines import Link

_I, _X, _Z = (PAULIS[name] for name in "IXZ")
_PROJECTORS = np.array([(_I + _Z) / 2, (_I - _Z) / 2])


class Linked(NamedTuple):
    """A gate with the number of its link, if it has one, and the qubit that leads that link."""

    gate: Primitive
    link: int | None = None
    lead: int = -1


def linked(gates: Sequence[Primitive]) -> tuple[list[Linked], list[Link]]:
    """A qubit's bit lasts while its gates are diagonal, and all that it controls share a link."""
    era: Counter[int] = Counter()
    bits = []
    for gate in gates:
        era.update(gate.turned)
        bits.append([(qubit, era[qubit]) for qubit in gate.qubits])
    partners = Counter(bit for pair in bits if len(pair) == 2 for bit in pair)
    numbers: dict[object, int] = {}
    sizes: dict[int, int] = {}
    members: dict[int, set[int]] = defaultdict(set)
    result = []
    for index, (gate, its_bits) in enumerate(zip(gates, bits, strict=True)):
        if len(its_bits) == 1:
            result.append(Linked(gate))
            continue
        is_controlled = len(its_bits) == 2 and gate.kind != "fixed"
        lead = max(its_bits, key=partners.__getitem__) if gate.kind == "Z" else its_bits[0]
        number = numbers.setdefault(lead if is_controlled else index, len(numbers))
        sizes[number] = 4 ** (len(its_bits) - 1) if gate.kind == "fixed" else 2
        members[number].update(gate.qubits)
        result.append(Linked(gate, number, lead[0]))
    return result, [Link(size, sorted(members[number])) for number, size in sizes.items()]


def _terms(item: Linked, qubit: int) -> tuple[Array, Array | None]:
    """The gate's matrix on a qubit for each value of its link: cos(θ/2)·first + sin(θ/2)·second."""
    gate = item.gate
    if item.link is None:
        if gate.kind == "fixed":
            return gate.matrix[None], None
        return _I[None], -1j * PAULIS[gate.kind][None]
    if gate.kind == "fixed":
        # The lead gets a 2 × 2 block of the matrix, and the others say which block that is.
        half = len(gate.matrix) // 2
        if qubit == item.lead:
            return gate.matrix.reshape(half, 2, half, 2).swapaxes(1, 2).reshape(-1, 2, 2), None
        row, column = np.indices((half, half)).reshape(2, -1) >> gate.qubits.index(qubit) - 1 & 1
        return _I[row, :, None] * _I[column, None], None
    if len(gate.qubits) > 2:
        if qubit == item.lead:
            return np.array([_I, 0 * _I]), np.array([0 * _Z, -1j * _Z])
        return np.array([_I, _Z]), None
    if qubit == item.lead:
        return _PROJECTORS, None
    if gate.kind == "cx":
        return np.array([_I, _X]), None
    return np.array([_I, _I]), np.array([-1j * _Z, 1j * _Z])


def _applied(matrix: Array, vector: Array) -> Array:
    return matrix[:, 0] * vector[0] + matrix[:, 1] * vector[1]


class Wire:
    """One qubit of a chain. `left` and `right` give the size of each link in those bonds."""

    def __init__(
        self, qubit: int, gates: Sequence[Linked], left: dict[int, int], right: dict[int, int]
    ) -> None:
        self.qubits = [qubit]
        self.shape = (prod(left.values()), 2, prod(right.values()))
        self._gates = gates
        self._left = left
        self._right = right
        self._sizes = left | right
        # The qubit's vector has an axis for each of these links, and then one for the rows.
        self._links = sorted({item.link for item in gates if item.link is not None})
        self._axes = (2, *(self._sizes[link] for link in self._links))
        self.work = len(gates) * prod(self._axes) + prod(self.shape)

    @cached_property
    def _steps(self) -> list[tuple[Array, Array | None, int]]:
        steps = []
        for item in self._gates:
            axes = [self._sizes[link] if link == item.link else 1 for link in self._links]
            first, second = _terms(item, self.qubits[0])
            first = first.transpose(1, 2, 0).reshape(2, 2, *axes, 1)
            if second is not None:
                second = second.transpose(1, 2, 0).reshape(first.shape)
            steps.append((first, second, item.gate.angle))
        return steps

    @cached_property
    def _embedding(self) -> csr_array:
        """From the qubit's vector to its tensor. A link that only passes by keeps its value."""
        grid = np.indices((2, *self._sizes.values())).reshape(len(self._sizes) + 1, -1)
        value = dict(zip(self._sizes, grid[1:], strict=True))
        left, right = ([value[link] for link in side] for side in (self._left, self._right))
        shape = (*self._left.values(), 2, *self._right.values())
        entries = np.ravel_multi_index((*left, grid[0], *right), shape)
        sources = np.ravel_multi_index((grid[0], *map(value.__getitem__, self._links)), self._axes)
        return csr_array(
            (np.ones(len(entries)), (entries, sources)), shape=(prod(shape), prod(self._axes))
        )

    def _history(self, angles: Array) -> Iterator[tuple[Array, Array]]:
        """Each gate's matrix, and the vector that it leaves."""
        vector = _I[0].reshape(2, *[1] * len(self._axes))
        yield _I, vector
        for first, second, column in self._steps:
            matrix = first
            if second is not None:
                half = angles[:, column] / 2
                matrix = np.cos(half) * first + np.sin(half) * second
            vector = _applied(matrix, vector)
            yield matrix, vector

    def tensor(self, angles: Array) -> Array:
        """(rows, left bond, 2, right bond)."""
        *_, (_, vector) = self._history(angles)
        flat = np.broadcast_to(vector, (*self._axes, len(angles))).reshape(-1, len(angles))
        return (self._embedding @ flat).T.reshape(-1, *self.shape)

    def add_slopes(self, angles: Array, dual: Array, slopes: Array) -> None:
        """`dual` is a loss's derivative in the tensor's conjugate."""
        rows = len(angles)
        history = list(self._history(angles))
        back = (self._embedding.T @ dual.reshape(rows, -1).T).reshape(*self._axes, rows).conj()
        for index, (first, second, column) in reversed(list(enumerate(self._steps))):
            if second is not None:
                half = angles[:, column] / 2
                turned = _applied(np.cos(half) * second - np.sin(half) * first, history[index][1])
                slopes[:, column] += (back * turned).real.reshape(-1, rows).sum(axis=0)
            back = _applied(history[index + 1][0].swapaxes(0, 1), back)
            # Earlier gates are the same for every value of a link that this one opened.
            earlier = history[index][1].shape[:-1]
            if opened := [axis for axis, size in enumerate(earlier) if size < back.shape[axis]]:
                back = back.sum(axis=tuple(opened), keepdims=True)


class Factor:
    """Qubits that are linked to no others, as one dense state between two bonds of size 1."""

    def __init__(self, qubits: Sequence[int], gates: Sequence[Primitive]) -> None:
        self.qubits = list(qubits)
        self.shape = (1, 1 << len(qubits), 1)
        # The compiled kernels are about this much faster than NumPy.
        self.work = (len(gates) + 8) * self.shape[1] // 16
        self._gates = gates
        self._columns = [gate.angle for gate in gates if gate.angle >= 0]

    @cached_property
    def _program(self) -> Program:
        described = tuple(
            (
                gate.kind,
                tuple(map(self.qubits.index, gate.qubits)),
                np.asarray(gate.matrix, complex).tobytes() if gate.kind == "fixed" else b"",
            )
            for gate in self._gates
        )
        return _dense_program(len(self.qubits), described)

    def tensor(self, angles: Array) -> Array:
        return self._program.states(angles[:, self._columns])[:, None, :, None]

    def add_slopes(self, angles: Array, dual: Array, slopes: Array) -> None:
        values = angles[:, self._columns]
        states = self._program.states(values)
        duals = np.ascontiguousarray(dual.reshape(states.shape))
        np.add.at(slopes.T, self._columns, self._program.gradients(values, states, duals).T)


@lru_cache(256)
def _dense_program(qubits: int, gates: tuple[tuple[str, tuple[int, ...], bytes], ...]) -> Program:
    """With an input for each rotation, so that factors of the same form share it."""
    circuit = QuantumCircuit(qubits)
    angles = ParameterVector("angle", sum(kind in PAULIS for kind, _, _ in gates))
    unused = iter(angles)
    for kind, wires, entries in gates:
        if kind == "cx":
            circuit.cx(*wires)
        elif kind == "fixed":
            circuit.unitary(np.frombuffer(entries, complex).reshape(1 << len(wires), -1), wires)
        else:
            for wire in wires[:-1]:
                circuit.cx(wire, wires[-1])
            getattr(circuit, f"r{kind.lower()}")(next(unused), wires[-1])
            for wire in wires[:-1]:
                circuit.cx(wire, wires[-1])
    return Program(circuit, list(angles), trained=len(angles))
