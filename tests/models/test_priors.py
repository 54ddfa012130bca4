"""`penalty: auto` on a linear map: several priors are tried, and the evidence picks one."""

import numpy as np
import pytest
from sklearn.datasets import make_moons

from qenc_cli import VariationalClassifier
from qenc_cli.config.encodings import ENCODING
from qenc_cli.config.keys import identity
from qenc_cli.config.models import Training
from qenc_cli.config.recipe import Recipe
from qenc_cli.config.study import MODEL
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.models.base import TrainingSet
from qenc_cli.models.end_to_end import EncodedRows, EndToEnd
from qenc_cli.models.registry import build_model
from qenc_cli.models.tasks import Classification, Regression

LINEAR = {"name": "angle", "trainable": "linear"}


@pytest.mark.parametrize("task", [Classification(3), Regression()], ids=["classes", "numbers"])
def test_the_information_is_the_expected_curvature_of_the_loss(task):
    rng = np.random.default_rng(0)
    recipe = Recipe(ENCODING.single(LINEAR | {"qubits": 2}), MODEL.single("vqc"), Training())
    model = build_model(recipe, 2, task)
    data = TrainingSet(rng.normal(size=(6, 2)), np.arange(6) % 3, 0)
    encoded = EncodedRows.of(model.encoding, [model.encoding.fit(data.X)], [data])
    size = encoded.penalty.shape[1]
    weights = rng.normal(0, 0.3, size + model.n_weights + model.head.size)
    network = EndToEnd(encoded, model.layer([0], IDEAL), (1, model.n_weights), model.head, data.y)
    rows = np.arange(6)

    def predicted(point):
        encoding, circuit, head = network.split(point[None])
        outputs = network.layer.forward(
            encoded.values(encoding, rows[None]), circuit, rows[None] >= 0
        )
        return model.head.predict(outputs[0], head)[0]

    steps = 1e-6 * np.eye(len(weights))[:size]
    slopes = np.array([predicted(weights + s) - predicted(weights - s) for s in steps]) / 2e-6
    curvatures = 2 * slopes**2 if task == Regression() else slopes**2 / predicted(weights)
    many = np.tile(rows, 3000)
    estimate = network.information(weights, many, np.full(len(many), 1 / 3000), rng)
    np.testing.assert_allclose(estimate, curvatures.sum(axis=(1, 2)), rtol=0.05)


def test_noise_is_not_learned_by_heart_as_it_is_under_a_fixed_penalty():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 30))
    y = rng.integers(2, size=200)
    chosen, fixed = (
        VariationalClassifier(LINEAR | {"penalty": penalty}).fit(X, y).score(X, y)
        for penalty in ("auto", 1)
    )
    assert chosen < 0.75 < 0.85 < fixed


def test_a_curved_boundary_is_still_followed():
    X, y = make_moons(800, noise=0.1, random_state=3)
    assert VariationalClassifier(LINEAR).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.97


def test_a_label_in_the_difference_of_correlated_features_is_found():
    rng = np.random.default_rng(0)
    X = 10 * rng.normal(size=(800, 1)) + rng.normal(size=(800, 6))
    y = X[:, 0] > X[:, 1]
    assert VariationalClassifier(LINEAR).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.94


@pytest.mark.parametrize(("trainable", "is_same"), [(False, True), (True, True), ("linear", False)])
def test_auto_enters_a_key_only_where_it_differs_from_one(trainable, is_same):
    given = {"name": "angle", "trainable": trainable}
    keys = [identity(ENCODING.single(given | {"penalty": penalty})) for penalty in ("auto", 1)]
    assert (keys[0] == keys[1]) == is_same
