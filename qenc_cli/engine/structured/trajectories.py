"""Noisy outcomes of a dense circuit, averaged over pure states that take each channel at random.

Four trajectories run at a time, in SIMD lanes. The steps of a block multiply into one matrix for
each lane, so the state is passed over once a block, and again only when a channel may jump.
"""

import hashlib
import math
from collections.abc import Sequence

import numpy as np

from qenc_cli.arrays import Array, stream
from qenc_cli.engine.kernels import pair
from qenc_cli.engine.lanes import (
    WIDE,
    cmul,
    conj,
    inlined,
    kernel,
    load,
    peek,
    poke,
    splat,
    store,
    workspace,
)
from qenc_cli.engine.lowering import PAULIS, Primitive
from qenc_cli.engine.machine import share
from qenc_cli.engine.noisy import joined
from qenc_cli.engine.structured.blocks import blocks, causal_past, pauli_weights
from qenc_cli.engine.structured.chain import Unstructured
from qenc_cli.engine.structured.noisy_base import Means, NoisyCircuit, WideSimulator
from qenc_cli.engine.transfer import pauli_basis, widened

MAX_QUBITS = 20
TRAJECTORIES = 512
STANDARD_ERRORS = 3
_SECONDS_AN_AMPLITUDE = 1.2e-9
# Where the work array has the block's matrix so far, the next step's, and a spare or density one.
_PENDING, _STEP, _SPARE, _STATE = range(0, 64, 16)


def _kraus(transfer: Array) -> Array:
    """A two-qubit channel's operators, the likeliest first."""
    basis = pauli_basis(2).reshape(16, 16)
    superoperator = basis.T @ transfer @ basis.conj() / 4
    values, vectors = np.linalg.eigh(superoperator.reshape([4] * 4).swapaxes(1, 2).reshape(16, 16))
    kept = np.flatnonzero(values > 1e-13)[::-1]
    return (vectors[:, kept] * np.sqrt(values[kept])).T.reshape(-1, 4, 4)


def _without_readout(
    primitives: Sequence[Primitive], measured: Sequence[int]
) -> tuple[list[Primitive], Array]:
    """Last channels that keep observables diagonal act on those, exactly, and are not sampled."""
    pulled = {qubit: np.eye(4) for qubit in measured}
    open_qubits = set(measured)
    rest = []
    for primitive in reversed(primitives):
        qubit = primitive.qubits[0]
        is_last = qubit in open_qubits and primitive.kind == "channel"
        if is_last and primitive.matrix.shape == (4, 4) and not primitive.matrix[::3, 1:3].any():
            pulled[qubit] = pulled[qubit] @ primitive.matrix
        else:
            open_qubits.difference_update(primitive.qubits)
            rest.append(primitive)
    return rest[::-1], np.array(list(pulled.values()))


