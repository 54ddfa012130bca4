import tracemalloc

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import (
    PauliEvolutionGate,
    RYGate,
    StatePreparation,
    efficient_su2,
    pauli_feature_map,
    zz_feature_map,
)
from qiskit.quantum_info import (
    PTM,
    DensityMatrix,
    Pauli,
    SparsePauliOp,
    Statevector,
    SuperOp,
    random_clifford,
    random_quantum_channel,
)
from random_circuits import random_circuit

from qenc_cli import InputError, statevectors
from qenc_cli.engine import measures
from qenc_cli.engine.lowering import Channel
from qenc_cli.engine.measures import inner_products
from qenc_cli.engine.noisy import NoisyProgram
from qenc_cli.engine.program import Program


def by_qiskit(circuit, values):
    return np.array([Statevector(circuit.assign_parameters(row)).data for row in values])


def rows_for(circuit, count, seed=0):
    return np.random.default_rng(seed).random((count, circuit.num_parameters))


@pytest.mark.parametrize("seed", range(40))
def test_states_equal_qiskit(seed):
    circuit = random_circuit(seed, 1 + seed % 6, 30)
    values = rows_for(circuit, 1 + seed % 7, seed)
    np.testing.assert_allclose(
        statevectors(circuit, values), by_qiskit(circuit, values), atol=1e-10
    )


@pytest.mark.parametrize(
    "circuit",
    [
        zz_feature_map(7, entanglement="full"),
        zz_feature_map(12, entanglement="circular"),
        pauli_feature_map(5, paulis=["Y", "XZ", "ZZZ"]),
        efficient_su2(6),
        QuantumCircuit(2),
    ],
)
def test_library_circuits_equal_qiskit(circuit):
    values = rows_for(circuit, 5)
    np.testing.assert_allclose(
        statevectors(circuit, values), by_qiskit(circuit, values), atol=1e-10
    )


def test_high_level_operations_equal_qiskit():
    t = Parameter("t")
    circuit = QuantumCircuit(4)
    circuit.append(StatePreparation([0.6, 0, 0, -0.8]), [0, 2])
    circuit.append(random_clifford(3, seed=1), [3, 1, 0])
    circuit.append(RYGate(t).control(2, annotated=True), [0, 1, 2])
    circuit.append(PauliEvolutionGate(SparsePauliOp(["XY", "ZZ"]), t), [1, 3])
    circuit.mcx([0, 1, 2], 3, ctrl_state=2)
    values = rows_for(circuit, 3)
    np.testing.assert_allclose(
        statevectors(circuit, values), by_qiskit(circuit, values), atol=1e-10
    )


def test_a_row_does_not_depend_on_its_company():
    circuit = random_circuit(3, 6, 60)
    values = rows_for(circuit, 3000)
    together = statevectors(circuit, values)
    for row in (0, 1501, 2999):
        assert np.array_equal(together[row], statevectors(circuit, values[row : row + 1])[0])


def test_an_edited_circuit_is_compiled_again():
    circuit = QuantumCircuit(1)
    circuit.ry(Parameter("a"), 0)
    circuit.rx(0.5, 0)
    statevectors(circuit, [[1.0]])
    circuit.data[1] = circuit.data[1].replace(operation=RYGate(0.5))
    np.testing.assert_allclose(statevectors(circuit, [[1.0]]), by_qiskit(circuit, [[1.0]]))


@pytest.mark.parametrize("seed", range(20))
def test_gradients_equal_finite_differences(seed):
    circuit = random_circuit(seed, 1 + seed % 5, 20)
    program = Program(circuit, trained=circuit.num_parameters)
    values = rows_for(circuit, 1 + seed % 6, seed)
    rng = np.random.default_rng(seed)
    weights = rng.normal(size=program.size)
    start = rng.normal(size=(len(values), program.size, 2)).view(complex)[..., 0].copy()
    start = start if seed % 2 else None

    def loss(at):
        return measures.probabilities(program.states(at, start)) @ weights

    states = program.states(values, start)
    steps = 1e-6 * np.eye(values.shape[1])
    expected = np.transpose([(loss(values + s) - loss(values - s)) / 2e-6 for s in steps])
    gradients = program.gradients(values, states, states * weights)
    np.testing.assert_allclose(gradients, expected, atol=1e-6, rtol=1e-6)


