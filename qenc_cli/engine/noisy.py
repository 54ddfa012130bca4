"""Exact outcomes of a noisy circuit, for every pair of a left and a right row of parameters.

The circuit is cut in two. The head holds all that the left parameters need, and is run forward on
its own qubits. The measurement is pulled back through the tail. Unless a right parameter reaches
into the head, a pair then costs one dot product instead of one simulation.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import inf

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit

from qenc_cli.arrays import Array
from qenc_cli.engine.fusion import spread
from qenc_cli.engine.lowering import Lowered, Primitive
from qenc_cli.engine.machine import CHUNK_BYTES, chunks, require_memory
from qenc_cli.engine.transfer import Evolution
from qenc_cli.errors import InputError

MAX_NOISY_QUBITS = 12
# Up to this width, density matrices are so cheap that no structure is looked for.
NARROW_NOISY_QUBITS = 10
_PREPARE_ZERO = np.outer([1.0, 0, 0, 1], [1.0, 0, 0, 0])
# BLAS does about this many dot products of a vector in the time of one pass over it.
_DOTS_A_PASS = 20
_MOST_PULLED_BYTES = 16 * CHUNK_BYTES


def require_noisy_width(qubits: int) -> None:
    if qubits > MAX_NOISY_QUBITS:
        raise InputError(
            f"A density matrix must have at most {MAX_NOISY_QUBITS} qubits, but this one needs "
            f"{qubits}. Encode the rows on fewer qubits."
        )


def _z_strings(places: Sequence[int]) -> Array:
    """The indexes of the Pauli strings that have I or Z at `places`, and I elsewhere."""
    return 3 * spread(tuple(2 * place for place in places), 1)


def _z_coefficients(observables: Array) -> Array:
    """Functions of the measured bits, as sums of Z strings."""
    bits = observables.shape[1].bit_length() - 1
    table = observables.reshape(-1, *[2] * bits)
    for axis in range(1, bits + 1):
        zero = table.take(0, axis)
        one = table.take(1, axis)
        table = np.stack([zero + one, zero - one], axis) / 2
    return table.reshape(observables.shape)


def split(
    lowered: Lowered, leading: int, trailing: int
) -> tuple[list[Primitive], list[Primitive], bool]:
    """The head that the columns in the bit set `leading` need, and the tail that is left.

    Last comes whether the head also reads a `trailing` column.
    """
    head: list[Primitive] = []
    tail: list[Primitive] = []
    needed: set[int] = set()
    is_entangled = False
    for primitive in reversed(lowered.primitives):
        reads = lowered.tape.reads[primitive.angle] if primitive.angle >= 0 else 0
        if reads & leading or needed.intersection(primitive.qubits):
            needed.update(primitive.qubits)
            is_entangled |= bool(reads & trailing)
            head.append(primitive)
        else:
            tail.append(primitive)
    return head[::-1], tail[::-1], is_entangled


class _Cut:
    """A `split` circuit, whose head runs on its own qubits alone."""

    def __init__(self, lowered: Lowered, qubits: int, leading: int, trailing: int) -> None:
        self._tape = lowered.tape
        self._head, tail, self.entangled = split(lowered, leading, trailing)
        needed = {qubit for primitive in self._head for qubit in primitive.qubits}
        rest = [qubit for qubit in range(qubits) if qubit not in needed]
        zeros = [Primitive("channel", (qubit,), matrix=_PREPARE_ZERO) for qubit in rest]
        self.places = {qubit: place for place, qubit in enumerate([*sorted(needed), *rest])}
        self.width = len(needed)
        self._tail = zeros[::-1] + tail

    def cost(self, rows: int, columns: int, observables: int) -> float:
        if 8 * observables * 4**self.width > _MOST_PULLED_BYTES:
            return inf
        heads = rows * (columns if self.entangled else 1) * len(self._head)
        dots = rows * columns * observables / _DOTS_A_PASS
        tails = columns * observables * len(self._tail)
        return (heads + dots) * 4**self.width + tails * 4 ** len(self.places)

    @cached_property
    def head(self) -> Evolution:
        places = {qubit: place for qubit, place in self.places.items() if place < self.width}
        return Evolution(self._head, self._tape, places, backwards=False)

    @cached_property
    def tail(self) -> Evolution:
        return Evolution(self._tail, self._tape, self.places, backwards=True)


class NoisyProgram:
    """A circuit with `Channel`s. Parameters in `shared` take the same values for every pair."""

    def __init__(
        self,
        circuit: QuantumCircuit,
        measured: Sequence[int],
        left: Sequence[Parameter],
        right: Sequence[Parameter] = (),
        shared: Sequence[Parameter] = (),
    ) -> None:
        require_noisy_width(circuit.num_qubits)
        self._qubits = circuit.num_qubits
        self._measured = measured
        self._lowered = Lowered(circuit, [*left, *right, *shared])
        self._left = len(left)
        self._right = len(right)
        lefts = (1 << len(left)) - 1
        rights = (1 << len(right)) - 1 << len(left)
        self._cuts = [
            _Cut(self._lowered, self._qubits, *sides)
            for sides in ((lefts, rights), (rights, lefts))
        ]

    @cached_property
    def _whole(self) -> Evolution:
        places = {qubit: qubit for qubit in range(self._qubits)}
        return Evolution(self._lowered.primitives, self._lowered.tape, places, backwards=False)

    def _from_zero(self, evolution: Evolution, values: Array, kept: Array) -> Array:
        filled = _z_strings(range((evolution.size.bit_length() - 1) // 2))
        return evolution(values, filled, np.ones((1, len(filled))), kept)

    def state_vectors(self, left: Array, shared: Array) -> Array:
        """Tr(ρ·P)/√2ⁿ for every Pauli string P, in a circuit with no right parameters."""
        require_memory(8 * len(left) * self._whole.size, f"The mixed states of {len(left):,} rows")
        values = joined(left, np.empty((1, 0)), shared)
        vectors = self._from_zero(self._whole, values, np.arange(self._whole.size))
        return vectors / 2 ** (self._qubits / 2)

    def expectations(self, left: Array, right: Array, observables: Array, shared: Array) -> Array:
        """The mean of each observable, a value for each outcome: (left, right, observables)."""
        shape = (len(left), len(right), len(observables))
        require_memory(8 * np.prod(shape, dtype=float), f"{len(left):,} × {len(right):,} circuits")
        out = np.empty(shape)
        weights = _z_coefficients(observables)
        costs = [self._cuts[0].cost(*shape), self._cuts[1].cost(shape[1], shape[0], shape[2])]
        if min(costs) < shape[0] * shape[1] * len(self._lowered.primitives) * 4**self._qubits:
            flipped = costs[1] < costs[0]
            view = out.transpose(1, 0, 2) if flipped else out
            for rows, columns, block in self._split(flipped, left, right, shared, weights):
                view[rows, columns] = block
            return out
        kept = _z_strings(self._measured)
        for part in chunks(len(left), 8 * len(right) * (len(kept) + self._left + self._right)):
            ends = self._from_zero(self._whole, joined(left[part], right, shared), kept)
            out[part] = (ends @ weights.T).reshape(-1, *shape[1:])
        return out

    def _split(
        self, flipped: bool, left: Array, right: Array, shared: Array, weights: Array
    ) -> Iterator[tuple[slice, slice, Array]]:
        cut = self._cuts[flipped]
        leading, trailing = (right, left) if flipped else (left, right)
        kept = np.arange(cut.head.size)
        filled = _z_strings([cut.places[q] for q in self._measured])

        def values(first: Array, second: Array) -> Array:
            return joined(*((second, first) if flipped else (first, second)), shared)

        for columns in chunks(len(trailing), 8 * len(kept) * len(weights), _MOST_PULLED_BYTES):
            pulled = cut.tail(values(leading[:1], trailing[columns]), filled, weights, kept)
            # A head that no trailing parameter reaches is the same for every column.
            step = 1 if cut.entangled else columns.stop - columns.start
            for start in range(columns.start, columns.stop, step):
                offset = (start - columns.start) * len(weights)
                ends = pulled[offset : offset + step * len(weights)]
                for rows in chunks(len(leading), 8 * len(kept), 2 * CHUNK_BYTES):
                    pair = values(leading[rows], trailing[start : start + 1])
                    block = self._from_zero(cut.head, pair, kept) @ ends.T
                    yield rows, slice(start, start + step), block.reshape(-1, step, len(weights))


def joined(left: Array, right: Array, shared: Array) -> Array:
    """All parameter values of each pair, the right row changing fastest."""
    out = np.empty((len(left), len(right), left.shape[1] + right.shape[1] + len(shared)))
    out[..., : left.shape[1]] = left[:, None]
    out[..., left.shape[1] : left.shape[1] + right.shape[1]] = right
    out[..., left.shape[1] + right.shape[1] :] = shared
    return out.reshape(len(left) * len(right), out.shape[2])
