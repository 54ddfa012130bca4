"""Seeded random circuits over every standard gate, with nested gates and expressions."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, ParameterVector
from qiskit.circuit.library import UnitaryGate, get_standard_gate_name_mapping
from qiskit.quantum_info import random_unitary

GATES = [gate for gate in get_standard_gate_name_mapping().values() if isinstance(gate, Gate)]
FORMS = [
    lambda a, b: a,
    lambda a, b: 0.7,
    lambda a, b: 2 * (np.pi - a) * (np.pi - b),
    lambda a, b: 1 - a / (b + 2),
    lambda a, b: 3 / (1.5 + a.sin()) - b.cos(),
    lambda a, b: a - (b * 0.5).arcsin(),
    lambda a, b: 2**a + (b + 1) ** 2 + (a + 1) ** (b + 1),
    lambda a, b: (a + 2).log() * (-b).exp() + (a - 2).abs(),
    lambda a, b: (a / 2).tan() - (b / 2).arccos() * a.arctan(),
    lambda a, b: b / (a.exp() + 1) - (1 - (2 - a * b)),
]


def random_circuit(seed, qubits, depth, parameters=None, nested=True, forms=FORMS):
    rng = np.random.default_rng(seed)
    x = list(ParameterVector("x", 3) if parameters is None else parameters)

    def angle():
        return forms[rng.integers(len(forms))](x[rng.integers(len(x))], x[rng.integers(len(x))])

    circuit = QuantumCircuit(qubits, global_phase=angle())
    gates = [gate for gate in GATES if gate.num_qubits <= qubits]
    for _ in range(depth):
        draw = rng.random()
        if nested and draw < 0.05:
            gate = random_circuit(rng.integers(1 << 30), qubits, 3, x, False, forms).to_gate()
        elif nested and draw < 0.1:
            size = 1 << min(qubits, int(rng.integers(1, 4)))
            gate = UnitaryGate(random_unitary(size, seed=rng))
        else:
            template = gates[rng.integers(len(gates))]
            gate = template.base_class(*[angle() for _ in template.params])
        circuit.append(gate, rng.permutation(qubits)[: gate.num_qubits].tolist())
    return circuit


def local_circuit(seed, qubits, depth, parameters=None):
    """Random gates between near neighbours, and a turn of every qubit before and after them."""
    rng = np.random.default_rng(seed)
    x = list(ParameterVector("x", 3) if parameters is None else parameters)
    gates = [gate for gate in GATES if gate.num_qubits == 2]
    circuit = QuantumCircuit(qubits)

    def angle():
        # Qiskit takes seconds to transpile the longer forms.
        return FORMS[rng.integers(3)](x[rng.integers(len(x))], x[rng.integers(len(x))])

    for qubit in range(qubits):
        circuit.u(x[qubit % len(x)], angle(), 0.4, qubit)
    for step in range(depth):
        template = gates[rng.integers(len(gates))]
        pair = (step % (qubits - 1) + rng.permutation(2)).tolist()
        circuit.append(template.base_class(*[angle() for _ in template.params]), pair)
    for qubit in range(qubits):
        circuit.rx(angle(), qubit)
    return circuit
