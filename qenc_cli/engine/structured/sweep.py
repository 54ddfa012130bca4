"""Exact noisy outcomes by a sweep, which holds each qubit from its first gate to its last.

The gates are reordered, as far as causality allows, so that few qubits are alive at once.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.engine.lowering import Primitive
from qenc_cli.engine.machine import chunks
from qenc_cli.engine.noisy import joined
from qenc_cli.engine.structured.blocks import ZERO, Block, blocks, causal_past, pauli_weights
from qenc_cli.engine.structured.chain import Unstructured
from qenc_cli.engine.structured.noisy_base import Means, NoisyCircuit, WideSimulator

MAX_ALIVE = 10
_SECONDS_A_STEP = 1e-6
_SECONDS_A_PAULI = 4e-9


def _order(unordered: Sequence[Block]) -> Iterator[Block]:
    """Next comes all that the qubit needs which can be finished with the fewest new qubits."""
    # For each qubit, the blocks and the qubits in its past, as bit sets.
    past: dict[int, int] = {}
    reach: dict[int, int] = {}
    for index, block in enumerate(unordered):
        its_past = 1 << index
        its_reach = 0
        for qubit in block.qubits:
            its_past |= past.get(qubit, 0)
            its_reach |= reach.get(qubit, 1 << qubit)
        past.update(dict.fromkeys(block.qubits, its_past))
        reach.update(dict.fromkeys(block.qubits, its_reach))
    done = started = 0
    while unfinished := [qubit for qubit in past if past[qubit] & ~done]:
        alive = [qubit for qubit in unfinished if started >> qubit & 1]
        added = {qubit: (reach[qubit] & ~started).bit_count() for qubit in alive or unfinished}
        chosen = min(added, key=added.__getitem__)
        due = past[chosen] & ~done
        done |= due
        started |= reach[chosen]
        while due:
            yield unordered[(due & -due).bit_length() - 1]
            due &= due - 1


class Sweep(WideSimulator):
    name = "sweep"

    def __init__(self, circuit: NoisyCircuit) -> None:
        self._measured = list(circuit.measured)
        idle = [Primitive("channel", (qubit,), matrix=np.eye(4)) for qubit in circuit.measured]
        past = causal_past([*circuit.lowered.primitives, *idle], circuit.measured)
        unordered, self._angles = blocks(past, circuit.lowered.tape)
        self._blocks = list(_order(unordered))
        self._last = {qubit: block for block in self._blocks for qubit in block.qubits}
        alive: set[int] = set()
        self._sizes = []
        for block in self._blocks:
            alive.update(block.qubits)
            if len(alive) > MAX_ALIVE:
                raise Unstructured(f"A sweep must hold at most {MAX_ALIVE} qubits at once.")
            self._sizes.append(4 ** len(alive))
            alive.difference_update(self._ending(block))

    def _ending(self, block: Block) -> list[int]:
        return [qubit for qubit in block.qubits if self._last[qubit] is block]

    def seconds(self, rows: int, columns: int) -> float:
        steps = sum(len(block.steps) for block in self._blocks)
        return rows * columns * (steps * _SECONDS_A_STEP + sum(self._sizes) * _SECONDS_A_PAULI)

    def means(self, left: Array, right: Array, factors: Array, shared: Array) -> Means:
        out = np.empty((len(left), len(right), len(factors)), factors.dtype)
        for rows in chunks(len(left), 8 * len(right) * (self._angles.size + 1)):
            angles = self._angles(joined(left[rows], right, shared))
            parts = chunks(len(angles), 8 * max(256, *self._sizes), 1 << 20)
            means = [self._run(angles[part], factors) for part in parts]
            out[rows] = np.concatenate(means).reshape(-1, *out.shape[1:])
        return Means(out)

    def _run(self, angles: Array, factors: Array) -> Array:
        """A product leaves the trunk at its first factor that is not 1, and is read at its last."""
        rows = len(angles)
        out = np.ones((rows, len(factors)), factors.dtype)
        weights = dict(zip(self._measured, pauli_weights(factors).swapaxes(0, 1), strict=True))
        is_read = (factors != 1).any(axis=2)
        readers = {q: np.flatnonzero(is_read[:, i]).tolist() for i, q in enumerate(self._measured)}
        unread = is_read.sum(axis=1)
        unstarted = set(np.flatnonzero(unread).tolist())
        trunk = -1
        states = {trunk: np.ones(rows)}
        # The qubit of each axis but the rows'.
        alive: list[int] = []
        for block in self._blocks:
            matrices = block.matrices(angles)
            for qubit in block.qubits:
                if qubit not in alive:
                    alive.append(qubit)
                    states = {key: state[..., None] * ZERO for key, state in states.items()}
            reordered = [*block.qubits[::-1], *(q for q in alive if q not in block.qubits)]
            axes = [0, *(1 + alive.index(qubit) for qubit in reordered)]
            alive = reordered
            for key, state in states.items():
                flat = state.transpose(axes).reshape(rows, matrices.shape[1], -1)
                states[key] = (matrices @ flat).reshape(state.shape)
            for qubit in self._ending(block):
                before = {k: np.moveaxis(s, 1 + alive.index(qubit), 0) for k, s in states.items()}
                alive.remove(qubit)
                states = {key: state[0] for key, state in before.items()}
                for product in readers.get(qubit, ()):
                    state = before[trunk if product in unstarted else product]
                    weight = weights[qubit][product]
                    states[product] = weight[0] * state[0] + weight[3] * state[3]
                    unstarted.discard(product)
                    unread[product] -= 1
                    if not unread[product]:
                        out[:, product] = states.pop(product).reshape(rows, -1)[:, 0]
                if not unstarted:
                    states.pop(trunk, None)
        return out
