from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3, qpy
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import Statevector, partial_trace, purity

from qenc_cli import Encoding, encodings, statevectors
from qenc_cli.config.encodings import ENCODING
from qenc_cli.encodings.rewriting import entangles, separable
from qenc_cli.encodings.weights import HISTORY
from qenc_cli.errors import InputError

X = np.random.default_rng(0).random((5, 3))
NAMES = ["angle", "rotation", "z", "zz", "pauli", "iqp", "reupload", "chebyshev", "hybrid"]


def build(entry, features=3):
    return encodings.build(ENCODING.single(entry), features)


def states(encoding, fitted, rows=X):
    values = encoding.values(rows, fitted)
    return np.array([Statevector(encoding.circuit.assign_parameters(row)).data for row in values])


def weighted_circuit():
    x = ParameterVector("x", 2)
    w = ParameterVector("w", 11)
    circuit = QuantumCircuit(2)
    for index, weight in enumerate(w):
        circuit.ry(weight * x[index % 2], index % 2)
        circuit.cx(index % 2, 1 - index % 2)
    return circuit, x, w


@pytest.mark.parametrize("name", NAMES)
def test_trainable_starts_from_the_fixed_encoding(name):
    fixed = build(name)
    learned = build({"name": name, "trainable": True})
    start = learned.fit(X) | {HISTORY: learned.weight_map.spread}
    overlaps = np.vecdot(states(fixed, fixed.fit(X)), states(learned, start))
    np.testing.assert_allclose(abs(overlaps), 1)


def test_each_upload_has_its_own_scale_and_offset():
    learned = build({"name": "reupload", "reps": 2, "trainable": True}, features=1)
    x = X[:, :1]
    values = learned.values(x, learned.fit(x) | {HISTORY: np.array([[0.1, 0.2, 1.0, -0.5]])})
    expected = np.pi / 2 * (x.mean() + [2.0, 0.5] * (x - x.mean())) + [0.1, 0.2]
    np.testing.assert_allclose(values, expected)


@pytest.mark.parametrize("name", NAMES)
def test_a_linear_map_puts_any_number_of_features_on_its_qubits(name):
    settings = ENCODING.single({"name": name, "trainable": "linear", "qubits": 3})
    learned = encodings.build(settings, 60)
    assert learned.circuit.num_qubits == settings.n_qubits(60) == 3
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(80, 60))
    fitted = learned.fit(rows) | {HISTORY: rng.normal(size=(1, learned.weight_map.size))}
    design = np.column_stack([rows, np.ones(80)])
    slopes, residuals, *_ = np.linalg.lstsq(design, learned.values(rows, fitted))
    assert residuals.max() < 1e-18 and abs(slopes).min() > 0


@pytest.mark.parametrize("form", ["qasm", "qpy", "vector", "name"])
def test_named_weights_are_no_features(form):
    circuit, x, w = weighted_circuit()
    Path("map.qasm").write_text(qasm3.dumps(circuit))
    with Path("map.qpy").open("wb") as file:
        qpy.dump(circuit, file)
    entry = {"file": f"map.{form}", "weights": "w", "scale": 1}
    if form in ("vector", "name"):
        entry = Encoding(circuit, weights=w if form == "vector" else ["w"])
    learned = build(entry, features=2)
    shifts = np.linspace(-1, 1, 11)
    bound = circuit.assign_parameters({w: 1 + shifts, x: X[0, :2]})
    ours = states(learned, {HISTORY: shifts[None]}, X[:1, :2])[0]
    np.testing.assert_allclose(ours, Statevector(bound).data, atol=1e-12)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"file": "map.qasm"}, "go under `weights`"),
        ({"file": "map.qasm", "weights": "theta"}, "has no `theta`"),
        ({"file": "map.qasm", "weights": ["w", "x"]}, "names all"),
        ({"file": "map.qasm", "weights": "w", "trainable": True}, "cannot go with `trainable`"),
        ({"name": "angle", "qubits": 2}, "must go with `trainable: linear`"),
        ({"name": "amplitude", "trainable": True}, "not a key"),
        (
            {
                "name": "hybrid",
                "trainable": True,
                "blocks": [{"encoding": {"name": "z", "trainable": True}}],
            },
            "both are",
        ),
    ],
    ids=["unnamed", "unknown", "all", "twice", "qubits alone", "no angles", "nested"],
)
def test_bad_options_are_refused(entry, message):
    Path("map.qasm").write_text(qasm3.dumps(weighted_circuit()[0]))
    with pytest.raises(InputError, match=message):
        build(entry, features=2)


def test_a_learned_encoding_has_no_states_without_training():
    with pytest.raises(InputError, match="learns from training rows"):
        statevectors({"name": "angle", "trainable": "linear"}, X)


@pytest.mark.parametrize("name", ["zz", "iqp", "reupload", "amplitude"])
def test_a_separable_circuit_keeps_its_parameters_and_has_product_states(name):
    circuit = build(name).circuit
    product = separable(circuit)
    assert entangles(circuit) and not entangles(product)
    assert list(product.parameters) == list(circuit.parameters)
    state = Statevector(product.assign_parameters(np.arange(1, 1 + product.num_parameters)))
    assert purity(partial_trace(state, [0])).real == pytest.approx(1)
