"""Every named pattern of entanglement gives Qiskit's circuit."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import n_local, pauli_feature_map, real_amplitudes, zz_feature_map

from qenc_cli import InputError, statevectors
from qenc_cli.config.study import MODEL
from qenc_cli.encodings.resolve import resolve
from qenc_cli.models.vqc import _blocks

every_pattern = pytest.mark.parametrize(
    "pattern", ["linear", "reverse_linear", "pairwise", "circular", "sca", "full"]
)
every_width = pytest.mark.parametrize("qubits", [2, 3, 5], ids="{} qubits".format)


def links(circuit):
    return [
        [circuit.find_bit(qubit).index for qubit in item.qubits]
        for item in circuit.data
        if len(item.qubits) == 2
    ]


@every_pattern
@every_width
def test_feature_maps(pattern, qubits):
    def circuit(name):
        return resolve({"name": name, "entanglement": pattern, "reps": 3}, qubits).circuit

    X = np.random.default_rng(0).random((2, qubits))
    for name, expected in {
        "zz": zz_feature_map(qubits, 3, pattern),
        "pauli": pauli_feature_map(qubits, 3, pattern, paulis=["Y", "ZZ"]),
    }.items():
        np.testing.assert_allclose(statevectors(circuit(name), X), statevectors(expected, X))
    assert links(circuit("iqp")) == links(n_local(qubits, "rz", "rzz", pattern, reps=3))
    assert links(circuit("reupload")) == links(real_amplitudes(qubits, pattern, reps=2))


@every_pattern
@every_width
@pytest.mark.parametrize("reupload", [False, True], ids=["one upload", "re-uploaded"])
def test_ansatz(pattern, qubits, reupload):
    options = {"ansatz": "real_amplitudes", "entanglement": pattern, "reupload": reupload}
    ansatz = QuantumCircuit(qubits)
    for block in _blocks(MODEL.single({"name": "vqc", "reps": 3, **options}), qubits):
        ansatz.compose(block, inplace=True)
    expected = real_amplitudes(qubits, pattern, reps=3)
    assert ansatz == expected.assign_parameters(ansatz.parameters)


@every_pattern
def test_one_qubit_has_nothing_to_entangle(pattern):
    assert not links(resolve({"name": "zz", "entanglement": pattern}, 1).circuit)


def test_pairwise_takes_no_longer_pauli_strings():
    with pytest.raises(InputError, match="at most 2 letters, but one has 3"):
        resolve({"name": "pauli", "paulis": ["Z", "ZZZ"], "entanglement": "pairwise"}, 3)
