import numpy as np
import pytest
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import Statevector, random_statevector
from random_circuits import random_circuit

from qenc_cli import statevectors
from qenc_cli.engine import program, stages


@pytest.mark.parametrize("seed", range(16))
def test_states_in_stages_equal_qiskit(seed, monkeypatch):
    monkeypatch.setattr(stages, "ACTIVE_QUBITS", 2 + seed % 3)
    monkeypatch.setattr(program, "_MAX_WIDE_QUBITS", 0)
    circuit = random_circuit(seed, 7, 2 * seed)
    rows = np.random.default_rng(seed).random((2, circuit.num_parameters))
    start = random_statevector(128, seed=seed) if seed % 2 else Statevector.from_int(0, 128)
    np.testing.assert_allclose(
        program.Program(circuit).states(rows, np.array([start, start]) if seed % 2 else None),
        [start.evolve(circuit.assign_parameters(row)).data for row in rows],
        atol=1e-10,
    )


def test_a_large_state_is_the_same_in_stages(monkeypatch):
    circuit = zz_feature_map(19)
    rows = np.random.default_rng(0).random((1, 19))
    staged = statevectors(circuit, rows)
    monkeypatch.setattr(program, "_MAX_WIDE_QUBITS", 19)
    assert abs(staged - program.Program(circuit).states(rows)).max() < 1e-12
