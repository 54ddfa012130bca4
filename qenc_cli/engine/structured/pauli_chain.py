"""Noisy states and measurements as chains of Pauli tensors, truncated within a known error.

The circuit is cut as in `engine.noisy`: each row's state runs forward once, and the measurement is
pulled back once for each column. Paulis are scaled by 1/√2, so a chain's length is the operator's
Hilbert–Schmidt norm. That is at most 1 for a state, and about 1 for a projector on one outcome, so
the lengths that truncation discards bound the error of the probability.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.linalg import svd
from threadpoolctl import ThreadpoolController

from qenc_cli.arrays import Array, stream
from qenc_cli.engine.expressions import Tape
from qenc_cli.engine.lowering import Primitive
from qenc_cli.engine.machine import CHUNK_BYTES, chunks
from qenc_cli.engine.noisy import joined, split
from qenc_cli.engine.structured.blocks import ZERO, Block, blocks, pauli_weights
from qenc_cli.engine.structured.chain import MAX_BOND, Unstructured
from qenc_cli.engine.structured.contraction import Shapes, inner_products, multiplications
from qenc_cli.engine.structured.lines import Link, lines
from qenc_cli.engine.structured.noisy_base import Means, NoisyCircuit, WideSimulator

# The share of a chain's length that truncation may discard in all. Noise shortens chains, so where
# the first needs too large a bond, a later one may still keep the probability within `MOST_ERROR`.
TOLERANCES = (1e-5, 1e-3, 3e-2)
MOST_ERROR = 1e-4
# A circuit is taken if a random row stays below this, which leaves room for harder rows.
_MOST_PROBED_BOND = MAX_BOND // 2
_EXCHANGE = np.eye(16).reshape(4, 4, 16).swapaxes(0, 1).reshape(16, 16)
_SWAP = Block((0, 1), [Primitive("channel", (0, 1), matrix=_EXCHANGE)])
_SECONDS_A_STEP = 1e-4
_SECONDS_A_CUBE = 1.5e-9
_SECONDS_A_PRODUCT = 1e-10


class Batch(NamedTuple):
    """Chains padded to the same shapes, with the largest of their lengths and errors."""

    flat: Array
    shapes: Shapes
    length: float
    error: float


def _steps(ordered: Sequence[Block], place: dict[int, int]) -> Iterator[tuple[Block, int]]:
    """Each block with its first site. The nearest that is ready comes next, to save movement."""
    queues: dict[int, list[Block]] = {qubit: [] for qubit in place}
    for block in reversed(ordered):
        for qubit in block.qubits:
            queues[qubit].append(block)

    def ready(qubits: Sequence[int]) -> Iterator[tuple[Block, int]]:
        for block in (queues[qubit][-1] for qubit in qubits if queues[qubit]):
            if all(queues[qubit][-1] is block for qubit in block.qubits):
                yield block, min(place[qubit] for qubit in block.qubits)

    candidates = dict(ready(list(place)))
    site = 0
    while candidates:
        distances = {block: abs(first - site) for block, first in candidates.items()}
        block = min(distances, key=distances.__getitem__)
        site = candidates.pop(block)
        detour = range(site, max(place[qubit] for qubit in block.qubits) - 1)
        yield from ((_SWAP, each) for each in detour)
        yield block, site + len(detour)
        yield from ((_SWAP, each) for each in reversed(detour))
        for qubit in block.qubits:
            queues[qubit].pop()
        candidates.update(ready(block.qubits))


def _move_centre(tensors: list[Array], start: int, stop: int) -> None:
    """All tensors but the centre are isometries, so the centre has the chain's whole length."""
    for site in range(start, stop):
        isometry, rest = _qr(tensors[site].reshape(-1, tensors[site].shape[2]))
        tensors[site] = isometry.reshape(-1, 4, len(rest))
        following = tensors[site + 1]
        tensors[site + 1] = (rest @ following.reshape(len(following), -1)).reshape(len(rest), 4, -1)
    for site in range(start, stop, -1):
        isometry, rest = _qr(tensors[site].reshape(len(tensors[site]), -1).T)
        tensors[site] = isometry.T.reshape(len(rest), 4, -1)
        tensors[site - 1] = tensors[site - 1] @ rest.T


def _qr(matrix: Array) -> tuple[Array, Array]:
    if matrix.shape[1] > 1:
        return np.linalg.qr(matrix)
    length = np.linalg.norm(matrix, axis=0, keepdims=True)
    return matrix / (length.item() or 1.0), length


