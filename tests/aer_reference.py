"""A physical circuit's outcomes under Aer's own device noise, with none of qenc's code."""

from functools import cache

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Delay
from qiskit.transpiler import Target
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, RelaxationNoisePass
from qiskit_aer.noise.device import basic_device_gate_errors


@cache
def _simulator(backend, active):
    whole, place = backend.target, {qubit: at for at, qubit in enumerate(active)}
    target = Target(qubit_properties=[whole.qubit_properties[qubit] for qubit in active])
    for name in {"sx", "x", "cx", "cz", "ecr"} & set(whole):
        inside = {on: gate for on, gate in whole[name].items() if set(on) <= set(active)}
        renamed = {tuple(map(place.get, on)): gate for on, gate in inside.items()}
        target.add_instruction(whole.operation_from_name(name), renamed)
    model = NoiseModel(basis_gates=list(target))
    for name, qubits, error in basic_device_gate_errors(target=target):
        model.add_quantum_error(error.to_quantumchannel(), name, qubits)
    return AerSimulator(method="density_matrix", noise_model=model, max_parallel_threads=1)


def outcomes(backend, circuit, values):
    """Each row's probabilities of the measured bits, the first lowest."""
    items = [(item, [circuit.find_bit(q).index for q in item.qubits]) for item in circuit.data]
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
    job = _simulator(backend, active).run(
        small, parameter_binds=[binds] if binds else None, shots=1
    )
    confusion = np.ones((1, 1))
    for qubit in read:
        facts = backend.properties().qubit_property(qubit)
        up, down = facts["prob_meas1_prep0"][0], facts["prob_meas0_prep1"][0]
        confusion = np.kron([[1 - up, down], [up, 1 - down]], confusion)
    return np.array([one.data.probabilities for one in job.result().results]) @ confusion.T
