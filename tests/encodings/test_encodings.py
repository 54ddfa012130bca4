from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3, qpy
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import pauli_feature_map, z_feature_map, zz_feature_map
from qiskit.quantum_info import Statevector

from qenc_cli import Encoding, InputError, encodings, statevectors
from qenc_cli.config.encodings import ENCODING, ENCODINGS
from qenc_cli.encodings.circuit_files import to_qasm
from qenc_cli.encodings.collisions import collisions
from qenc_cli.engine.measures import bloch_vectors, fidelities
from qenc_cli.engine.program import Program
from qenc_cli.execution import resources

RNG = np.random.default_rng(0)


def built(entry, features):
    return encodings.build(ENCODING.single(entry), features)


def states(entry, x):
    encoding = built(entry, np.shape(x)[1])
    return statevectors(encoding.circuit, encoding.values(x))


@pytest.mark.parametrize("features", [1, 2, 3, 4, 5, 16, 23])
def test_amplitude_keeps_signs_and_pads_with_zeros(features):
    x = RNG.normal(size=(20, features)) * (RNG.random((20, features)) < 0.8)
    x = x[x.any(axis=1)]
    found = states("amplitude", x)
    np.testing.assert_allclose(
        found[:, :features], x / np.linalg.norm(x, axis=1, keepdims=True), atol=1e-12
    )
    np.testing.assert_allclose(found[:, features:], 0, atol=1e-12)


def test_amplitude_of_bytes_of_zeros_and_of_extremes():
    row = [[200, 100, 50, 250]]
    assert np.array_equal(states("amplitude", np.uint8(row)), states("amplitude", np.float64(row)))
    odd = states(
        "amplitude", [[0, 0, 0, 0], [-0.0, 0, -0.0, 0], [1e200, 0, 0, 1e200], [0, 1e-200, 0, 0]]
    )
    np.testing.assert_allclose(
        odd, [[1, 0, 0, 0]] * 2 + [[0.5**0.5, 0, 0, 0.5**0.5], [0, 1, 0, 0]], atol=1e-12
    )
    assert resources.logical(built("amplitude", 4).circuit)["two_qubit_gates"] == 1


def test_proportional_rows_collide_under_amplitude_only():
    x, y = np.array([[2, 1], [6, 3], [1, 5], [2, 10]]) / 10, np.array([0, 1, 0, 0])
    counts = {
        name: collisions(Program((one := built(name, 2)).circuit), one.values(x), y)
        for name in ("amplitude", "angle")
    }
    assert counts == {"amplitude": 2, "angle": 0}


def test_basis_rotation_and_chebyshev_follow_their_formulas():
    assert abs(states({"name": "basis", "bits": 2}, [[0.34, 0.9]])).argmax() == 0b1101
    assert abs(states("basis", [[0.6, 0.4, 1]])).argmax() == 0b101
    x = RNG.random((5, 3))
    vectors = bloch_vectors(states("rotation", x))
    np.testing.assert_allclose(vectors[..., 2], 1 - 2 * x[:, ::2], atol=1e-12)
    np.testing.assert_allclose(
        np.arctan2(vectors[:, 0, 1], vectors[:, 0, 0]), 2 * np.arcsin(x[:, 1] ** 0.5)
    )
    vectors = bloch_vectors(states({"name": "chebyshev", "degree": 3}, x[:, :1]))
    np.testing.assert_allclose(
        vectors[..., 2], np.polynomial.chebyshev.chebvander(2 * x[:, 0] - 1, 3)[:, 1:], atol=1e-12
    )


@pytest.mark.parametrize("axis", "xyz")
def test_angle_encodes_on_every_axis(axis):
    kernel = fidelities(states({"name": "angle", "axis": axis, "scale": 0.5}, [[0.0], [1.0]]))
    assert kernel[0, 1] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("entry", "theirs"),
    [
        ({"name": "z", "reps": 3}, z_feature_map(4, reps=3)),
        ("zz", zz_feature_map(4)),
        ({"name": "zz", "entanglement": "circular"}, zz_feature_map(4, entanglement="circular")),
        (
            {"name": "zz", "entanglement": [[0, 1], [1, 2], [2, 3]]},
            zz_feature_map(4, entanglement="linear"),
        ),
        ({"name": "zz", "entanglement": "none"}, z_feature_map(4)),
        ("zz", z_feature_map(1)),
        (
            {"name": "pauli", "paulis": ["X", "YZ", "ZZZ"]},
            pauli_feature_map(3, paulis=["X", "YZ", "ZZZ"]),
        ),
    ],
)
def test_maps_equal_qiskits(entry, theirs):
    x = RNG.random((2, theirs.num_parameters))
    expected = [Statevector(theirs.assign_parameters(row)).data for row in x]
    np.testing.assert_allclose(states(entry, x), expected, atol=1e-10)