@pytest.mark.parametrize(("qubits", "rows"), [(1, 1), (2, 70), (5, 133), (9, 21)])
def test_fidelities_are_squared_inner_products(qubits, rows):
    circuit = efficient_su2(qubits, reps=1)
    states = statevectors(circuit, 6 * rows_for(circuit, rows))
    expected = abs(states.conj() @ states.T) ** 2
    gram = measures.fidelities(states)
    np.testing.assert_allclose(gram, expected, atol=1e-12)
    assert np.array_equal(gram, gram.T)
    for columns in (2, 7):
        block = measures.fidelities(states, states[:columns])
        np.testing.assert_allclose(block, expected[:, :columns], atol=1e-12)


def test_blocked_gram_matrix_equals_the_whole(monkeypatch):
    program = Program(zz_feature_map(3))
    values = np.random.default_rng(0).random((50, 3))
    whole = measures.overlaps(program, values, program)
    monkeypatch.setattr(measures, "CHUNK_BYTES", 200)
    np.testing.assert_allclose(measures.overlaps(program, values, program), whole, atol=1e-12)


def test_memory_does_not_grow_with_rows_times_amplitudes():
    program = Program(zz_feature_map(14, reps=1, entanglement="linear"))
    values = np.random.default_rng(0).random((3000, 14))
    tracemalloc.start()
    measures.overlaps(program, values, program, values[:2])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000 * 16 * 2**14 / 3


def test_bloch_vectors_equal_qiskit():
    circuit = random_circuit(1, 3, 20)
    state = statevectors(circuit, rows_for(circuit, 1))
    expected = [
        [Statevector(state[0]).expectation_value(Pauli(axis), [qubit]).real for axis in "XYZ"]
        for qubit in range(3)
    ]
    np.testing.assert_allclose(measures.bloch_vectors(state)[0], expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(16))
def test_noisy_outcomes_equal_density_matrices(seed):
    """The orders of the two sides cover each cut, an entangled head and no cut at all."""
    rng = np.random.default_rng(seed)
    sides = {"l": ParameterVector("l", 2), "r": ParameterVector("r", 2)}
    ours, theirs = QuantumCircuit(3), QuantumCircuit(3)
    for place, side in enumerate(["lr", "rl", "lrlr", "llr"][seed % 4]):
        block = random_circuit(seed * 9 + place, 2, 4, sides[side])
        wires = rng.permutation(3)[:2].tolist()
        noisy = rng.permutation(3)[: 1 + place % 2].tolist()
        noise = random_quantum_channel(2 ** len(noisy), rank=2, seed=rng)
        for circuit, channel in ((ours, Channel(PTM(noise).data.real)), (theirs, SuperOp(noise))):
            circuit.compose(block, wires, inplace=True)
            circuit.append(channel, noisy)
    left, right = rng.random((1 + 9 * (seed // 8), 2)), rng.random((1 + 4 * (seed // 4 % 2), 2))
    program = NoisyProgram(ours, [2, 0], sides["l"], sides["r"])
    outcomes = program.expectations(left, right, np.eye(4), np.empty(0))
    for i, j in ((0, 0), (-1, -1), (len(left) // 2, 0)):
        values = dict(zip([*sides["l"], *sides["r"]], [*left[i], *right[j]], strict=True))
        state = DensityMatrix(theirs.assign_parameters(values, strict=False))
        np.testing.assert_allclose(outcomes[i, j], state.probabilities([2, 0]), atol=1e-10)


def test_refusals_name_the_cause():
    measured = QuantumCircuit(1, 1)
    measured.measure(0, 0)
    with pytest.raises(InputError, match=r"unitary.*measure"):
        statevectors(measured, np.empty((1, 0)))
    with pytest.raises(InputError, match="at most 24 qubits"):
        statevectors(QuantumCircuit(25), np.empty((1, 0)))
    with pytest.raises(InputError, match="must fit in memory"):
        statevectors(QuantumCircuit(24), np.empty((100_000, 0)))
    with pytest.raises(InputError, match=r"shape \(rows, 2\)"):
        statevectors(zz_feature_map(2), np.ones((3, 5)))
    with pytest.raises(InputError, match="finite"):
        statevectors(zz_feature_map(2), [[0.0, np.nan]])
    with pytest.raises(InputError, match="at most 12 qubits"):
        NoisyProgram(QuantumCircuit(13), [0], [])


@pytest.mark.parametrize("shape", [(1, 2), (7, 16), (33, 512)], ids=str)
def test_inner_products_are_the_complex_matrix_product(shape):
    states = np.random.default_rng(0).normal(size=(*shape, 2)) @ [1, 1j]
    amplitudes, squares = inner_products(states)
    np.testing.assert_allclose(amplitudes, states @ states.conj().T, atol=1e-10)
    np.testing.assert_allclose(squares, abs(amplitudes) ** 2)
