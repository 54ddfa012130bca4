"""The compiled loops that run a fused circuit on pure states.

The work array holds, in order: each angle's phase exp(−i·angle/2), the tables of a diagonal, and
the states. A pass is five integers, laid out by `fusion`.
"""

import math
from typing import Any

from qenc_cli.arrays import Array
from qenc_cli.engine.lanes import (
    cmul,
    conj,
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
    trailing_zeros,
    width_of,
)

PRODUCT, GATE, DIAGONAL, PERMUTE, DENSE = range(5)
# States a power of two apart would fight over the same cache sets.
GAP = 5


@kernel
def load_phases(work: Array, angles: Array, row: int, fresh: bool) -> None:
    """A sine is computed only where the angle differs from that of the row before."""
    width = width_of(work)
    for slot in range(angles.shape[1]):
        last = math.nan if fresh else angles[row - 1, slot]
        cosine = peek(work, slot, width - 1)
        sine = peek(work, slot, 2 * width - 1)
        for lane in range(width):
            angle = angles[min(row + lane, len(angles) - 1), slot]
            if angle != last:
                cosine = math.cos(-0.5 * angle)
                sine = math.sin(-0.5 * angle)
                last = angle
            poke(work, slot, lane, cosine)
            poke(work, slot, width + lane, sine)


@kernel
def load_states(work: Array, offset: int, states: Array, row: int) -> None:
    width = width_of(work)
    for x in range(states.shape[1]):
        for lane in range(width):
            amplitude = states[min(row + lane, len(states) - 1), x]
            poke(work, offset + x, lane, amplitude.real)
            poke(work, offset + x, width + lane, amplitude.imag)


@inlined
def _entry(work: Array, numbers: Array, offset: int, cosine: Any, sine: Any) -> Any:
    a = numbers[offset]
    b = numbers[offset + 4]
    return fma(cosine, splat(work, a.real, a.imag), sine * splat(work, b.real, b.imag))


@inlined
def gate_matrix(
    work: Array, ints: Array, numbers: Array, start: int, stop: int, derived: int
) -> Any:
    """The product of a gate's factors; the one at `derived` is replaced by twice its derivative."""
    a = b = c = d = splat(work, 0.0, 0.0)
    for factor in range(start, stop, 3):
        phase = load(work, ints[factor])
        offset = ints[factor + 1]
        cosine = real(phase)
        sine = imag(phase)
        if factor == derived:
            cosine, sine = sine, splat(work, 0.0, 0.0) - cosine
        e = _entry(work, numbers, offset, cosine, sine)
        f = _entry(work, numbers, offset + 1, cosine, sine)
        g = _entry(work, numbers, offset + 2, cosine, sine)
        h = _entry(work, numbers, offset + 3, cosine, sine)
        if factor == start:
            a = e
            b = f
            c = g
            d = h
        else:
            a, c = mix(e, f, a, c, False), mix(g, h, a, c, False)
            b, d = mix(e, f, b, d, False), mix(g, h, b, d, False)
    return a, b, c, d


@inlined
def mix(a: Any, b: Any, low: Any, high: Any, is_real: bool) -> Any:
    return fma(real(a), low, real(b) * high) if is_real else cmul(a, low) + cmul(b, high)


@inlined
def pair(index: int, stride: int) -> int:
    """The index-th basis state whose bit `stride` is clear."""
    return index + (index & -stride)


@inlined
def apply_gate(work: Array, offset: int, size: int, stride: int, m: Any, is_real: bool) -> None:
    for index in range(size >> 1):
        x = offset + pair(index, stride)
        low = load(work, x)
        high = load(work, x + stride)
        store(work, x, mix(m[0], m[1], low, high, is_real))
        store(work, x + stride, mix(m[2], m[3], low, high, is_real))


@kernel
def _gate(
    work: Array, offset: int, size: int, step: Array, ints: Array, numbers: Array, inverse: bool
) -> None:
    a, b, c, d = gate_matrix(work, ints, numbers, step[2], step[3], -1)
    m = (conj(a), conj(c), conj(b), conj(d)) if inverse else (a, b, c, d)
    if step[4]:
        apply_gate(work, offset, size, 1 << step[1], m, True)
    else:
        apply_gate(work, offset, size, 1 << step[1], m, False)


@kernel
def _grow(work: Array, offset: int, step: Array, ints: Array, numbers: Array) -> None:
    """Add a qubit to a product state."""
    zero, _, one, _ = gate_matrix(work, ints, numbers, step[2], step[3], -1)
    stride = 1 << step[1]
    for x in range(offset, offset + stride):
        amplitude = load(work, x)
        store(work, x, cmul(zero, amplitude))
        store(work, x + stride, cmul(one, amplitude))


