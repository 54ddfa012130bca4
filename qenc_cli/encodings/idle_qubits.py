"""Cuts a circuit that spans a whole device down to the qubits that it uses."""

from qiskit.circuit import QuantumCircuit

from qenc_cli.engine.program import MAX_QUBITS

_WAITS = ("barrier", "delay")


def without_idle_qubits(circuit: QuantumCircuit) -> QuantumCircuit:
    """A circuit that is laid out on a device, or too wide to simulate, without its idle qubits.

    Any other circuit is returned as it is: its width is its author's choice, and a model's size
    follows it. Where the transpiler's layout is known, the result acts as the circuit did before
    it was transpiled, with any qubits that routing borrowed placed last.
    """
    if circuit.layout is None and circuit.num_qubits <= MAX_QUBITS:
        return circuit
    position = {qubit: index for index, qubit in enumerate(circuit.qubits)}
    active = {
        position[qubit] for item in circuit.data if item.name not in _WAITS for qubit in item.qubits
    }
    starts, ends = _logical_qubits(circuit)
    kept = [*starts, *sorted(active.union(ends).difference(starts))]
    if not kept or len(kept) == circuit.num_qubits:
        return circuit
    wire = {physical: index for index, physical in enumerate(kept)}
    narrow = QuantumCircuit(len(kept), global_phase=circuit.global_phase)
    narrow.add_bits(circuit.clbits)
    for item in circuit.data:
        wires = [wire[position[qubit]] for qubit in item.qubits if position[qubit] in wire]
        if wires and item.name == "barrier":
            narrow.barrier(wires)
        elif wires or not item.qubits:
            narrow.append(item.operation, wires, item.clbits)
    _undo_routing(narrow, [wire[physical] for physical in ends])
    return narrow


def _logical_qubits(circuit: QuantumCircuit) -> tuple[list[int], list[int]]:
    """Where each qubit of the original circuit starts and ends; nothing, if that is unknown."""
    if circuit.layout is None:
        return [], []
    try:
        starts = circuit.layout.initial_index_layout(filter_ancillas=True)
    # OpenQASM's physical qubits come with a layout that knows no original circuit.
    except TypeError:
        return [], []
    if len(starts) > MAX_QUBITS:
        return [], []
    return starts, circuit.layout.final_index_layout(filter_ancillas=True)


def _undo_routing(circuit: QuantumCircuit, ends: list[int]) -> None:
    """Relabelling would not do: an ansatz or a second upload does not start from |0…0⟩."""
    for logical in range(len(ends)):
        current = ends[logical]
        if current != logical:
            circuit.swap(logical, current)
            ends = [current if wire == logical else wire for wire in ends]
