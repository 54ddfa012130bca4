"""What is read from pure states: probabilities, Pauli expectations, overlaps and Gram matrices."""

from typing import Any

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.engine.kernels import pair
from qenc_cli.engine.lanes import (
    WIDE,
    fma,
    imag,
    inlined,
    kernel,
    lane_of,
    load,
    real,
    splat,
    times_i,
    workspace,
)
from qenc_cli.engine.machine import CHUNK_BYTES, chunks, require_memory, share
from qenc_cli.engine.program import Program

# Up to this many amplitudes, one fused loop beats BLAS and a second pass over its product.
_SMALL = 256
_BAND = 32


def probabilities(states: Array) -> Array:
    return states.real**2 + states.imag**2


def bloch_vectors(states: Array) -> Array:
    """⟨X⟩, ⟨Y⟩ and ⟨Z⟩ of each qubit: (rows, qubits, 3)."""
    out = np.empty((len(states), states.shape[1].bit_length() - 1, 3))
    _bloch(states, out)
    return out


@kernel
def _bloch(states: Array, out: Array) -> None:
    for row in range(len(states)):
        for qubit in range(out.shape[1]):
            stride = 1 << qubit
            coherence = 0j
            balance = 0.0
            for index in range(states.shape[1] >> 1):
                x = pair(index, stride)
                low = states[row, x]
                high = states[row, x + stride]
                coherence += 2 * low.conjugate() * high
                balance += low.real**2 + low.imag**2 - high.real**2 - high.imag**2
            out[row, qubit, 0] = coherence.real
            out[row, qubit, 1] = coherence.imag
            out[row, qubit, 2] = balance


def fidelities(left: Array, right: Array | None = None) -> Array:
    """|⟨left_i|right_j⟩|²; without `right`, the Gram matrix of `left`, at half the cost."""
    symmetric = right is None
    right = left if right is None else right
    if len(right) < len(left) and len(right) < WIDE:
        return np.ascontiguousarray(fidelities(right, left).T)
    out = np.empty((len(left), len(right)))
    if left.shape[1] <= _SMALL:
        tiles = -(-len(right) // WIDE)
        packed = workspace(tiles * left.shape[1], wide=True)
        _pack(right, packed)
        share(
            lambda part, parts: _fidelities(left, packed, out, symmetric, part, parts),
            -(-len(left) // _BAND),
            out.size * (left.shape[1] + 4) / 4,
        )
    elif symmetric:
        _squared_moduli(out, _real_products(left, out))
    else:
        for part in chunks(len(left), 16 * max(len(right), left.shape[1])):
            out[part] = probabilities(left[part].conj() @ right.T)
    return out


def inner_products(states: Array) -> tuple[Array, Array]:
    """⟨state_j|state_i⟩ for all pairs, and its squared modulus; quicker than a complex product."""
    sums = np.empty((len(states), len(states)))
    out = np.empty(sums.shape, complex)
    _amplitudes(sums, _real_products(states, sums), out)
    return out, sums


def _real_products(states: Array, sums: Array) -> Array:
    """Gauss's trick for states a + ib: writes (a + b)·(a + b)ᵀ to `sums`, and returns a·bᵀ."""
    a = np.ascontiguousarray(states.real)
    b = np.ascontiguousarray(states.imag)
    mixed = a @ b.T
    a += b
    np.matmul(a, a.T, out=sums)
    return mixed


@inlined
def _amplitude(sums: Array, mixed: Array, i: int, j: int) -> complex:
    return complex(sums[i, j] - (mixed[i, j] + mixed[j, i]), mixed[j, i] - mixed[i, j])


@kernel
def _amplitudes(sums: Array, mixed: Array, out: Array) -> None:
    for i in range(len(sums)):
        for j in range(len(sums)):
            out[i, j] = amplitude = _amplitude(sums, mixed, i, j)
            sums[i, j] = amplitude.real**2 + amplitude.imag**2


@kernel
def _squared_moduli(sums: Array, mixed: Array) -> None:
    for i in range(len(sums)):
        for j in range(len(sums)):
            amplitude = _amplitude(sums, mixed, i, j)
            sums[i, j] = amplitude.real**2 + amplitude.imag**2


@kernel
def _pack(states: Array, packed: Array) -> None:
    size = states.shape[1]
    for row in range(len(packed) // size * WIDE):
        for x in range(size):
            amplitude = states[min(row, len(states) - 1), x]
            packed[row // WIDE * size + x, row % WIDE] = amplitude.real
            packed[row // WIDE * size + x, WIDE + row % WIDE] = amplitude.imag


@inlined
def _add_product(packed: Array, total: Any, factor: complex, tile: Any, turned: Any) -> Any:
    """Adds i·conj(factor)·tile; the constant phase drops out of the modulus."""
    total = fma(splat(packed, factor.real, factor.real), turned, total)
    return fma(splat(packed, factor.imag, factor.imag), tile, total)


@inlined
def _write(out: Array, row: int, column: int, total: Any) -> None:
    squares = total * total
    modulus = real(squares) + imag(squares)
    if column + WIDE <= out.shape[1]:
        for lane in range(WIDE):
            out[row, column + lane] = lane_of(modulus, lane)
    else:
        for lane in range(out.shape[1] - column):
            out[row, column + lane] = lane_of(modulus, lane)


@kernel
def _fidelities(
    left: Array, packed: Array, out: Array, symmetric: bool, part: int, parts: int
) -> None:
    size = left.shape[1]
    last = len(left) - 1
    for band in range(part * _BAND, len(left), parts * _BAND):
        end = min(band + _BAND, len(left))
        # Leftwards, so that a mirrored entry is never computed over.
        for column in range(((end if symmetric else out.shape[1]) - 1) & -WIDE, -1, -WIDE):
            for i in range(band, end, 4):
                j = min(i + 1, last)
                k = min(i + 2, last)
                m = min(i + 3, last)
                a = b = c = d = splat(packed, 0.0, 0.0)
                for x in range(size):
                    tile = load(packed, column // WIDE * size + x)
                    turned = times_i(tile)
                    a = _add_product(packed, a, left[i, x], tile, turned)
                    b = _add_product(packed, b, left[j, x], tile, turned)
                    c = _add_product(packed, c, left[k, x], tile, turned)
                    d = _add_product(packed, d, left[m, x], tile, turned)
                _write(out, i, column, a)
                _write(out, j, column, b)
                _write(out, k, column, c)
                _write(out, m, column, d)
            if symmetric:
                for mirrored in range(column, min(column + WIDE, end)):
                    for i in range(max(band, mirrored + 1), end):
                        out[mirrored, i] = out[i, mirrored]


def overlaps(left: Program, rows: Array, right: Program, columns: Array | None = None) -> Array:
    """Fidelities between two programs' states, in blocks; without `columns`, a Gram matrix."""
    others = rows if columns is None else columns
    require_memory(8 * len(rows) * len(others), f"A {len(rows):,} × {len(others):,} kernel")
    blocks = list(chunks(len(others), 16 * right.size, 8 * CHUNK_BYTES))
    if columns is None and len(blocks) == 1:
        return fidelities(left.states(rows))
    out = np.empty((len(rows), len(others)))
    for block in blocks:
        held = right.states(others[block])
        if columns is None:
            out[block, block] = fidelities(held)
        for part, states in left.chunked(rows[: block.start] if columns is None else rows):
            out[part, block] = fidelities(states, held)
            if columns is None:
                out[block, part] = out[part, block].T
    return out
