"""A physical circuit's outcomes under Aer's own device noise, with none of qenc's code."""

from functools import cache

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Delay
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import SuperOp
from qiskit.transpiler import InstructionProperties, QubitProperties, Target
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, QuantumError, RelaxationNoisePass
from qiskit_aer.noise.device import basic_device_gate_errors

_NOISY_GATES = {"sx", "x", "cx", "cz", "ecr"}


def _channel(error):
    """As `error.to_quantumchannel()`, which converts the same few steps hundreds of times."""
    identity = SuperOp(np.eye(4**error.num_qubits))
    steps = {}
    total = np.zeros_like(identity.data)
    for circuit, probability in zip(error.circuits, error.probabilities, strict=True):
        product = identity.data
        for item, qubits in _items(circuit):
            key = (item.name, np.array(item.params).tobytes(), qubits)
            if key not in steps:
                steps[key] = identity.compose(SuperOp(item.operation), qubits).data
            product = steps[key] @ product
        total += probability * product
    return SuperOp(total)


@cache
def _gate_errors(name, duration, error, coherences):
    """By a gate's figures, so that regions, chips and calibrations share what they have alike."""
    target = Target(qubit_properties=[QubitProperties(*coherence) for coherence in coherences])
    stated = {tuple(range(len(coherences))): InstructionProperties(duration, error)}
    target.add_instruction(get_standard_gate_name_mapping()[name], stated)
    return [
        QuantumError(_channel(noise)) for _, _, noise in basic_device_gate_errors(target=target)
    ]


@cache
def _simulator(backend, active, gates):
    target = backend.target
    model = NoiseModel(basis_gates=sorted(_NOISY_GATES & set(target)))
    for name, qubits in gates:
        stated = target[name][qubits]
        known = [target.qubit_properties[qubit] for qubit in qubits]
        coherences = tuple((qubit.t1, qubit.t2, qubit.frequency) for qubit in known)
        for error in _gate_errors(name, stated.duration, stated.error, coherences):
            model.add_quantum_error(error, name, [active.index(qubit) for qubit in qubits])
    return AerSimulator(method="density_matrix", noise_model=model, max_parallel_threads=1)


def _items(circuit):
    return [(item, tuple(circuit.find_bit(q).index for q in item.qubits)) for item in circuit.data]


def outcomes(backend, circuit, values):
    """Each row's probabilities of the measured bits, the first lowest."""
    items = _items(circuit)
    active = tuple(sorted({qubit for _, qubits in items for qubit in qubits}))
    small, measured = QuantumCircuit(len(active)), {}
    for item, qubits in items:
        if item.name == "measure":
            measured[circuit.find_bit(item.clbits[0]).index] = qubits[0]
        else:
            small.append(item.operation, [active.index(qubit) for qubit in qubits])
    known = [backend.target.qubit_properties[qubit] for qubit in active]
    t1s, t2s = [one.t1 for one in known], [min(one.t2, 2 * one.t1) for one in known]
    small = RelaxationNoisePass(t1s, t2s, backend.dt, op_types=[Delay])(small)
    read = [measured[bit] for bit in sorted(measured)]
    small.save_probabilities([active.index(qubit) for qubit in read])
    binds = dict(zip(circuit.parameters, np.transpose(values), strict=True))
    gates = frozenset((item.name, qubits) for item, qubits in items if item.name in _NOISY_GATES)
    job = _simulator(backend, active, gates).run(
        small, parameter_binds=[binds] if binds else None, shots=1
    )
    confusion = np.ones((1, 1))
    for qubit in read:
        facts = backend.properties().qubit_property(qubit)
        up, down = facts["prob_meas1_prep0"][0], facts["prob_meas0_prep1"][0]
        confusion = np.kron([[1 - up, down], [up, 1 - down]], confusion)
    return np.array([one.data.probabilities for one in job.result().results]) @ confusion.T
