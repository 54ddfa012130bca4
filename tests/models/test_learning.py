from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import SparsePauliOp, Statevector
from sklearn.datasets import make_blobs

from qenc_cli import QuantumKernelClassifier, QuClassiClassifier, VariationalClassifier
from qenc_cli.analysis.geometry import alignment
from qenc_cli.config.encodings import ENCODING
from qenc_cli.config.models import Training
from qenc_cli.config.recipe import Recipe
from qenc_cli.config.study import MODEL
from qenc_cli.errors import InputError
from qenc_cli.execution.backends.base import Sampled
from qenc_cli.execution.backends.ideal import IDEAL, IdealSimulator
from qenc_cli.execution.chain_layer import ChainLayer
from qenc_cli.execution.layers import adjoint_layer
from qenc_cli.execution.questions import Overlap, Request
from qenc_cli.models.alignment import Misalignment, misalignment
from qenc_cli.models.base import TrainingSet
from qenc_cli.models.end_to_end import EncodedRows, EndToEnd
from qenc_cli.models.optimizers import Decayed, TaskLoss
from qenc_cli.models.qcnn import network
from qenc_cli.models.registry import build_model
from qenc_cli.models.tasks import Classification

LINEAR = {"name": "angle", "trainable": "linear", "qubits": 2}
FILE = {"file": "map.qasm", "weights": "w"}
ENCODINGS = {
    "linear": LINEAR,
    "reupload": {"name": "reupload", "trainable": True},
    "zz": {"name": "zz", "trainable": True, "reps": 1},
    "file": FILE,
    "hybrid": {"name": "hybrid", "trainable": True},
    "blocks": {
        "name": "hybrid",
        "blocks": [
            {"encoding": "angle", "features": 1},
            {"encoding": FILE, "features": [0, 1]},
            {"encoding": LINEAR | {"qubits": 1}, "features": [1, 0]},
        ],
    },
}
MODELS = {
    "vqc": {"name": "vqc", "reps": 1},
    "reuploading vqc": {"name": "vqc", "reupload": True, "readout": "modulo"},
    "quclassi": {"name": "quclassi", "style": "entangled"},
    "qcnn": {"name": "qcnn", "convolution": "so4"},
    "qsvm": "qsvm",
}


class Counting(IdealSimulator):
    """Exact, but asked as a device is."""

    is_exact = False

    def __init__(self):
        object.__setattr__(self, "circuits", [])

    def execute(self, requests):
        for request in requests:
            rows = len(request.left)
            pairs = rows * (rows + 1) // 2 if request.symmetric else rows * len(request.right)
            self.circuits.append(pairs)
        return super().execute(requests)


@pytest.fixture(autouse=True)
def circuit_file():
    x = ParameterVector("x", 2)
    w = ParameterVector("w", 2)
    circuit = QuantumCircuit(2)
    circuit.ry(w[0] * x[0], 0)
    circuit.cry(w[1] + w[0] * x[1], 0, 1)
    circuit.u(x[0], w[1], x[1], 1)
    Path("map.qasm").write_text(qasm3.dumps(circuit))


def model(name, encoding, features=2, classes=3, **training):
    recipe = Recipe(ENCODING.single(encoding), MODEL.single(name), Training(**training))
    return build_model(recipe, features, Classification(classes))


def blobs(rows=45, seed=0):
    X, y = make_blobs(rows, centers=[[0, 0], [4, 0], [0, 4]], random_state=seed)
    return TrainingSet((X - X.min(axis=0)) / np.ptp(X, axis=0), y, seed)


