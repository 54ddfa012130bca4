"""Baselines kept as plain arrays, and tuning's shortcuts, against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy.stats import binom
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_blobs, make_classification
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from qenc_cli.config.models import BASELINES, Training
from qenc_cli.config.recipe import Recipe
from qenc_cli.execution.outcomes import roughly_sampled
from qenc_cli.models import svc
from qenc_cli.models.on_features import Examples
from qenc_cli.models.registry import build_model
from qenc_cli.models.tasks import Classification


def data(classes):
    x, y = make_classification(200, 6, n_informative=4, n_classes=classes, random_state=0)
    weights = np.random.default_rng(0).uniform(0.5, 2, 140)
    return Examples(x[:140], y[:140], weights, 7), x[140:]


def probabilities(name, examples, new):
    settings = BASELINES[name](name=name)
    task = Classification(len(np.unique(examples.y)))
    model = build_model(Recipe(None, settings, Training()), 6, task)
    return model.decide(model.learn(settings, examples), new)[1]


@pytest.mark.parametrize("classes", [2, 3])
def test_gradient_boosting_predicts_as_scikit_learn_does(classes):
    examples, new = data(classes)
    reference = GradientBoostingClassifier(init="zero", max_features="sqrt", random_state=7)
    expected = reference.fit(*examples[:3]).predict_proba(new)
    np.testing.assert_allclose(
        probabilities("gradient_boosting", examples, new), expected, atol=1e-6
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("classes", [2, 3])
def test_the_network_predicts_as_scikit_learn_does(classes):
    examples, new = data(classes)
    mean, spread = examples.X.mean(axis=0), np.sqrt(examples.X.var(axis=0).mean())
    reference = MLPClassifier((64,), solver="lbfgs", alpha=1, random_state=7)
    reference.fit((examples.X - mean) / spread, examples.y, examples.sample_weight)
    expected = reference.predict_proba((new - mean) / spread)
    np.testing.assert_allclose(probabilities("mlp", examples, new), expected, atol=1e-9)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("calibrate", [False, True])
def test_the_svm_decides_as_svc_does(classes, calibrate):
    (x, y, weights, *_), new = data(classes)
    machine = svc.fit(x @ x.T, y, weights, 0.3, calibrate)
    scores = svc.decide(machine, new @ x[machine["support"]].T)[0]
    reference = SVC(kernel="precomputed", C=0.3).fit(x @ x.T, y, weights)
    expected = reference.decision_function(new @ x.T)
    np.testing.assert_allclose(scores[:, 1] if classes == 2 else scores, expected, atol=1e-9)


@pytest.mark.parametrize("classes", [2, 5, 20], ids="{} classes".format)
@pytest.mark.parametrize("is_gram", [True, False], ids=["gram", "rows"])
def test_the_svms_probabilities_are_scikit_learns_in_blocks_too(classes, is_gram, monkeypatch):
    monkeypatch.setattr(svc, "_BLOCK_NUMBERS", 2000)
    X, y = make_blobs(9 * classes, 3, centers=classes, cluster_std=3, random_state=0)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    gram = rbf_kernel(X, gamma=0.1)
    machine = svc.fit(gram if is_gram else X, y, weights, 2.0, True, None if is_gram else 0.1)
    kernel = rbf_kernel(X + 1, X[machine["support"]], gamma=0.1)
    reference = CalibratedClassifierCV(
        SVC(C=2.0, gamma=0.1), method="temperature", cv=3, ensemble=False
    )
    expected = reference.fit(X, y, weights).predict_proba(X + 1)
    np.testing.assert_allclose(svc.decide(machine, kernel)[1], expected, atol=1e-6)
    assert machine["duals"].size <= len(y) * max(classes, 10)


@pytest.mark.parametrize("fidelity", [0.01, 0.3, 0.99])
def test_rough_shots_have_the_binomials_mean_and_spread(fidelity):
    counts = 1000 * roughly_sampled(
        1000, np.random.default_rng(0), np.full(50_000, fidelity), "inverse"
    )
    assert counts.mean() == pytest.approx(binom.mean(1000, fidelity), rel=0.01)
    assert counts.std() == pytest.approx(binom.std(1000, fidelity), rel=0.03)


def test_rough_shots_cannot_see_a_tiny_fidelity():
    assert not roughly_sampled(1000, np.random.default_rng(0), np.full(1000, 1e-7), "inverse").any()