def _svd(matrix: Array) -> tuple[Array, Array, Array]:
    try:
        return np.linalg.svd(matrix, full_matrices=False)
    # The fast method now and then fails on a matrix with many tiny singular values.
    except np.linalg.LinAlgError:
        return svd(matrix, full_matrices=False, lapack_driver="gesvd")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


class _Evolution:
    def __init__(
        self, primitives: Sequence[Primitive], tape: Tape, place: dict[int, int], backwards: bool
    ) -> None:
        forward, self._angles = blocks(primitives, tape)
        self._place = place
        self._backwards = backwards
        self.steps = list(_steps(forward[::-1] if backwards else forward, place))
        norms = np.array([max(1.0, block.norm) for block, _ in self.steps])
        # How much the later steps can lengthen what each one discards.
        self._growth = norms[::-1].cumprod()[::-1] / norms

    def _matrices(self, block: Block, angles: Array) -> Array:
        """With the first site's index the slower one."""
        matrices = block.matrices(angles)
        if block is not _SWAP and self._place[block.qubits[0]] < self._place[block.qubits[-1]]:
            matrices = matrices.reshape(-1, 4, 4, 4, 4).transpose(0, 2, 1, 4, 3).reshape(-1, 16, 16)
        return matrices.swapaxes(1, 2) if self._backwards else matrices

    def _evolved(
        self, start: Array, matrices: Sequence[Array], tolerance: float, most: int
    ) -> tuple[list[Array], float, float]:
        """One row's tensors, length and error, from a product of the vectors in `start`."""
        lengths = np.linalg.norm(start, axis=1)
        tensors = list((start / lengths[:, None])[:, None, :, None])
        tensors[0] = tensors[0] * lengths.prod()
        centre = 0
        error = 0.0
        for index, ((_, site), matrix) in enumerate(zip(self.steps, matrices, strict=True)):
            is_single = len(matrix) == 4
            target = site if is_single or centre <= site else site + 1
            _move_centre(tensors, centre, target)
            centre = site
            if is_single:
                tensors[site] = matrix @ tensors[site]
                continue
            first, second = tensors[site : site + 2]
            both = first.reshape(-1, len(second)) @ second.reshape(len(second), -1)
            both = (matrix @ both.reshape(len(first), 16, -1)).reshape(4 * len(first), -1)
            u, values, v = _svd(both)
            tails = np.sqrt(np.append((values[::-1] ** 2).cumsum()[::-1], 0))
            allowed = tolerance / len(self.steps) / self._growth[index]
            bond = max(1, int((tails > allowed * min(1, tails[0])).sum()))
            if bond > most:
                raise Unstructured(
                    f"A noisy chain must have a bond dimension of at most {most}, but this one "
                    "needs more. Use fewer `reps`, or fewer features (`pca`)."
                )
            error += tails[bond] * self._growth[index]
            u = u[:, :bond]
            v = v[:bond]
            if index + 1 < len(self.steps) and self.steps[index + 1][1] > site:
                v = values[:bond, None] * v
                centre = site + 1
            else:
                u = u * values[:bond]
            tensors[site] = u.reshape(-1, 4, bond)
            tensors[site + 1] = v.reshape(bond, 4, -1)
        return tensors, float(np.linalg.norm(tensors[centre])), float(error)

    def __call__(
        self, values: Array, start: Array, tolerance: float, most: int = MAX_BOND
    ) -> Batch:
        angles = self._angles(values)
        evolved = []
        for rows in chunks(len(angles), 2048 * len(self.steps)):
            matrices = [self._matrices(block, angles[rows]) for block, _ in self.steps]
            # On a busy machine, threads that wait for each other make these SVDs 30 times slower.
            with _thread_pools().limit(limits=1, user_api="blas"):
                evolved += [
                    self._evolved(start, [each[row] for each in matrices], tolerance, most)
                    for row in range(rows.stop - rows.start)
                ]
        chains, lengths, errors = zip(*evolved, strict=True)
        shapes = np.max([[tensor.shape for tensor in chain] for chain in chains], axis=0)
        sites = []
        for shape, tensors in zip(shapes, zip(*chains, strict=True), strict=True):
            padded = np.zeros((len(chains), *shape))
            for room, tensor in zip(padded, tensors, strict=True):
                room[: len(tensor), :, : tensor.shape[2]] = tensor
            sites.append(padded.reshape(len(chains), -1))
        return Batch(np.hstack(sites), shapes.tolist(), max(lengths), max(errors))


