"""The phases that idle qubits gather from detuning and static ZZ, as they are or twirled."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import pi
from typing import Any, NamedTuple

import numpy as np
from qiskit.circuit.library import CPhaseGate

from qenc_cli.arrays import Array
from qenc_cli.engine.lowering import Channel
from qenc_cli.execution import channels
from qenc_cli.execution.assumed import Edge

# When it happens, what, and on which qubits.
Event = tuple[float, Any, list[int]]


class Idle(NamedTuple):
    """One delay. Those of a `window` have only DD's pulses between them, which flip the `sign`."""

    start: float
    end: float
    window: int
    sign: int


def _both_idle(first: Sequence[Idle], second: Sequence[Idle]) -> Iterator[tuple[Idle, Idle]]:
    """Each two delays that overlap, cut down to the time that they share."""
    for a in first:
        for b in second:
            if a.start < b.end and b.start < a.end:
                start = max(a.start, b.start)
                end = min(a.end, b.end)
                if end - start > 1e-13:
                    yield a._replace(start=start, end=end), b._replace(start=start, end=end)


def zz_phases(idles: Sequence[Sequence[Idle]], edges: Sequence[Edge]) -> Iterator[Event]:
    """`idles` has each qubit's delays, and `edges` the hertz between those qubits."""
    for a, b, hertz in edges:
        for (start, end, _, _), _ in _both_idle(idles[a], idles[b]):
            yield (start + end) / 2, CPhaseGate(2 * pi * hertz * (end - start)), [a, b]


def twirled_phases(
    idles: Sequence[Sequence[Idle]], edges: Sequence[Edge], detunings: Array
) -> Iterator[Event]:
    """A window's phases add up, so DD still cancels them. Twirling turns the rest into dephasing.

    `detunings` is (draws, qubits) in hertz. Each window is averaged over the draws on its own.
    """
    angles: dict[tuple[tuple[int, int], ...], Any] = defaultdict(float)
    times: dict[tuple[tuple[int, int], ...], float] = {}

    def turn(hertz: Any, delays: dict[int, Idle]) -> None:
        """About the product of Z on these qubits."""
        windows = tuple((qubit, idle.window) for qubit, idle in delays.items())
        start, end, _, _ = next(iter(delays.values()))
        sign = np.prod([idle.sign for idle in delays.values()])
        angles[windows] += sign * 2 * pi * hertz * (end - start)
        times[windows] = (start + end) / 2

    for qubit, delays in enumerate(idles):
        for idle in delays:
            turn(detunings[:, qubit], {qubit: idle})
    for a, b, hertz in edges:
        # A phase on |11⟩ is half of it about each Z, and minus half about ZZ.
        for first, second in _both_idle(idles[a], idles[b]):
            turn(hertz / 2, {a: first})
            turn(hertz / 2, {b: second})
            turn(-hertz / 2, {a: first, b: second})
    for windows, angle in angles.items():
        if (kept := float(np.mean(np.cos(angle)))) < 1:
            qubits = [qubit for qubit, _ in windows]
            yield times[windows], Channel(channels.parity_dephasing(kept, len(qubits))), qubits
