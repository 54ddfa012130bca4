"""The compiled loops that run a fused circuit backwards, for its gradient."""

from typing import Any

from qenc_cli.arrays import Array
from qenc_cli.engine.kernels import (
    DIAGONAL,
    GAP,
    GATE,
    apply_gate,
    gate_matrix,
    load_phases,
    load_states,
    mix,
    pair,
    run_pass,
)
from qenc_cli.engine.lanes import (
    cmul,
    conj,
    fma,
    imag,
    inlined,
    kernel,
    lane_of,
    load,
    real,
    splat,
    store,
    trailing_zeros,
    width_of,
)


@inlined
def _add_slope(work: Array, slopes: Array, row: int, slot: int, value: Any) -> None:
    for lane in range(min(width_of(work), len(slopes) - row)):
        slopes[row + lane, slot] += lane_of(value, lane)


@inlined
def _accumulate(total: Any, dual: Any, state: Any, is_real: bool) -> Any:
    return fma(dual, state, total) if is_real else total + cmul(conj(dual), state)


@inlined
def _cross(work: Array, state: int, dual: int, size: int, stride: int, is_real: bool) -> Any:
    """Σ conj(dual_i)·state_j over the other qubits; a real gate needs only its real part."""
    a = b = c = d = splat(work, 0.0, 0.0)
    for index in range(size >> 1):
        x = pair(index, stride)
        low = load(work, state + x)
        high = load(work, state + x + stride)
        dual_low = load(work, dual + x)
        dual_high = load(work, dual + x + stride)
        a = _accumulate(a, dual_low, low, is_real)
        b = _accumulate(b, dual_low, high, is_real)
        c = _accumulate(c, dual_high, low, is_real)
        d = _accumulate(d, dual_high, high, is_real)
    if is_real:
        return real(a) + imag(a), real(b) + imag(b), real(c) + imag(c), real(d) + imag(d)
    return a, b, c, d


@kernel
def _gate_slopes(
    work: Array,
    state: int,
    dual: int,
    size: int,
    step: Array,
    ints: Array,
    numbers: Array,
    slopes: Array,
    row: int,
) -> None:
    """`state` is taken before the gate, and `dual` after it."""
    if step[4]:
        cross = _cross(work, state, dual, size, 1 << step[1], True)
    else:
        cross = _cross(work, state, dual, size, 1 << step[1], False)
    for factor in range(step[2], step[3], 3):
        if ints[factor + 2]:
            a, b, c, d = gate_matrix(work, ints, numbers, step[2], step[3], factor)
            slope = mix(a, b, cross[0], cross[1], False) + mix(c, d, cross[2], cross[3], False)
            _add_slope(work, slopes, row, ints[factor], slope)


@kernel
def _diagonal_slopes(
    work: Array,
    state: int,
    dual: int,
    spare: int,
    size: int,
    step: Array,
    ints: Array,
    slopes: Array,
    row: int,
) -> None:
    """The Walsh transform of Im(conj(dual)·state) holds the slope of every parity's angle."""
    for x in range(size):
        store(work, spare + x, cmul(conj(load(work, dual + x)), load(work, state + x)))
    one = splat(work, 1.0, 0.0)
    minus = splat(work, -1.0, 0.0)
    for qubit in range(trailing_zeros(size)):
        apply_gate(work, spare, size, 1 << qubit, (one, one, one, minus), True)
    for term in range(step[3], step[4], 2):
        _add_slope(work, slopes, row, ints[term + 1], imag(load(work, spare + ints[term])))


@kernel
def backward(
    work: Array,
    passes: Array,
    ints: Array,
    numbers: Array,
    home: int,
    angles: Array,
    states: Array,
    duals: Array,
    slopes: Array,
) -> None:
    """The adjoint method: undo the passes on each state and its dual, and read off the slopes."""
    size = states.shape[1]
    tables = angles.shape[1]
    for row in range(0, len(states), width_of(work)):
        load_phases(work, angles, row, row == 0)
        state = home
        dual = home + size + GAP
        spare = home + 2 * (size + GAP)
        load_states(work, state, states, row)
        load_states(work, dual, duals, row)
        for index in range(len(passes) - 1, -1, -1):
            step = passes[index]
            if step[0] == DIAGONAL and step[4] > step[3]:
                _diagonal_slopes(work, state, dual, spare, size, step, ints, slopes, row)
            state, spare = run_pass(work, state, spare, size, tables, step, ints, numbers, size > 0)
            if step[0] <= GATE:
                _gate_slopes(work, state, dual, size, step, ints, numbers, slopes, row)
            dual, spare = run_pass(work, dual, spare, size, tables, step, ints, numbers, size > 0)