class Trajectories(WideSimulator):
    """Its `error` is three standard errors, and so is no strict bound."""

    name = "trajectories"

    def __init__(self, circuit: NoisyCircuit, count: int = TRAJECTORIES) -> None:
        if circuit.qubits > MAX_QUBITS:
            raise Unstructured(f"Trajectories must have at most {MAX_QUBITS} qubits.")
        self._circuit = circuit
        self._tiles = -(-count // WIDE)
        past = causal_past(circuit.lowered.primitives, circuit.measured)
        sampled, self._readout = _without_readout(past, circuit.measured)
        fused, self._angles = blocks(sampled, circuit.lowered.tape)
        self._passes = len(fused) + 8
        # A step is the strides of its qubits, its angle's column or −1, and its operators' range.
        steps = []
        operators: list[Array] = []
        floors = []
        for block in fused:
            qubits = (*block.qubits, int(block.qubits[0] == 0))[:2]
            for step in block.steps:
                if step.kind == "channel":
                    matrices = _kraus(widened(step.matrix, step.qubits, qubits))
                else:
                    factors = [PAULIS[step.kind if q in step.qubits else "I"] for q in qubits]
                    matrices = np.array([np.eye(4), -1j * np.kron(factors[1], factors[0])])
                span = (len(operators), len(operators) + len(matrices))
                steps.append((1 << qubits[0], 1 << qubits[1], step.angle, *span))
                operators.extend(matrices)
                # Whatever the state, the first operator is at least this likely.
                floors.append(np.linalg.svd(matrices[0], compute_uv=False)[-1] ** 2)
        table = np.array(operators, complex).reshape(-1, 4, 4)
        effects = table.conj().swapaxes(1, 2) @ table
        self._tables = (
            np.array(steps, np.int64).reshape(-1, 5),
            np.array(floors),
            table.reshape(-1, 16),
            effects.reshape(-1, 16),
        )

    def seconds(self, rows: int, columns: int) -> float:
        amplitudes = WIDE * self._tiles * self._passes << self._circuit.qubits
        return rows * columns * amplitudes * _SECONDS_AN_AMPLITUDE

    def means(self, left: Array, right: Array, factors: Array, shared: Array) -> Means:
        weights = np.einsum("tqi,qij->tqj", pauli_weights(factors), self._readout)
        diagonals = np.ones((len(factors), self._circuit.qubits, 2), factors.dtype)
        diagonals[:, list(self._circuit.measured)] = weights[..., ::3] @ [[1, 1], [1, -1]]
        out = np.empty((len(left), len(right), len(factors)), factors.dtype)
        error = 0.0
        for row in range(len(left)):
            for column, angles in enumerate(self._angles(joined(left[[row]], right, shared))):
                samples = self._samples(angles, diagonals)
                out[row, column] = samples.mean(axis=0)
                spread = samples.std(axis=0, ddof=1).max() / math.sqrt(len(samples))
                error = max(error, STANDARD_ERRORS * float(spread))
        return Means(out, error)

    def _samples(self, angles: Array, diagonals: Array) -> Array:
        """(trajectories, products). The draws depend on the circuit's angles alone."""
        size = 1 << self._circuit.qubits
        rng = stream(0, "trajectories", hashlib.sha256(angles.round(9).tobytes()).hexdigest())
        draws = rng.random((self._tiles, len(self._tables[0]), WIDE))
        samples = np.empty((self._tiles, WIDE, len(diagonals)), diagonals.dtype)
        # Each product is the outer product of a table for the high qubits and one for the low.
        halves = []
        for half in np.array_split(diagonals, 2, axis=1):
            table = np.ones((1, len(diagonals)))
            for diagonal in half.transpose(1, 2, 0):
                table = (diagonal[:, None] * table).reshape(-1, len(diagonals))
            halves.append(table)
        low, high = halves

        def run(part: int, parts: int) -> None:
            work = workspace(_STATE + size, wide=True)
            weights = np.empty((WIDE, size))
            for tile in range(part, self._tiles, parts):
                _evolve(work, *self._tables, angles, draws[tile], weights)
                totals = (weights.reshape(WIDE, len(high), -1) @ low * high).sum(axis=1)
                samples[tile] = totals / weights.sum(axis=1, keepdims=True)

        share(run, self._tiles, self._tiles * WIDE * size * self._passes)
        return samples.reshape(-1, len(diagonals))


@inlined
def _apply(work: Array, matrix: int, x: int, first: int, second: int) -> None:
    """To the four values at `x` plus none, either and both of the strides."""
    a = load(work, x)
    b = load(work, x + first)
    c = load(work, x + second)
    d = load(work, x + first + second)
    for i in range(4):
        row = matrix + 4 * i
        low = cmul(load(work, row), a) + cmul(load(work, row + 1), b)
        high = cmul(load(work, row + 2), c) + cmul(load(work, row + 3), d)
        store(work, x + (i & 1) * first + (i >> 1) * second, low + high)


@kernel
def _flush(work: Array, size: int, first: int, second: int) -> None:
    """Apply the pending matrix, and make it the identity."""
    for index in range(size >> 2):
        x = pair(pair(index, min(first, second)), max(first, second))
        _apply(work, _PENDING, _STATE + x, first, second)
    for entry in range(16):
        store(work, _PENDING + entry, splat(work, 1.0 if entry % 5 == 0 else 0.0, 0.0))


@kernel
def _density(work: Array, size: int, first: int, second: int) -> None:
    """The pair's reduced density matrix, on and above the diagonal."""
    for entry in range(16):
        store(work, _SPARE + entry, splat(work, 0.0, 0.0))
    for index in range(size >> 2):
        x = _STATE + pair(pair(index, min(first, second)), max(first, second))
        for i in range(4):
            ket = load(work, x + (i & 1) * first + (i >> 1) * second)
            for j in range(i, 4):
                bra = conj(load(work, x + (j & 1) * first + (j >> 1) * second))
                store(work, _SPARE + 4 * i + j, load(work, _SPARE + 4 * i + j) + cmul(ket, bra))


@kernel
def _chosen(work: Array, lane: int, effects: Array, draw: float) -> tuple[int, float]:
    """The operator that the draw falls on, and the squared length that it leaves."""
    trace = 0.0
    for i in range(4):
        trace += peek(work, _SPARE + 5 * i, lane)
    total = 0.0
    chosen = (0, trace)
    for index in range(len(effects)):
        weight = 0.0
        for i in range(4):
            for j in range(i, 4):
                entry = effects[index, 4 * i + j]
                term = entry.real * peek(work, _SPARE + 4 * i + j, lane)
                term += entry.imag * peek(work, _SPARE + 4 * i + j, WIDE + lane)
                weight += term if i == j else 2 * term
        if weight > 1e-15 * trace and total <= draw * trace:
            chosen = (index, weight)
        total += weight
    return chosen


@kernel
def _evolve(
    work: Array,
    steps: Array,
    floors: Array,
    operators: Array,
    effects: Array,
    angles: Array,
    draws: Array,
    weights: Array,
) -> None:
    """Each lane's squared amplitudes, which are not normalised."""
    size = weights.shape[1]
    for x in range(size):
        store(work, _STATE + x, splat(work, 1.0 if x == 0 else 0.0, 0.0))
    # With no amplitudes, this only starts the pending matrix.
    _flush(work, size & 0, size, size)
    for index in range(len(steps)):
        first = steps[index, 0]
        second = steps[index, 1]
        column = steps[index, 2]
        start = steps[index, 3]
        may_jump = False
        for lane in range(WIDE):
            may_jump |= column < 0 and draws[index, lane] >= floors[index]
        if may_jump:
            _flush(work, size, first, second)
            _density(work, size, first, second)
        for lane in range(WIDE):
            operator = start
            cosine = 1.0
            sine = 0.0
            if column >= 0:
                cosine = math.cos(angles[column] / 2)
                sine = math.sin(angles[column] / 2)
            elif may_jump:
                its_effects = effects[start : steps[index, 4]]
                offset, weight = _chosen(work, lane, its_effects, draws[index, lane])
                operator = start + offset
                cosine = 1 / math.sqrt(weight)
            for entry in range(16):
                value = cosine * operators[operator, entry]
                if column >= 0:
                    value += sine * operators[operator + 1, entry]
                poke(work, _STEP + entry, lane, value.real)
                poke(work, _STEP + entry, WIDE + lane, value.imag)
        for entry in range(4):
            _apply(work, _STEP, _PENDING + entry, 4, 8)
        if index + 1 == len(steps) or steps[index + 1, 0] != first or steps[index + 1, 1] != second:
            _flush(work, size, first, second)
    for x in range(size):
        for lane in range(WIDE):
            parts = peek(work, _STATE + x, lane), peek(work, _STATE + x, WIDE + lane)
            weights[lane, x] = parts[0] ** 2 + parts[1] ** 2
