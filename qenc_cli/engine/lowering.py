"""Any Qiskit circuit as four primitives: rotations, CX, fixed matrices and channels."""

from collections import defaultdict
from collections.abc import Sequence
from math import pi
from typing import Any, NamedTuple

import numpy as np
from qiskit.circuit import Instruction, Parameter, QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Operator

from qenc_cli.arrays import Array
from qenc_cli.engine.expressions import Tape
from qenc_cli.errors import InputError

PAULIS = {
    "I": np.eye(2, dtype=complex),
    "X": np.array([[0, 1], [1, 0]], complex),
    "Y": np.array([[0, -1j], [1j, 0]]),
    "Z": np.array([[1, 0], [0, -1]], complex),
}
_IDLE = {"barrier", "delay", "id"}
_AXES = {"rx": "X", "ry": "Y", "rz": "Z"}
_FIXED_PHASES = {"z": pi, "s": pi / 2, "sdg": -pi / 2, "t": pi / 4, "tdg": -pi / 4}


class Channel(Instruction):
    """Noise in a circuit: a Pauli transfer matrix in Qiskit's order, or just its diagonal."""

    def __init__(self, transfer: Array) -> None:
        super().__init__("channel", (len(transfer).bit_length() - 1) // 2, 0, [])
        self.transfer = transfer


class Primitive(NamedTuple):
    """`kind` is X, Y or Z for exp(−i·angle/2·Pauli), or cx, fixed or channel."""

    kind: str
    qubits: tuple[int, ...]
    angle: int = -1
    matrix: Any = None

    @property
    def turned(self) -> tuple[int, ...]:
        """The qubits on which it is not diagonal."""
        return {"Z": (), "cx": self.qubits[1:]}.get(self.kind, self.qubits)


class Lowered:
    """A circuit's primitives, with their angles and the global phase as registers of a tape."""

    def __init__(self, circuit: QuantumCircuit, parameters: Sequence[Parameter]) -> None:
        if missing := set(circuit.parameters) - set(parameters):
            raise InputError(f"Every parameter needs a value, but {missing.pop()} has none.")
        self.tape = Tape(parameters)
        self.primitives: list[Primitive] = []
        # In half-angles, so that it is a rotation's factor: exp(−i·phase/2).
        self.phases: list[int] = []
        self.extend(circuit)

    def extend(self, circuit: QuantumCircuit) -> list[Primitive]:
        """Append a circuit, and return its primitives."""
        start = len(self.primitives)
        self._circuit(circuit, range(circuit.num_qubits))
        return self.primitives[start:]

    def _circuit(self, circuit: QuantumCircuit, wires: Sequence[int]) -> None:
        self.phases.append(self.tape.scaled(self.tape.register(circuit.global_phase), -2))
        wire = dict(zip(circuit.qubits, wires, strict=True))
        for item in circuit.data:
            if item.name not in _IDLE:
                self._gate(item, tuple(wire[qubit] for qubit in item.qubits))

    def _gate(self, item: Any, qubits: tuple[int, ...]) -> None:
        tape = self.tape
        add = self.primitives.append
        name = item.name if item.is_standard_gate() else ""
        if name == "cx":
            add(Primitive("cx", qubits))
        elif name in _AXES:
            add(Primitive(_AXES[name], qubits, tape.register(item.params[0])))
        elif name in ("p", "u1") or name in _FIXED_PHASES:
            angle = tape.register(_FIXED_PHASES.get(name) or item.params[0])
            add(Primitive("Z", qubits, angle))
            self.phases.append(tape.scaled(angle, -1))
        elif name == "rzz":
            self._parity(qubits, tape.register(item.params[0]))
        elif name in ("cz", "cp"):
            half = tape.scaled(tape.register(item.params[0] if item.params else pi), 0.5)
            self.primitives += [Primitive("Z", (qubit,), half) for qubit in qubits]
            self._parity(qubits, tape.scaled(half, -1))
            self.phases.append(tape.scaled(half, -1))
        elif name and len(qubits) == 1 and not item.is_parameterized():
            add(Primitive("fixed", qubits, matrix=item.matrix))
        elif name == "u":
            theta, phi, lam = map(tape.register, item.params)
            for axis, angle in (("Z", lam), ("Y", theta), ("Z", phi)):
                add(Primitive(axis, qubits, angle))
            self.phases += [tape.scaled(phi, -1), tape.scaled(lam, -1)]
        elif name == "global_phase":
            self.phases.append(tape.scaled(tape.register(item.params[0]), -2))
        else:
            self._composite(item.operation, qubits)

    def _parity(self, qubits: tuple[int, ...], angle: int) -> None:
        flip = Primitive("cx", qubits)
        self.primitives += [flip, Primitive("Z", qubits[1:], angle), flip]

    def _composite(self, operation: Any, qubits: tuple[int, ...]) -> None:
        if isinstance(operation, Channel):
            self.primitives.append(Primitive("channel", qubits, matrix=operation.transfer))
        # Synthesis would round a given matrix.
        elif operation.name != "unitary" and getattr(operation, "definition", None) is not None:
            self._circuit(operation.definition, qubits)
        elif operation.name == "annotated" and operation.base_op.is_parameterized():
            self._circuit(_synthesised(operation), qubits)
        else:
            try:
                self.primitives.append(Primitive("fixed", qubits, matrix=Operator(operation).data))
            except (QiskitError, TypeError):
                raise InputError(
                    f"The circuit must be unitary, but it holds `{operation.name}`. Remove that."
                ) from None


def parity_rotations(primitives: Sequence[Primitive]) -> list[Primitive]:
    """Two equal CX with only Z rotations between them cancel, and widen those rotations."""
    gates: dict[int, Primitive] = {}
    history: dict[int, list[int]] = defaultdict(list)

    def diagonal_from(qubit: int) -> int:
        start = len(history[qubit])
        while start and gates[history[qubit][start - 1]].kind == "Z":
            start -= 1
        return start

    def cancels(control: int, target: int) -> bool:
        first = diagonal_from(control) - 1
        second = diagonal_from(target) - 1
        if min(first, second) < 0 or history[control][first] != history[target][second]:
            return False
        earlier = gates[history[target][second]]
        if earlier.kind != "cx" or earlier.qubits != (control, target):
            return False
        del gates[history[target].pop(second)]
        between = history[target][second:]
        for index in between:
            qubits = tuple(sorted({*gates[index].qubits} ^ {control}))
            gates[index] = gates[index]._replace(qubits=qubits)
        history[control][first:] = sorted({*history[control][first + 1 :]} ^ {*between})
        return True

    for index, primitive in enumerate(primitives):
        if primitive.kind == "channel":
            raise InputError("The circuit must be unitary, but it holds noise.")
        if primitive.kind != "cx" or not cancels(*primitive.qubits):
            gates[index] = primitive
            for qubit in primitive.qubits:
                history[qubit].append(index)
    return list(gates.values())


def _synthesised(operation: Any) -> QuantumCircuit:
    from qiskit import transpile

    holder = QuantumCircuit(operation.num_qubits)
    holder.append(operation, holder.qubits)
    return transpile(holder, basis_gates=["u", "cx"], optimization_level=0)