def loss_of(built, data, backend):
    encoded = EncodedRows.of(built.encoding, [built.encoding.fit(data.X)], [data])
    size = encoded.penalty.shape[1]
    if built.settings.is_trained:
        shape = (built.right_rows(1), built.n_weights)
        objective = EndToEnd(encoded, built.layer([0], backend), shape, built.head, data.y)
        loss = TaskLoss(objective, built.task, "log", 0.0)
        size += np.prod(shape) + built.head.size
    else:
        streams = [np.random.default_rng(0)]
        is_spsa = built.training.optimizer == "spsa"
        loss = Misalignment(
            encoded, built.task.targets(data.y), built.question, backend, streams, is_spsa
        )
    weights = np.random.default_rng(1).normal(0, 0.3, (1, size))
    shares = np.r_[np.full(len(data.y) - 1, 0.2), 0][None]
    return Decayed(loss, np.full((1, size), 0.01)), (weights, np.arange(len(data.y))[None], shares)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_adjoint_and_shifted_gradients_match_finite_differences(encoding, name):
    built = model(MODELS[name], ENCODINGS[encoding])
    loss, (weights, *batch) = loss_of(built, blobs(7), IDEAL)
    steps = 1e-6 * np.eye(weights.size)
    expected = (loss(weights[None] + steps, *batch) - loss(weights[None] - steps, *batch)) / 2e-6
    assert abs(expected - 0.01 * weights)[0, : built.encoding.weight_map.size].max() > 1e-3
    for backend in (IDEAL, Counting()):
        gradient = loss_of(built, blobs(7), backend)[0].gradient(weights, *batch)
        np.testing.assert_allclose(gradient, expected, atol=1e-6)


@pytest.mark.parametrize("name", ["quclassi", "qsvm"])
def test_spsa_points_along_the_gradient_on_average(name):
    loss, arguments = loss_of(model(name, LINEAR, optimizer="spsa"), blobs(7), IDEAL)
    mean = np.mean([loss.gradient(*arguments)[0] for _ in range(400)], axis=0)
    exact = loss_of(model(name, LINEAR), blobs(7), IDEAL)[0].gradient(*arguments)[0]
    assert np.linalg.norm(mean - exact) < 0.45 * np.linalg.norm(exact)


def test_misalignment_agrees_with_the_analysis_and_ignores_a_single_class():
    data = blobs(20)
    gram = np.exp(-((data.X[:, None] - data.X) ** 2).sum(axis=2))
    assert 1 - misalignment(gram, np.eye(3)[data.y])[0] == pytest.approx(
        alignment(gram, np.eye(3)[data.y])
    )
    assert not misalignment(gram, np.eye(3)[0 * data.y + 2])[1].any()


@pytest.mark.parametrize("optimizer", ["adam", "spsa"])
@pytest.mark.parametrize("name", ["vqc", "quclassi", "qcnn", "qsvm", "logistic"])
def test_each_model_learns_from_shots_alike_alone_and_beside_another_seed(name, optimizer):
    built = model(name, LINEAR, optimizer=optimizer, epochs=8, batch_size=9, learning_rate=0.15)
    data = blobs()
    backend = Sampled(IDEAL, 4000)
    alone = built.fit([data], backend)[0]
    beside = built.fit([blobs(60, seed=1), data], backend)[1]
    for key, array in alone.items():
        np.testing.assert_allclose(beside[key], array, atol=1e-9)
    probabilities = np.concatenate([block for _, block in built.by_epoch(alone, data.X)])
    losses = -np.log(probabilities[:, np.arange(45), data.y]).mean(axis=1)
    assert len(losses) == 9 and losses[-1] < 0.8 * losses[0]


@pytest.mark.parametrize("optimizer", ["adam", "spsa"])
@pytest.mark.parametrize("name", MODELS)
def test_the_circuits_of_training_are_known_beforehand(name, optimizer):
    built = model(MODELS[name], FILE, optimizer=optimizer, epochs=2, batch_size="full")
    backend = Counting()
    built.fit([blobs(9)], backend)
    circuits, passes = built.training_circuits(9)
    assert 0 <= circuits * passes - sum(backend.circuits) < passes


@pytest.mark.parametrize(
    "estimator", [QuantumKernelClassifier, QuClassiClassifier, VariationalClassifier]
)
def test_a_linear_map_finds_a_direction_that_pca_would_miss_without_overfitting(estimator):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 30)) * rng.uniform(1, 50, 30)
    y = (X / X.std(axis=0))[:, :5].sum(axis=1) > 0
    fitted = estimator({"name": "angle", "trainable": "linear"}).fit(X[:200], y[:200])
    assert fitted.score(X[200:], y[200:]) > 0.87


