"""The options that an encoding's advocate would use, against their formulas and Qiskit."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

from qenc_cli import encodings
from qenc_cli.config.encodings import ENCODING


def states(entry, train, rows=None):
    encoding = encodings.build(ENCODING.single(entry), train.shape[1])
    values = encoding.values(train if rows is None else rows, encoding.fit(train, False))
    return np.array([Statevector(encoding.circuit.assign_parameters(row)).data for row in values])


def outcomes(entry, train, rows=None):
    return abs(states(entry, train, rows)).argmax(axis=1)


@pytest.mark.parametrize("features", [1, 3, 4, 7])
def test_centred_amplitudes_with_a_constant_keep_the_whole_row(features):
    rng = np.random.default_rng(features)
    train, new = rng.random((30, features)), rng.random((5, features))
    found = states({"name": "amplitude", "center": True, "constant": 2}, train, new).real
    mean = train.mean(axis=0)
    constant = 2 * np.sqrt(((train - mean) ** 2).sum() / len(train))
    recovered = mean + constant * found[:, 1 : features + 1] / found[:, :1]
    np.testing.assert_allclose(recovered, new, atol=1e-12)


def test_quantile_levels_hold_equally_many_training_rows():
    skewed = np.random.default_rng(0).random((40, 1)) ** 8
    quantile = outcomes({"name": "basis", "bits": 2, "levels": "quantile"}, skewed)
    assert np.bincount(quantile).tolist() == [10, 10, 10, 10]
    assert np.bincount(outcomes({"name": "basis", "bits": 2}, skewed))[0] > 25


def test_quantile_levels_keep_a_rare_value_apart():
    column = np.array([[0.0]] * 38 + [[1.0]] * 2)
    assert outcomes({"name": "basis", "levels": "quantile"}, column).tolist() == [0] * 38 + [1] * 2


def test_a_split_gives_each_feature_its_own_bits():
    rows = np.array([[0, 0, 0], [5 / 7, 1, 0.3], [1, 0, 1]])
    assert outcomes({"name": "basis", "split": [3, 1]}, rows).tolist() == [0, 0b1101, 0b0111]


def test_a_thermometer_sets_one_more_bit_for_each_level():
    rows = np.linspace(0, 1, 4)[:, None]
    entry = {"name": "basis", "bits": 3, "code": "thermometer"}
    assert outcomes(entry, rows).tolist() == [0, 0b1, 0b11, 0b111]


def test_rotation_takes_further_features_after_a_layer_of_cz():
    rows = np.vstack([np.random.default_rng(1).random(8), np.zeros(8), np.ones(8)])
    angles = iter(2 * np.arcsin(np.sqrt(rows[0])))
    circuit = QuantumCircuit(2)
    for layer in range(2):
        if layer:
            circuit.cz(0, 1)
        for qubit in range(2):
            circuit.ry(next(angles), qubit)
            circuit.rz(next(angles), qubit)
    found = states({"name": "rotation", "per_qubit": 4}, rows)[0]
    np.testing.assert_allclose(found, Statevector(circuit).data, atol=1e-12)


@pytest.mark.parametrize("name", ["rotation", "reupload"])
@pytest.mark.parametrize("features", [5, 9, 12])
def test_every_feature_of_a_dense_layout_moves_the_state(name, features):
    row = np.random.default_rng(features).uniform(0.2, 0.7, features)
    rows = np.vstack([row, row + 0.2 * np.eye(features)])
    train = np.vstack([np.zeros(features), np.ones(features)])
    found = states({"name": name, "per_qubit": 4}, train, rows)
    assert found.shape[1] == 2 ** -(-features // 4)
    assert (abs(found[1:] @ found[0].conj()) < 1 - 1e-5).all()


@pytest.mark.parametrize(
    ("entry", "features"),
    [
        ("angle", 3),
        ("rotation", 6),
        ("amplitude", 8),
        ({"name": "amplitude", "constant": 1}, 7),
        ({"name": "basis", "bits": 2}, 1),
        ({"name": "reupload", "per_qubit": 4}, 12),
    ],
)
def test_capacity_is_the_most_features_that_three_qubits_hold(entry, features):
    settings = ENCODING.single(entry)
    assert settings.capacity(3, 100) == features
    assert encodings.build(settings, features).circuit.num_qubits <= 3
    assert encodings.build(settings, features + 1).circuit.num_qubits > 3