def test_iqp_has_products_of_features_and_hybrid_is_a_tensor_product():
    a, b = np.pi * 0.3, np.pi * 0.8
    phases = [a * s + b * t + a * b * s * t for t in (1, -1) for s in (1, -1)]
    np.testing.assert_allclose(
        states({"name": "iqp", "reps": 1}, [[0.3, 0.8]])[0], np.exp(-0.5j * np.array(phases)) / 2
    )
    x = RNG.random((1, 15))
    blocks = [{"encoding": "rotation", "features": [14, 0]}, {"encoding": "amplitude"}]
    expected = np.kron(states("amplitude", x[:, 1:14])[0], states("rotation", x[:, [14, 0]])[0])
    np.testing.assert_allclose(
        states({"name": "hybrid", "blocks": blocks}, x)[0], expected, atol=1e-12
    )


@pytest.mark.parametrize("name", ENCODINGS)
@pytest.mark.parametrize("features", [1, 3])
def test_every_encoding_takes_any_width_and_clips_what_it_must(name, features):
    encoding, train = built(name, features), RNG.normal(size=(30, features))
    outside = encoding.values(np.full((1, features), 99.0), encoding.fit(train))
    assert np.linalg.norm(statevectors(encoding.circuit, outside)) == pytest.approx(1)
    if encoding.input_range:
        assert np.array_equal(
            outside, encoding.values(train.max(axis=0)[None], encoding.fit(train))
        )


def test_twelve_inputs_of_a_file_bind_in_the_order_declared():
    circuit, x = zz_feature_map(12, reps=1, entanglement="linear"), RNG.random((2, 12))
    Path("map.qasm").write_bytes(
        b"\xef\xbb\xbf" + qasm3.dumps(circuit).replace("\n", "\r\n").encode()
    )
    with Path("map.qpy").open("wb") as file:
        qpy.dump(circuit, file)
    for name in ("map.qasm", "map.qpy"):
        np.testing.assert_allclose(
            states({"file": name}, x), statevectors(circuit, np.pi * x), atol=1e-10
        )
    with pytest.raises(InputError, match="has 12 inputs for 4 features"):
        built({"file": "map.qasm"}, 4)


def test_an_unused_input_is_still_declared():
    x = ParameterVector("x", 12)
    circuit = QuantumCircuit(2)
    circuit.ry(x[2] * 0.123456789012345, 0)
    circuit.rx(x[10], 1)
    Path("map.qasm").write_text(to_qasm(circuit, x))
    rows = RNG.random((3, 12))
    found = states({"file": "map.qasm", "transform": "sqrt", "scale": 2}, rows)
    np.testing.assert_allclose(
        found, statevectors(circuit, 2 * rows[:, [2, 10]] ** 0.5), atol=1e-14
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("input float a; qubit q; reset q;", "holds `reset`"),
        ("qubit q;\nh q q", "line 3"),
        ("input float a; qubit q; ry(sin(a)) q;", "QPY"),
    ],
)
def test_a_bad_circuit_file_is_named_with_its_fault(text, message, capfd):
    Path("bad.qasm").write_text(f'OPENQASM 3.0; include "stdgates.inc";\n{text}')
    with pytest.raises(InputError, match=rf"bad\.qasm.*{message}"):
        built({"file": "bad.qasm"}, 1)
    assert not capfd.readouterr().err


def test_hybrid_gives_a_python_block_its_own_input_range():
    block = Encoding(z_feature_map(1), np.arccos, input_range=(-1, 1))
    encoding = built({"name": "hybrid", "blocks": [{"encoding": block}]}, 1)
    X = np.array([[0.0], [0.5], [1.0]])
    np.testing.assert_allclose(encoding.values(X, encoding.fit(X))[:, 0], [np.pi, np.pi / 2, 0])


def test_an_encoding_owns_the_weights_that_it_learns_also_inside_hybrid():
    centred = Encoding(
        z_feature_map(2), lambda X, mean: X - mean, fit_weights=lambda X: {"mean": X.mean(axis=0)}
    )
    X = RNG.random((9, 2))
    for encoding in (centred, built({"name": "hybrid", "blocks": [{"encoding": centred}]}, 2)):
        np.testing.assert_allclose(encoding.values(X[:2], encoding.fit(X)), X[:2] - X.mean(axis=0))