def test_quclassi_does_not_collapse_the_rows_onto_one_state():
    built = model("quclassi", LINEAR)
    data = blobs()
    values = built.values(built.fit([data], IDEAL)[0], data.X)
    kernel = IDEAL.run([Request(Overlap(built.encoding.circuit, None, "swap"), values, values)])
    is_same = data.y[:, None] == data.y
    assert kernel[0][is_same].mean() - kernel[0][~is_same].mean() > 0.2


def test_cross_validation_aligns_without_the_left_out_labels():
    rng = np.random.default_rng(0)
    data = TrainingSet(rng.normal(size=(90, 200)), np.arange(90) % 2, 0)
    built = model("qsvm", LINEAR | {"penalty": 0}, features=200, classes=2)
    folds = built.task.folds(data.y, None, 3, 0)
    scores = built.cross_val_scores([data], [folds], [built.settings], IDEAL)[0][0]
    fitted = built.predict(built.fit([data], IDEAL)[0], data.X)[0]
    assert (scores.argmax(axis=1) == data.y).mean() < 0.7 < (fitted.argmax(axis=1) == data.y).mean()


def test_the_linear_readout_measures_qiskits_expectations_also_from_shots():
    built = model("vqc", "angle", features=3, epochs=0)
    request = built.request(
        built.fit([TrainingSet(np.eye(3), np.arange(3), 0)], IDEAL)[0], np.eye(3)
    )
    experiment = built.question.experiments[0]
    values = [*request.left[0], *request.right[0]]
    bindings = dict(zip([*experiment.left, *experiment.right], values, strict=True))
    state = Statevector(experiment.circuit.assign_parameters(bindings))
    paulis = ["IIZ", "IZI", "ZII", "IZZ", "ZIZ", "ZZI"]
    expected = [state.expectation_value(SparsePauliOp(pauli)).real for pauli in paulis]
    np.testing.assert_allclose(IDEAL.run([request])[0][0, 0], expected, atol=1e-12)
    sampled = Request(request.question, request.left, request.right, rng=np.random.default_rng(0))
    error = abs(Sampled(IDEAL, 10_000).run([sampled])[0][0, 0] - expected).max()
    assert 1e-4 < error < 0.04


@pytest.mark.parametrize(("qubits", "least"), [(1, 1), (2, 1), (3, 1), (5, 2), (7, 1), (8, 4)])
def test_every_qubit_of_a_qcnn_reaches_its_readout(qubits, least):
    circuit, measured = network(qubits, least, "su4")
    assert least <= measured < 2 * least
    bound = circuit.assign_parameters(np.random.default_rng(0).normal(size=circuit.num_parameters))

    def outcomes(index):
        return Statevector.from_int(index, 2**qubits).evolve(bound).probabilities(range(measured))

    assert all(abs(outcomes(1 << qubit) - outcomes(0)).max() > 1e-6 for qubit in range(qubits))


@pytest.mark.parametrize("name", ["vqc", "qcnn"])
def test_a_chain_gives_the_readout_and_gradients_of_dense_states(name):
    built = model(MODELS[name], ENCODINGS["reupload"], features=4, classes=2)
    rng = np.random.default_rng(0)
    left = rng.normal(size=(2, 3, built.encoding.circuit.num_parameters))
    sides = (left, rng.normal(size=(2, 1, built.n_weights)), np.ones((2, 3), bool))
    expected, dense = adjoint_layer(built.question, True).forward(*sides)
    means, chained = ChainLayer(built.question).forward(*sides)
    np.testing.assert_allclose(means, expected, atol=1e-10)
    pull = rng.normal(size=means.shape)
    for ours, theirs in zip(chained(pull), dense(pull), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-10)


def test_a_wide_encoding_learns_with_a_linear_readout_and_is_refused_with_alignment():
    wide = {"name": "angle", "trainable": True}
    X, y = make_blobs(32, n_features=30, centers=2, random_state=0)
    assert VariationalClassifier(wide, reps=1, epochs=3, batch_size=16).fit(X, y).score(X, y) > 0.9
    with pytest.raises(InputError, match="at most 24 qubits"):
        model("qsvm", wide, features=30).require_trainable(10)


def test_a_qcnn_shares_its_weights_within_each_layer():
    assert network(8, 1, "su4")[0].num_parameters == 3 * (15 + 2)
    assert network(16, 1, "so4")[0].num_parameters == 4 * (6 + 2)
