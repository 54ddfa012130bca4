"""The compiled loop that contracts every pair of two batches of matrix product states.

A batch is an array with a row for each state: its tensors, each (left bond, physical, right bond),
flattened and side by side. Complex tensors are pure states, and real ones hold Pauli coefficients.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.engine.lanes import (
    WIDE,
    fma,
    imag,
    inlined,
    kernel,
    load,
    peek,
    poke,
    real,
    splat,
    store,
    times_i,
    workspace,
)
from qenc_cli.engine.machine import share

Shapes = Sequence[tuple[int, int, int]]


def multiplications(left: Shapes, right: Shapes) -> float:
    """For one pair."""
    pairs = zip(left, right, strict=True)
    return float(sum(a * d * (c + b) * e + 4 for (a, d, b), (c, _, e) in pairs))


def inner_products(
    left: Array, left_shapes: Shapes, right: Array, right_shapes: Shapes, squared: bool
) -> Array:
    """⟨left_i|right_j⟩, or its squared modulus. Half the work is saved if `right` is `left`."""
    is_real = left.dtype == float
    is_complex = not (is_real or squared)
    out = np.empty((len(left), len(right), 2 if is_complex else 1))
    sites = np.hstack([left_shapes, right_shapes]).astype(np.int64)
    room = int((sites[:, 0] * sites[:, 1] * sites[:, 5]).max())
    room = max(room, int((sites[:, 2] * sites[:, 5]).max()))
    tiles = -(-len(right) // (2 * WIDE if is_real else WIDE))
    sides = (left.view(float), right.view(float))
    symmetric = left is right

    def run(part: int, parts: int) -> None:
        work = workspace(2 * room + right.shape[1], wide=True)
        _pairs(work, room, *sides, sites, out, is_real, symmetric, part, parts)

    share(run, tiles, out.size * multiplications(left_shapes, right_shapes) / 4)
    values = (out.view(complex) if is_complex else out)[..., 0]
    for row in range(1, len(values)) if symmetric else ():
        values[row, :row] = values[:row, row].conj()
    return values


@inlined
def _add_product(a: Any, b: Any, total: Any, is_real: bool) -> Any:
    return fma(a, b, total) if is_real else fma(real(a), b, fma(imag(a), times_i(b), total))


@inlined
def _factor(work: Array, bra: Array, index: int, from_bra: bool, is_real: bool) -> Any:
    if not from_bra:
        return load(work, index)
    if is_real:
        return splat(work, bra[np.uint64(index)], bra[np.uint64(index)])
    return splat(work, bra[np.uint64(2 * index)], -bra[np.uint64(2 * index + 1)])


@inlined
def _multiply(
    work: Array, bra: Array, places: Any, shape: Any, from_bra: bool, is_real: bool
) -> None:
    """A matrix product. Its first factor is in `work`, or is the adjoint of a matrix in `bra`."""
    first, second, target = places
    rows, inner, columns = shape
    zero = splat(work, 0.0, 0.0)
    for row in range(rows):
        start = first + (row if from_bra else row * inner)
        stride = rows if from_bra else 1
        column = 0
        # Four sums at a time hide the latency of each.
        while column + 4 <= columns:
            a = b = c = d = zero
            for k in range(inner):
                factor = _factor(work, bra, start + k * stride, from_bra, is_real)
                source = second + k * columns + column
                a = _add_product(factor, load(work, source), a, is_real)
                b = _add_product(factor, load(work, source + 1), b, is_real)
                c = _add_product(factor, load(work, source + 2), c, is_real)
                d = _add_product(factor, load(work, source + 3), d, is_real)
            place = target + row * columns + column
            store(work, place, a)
            store(work, place + 1, b)
            store(work, place + 2, c)
            store(work, place + 3, d)
            column += 4
        while column < columns:
            a = zero
            for k in range(inner):
                factor = _factor(work, bra, start + k * stride, from_bra, is_real)
                a = _add_product(factor, load(work, second + k * columns + column), a, is_real)
            store(work, target + row * columns + column, a)
            column += 1


@inlined
def _contract(work: Array, room: int, bra: Array, sites: Array, is_real: bool) -> None:
    """`work` holds the environment, the half-done step and the kets. The result comes first."""
    store(work, 0, splat(work, 1.0, 1.0 if is_real else 0.0))
    in_bra = 0
    in_ket = 2 * room
    for site in range(len(sites)):
        bra_left = sites[site, 0]
        physical = sites[site, 1]
        bra_right = sites[site, 2]
        ket_left = sites[site, 3]
        ket_right = sites[site, 5]
        shape = (bra_left, ket_left, physical * ket_right)
        _multiply(work, bra, (0, in_ket, room), shape, False, is_real)
        shape = (bra_right, bra_left * physical, ket_right)
        _multiply(work, bra, (in_bra, room, 0), shape, True, is_real)
        in_bra += bra_left * physical * bra_right
        in_ket += ket_left * physical * ket_right


@kernel
def _pairs(
    work: Array,
    room: int,
    left: Array,
    right: Array,
    sites: Array,
    out: Array,
    is_real: bool,
    symmetric: bool,
    part: int,
    parts: int,
) -> None:
    width = 2 * WIDE if is_real else WIDE
    for first in range(part * width, len(right), parts * width):
        for lane in range(width):
            ket = right[min(first + lane, len(right) - 1)]
            for index in range(len(ket)):
                if is_real:
                    poke(work, 2 * room + index, lane, ket[index])
                else:
                    poke(work, 2 * room + (index >> 1), lane + WIDE * (index & 1), ket[index])
        for row in range(min(first + width, len(left)) if symmetric else len(left)):
            if is_real:
                _contract(work, room, left[row], sites, True)
            else:
                _contract(work, room, left[row], sites, False)
            for lane in range(min(width, len(right) - first)):
                value = peek(work, 0, lane)
                if is_real:
                    out[row, first + lane, 0] = value
                elif out.shape[2] == 1:
                    out[row, first + lane, 0] = value**2 + peek(work, 0, WIDE + lane) ** 2
                else:
                    out[row, first + lane, 0] = value
                    out[row, first + lane, 1] = peek(work, 0, WIDE + lane)
