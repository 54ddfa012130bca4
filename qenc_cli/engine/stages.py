"""A large dense state in a few stages, each of which passes over memory once.

A stage takes all the gates that turn only its few active qubits. Every setting of the other qubits
is then a row of a small circuit, which fits the cache. Those qubits' bits only change signs of
angles, since the stage's gates are diagonal on them.
"""

from collections.abc import Sequence
from math import pi

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit

from qenc_cli.arrays import Array
from qenc_cli.engine.fusion import Fusion, spread
from qenc_cli.engine.kernels import GAP, load_phases, run_pass
from qenc_cli.engine.lanes import WIDE, cmul, kernel, load, peek, poke, splat, store, workspace
from qenc_cli.engine.lowering import Lowered, Primitive, parity_rotations
from qenc_cli.engine.machine import share

# Four rows of this many qubits take 256 kB, which a core's second cache holds.
ACTIVE_QUBITS = 12


def _take(gates: Sequence[Primitive]) -> tuple[list[Primitive], list[Primitive], set[int]]:
    """The next stage's gates, those that are left, and the qubits that it turns."""
    taken: list[Primitive] = []
    left = []
    active: set[int] = set()
    # Of the gates that are left so far. Two gates commute unless one turns a qubit of the other.
    used: set[int] = set()
    turned: set[int] = set()
    for gate in gates:
        needed = gate.turned
        commutes = turned.isdisjoint(gate.qubits) and used.isdisjoint(needed)
        if commutes and (not active or len(active.union(needed)) <= ACTIVE_QUBITS):
            active.update(needed)
            taken.append(gate)
        else:
            used.update(gate.qubits)
            turned.update(needed)
            left.append(gate)
    return taken, left, active


class _Stage:
    """A gate's `angle` is a column of the angles that it is run with."""

    def __init__(self, gates: Sequence[Primitive], turned: set[int], qubits: int) -> None:
        self.turned = sum(1 << qubit for qubit in turned)
        spare = [qubit for qubit in range(qubits) if qubit not in turned]
        padding = max(0, ACTIVE_QUBITS - len(turned))
        active = sorted([*turned, *spare[:padding]])
        self._offsets = spread(tuple(active), 1)
        self._bases = spread(tuple(spare[padding:]), 1)
        inputs = ParameterVector("angle", 2 * len(gates))
        lowered = Lowered(QuantumCircuit(len(active)), list(inputs))
        # Each input is a constant plus an angle, whose sign is the parity of the bits in a mask.
        terms: list[tuple[float, int, int]] = []

        def register(constant: float, column: int, outside: int) -> int:
            terms.append((constant, column, outside))
            return lowered.tape.register(inputs[len(terms) - 1])

        for gate in gates:
            inside = tuple(active.index(qubit) for qubit in gate.qubits if qubit in active)
            outside = sum(1 << qubit for qubit in gate.qubits if qubit not in active)
            if gate.kind == "cx" and outside:
                # X is a rotation by π, but for a phase. The last angle is −π/2.
                angle = register(pi / 2, -1, outside)
                lowered.primitives.append(Primitive("X", inside, angle))
                lowered.phases.append(lowered.tape.scaled(angle, -1))
            elif gate.angle < 0:
                lowered.primitives.append(gate._replace(qubits=inside))
            elif inside:
                flips = [Primitive("cx", (qubit, inside[-1])) for qubit in inside[:-1]]
                turn = Primitive(gate.kind, inside[-1:], register(0, gate.angle, outside))
                lowered.primitives += [*flips, turn, *flips]
            else:
                lowered.phases.append(register(0, gate.angle, outside))
        fusion = Fusion(lowered, len(active), trained=0, from_zero=False)
        self._tables = fusion.tables()
        self._formulas = lowered.tape.freeze(fusion.registers)
        self._home = self._formulas.size + fusion.table_room
        table = np.array(terms).reshape(-1, 3).T
        self._constants = table[0]
        self._columns, self._masks = table[1:].astype(np.int64)

    def run(self, state: Array, angles: Array, filled: int) -> None:
        """Amplitudes with a bit outside the bit set `filled` are zero, and are not read."""
        bases = self._bases[self._bases & ~filled == 0]
        signs = 1.0 - 2 * (np.bitwise_count(bases[:, None] & self._masks) & 1)
        inputs = self._formulas(self._constants + signs * angles[self._columns])
        size = len(self._offsets)
        tiles = -(-len(bases) // WIDE)

        def work(part: int, parts: int) -> None:
            rows = slice(*(tiles * edge // parts * WIDE for edge in (part, part + 1)))
            room = workspace(self._home + 2 * (size + GAP), wide=True)
            places = (bases[rows], self._offsets, filled)
            _run(room, *self._tables, self._home, inputs[rows], state, *places)

        share(work, tiles, len(bases) * size * (len(self._tables[0]) + 2))


class Stages:
    def __init__(self, lowered: Lowered, qubits: int) -> None:
        tape = lowered.tape
        phase = Primitive("Z", (), tape.total(lowered.phases))
        gates = [phase, *parity_rotations(lowered.primitives)]
        registers = [gate.angle for gate in gates if gate.angle >= 0]
        self._angles = tape.freeze([*registers, tape.constant(-pi / 2)])
        columns = iter(range(len(registers)))
        gates = [gate._replace(angle=next(columns)) if gate.angle >= 0 else gate for gate in gates]
        self._size = 1 << qubits
        self._stages = []
        while gates:
            taken, gates, turned = _take(gates)
            self._stages.append(_Stage(taken, turned, qubits))

    def states(self, values: Array, start: Array | None) -> Array:
        if start is None:
            out = np.zeros((len(values), self._size), complex)
            out[:, 0] = 1
        else:
            out = np.array(start, complex, order="C")
        for state, angles in zip(out, self._angles(values), strict=True):
            filled = 0 if start is None else self._size - 1
            for stage in self._stages:
                stage.run(state, angles, filled)
                filled |= stage.turned
        return out


@kernel
def _run(
    work: Array,
    passes: Array,
    ints: Array,
    numbers: Array,
    home: int,
    angles: Array,
    state: Array,
    bases: Array,
    offsets: Array,
    filled: int,
) -> None:
    size = len(offsets)
    last = len(bases) - 1
    for row in range(0, len(bases), WIDE):
        load_phases(work, angles, row, row == 0)
        at = home
        spare = home + size + GAP
        # A lane past the last row repeats it.
        rows = (
            bases[row],
            bases[min(row + 1, last)],
            bases[min(row + 2, last)],
            bases[min(row + 3, last)],
        )
        for x in range(size):
            if offsets[x] & ~filled:
                store(work, at + x, splat(work, 0.0, 0.0))
                continue
            for lane in range(WIDE):
                amplitude = state[np.uint64(rows[lane] + offsets[x])]
                poke(work, at + x, lane, amplitude.real)
                poke(work, at + x, WIDE + lane, amplitude.imag)
        phase = load(work, 1)
        for x in range(at, at + size):
            store(work, x, cmul(phase, load(work, x)))
        for index in range(len(passes)):
            step = passes[index]
            at, spare = run_pass(
                work, at, spare, size, angles.shape[1], step, ints, numbers, size < 0
            )
        for x in range(size):
            for lane in range(WIDE):
                parts = peek(work, at + x, lane), peek(work, at + x, WIDE + lane)
                state[np.uint64(rows[lane] + offsets[x])] = complex(parts[0], parts[1])
