"""Ideal chains, factors and light cones against dense states, and against Aer's MPS when wide."""

from itertools import combinations

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import pauli_feature_map, zz_feature_map
from qiskit.quantum_info import Pauli, random_unitary
from qiskit_aer import AerSimulator
from random_circuits import local_circuit

from qenc_cli import InputError
from qenc_cli.engine import measures
from qenc_cli.engine.program import Program
from qenc_cli.engine.structured import chain
from qenc_cli.engine.structured.chain import Chain, Part, chains, overlaps
from qenc_cli.engine.structured.expectations import Marginals
from qenc_cli.engine.structured.gates import Gates, light_cone


def rows_for(circuit, count, seed=0):
    return np.random.default_rng(seed).random((count, circuit.num_parameters))


def on_wires(circuit, order):
    return Chain(Gates(circuit), [Part(list(order), is_dense=False)])


@pytest.mark.parametrize("seed", range(12))
def test_chains_in_any_order_equal_dense_states(seed):
    first, second = local_circuit(seed, 5, 7), local_circuit(seed + 50, 5, 7)
    order = np.random.default_rng(seed).permutation(5).tolist() if seed % 3 == 0 else range(5)
    left, right = rows_for(first, 5), rows_for(second, 6, 1)
    np.testing.assert_allclose(
        overlaps(on_wires(first, order), left, on_wires(second, order), right),
        measures.overlaps(Program(first), left, Program(second), right),
        atol=1e-12,
    )


def test_given_matrices_and_long_pauli_strings_are_chains_too():
    circuit = pauli_feature_map(4, 1, "linear", paulis=["Y", "XZZ"])
    circuit.unitary(random_unitary(8, seed=1), [2, 0, 1])
    circuit.ry(circuit.parameters[0], range(4))
    circuit.unitary(random_unitary(4, seed=2), [3, 2])
    circuit.rzz(circuit.parameters[1], 2, 3)
    wires, dense, rows = on_wires(circuit, range(4)), Program(circuit), rows_for(circuit, 5)
    np.testing.assert_allclose(
        overlaps(wires, rows, wires), measures.overlaps(dense, rows, dense), atol=1e-12
    )


@pytest.mark.parametrize("seed", range(8))
def test_the_structure_that_is_found_gives_dense_kernels_and_bloch_vectors(seed):
    shuffled = np.random.default_rng(seed).permutation(14).tolist()
    circuit = QuantumCircuit(14).compose(local_circuit(seed, 14, 10 + 2 * seed), shuffled)
    rows = rows_for(circuit, 5)
    states = Program(circuit).states(rows)
    (structured,) = chains(Gates(circuit))
    np.testing.assert_allclose(
        overlaps(structured, rows, structured), measures.fidelities(states), atol=1e-12
    )
    np.testing.assert_allclose(
        Marginals(Gates(circuit)).bloch_vectors(rows), measures.bloch_vectors(states), atol=1e-12
    )


def ladder(qubits):
    circuit = QuantumCircuit(qubits)
    x = ParameterVector("x", qubits)
    for _ in range(2):
        for qubit in range(qubits):
            circuit.u(x[qubit] / 2, x[qubit], 0.3, qubit)
        circuit.cx(range(qubits - 1), range(1, qubits))
    return circuit


WIDE = {
    "pairwise": lambda: zz_feature_map(30, entanglement="pairwise"),
    "ring": lambda: zz_feature_map(27, entanglement="circular"),
    "CX ladder": lambda: ladder(28),
}


def by_aer(circuit):
    simulator = AerSimulator(method="matrix_product_state", max_parallel_threads=1)
    simulator.set_options(matrix_product_state_truncation_threshold=1e-30)
    return simulator.run(circuit, shots=1).result().data()


@pytest.mark.parametrize("name", WIDE)
def test_wide_circuits_equal_aers_matrix_product_states(name):
    circuit = WIDE[name]()
    rows = rows_for(circuit, 1) + 0.03 * rows_for(circuit, 2, 1)
    bound = circuit.assign_parameters(rows[0])
    both = bound.compose(circuit.assign_parameters(rows[1]).inverse())
    both.save_amplitudes_squared([0], label="fidelity")
    labels = [f"{axis}{qubit}" for qubit in range(circuit.num_qubits) for axis in "XYZ"]
    for label in labels:
        bound.save_expectation_value(Pauli(label[0]), [int(label[1:])], label=label)
    (structured,) = chains(Gates(circuit))
    fidelity = by_aer(both)["fidelity"][0]
    assert 0.01 < fidelity < 0.999
    assert overlaps(structured, rows, structured)[0, 1] == pytest.approx(fidelity, abs=1e-7)
    np.testing.assert_allclose(
        Marginals(Gates(circuit)).bloch_vectors(rows)[0].ravel(),
        list(map(by_aer(bound).get, labels)),
        atol=1e-7,
    )


def test_a_linear_zz_map_has_bonds_of_four_and_cones_of_five():
    gates = Gates(zz_feature_map(200, entanglement="linear"))
    assert max(shape[0] for shape in chains(gates)[0].shapes) == 4
    assert light_cone(gates.gates, [100], is_diagonal=False)[1] == [98, 99, 100, 101, 102]


def test_one_layer_between_all_pairs_has_bloch_vectors_but_no_kernel():
    circuit = QuantumCircuit(26)
    x = ParameterVector("x", 26)
    circuit.h(range(26))
    for a, b in combinations(range(26), 2):
        circuit.rzz(x[a] * x[b], a, b)
    rows = rows_for(circuit, 2)
    cosines = np.where(np.eye(26), 1, np.cos(rows[:, :, None] * rows[:, None]))
    vectors = Marginals(Gates(circuit)).bloch_vectors(rows)
    np.testing.assert_allclose(vectors[..., 0], cosines.prod(axis=2), atol=1e-12)
    with pytest.raises(InputError, match=r"at most 24 qubits.*entanglement: linear"):
        chains(Gates(circuit))


def test_a_kernel_in_blocks_is_the_same_to_the_bit(monkeypatch):
    circuit = zz_feature_map(20, entanglement="linear")
    (structured,), rows = chains(Gates(circuit)), rows_for(circuit, 11) / 9
    whole = overlaps(structured, rows, structured, squared=False)
    monkeypatch.setattr(chain, "_MOST_HELD_BYTES", 3 * 16 * structured.size)
    np.testing.assert_array_equal(overlaps(structured, rows, structured, squared=False), whole)