@kernel
def _diagonal(
    work: Array, offset: int, size: int, tables: int, step: Array, ints: Array, inverse: bool
) -> None:
    for node in range(step[2], step[3], 9):
        shift = ints[node + 1]
        top = ints[node + 2]
        low = ints[node + 3]
        low_shift = ints[node + 4]
        low_mask = ints[node + 5]
        high = ints[node + 6]
        high_shift = ints[node + 7]
        high_mask = ints[node + 8]
        low = tables + low if low >= 0 else -1 - low
        high = tables + high if high >= 0 else -1 - high
        is_root = node + 9 == step[3]
        stride = 1 << (top if is_root else top - shift)
        out = offset if is_root else tables + ints[node]
        for index in range(size >> 1 if is_root else stride):
            place = pair(index, stride)
            x = place if is_root else place << shift
            both = load(work, low + (x >> low_shift & low_mask))
            apart = load(work, high + (x >> high_shift & high_mask))
            clear = cmul(both, apart)
            raised = cmul(both, conj(apart))
            if is_root:
                clear = cmul(conj(clear) if inverse else clear, load(work, out + place))
                raised = cmul(conj(raised) if inverse else raised, load(work, out + place + stride))
            store(work, out + place, clear)
            store(work, out + place + stride, raised)


@kernel
def _permute(
    work: Array, offset: int, to: int, size: int, step: Array, ints: Array, inverse: bool
) -> None:
    store(work, to, load(work, offset))
    image = 0
    flips = step[2]
    for x in range(1, size):
        image ^= ints[flips + trailing_zeros(x)]
        store(work, to + (x if inverse else image), load(work, offset + (image if inverse else x)))


@kernel
def _dense(
    work: Array,
    offset: int,
    to: int,
    size: int,
    step: Array,
    ints: Array,
    numbers: Array,
    inverse: bool,
) -> None:
    order = step[3] - step[2]
    for base in range(size):
        if base & ints[step[3] - 1]:
            continue
        for i in range(order):
            total = splat(work, 0.0, 0.0)
            for j in range(order):
                entry = numbers[step[1] + (j * order + i if inverse else i * order + j)]
                factor = splat(work, entry.real, -entry.imag if inverse else entry.imag)
                total = total + cmul(factor, load(work, offset + base + ints[step[2] + j]))
            store(work, to + base + ints[step[2] + i], total)


@inlined
def run_pass(
    work: Array,
    offset: int,
    spare: int,
    size: int,
    tables: int,
    step: Array,
    ints: Array,
    numbers: Array,
    inverse: bool,
) -> tuple[int, int]:
    """Returns where the state now is, and the spare room."""
    if step[0] <= GATE:
        _gate(work, offset, size, step, ints, numbers, inverse)
        return offset, spare
    if step[0] == DIAGONAL:
        _diagonal(work, offset, size, tables, step, ints, inverse)
        return offset, spare
    if step[0] == PERMUTE:
        _permute(work, offset, spare, size, step, ints, inverse)
    else:
        _dense(work, offset, spare, size, step, ints, numbers, inverse)
    return spare, offset


@kernel
def forward(
    work: Array,
    passes: Array,
    ints: Array,
    numbers: Array,
    home: int,
    angles: Array,
    starts: Array,
    out: Array,
) -> None:
    """Each row's final state, from its row of `starts` or, if that is empty, from |0…0⟩."""
    width = width_of(work)
    size = out.shape[1]
    tables = angles.shape[1]
    for row in range(0, len(out), width):
        load_phases(work, angles, row, row == 0)
        offset = home
        spare = home + size + GAP
        if len(starts):
            load_states(work, offset, starts, row)
            for x in range(offset, offset + size):
                store(work, x, cmul(load(work, 1), load(work, x)))
        else:
            store(work, offset, load(work, 1))
        for index in range(len(passes)):
            step = passes[index]
            if step[0] == PRODUCT and not len(starts):
                _grow(work, offset, step, ints, numbers)
            else:
                # A bool that is no literal, so that both directions share compiled code.
                offset, spare = run_pass(
                    work, offset, spare, size, tables, step, ints, numbers, size < 0
                )
        rows = min(width, len(out) - row)
        for block in range(0, size, 64):
            for lane in range(rows):
                for x in range(block, min(block + 64, size)):
                    parts = peek(work, offset + x, lane), peek(work, offset + x, width + lane)
                    out[row + lane, x] = complex(parts[0], parts[1])
