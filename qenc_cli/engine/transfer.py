"""Noisy evolution of Pauli coefficients, by sparse real transfer matrices.

A state is the vector of Tr(ρ·P) over Pauli strings P, at two bits a qubit in the order I, X, Y, Z.
Observables evolve backwards through the transposed matrices.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.engine.expressions import Tape
from qenc_cli.engine.fusion import spread
from qenc_cli.engine.lanes import (
    WIDE,
    fma,
    kernel,
    load,
    peek,
    poke,
    splat,
    store,
    width_of,
    workspace,
)
from qenc_cli.engine.lowering import PAULIS, Primitive
from qenc_cli.engine.machine import share

_CX = np.eye(4)[[0, 3, 2, 1]]
# A rotation about an axis turns the first of these Paulis toward the second.
PLANES = {"X": (2, 3), "Y": (3, 1), "Z": (1, 2)}
_IDENTITY = np.eye(4)
_ROUNDING = 1e-15
# Past this, eight rows at once would take gigabytes for each thread.
_MAX_WIDE_SIZE = 4**11


@cache
def pauli_basis(qubits: int) -> Array:
    singles = np.array(list(PAULIS.values()))
    if qubits == 1:
        return singles
    return np.array([np.kron(high, low) for high in singles for low in pauli_basis(qubits - 1)])


@cache
def _unitary_transfer(entries: bytes, qubits: int) -> Array:
    unitary = np.frombuffer(entries, complex).reshape(1 << qubits, -1)
    basis = pauli_basis(qubits)
    return np.einsum("iab,jba->ij", basis, unitary @ basis @ unitary.conj().T).real / len(unitary)


def unitary_transfer(unitary: Array) -> Array:
    """The Pauli transfer matrix of a gate."""
    return _unitary_transfer(np.asarray(unitary, complex).tobytes(), len(unitary).bit_length() - 1)


def _matrix(primitive: Primitive, tape: Tape) -> Array:
    if primitive.kind == "channel":
        diagonal = primitive.matrix.ndim == 1 and len(primitive.qubits) <= 2
        return np.diag(primitive.matrix) if diagonal else primitive.matrix
    if primitive.kind in PLANES:
        (a, b) = PLANES[primitive.kind]
        angle = tape.constants[primitive.angle]
        turn = np.eye(4)
        turn[a, a] = turn[b, b] = math.cos(angle)
        turn[b, a] = math.sin(angle)
        turn[a, b] = -math.sin(angle)
        return turn
    return unitary_transfer(_CX if primitive.kind == "cx" else primitive.matrix)


def widened(matrix: Array, qubits: tuple[int, ...], onto: tuple[int, ...]) -> Array:
    """A matrix on one or two qubits, as one on `onto`."""
    if qubits == onto:
        return matrix
    if len(qubits) == 2:
        return matrix.reshape(4, 4, 4, 4).transpose(1, 0, 3, 2).reshape(16, 16)
    high, low = (_IDENTITY, matrix) if qubits[0] == onto[0] else (matrix, _IDENTITY)
    return (high[:, None, :, None] * low[None, :, None, :]).reshape(16, 16)


def fused(primitives: Sequence[Primitive], tape: Tape) -> list[Primitive]:
    """Fixed neighbours on the same one or two qubits become one channel."""
    steps: dict[int, Primitive] = {}
    latest: dict[int, int] = {}

    def mergeable(index: int | None) -> bool:
        return index in steps and steps[index].kind == "channel" and len(steps[index].qubits) <= 2

    for index, primitive in enumerate(primitives):
        qubits = primitive.qubits
        if primitive.kind in PLANES and tape.reads[primitive.angle]:
            steps[index] = primitive
            latest[qubits[0]] = index
            continue
        matrix = _matrix(primitive, tape)
        before = {latest.get(qubit, -1) for qubit in qubits}
        if len(before) == 1 and mergeable(host := min(before)):
            onto = steps[host].qubits
            merged = widened(matrix, qubits, onto) @ steps[host].matrix
            steps[host] = Primitive("channel", onto, matrix=merged)
            continue
        for earlier in sorted(before):
            if len(qubits) == 2 and mergeable(earlier) and len(steps[earlier].qubits) == 1:
                single = steps.pop(earlier)
                matrix = matrix @ widened(single.matrix, single.qubits, qubits)
        steps[index] = Primitive("channel", qubits, matrix=matrix)
        latest.update(dict.fromkeys(qubits, index))
    return list(steps.values())


class Evolution:
    """Primitives on the qubits of `places`, which gives each its position in the vector."""

    def __init__(
        self, primitives: Sequence[Primitive], tape: Tape, places: dict[int, int], backwards: bool
    ) -> None:
        self.size = 4 ** len(places)
        steps: list[tuple[int, ...]] = []
        lines = [np.empty((0, 2), int)]
        sources = [np.empty(0, int)]
        weights = [np.empty(0)]
        registers: dict[int, int] = {}
        line_count = entry_count = 0
        for primitive in fused(primitives, tape)[:: -1 if backwards else 1]:
            offsets = spread(tuple(places[qubit] for qubit in primitive.qubits), 2)
            free = (self.size - 1) ^ int(offsets[-1])
            if primitive.kind != "channel":
                a, b = offsets[list(PLANES[primitive.kind])][:: -1 if backwards else 1]
                steps.append((free, registers.setdefault(primitive.angle, len(registers)), a, b, 0))
                continue
            matrix = primitive.matrix.T if backwards else primitive.matrix
            nonzero = np.nonzero(abs(matrix) > _ROUNDING)
            ends = entry_count + np.cumsum(np.bincount(nonzero[0], minlength=len(offsets)))
            steps.append((free, -1, line_count, line_count + len(offsets), entry_count))
            lines.append(np.column_stack([offsets, ends]))
            sources.append(offsets[nonzero[-1]])
            weights.append(matrix[nonzero])
            line_count = line_count + len(offsets)
            entry_count = int(ends[-1])
        self.cost = self.size * (len(steps) + 1)
        self._angles = tape.freeze(list(registers))
        self._tables = (
            np.array(steps, np.int64).reshape(-1, 5),
            *(np.concatenate(parts) for parts in (lines, sources, weights)),
        )

    def __call__(self, values: Array, filled: Array, starts: Array, kept: Array) -> Array:
        """For each row and each of `starts` (the entries at `filled`), the entries at `kept`."""
        angles = self._angles(values)
        out = np.empty((len(values) * len(starts), len(kept)))
        wide = len(out) > 2 and self.size <= _MAX_WIDE_SIZE
        tiles = -(-len(out) // (2 * WIDE if wide else 2))

        def run(part: int, parts: int) -> None:
            work = workspace(2 * (self.size + angles.shape[1]) + 5, wide)
            _evolve(work, self.size, *self._tables, angles, filled, starts, kept, out, part, parts)

        share(run, tiles, 2 * len(out) * self.cost)
        return out


@kernel
def _evolve(
    work: Array,
    size: int,
    steps: Array,
    lines: Array,
    sources: Array,
    weights: Array,
    angles: Array,
    filled: Array,
    starts: Array,
    kept: Array,
    out: Array,
    part: int,
    parts: int,
) -> None:
    width = 2 * width_of(work)
    zero = splat(work, 0.0, 0.0)
    for first in range(part * width, len(out), parts * width):
        offset = 2 * angles.shape[1]
        spare = offset + size + 5
        for x in range(offset, offset + size):
            store(work, x, zero)
        for lane in range(width):
            row, start = divmod(min(first + lane, len(out) - 1), len(starts))
            for slot in range(angles.shape[1]):
                poke(work, 2 * slot, lane, math.cos(angles[row, slot]))
                poke(work, 2 * slot + 1, lane, math.sin(angles[row, slot]))
            for i in range(len(filled)):
                poke(work, offset + filled[i], lane, starts[start, i])
        for index in range(len(steps)):
            if steps[index, 1] >= 0:
                _rotate(work, offset, steps[index])
            else:
                _transfer(work, offset, spare, steps[index], lines, sources, weights)
                offset, spare = spare, offset
        for lane in range(min(width, len(out) - first)):
            for i in range(len(kept)):
                out[first + lane, i] = peek(work, offset + kept[i], lane)


@kernel
def _rotate(work: Array, offset: int, step: Array) -> None:
    free = step[0]
    first = offset + step[2]
    second = offset + step[3]
    cosine = load(work, 2 * step[1])
    sine = load(work, 2 * step[1] + 1)
    base = 0
    while True:
        a = load(work, first + base)
        b = load(work, second + base)
        store(work, first + base, cosine * a - sine * b)
        store(work, second + base, cosine * b + sine * a)
        # The next number that has only bits of `free`.
        base = (base - free) & free
        if base == 0:
            return


@kernel
def _transfer(
    work: Array, offset: int, to: int, step: Array, lines: Array, sources: Array, weights: Array
) -> None:
    """Four bases at a time, which hides the latency of each sum; with fewer, they repeat."""
    free = step[0]
    a = 0
    while True:
        b = (a - free) & free
        c = (b - free) & free
        d = (c - free) & free
        entry = step[4]
        for line in range(step[2], step[3]):
            w = x = y = z = splat(work, 0.0, 0.0)
            while entry < lines[line, 1]:
                weight = splat(work, weights[entry], weights[entry])
                source = offset + sources[entry]
                w = fma(weight, load(work, source + a), w)
                x = fma(weight, load(work, source + b), x)
                y = fma(weight, load(work, source + c), y)
                z = fma(weight, load(work, source + d), z)
                entry += 1
            target = to + lines[line, 0]
            store(work, target + a, w)
            store(work, target + b, x)
            store(work, target + c, y)
            store(work, target + d, z)
        a = (d - free) & free
        if a == 0:
            return
