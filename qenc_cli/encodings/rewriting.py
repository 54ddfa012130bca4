"""Circuits rewritten gate by gate: with a parameter for each angle, or without entanglement."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from qiskit import transpile
from qiskit.circuit import CircuitInstruction, ParameterExpression, ParameterVector, QuantumCircuit

# The gates for which the two-term shift rule holds.
_PAULI_ROTATIONS = {"rx", "ry", "rz", "p", "rxx", "ryy", "rzz", "rzx"}
_Gate = tuple[Any, list[int]]


def _gates(
    circuit: QuantumCircuit, wires: Sequence[int], is_kept: Callable[[CircuitInstruction], bool]
) -> Iterator[_Gate]:
    """Each operation and its qubits, with those that are not kept replaced by their parts."""
    for item in circuit.data:
        qubits = [wires[circuit.find_bit(qubit).index] for qubit in item.qubits]
        if not qubits:
            continue
        if item.is_directive() or is_kept(item):
            yield item.operation, qubits
        else:
            yield from _gates(_parts(item), qubits, is_kept)


def _parts(item: CircuitInstruction) -> QuantumCircuit:
    parts = QuantumCircuit(len(item.qubits))
    if item.is_standard_gate() and item.name == "u":
        theta, phi, lam = item.params
        parts.rz(lam, 0)
        parts.ry(theta, 0)
        parts.rz(phi, 0)
        return parts
    if (definition := getattr(item.operation, "definition", None)) is not None:
        return definition
    parts.append(item.operation, parts.qubits)
    return transpile(parts, basis_gates=["u", "cx"], optimization_level=0)


def _is_free(angle: object) -> bool:
    return isinstance(angle, ParameterExpression) and bool(angle.parameters)


def free_angles(
    circuit: QuantumCircuit, for_shift_rule: bool = False
) -> tuple[QuantumCircuit, list[ParameterExpression]]:
    """The circuit with a parameter for each angle that varies, and what each stands for.

    With `for_shift_rule`, every such angle is that of a single Pauli rotation.
    """

    def is_kept(item: CircuitInstruction) -> bool:
        if not any(map(_is_free, item.operation.params)):
            return True
        return item.is_standard_gate() and (item.name in _PAULI_ROTATIONS or not for_shift_rule)

    gates = list(_gates(circuit, range(circuit.num_qubits), is_kept))
    angles = [angle for gate, _ in gates for angle in gate.params if _is_free(angle)]
    fresh = iter(ParameterVector("x", len(angles)))
    rewritten = QuantumCircuit(circuit.num_qubits)
    for gate, qubits in gates:
        if any(map(_is_free, gate.params)):
            params = [next(fresh) if _is_free(angle) else angle for angle in gate.params]
            rewritten.append(gate.base_class(*params), qubits)
        else:
            rewritten.append(gate, qubits)
    return rewritten, angles


def _plain_gates(circuit: QuantumCircuit) -> Iterator[_Gate]:
    return _gates(
        circuit,
        range(circuit.num_qubits),
        lambda item: item.is_standard_gate() or len(item.qubits) == 1,
    )


def entangles(circuit: QuantumCircuit) -> bool:
    """Whether any gate acts on several qubits."""
    return any(len(qubits) > 1 and gate.name != "barrier" for gate, qubits in _plain_gates(circuit))


def separable(circuit: QuantumCircuit) -> QuantumCircuit:
    """Without gates on several qubits. Their angles turn one qubit instead, so none is lost."""
    rewritten = QuantumCircuit(circuit.num_qubits, global_phase=circuit.global_phase)
    for gate, qubits in _plain_gates(circuit):
        if len(qubits) == 1 or gate.name in ("barrier", "swap"):
            rewritten.append(gate, qubits)
        else:
            for angle in filter(_is_free, gate.params):
                rewritten.rz(angle, qubits[-1])
    for lost in set(circuit.parameters) - set(rewritten.parameters):
        rewritten.global_phase += lost
    return rewritten