def _bound(first: Batch, second: Batch) -> float:
    return first.error * (second.length + second.error) + first.length * second.error


def _products(first: Batch, second: Batch) -> Means:
    values = inner_products(first.flat, first.shapes, second.flat, second.shapes, squared=False)
    return Means(values, _bound(first, second))


class PauliChain(WideSimulator):
    """For the probability of one outcome of all qubits; with none measured, for Tr(ρ·σ)."""

    name = "chain"

    def __init__(self, circuit: NoisyCircuit) -> None:
        lowered = circuit.lowered
        head, tail, is_entangled = split(
            lowered, (1 << circuit.left) - 1, (1 << circuit.right) - 1 << circuit.left
        )
        if is_entangled:
            raise Unstructured("A chain needs a circuit that can be cut between its two sides.")
        if not circuit.measured:
            head = lowered.primitives
            tail = []
        pairs = {tuple(sorted(each.qubits)) for each in lowered.primitives if len(each.qubits) == 2}
        parts = lines(range(circuit.qubits), [Link(4, pair) for pair in sorted(pairs)])
        place = {qubit: site for site, qubit in enumerate(q for line in parts for q in line)}
        self._circuit = circuit
        self._sites = [place[qubit] for qubit in circuit.measured]
        self._zeros = np.tile(ZERO / sqrt(2), (circuit.qubits, 1))
        self._head = _Evolution(head, lowered.tape, place, backwards=False)
        self._tail = _Evolution(tail, lowered.tape, place, backwards=True)
        self._tolerance, self._probes = self._probe()

    def _probe(self) -> tuple[float, list[Shapes]]:
        """The least tolerance that a random row can meet, and the shapes of its two chains."""
        row = stream(0, "probe").random((1, self._circuit.lowered.tape.inputs))
        sides = [self._head, self._tail] if self._circuit.measured else [self._head]
        for tolerance in TOLERANCES:
            with suppress(Unstructured):
                probes = [side(row, self._zeros, tolerance, _MOST_PROBED_BOND) for side in sides]
                if _bound(probes[0], probes[-1]) > MOST_ERROR:
                    break
                return tolerance, [probe.shapes for probe in probes]
        raise Unstructured(f"A chain must be exact to {MOST_ERROR:g} at a bond that can be held.")

    @cached_property
    def _row_bytes(self) -> int:
        """With room for larger bonds than the probe's, and for the copy that is padded."""
        return 32 * max(int(np.prod(shapes, axis=1).sum()) for shapes in self._probes)

    def seconds(self, rows: int, columns: int) -> float:
        first = self._probes[0]
        second = self._probes[-1]
        seconds = rows * columns * multiplications(first, second) * _SECONDS_A_PRODUCT
        for count, shapes in ((rows, first), (columns, second)):
            cube = np.mean([(4 * shape[0]) ** 3 for shape in shapes]) / 4
            seconds += count * len(self._head.steps) * (_SECONDS_A_STEP + cube * _SECONDS_A_CUBE)
        return float(seconds)

    def _blockwise(self, left: Array, right: Array, evolution: _Evolution, start: Array) -> Means:
        """Each row of `left` run forward, against each row of `right` run by `evolution`."""
        out = np.empty((len(left), len(right)))
        error = 0.0
        for columns in chunks(len(right), self._row_bytes, 16 * CHUNK_BYTES):
            held = evolution(right[columns], start, self._tolerance)
            for rows in chunks(len(left), self._row_bytes, 4 * CHUNK_BYTES):
                block = _products(self._head(left[rows], self._zeros, self._tolerance), held)
                out[rows, columns] = block.values
                error = max(error, block.error)
        return Means(out, error)

    def means(self, left: Array, right: Array, factors: Array, shared: Array) -> Means:
        rows = joined(left, right[:1], shared)
        columns = joined(left[:1], right, shared)
        parts = []
        for product in factors:
            start = np.tile([sqrt(2), 0, 0, 0], (self._circuit.qubits, 1))
            start[self._sites] = sqrt(2) * pauli_weights(product)
            parts.append(self._blockwise(rows, columns, self._tail, start))
        return Means(np.stack([part.values for part in parts], 2), max(p.error for p in parts))

    def state_products(self, left: Array, right: Array) -> Means:
        """Tr(ρ·σ), (left, right). Each row has all the inputs, the shared ones too."""
        return self._blockwise(left, right, self._head, self._zeros)
