"""Primitives fused into few passes over the state, written as the tables that the kernels read.

One-qubit gates in a row become one gate. A run of CX and Z rotations becomes one diagonal and one
permutation, since CX only relabels basis states.
"""

from collections import defaultdict

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.engine.kernels import DENSE, DIAGONAL, GATE, PERMUTE, PRODUCT
from qenc_cli.engine.lowering import PAULIS, Lowered, Primitive
from qenc_cli.errors import InputError

_Runs = dict[int, list[Primitive]]
# A table of phases: entry `(x >> shift) & mask` from `offset` on belongs to basis state x.
_Table = tuple[int, int, int]
_NOTHING = np.zeros((2, 2), complex)
_GENERATORS = {axis: 1j * PAULIS[axis] for axis in "XYZ"}


class Fusion:
    """`trained` is the bit set of the parameter columns whose gradient will be asked for."""

    def __init__(self, lowered: Lowered, qubits: int, trained: int, from_zero: bool = True) -> None:
        self._from_zero = from_zero
        self._tape = lowered.tape
        self._qubits = qubits
        self._trained = trained
        self._passes: list[tuple[int, ...]] = []
        self._integers: list[int] = []
        self._numbers: list[Array] = []
        self._numbers_used = 0
        # Slot 0 holds the angle zero, and slot 1 the global phase.
        self.registers = [self._tape.constant(0.0), self._tape.total(lowered.phases)]
        self._slots = {self.registers[0]: 0}
        self.table_room = 0
        self.first_trained = -1
        self._open_block({})
        for primitive in lowered.primitives:
            self._add(primitive)
        self._close_block()
        self._close_block()

    def tables(self) -> tuple[Array, Array, Array]:
        numbers = np.concatenate([np.empty(0, complex), *self._numbers], axis=None)
        passes = np.array(self._passes, np.int64).reshape(-1, 5)
        return passes, np.array(self._integers, np.int64), numbers

    def _open_block(self, before: _Runs) -> None:
        self._before: _Runs = defaultdict(list, before)
        self._after: _Runs = defaultdict(list)
        self._terms: dict[int, list[int]] = defaultdict(list)
        # The bit that each qubit of the block now holds, as a parity of the block's input bits.
        self._parities: dict[int, int] = {}

    def _add(self, primitive: Primitive) -> None:
        qubits = primitive.qubits
        if primitive.kind == "channel":
            raise InputError("The circuit must be unitary, but it holds noise.")
        if primitive.kind == "cx":
            if qubits[0] in self._after or qubits[1] in self._after:
                self._close_block()
            control, target = (self._parities.setdefault(q, 1 << q) for q in qubits)
            self._parities[qubits[1]] = control ^ target
        elif len(qubits) > 1:
            self._close_block()
            self._close_block()
            self._dense(primitive)
        elif qubits[0] not in self._parities:
            self._before[qubits[0]].append(primitive)
        elif primitive.kind == "Z" and qubits[0] not in self._after:
            self._terms[self._parities[qubits[0]]].append(primitive.angle)
        else:
            self._after[qubits[0]].append(primitive)

    def _close_block(self) -> None:
        first = self._from_zero and not self._passes
        for qubit, run in self._before.items():
            # The diagonal takes these nearly for free, and what is left is often a real matrix.
            while self._terms and not first and run and run[-1].kind == "Z":
                self._terms[1 << qubit].append(run.pop().angle)
        for qubit in range(self._qubits) if first else sorted(self._before):
            if first or self._before[qubit]:
                self._gate(PRODUCT if first else GATE, qubit, self._before[qubit])
        if self._terms:
            self._diagonal()
        if any(parity != 1 << qubit for qubit, parity in self._parities.items()):
            self._permutation()
        self._open_block(self._after)

    def _slot(self, register: int) -> int:
        slot = self._slots.setdefault(register, len(self.registers))
        if slot == len(self.registers):
            self.registers.append(register)
        return slot

    def _is_trained(self, register: int) -> bool:
        trained = bool(self._tape.reads[register] & self._trained)
        if trained and self.first_trained < 0:
            self.first_trained = len(self._passes)
        return trained

    def _keep(self, numbers: Array) -> int:
        self._numbers.append(numbers)
        self._numbers_used += numbers.size
        return self._numbers_used - numbers.size

    def _gate(self, kind: int, qubit: int, run: list[Primitive]) -> None:
        """Each factor is Re(w)·A + Im(w)·B, with w = exp(−i·angle/2) and fixed gates folded in."""
        factors: list[tuple[int, Array]] = []
        fixed = PAULIS["I"]
        for primitive in run:
            if primitive.kind != "fixed":
                pair = np.array([fixed, _GENERATORS[primitive.kind] @ fixed])
                factors.append((primitive.angle, pair))
                fixed = PAULIS["I"]
            elif factors:
                factors[-1] = (factors[-1][0], primitive.matrix @ factors[-1][1])
            else:
                fixed = primitive.matrix @ fixed
        factors = factors or [(self.registers[0], np.array([fixed, _NOTHING]))]
        start = len(self._integers)
        for angle, pair in factors:
            self._integers += [self._slot(angle), self._keep(pair), self._is_trained(angle)]
        is_real = not any(pair.imag.any() for _, pair in factors)
        self._passes.append((kind, qubit, start, len(self._integers), is_real))

    def _diagonal(self) -> None:
        angles = {mask: self._tape.total(registers) for mask, registers in self._terms.items()}
        start = len(self._integers)
        self._table({mask: self._slot(angle) for mask, angle in angles.items()}, 0, root=True)
        middle = len(self._integers)
        for mask, angle in angles.items():
            if self._is_trained(angle):
                self._integers += [mask, self._slot(angle)]
        self._passes.append((DIAGONAL, 0, start, middle, len(self._integers)))

    def _table(self, terms: dict[int, int], free: int, root: bool = False) -> _Table:
        """Tabulate the product of the terms' phases by splitting on their highest bit.

        Terms without that bit give both halves the same factor, the rest conjugate ones. The root
        is applied to the state instead of being stored. Offsets below zero name angle slots.
        """
        used = 0
        for mask in terms:
            used |= mask
        if not used:
            return -1 - terms.get(0, 0), 0, 0
        top = used.bit_length() - 1
        shift = (used & -used).bit_length() - 1
        bit = 1 << top
        size = 0 if root else 2 << (top - shift)
        self.table_room = max(self.table_room, free + size)
        low = self._table({m: s for m, s in terms.items() if not m & bit}, free + size)
        rest = free + size + (low[2] + 1 if low[2] else 0)
        high = self._table({m ^ bit: s for m, s in terms.items() if m & bit}, rest)
        self._integers += [free, shift, top, *low, *high]
        return free, shift, size - 1

    def _permutation(self) -> None:
        """From x − 1 to x, the bits up to x's lowest flip; store what that does to the image."""
        start = len(self._integers)
        flipped = 0
        for source in range(self._qubits):
            for qubit in range(self._qubits):
                flipped ^= (self._parities.get(qubit, 1 << qubit) >> source & 1) << qubit
            self._integers.append(flipped)
        self._passes.append((PERMUTE, 0, start, 0, 0))

    def _dense(self, primitive: Primitive) -> None:
        start = len(self._integers)
        self._integers += spread(primitive.qubits, 1).tolist()
        matrix = self._keep(np.asarray(primitive.matrix, complex))
        self._passes.append((DENSE, matrix, start, len(self._integers), 0))


def spread(qubits: tuple[int, ...], bits: int) -> Array:
    """Where each index of an operator on `qubits` lies in the whole, at `bits` bits a qubit."""
    local = np.arange(1 << bits * len(qubits))
    offsets = np.zeros_like(local)
    for place, qubit in enumerate(qubits):
        offsets |= (local >> bits * place & (1 << bits) - 1) << bits * qubit
    return offsets
