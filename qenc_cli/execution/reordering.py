"""Commuting two-qubit gates in an order that runs them side by side.

A feature map writes its chain as a staircase, (0, 1), (1, 2), (2, 3)…, whose depth grows with its
length. Where the steps commute, the even pairs can run first and the odd pairs second.
"""

from collections import deque
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from qiskit.circuit import CircuitInstruction, ParameterExpression, QuantumCircuit

from qenc_cli.arrays import Array
from qenc_cli.execution.shapes import is_two_qubit_gate

_PAULIS = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
_ROUNDING = 1e-13


def _embedded(matrix: Array, on: list[int], qubits: list[int]) -> Array:
    """A gate `on` one or both of two `qubits`, as a matrix on those."""
    if on == qubits:
        return matrix
    if len(on) == 2:
        return matrix.reshape(2, 2, 2, 2).transpose(1, 0, 3, 2).reshape(4, 4)
    return np.kron(np.eye(2), matrix) if on[0] == qubits[0] else np.kron(matrix, np.eye(2))


@dataclass(eq=False)
class _Block:
    """Gates that move as one: a run on one qubit, or all from one gate on a pair to its last."""

    qubits: list[int]
    gates: list[tuple[CircuitInstruction, list[int]]]

    @cached_property
    def _matrix(self) -> Array:
        # What holds with an unrelated random number for each free angle holds for all angles.
        rng = np.random.default_rng(0)
        product: Array = np.eye(2 ** len(self.qubits))
        for item, on in self.gates:
            gate = item.operation.to_mutable()
            gate.params = [
                rng.uniform(0.3, 1.3) if isinstance(angle, ParameterExpression) else angle
                for angle in gate.params
            ]
            product = _embedded(gate.to_matrix(), on, self.qubits) @ product
        return product

    def axes(self, qubit: int) -> set[int]:
        """Which of X, Y and Z on that qubit the block commutes with."""
        if len(self.qubits) > 2 or not all(item.is_standard_gate() for item, _ in self.gates):
            return set()
        paulis = (_embedded(pauli, [qubit], self.qubits) for pauli in _PAULIS)
        return {
            axis
            for axis, pauli in enumerate(paulis)
            if abs(pauli @ self._matrix - self._matrix @ pauli).max() < _ROUNDING
        }


def _blocks(circuit: QuantumCircuit) -> list[_Block]:
    blocks: list[_Block] = []
    # On each qubit: the latest gates on it alone, and the block before those.
    runs: dict[int, _Block] = {}
    before: dict[int, _Block] = {}
    for item in circuit.data:
        on = [circuit.find_bit(qubit).index for qubit in item.qubits]
        if len(on) == 1:
            runs.setdefault(on[0], _Block(on, [])).gates.append((item, on))
            continue
        ended = [runs.pop(qubit) for qubit in on if qubit in runs]
        last = before.get(on[0])
        if last and sorted(last.qubits) == sorted(on) and all(before[q] is last for q in on):
            last.gates += [gate for run in ended for gate in run.gates] + [(item, on)]
        else:
            blocks += [*ended, _Block(on, [(item, on)])]
            before |= dict.fromkeys(on, blocks[-1])
    return [*blocks, *runs.values()]


def _commuting_groups(blocks: list[_Block], width: int) -> list[deque[list[_Block]]]:
    """On each qubit, the runs of blocks that all commute with one Pauli operator there.

    Two blocks commute if they are in the same group on every qubit that they share.
    """
    groups: list[deque[list[_Block]]] = [deque() for _ in range(width)]
    shared: list[set[int]] = [set() for _ in range(width)]
    for block in blocks:
        for qubit in block.qubits:
            axes = block.axes(qubit)
            if not shared[qubit] & axes:
                groups[qubit].append([])
                shared[qubit] = axes
            groups[qubit][-1].append(block)
            shared[qubit] &= axes
    return groups


def reordered(circuit: QuantumCircuit) -> QuantumCircuit:
    """The same operator for all parameters, in fewer layers of two-qubit gates.

    Args:
        circuit: Nothing crosses its barriers, or its gates on more than two qubits.

    Returns:
        A circuit of the same gates, or `circuit` itself if no shallower order is found.

    Example:
        >>> chain = QuantumCircuit(9)
        >>> for qubit in range(8):
        ...     _ = chain.cz(qubit, qubit + 1)
        >>> reordered(chain).depth()
        2
    """
    blocks = _blocks(circuit)
    position = {block: index for index, block in enumerate(blocks)}
    groups = _commuting_groups(blocks, circuit.num_qubits)
    result = circuit.copy_empty_like()
    while first := {block for wire in groups if wire for block in wire[0]}:
        ready = [block for block in first if all(block in groups[q][0] for q in block.qubits)]
        # All else goes first, so that each layer of pairs has as many as possible to choose from.
        others = [block for block in ready if not is_two_qubit_gate(block.gates[0][0])]
        busy: set[int] = set()
        for block in sorted(others or ready, key=position.__getitem__):
            if busy.isdisjoint(block.qubits):
                busy.update(block.qubits)
                for item, _ in block.gates:
                    result.append(item, copy=False)
                for qubit in block.qubits:
                    groups[qubit][0].remove(block)
                    if not groups[qubit][0]:
                        groups[qubit].popleft()
    return result if result.depth(is_two_qubit_gate) < circuit.depth(is_two_qubit_gate) else circuit
