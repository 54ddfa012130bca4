"""The same circuits in PennyLane (under `jax.jit`), qulacs and qsim, each in its own best idiom.

A circuit is a list of (gate, qubits), and `angles` maps rows to the angles of its rotations.
"""

import os

import cirq
import jax
import numpy as np
import pennylane as qml
import qsimcirq
import qulacs

jax.config.update("jax_enable_x64", True)

_PENNYLANE = {"h": qml.Hadamard, "cx": qml.CNOT, "ry": qml.RY, "rz": qml.RZ, "rzz": qml.IsingZZ}
_PAULI_IDS = {"ry": [2], "rz": [3], "rzz": [3, 3]}


def zz_gates(qubits, pairs):
    singles = [[(name, (qubit,)) for qubit in range(qubits)] for name in ("h", "rz")]
    return 2 * [*singles[0], *singles[1], *[("rzz", pair) for pair in pairs]]


def zz_angles(x, pairs):
    first, second = np.transpose(pairs)
    return np.tile(np.hstack([2 * x, 2 * (np.pi - x[:, first]) * (np.pi - x[:, second])]), 2)


def layer_gates(qubits, layers):
    rotations = [("ry", (qubit,)) for qubit in range(qubits)]
    return layers * [*rotations, *[("cx", (qubit, qubit + 1)) for qubit in range(qubits - 1)]]


def _play(gates, qubits, angles):
    angles = iter(angles)
    for name, wires in gates:
        turned = [next(angles)] if name in _PAULI_IDS else []
        _PENNYLANE[name](*turned, wires=[qubits - 1 - wire for wire in wires])


def pennylane_states(gates, qubits):
    @qml.qnode(qml.device("default.qubit", wires=qubits), interface="jax")
    def circuit(angles):
        _play(gates, qubits, angles.T)
        return qml.state()

    compiled = jax.jit(circuit)
    return lambda angles: np.asarray(compiled(angles))


def pennylane_gradient(gates, qubits):
    """The squared error of ⟨Z⟩ on qubit 0, and its gradient in the weights."""

    @qml.qnode(qml.device("default.qubit", wires=qubits), interface="jax", diff_method="backprop")
    def circuit(weights, angles):
        _play(gates, qubits, [*angles.T, *weights])
        return qml.expval(qml.Z(qubits - 1))

    compiled = jax.jit(jax.value_and_grad(lambda w, a, y: ((circuit(w, a) - y) ** 2).mean()))
    return lambda *arguments: tuple(map(np.asarray, compiled(*arguments)))


def _qulacs_circuit(gates, qubits):
    circuit = qulacs.ParametricQuantumCircuit(qubits)
    for name, wires in gates:
        if name == "rzz":
            circuit.add_parametric_multi_Pauli_rotation_gate(list(wires), _PAULI_IDS[name], 0.0)
        elif name in _PAULI_IDS:
            getattr(circuit, f"add_parametric_{name.upper()}_gate")(*wires, 0.0)
        else:
            (circuit.add_H_gate if name == "h" else circuit.add_CNOT_gate)(*wires)
    return circuit


def _qulacs_run(circuit, state, angles):
    for index, angle in enumerate(angles):
        # qulacs rotates the other way round.
        circuit.set_parameter(index, -angle)
    state.set_zero_state()
    circuit.update_quantum_state(state)


def qulacs_states(gates, qubits):
    circuit, state = _qulacs_circuit(gates, qubits), qulacs.QuantumState(qubits)

    def run(angles):
        out = np.empty((len(angles), 1 << qubits), complex)
        for index, row in enumerate(angles.tolist()):
            _qulacs_run(circuit, state, row)
            out[index] = state.get_vector()
        return out

    return run


def qulacs_gradient(gates, qubits):
    circuit, state = _qulacs_circuit(gates, qubits), qulacs.QuantumState(qubits)
    observable = qulacs.Observable(qubits)
    observable.add_operator(1.0, "Z 0")

    def run(weights, angles, labels):
        errors, slopes = [], []
        for row, label in zip(angles.tolist(), labels, strict=True):
            _qulacs_run(circuit, state, [*row, *weights])
            errors.append(observable.get_expectation_value(state).real - label)
            slopes.append(circuit.backprop(observable)[len(row) :])
        return np.mean(np.square(errors)), -2 * np.dot(errors, slopes) / len(errors)

    return run


def qsim_states(gates, qubits, fused):
    """In single precision, the only one that qsim has. It fuses gates on `fused` qubits."""
    options = qsimcirq.QSimOptions(max_fused_gate_size=fused, cpu_threads=os.cpu_count())
    simulator = qsimcirq.QSimSimulator(options, circuit_memoization_size=1)
    wires = cirq.LineQubit.range(qubits)[::-1]
    fixed = {"h": cirq.H, "cx": cirq.CNOT}
    turned = {"ry": cirq.ry, "rz": cirq.rz, "rzz": lambda angle: cirq.ZZ ** (angle / np.pi)}

    def state(row):
        angles = iter(row)
        circuit = cirq.Circuit(
            (fixed.get(name) or turned[name](next(angles)))(*(wires[q] for q in on))
            for name, on in gates
        )
        return simulator.simulate(circuit).final_state_vector

    return lambda angles: [state(row) for row in angles.tolist()]


def blas_kernel(states, turned, room):
    """Real products, in `room` that is reused. At any size, one of these two ways beats `zgemm`."""
    real, imaginary, mixed = room
    parts = np.ascontiguousarray(states).view(float)
    np.matmul(parts, parts.T, out=real)
    if turned:
        np.matmul(np.ascontiguousarray(1j * states).view(float), parts.T, out=imaginary)
    else:
        np.matmul(np.ascontiguousarray(states.real), np.ascontiguousarray(states.imag).T, out=mixed)
        np.subtract(mixed, mixed.T, out=imaginary)
    real *= real
    real += np.square(imaginary, out=imaginary)
    return real
