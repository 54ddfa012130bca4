import numpy as np
import pytest
from qiskit.circuit.library import zz_feature_map
from qiskit_machine_learning.kernels import FidelityStatevectorKernel
from sklearn import metrics
from sklearn.datasets import make_friedman1
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.utils.estimator_checks import check_estimator

from qenc_cli import InputError, QuantumKernelRegressor, VariationalRegressor
from qenc_cli.config.encodings import ENCODING
from qenc_cli.config.models import BASELINES, Training
from qenc_cli.config.recipe import Recipe
from qenc_cli.config.study import MODEL
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.models.base import TrainingSet
from qenc_cli.models.registry import build_model
from qenc_cli.models.tasks import Regression
from tests.models.test_learning import LINEAR, Counting, loss_of

X, Y = make_friedman1(90, 5, noise=0.5, random_state=0)
Y = (Y - Y.mean()) / Y.std()


def model(name, encoding, features):
    recipe = Recipe(ENCODING.single(encoding), MODEL.single(name), Training())
    return build_model(recipe, features, Regression())


def baseline_predictions(name):
    built = build_model(Recipe(None, BASELINES[name](name=name), Training()), 5, Regression())
    fit = built.fit([TrainingSet(X[:60], Y[:60], 0)], IDEAL)[0]
    scores, probabilities = built.predict(fit, X[60:])
    assert probabilities.shape == (30, 0)
    return scores[:, 0]


@pytest.mark.parametrize(
    "estimator",
    [QuantumKernelRegressor(), VariationalRegressor(reps=1, epochs=8, batch_size=64)],
    ids=["kernel", "variational"],
)
def test_regressors_pass_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 40
    assert not [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"]


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e9])
def test_kernel_regression_equals_scikit_learns_on_qiskits_kernel(unit):
    circuit = zz_feature_map(3)
    train = np.vstack([X[:30, :3], np.zeros(3), np.ones(3)])
    y = unit * (Y[:32] + 5)
    kernel = FidelityStatevectorKernel(feature_map=circuit).evaluate
    theirs = KernelRidge(alpha=0.1, kernel="precomputed").fit(kernel(train), y - y.mean())
    expected = theirs.predict(kernel(X[60:, :3], train)) + y.mean()
    ours = QuantumKernelRegressor(circuit, C=10).fit(train, y)
    np.testing.assert_allclose(ours.predict(X[60:, :3]), expected, rtol=1e-8)


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("logistic", Ridge()),
        ("knn", KNeighborsRegressor()),
        ("random_forest", RandomForestRegressor(random_state=0)),
        (
            "gradient_boosting",
            GradientBoostingRegressor(init="zero", max_features="sqrt", random_state=0),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_baselines_predict_as_scikit_learns_regressors_do(name, theirs):
    # A forest draws its samples in another way when it is given weights.
    weights = {"sample_weight": np.ones(60)} if name == "random_forest" else {}
    expected = theirs.fit(X[:60], Y[:60], **weights).predict(X[60:])
    np.testing.assert_allclose(baseline_predictions(name), expected, atol=1e-9)


def test_rbf_ridge_on_landmarks_is_close_to_the_whole(monkeypatch):
    whole = baseline_predictions("svm")
    theirs = KernelRidge(kernel="rbf", gamma=1 / (5 * X[:60].var()))
    mean = Y[:60].mean()
    np.testing.assert_allclose(whole, theirs.fit(X[:60], Y[:60] - mean).predict(X[60:]) + mean)
    monkeypatch.setattr("qenc_cli.models.svm._MOST_FOR_GRAM", 50)
    monkeypatch.setattr("qenc_cli.models.svm._LANDMARKS", 50)
    assert 0 < abs(baseline_predictions("svm") - whole).mean() < 0.05


@pytest.mark.filterwarnings("ignore:lbfgs failed")
@pytest.mark.parametrize("name", ["mlp", "classical_head"])
def test_classical_networks_learn_a_number(name):
    assert metrics.r2_score(Y[60:], baseline_predictions(name)) > 0.4


@pytest.mark.parametrize("name", ["vqc", "qcnn", "qsvm"])
def test_gradients_for_numbers_match_finite_differences(name):
    built = model(name, LINEAR, 2)
    data = TrainingSet(X[:7, :2], Y[:7], 0)
    loss, (weights, *batch) = loss_of(built, data, IDEAL)
    steps = 1e-6 * np.eye(weights.size)
    expected = (loss(weights[None] + steps, *batch) - loss(weights[None] - steps, *batch)) / 2e-6
    assert abs(expected - 0.01 * weights)[0, : built.encoding.weight_map.size].max() > 1e-3
    for backend in (IDEAL, Counting()):
        gradient = loss_of(built, data, backend)[0].gradient(weights, *batch)
        np.testing.assert_allclose(gradient, expected, atol=1e-6)


def test_r_squared_of_one_row_is_left_blank():
    assert Regression().metrics(Y[:1], Y[1:2], np.empty((1, 0)))["r2"] is None


def test_metrics_equal_scikit_learns():
    predicted = Y + X[:, 0]
    assert Regression().metrics(Y, predicted, np.empty((90, 0))) == pytest.approx(
        {
            "r2": metrics.r2_score(Y, predicted),
            "rmse": metrics.root_mean_squared_error(Y, predicted),
            "mae": metrics.mean_absolute_error(Y, predicted),
        }
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("quclassi", "`quclassi` only tells classes"),
        ({"name": "vqc", "readout": "parity"}, "parity"),
    ],
    ids=["quclassi", "parity"],
)
def test_what_only_names_a_class_is_refused_by_name(name, message):
    with pytest.raises(InputError, match=message):
        model(name, "angle", 2)
