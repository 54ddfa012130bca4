import pickle
from dataclasses import replace

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import Statevector
from qiskit_machine_learning.algorithms import QSVC
from qiskit_machine_learning.kernels import FidelityStatevectorKernel
from random_circuits import random_circuit
from scipy.stats import entropy
from sklearn import metrics as theirs
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris, make_blobs, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, minmax_scale
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from qenc_cli import (
    Encoding,
    FidelityKernel,
    QuantumKernelClassifier,
    QuClassiClassifier,
    VariationalClassifier,
)
from qenc_cli.config import models as schema
from qenc_cli.config.encodings import ENCODING
from qenc_cli.config.recipe import Recipe
from qenc_cli.config.study import MODEL
from qenc_cli.engine.program import Program
from qenc_cli.execution.backends.base import Sampled
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.execution.objectives import Adjoint, Shifted
from qenc_cli.execution.observables import ClassIndicators
from qenc_cli.execution.questions import Overlap, Readout
from qenc_cli.execution.solvers import solver
from qenc_cli.models import metrics
from qenc_cli.models.base import TrainingSet
from qenc_cli.models.on_features import Examples
from qenc_cli.models.registry import build_model
from qenc_cli.models.tasks import Classification

X, Y = minmax_scale(load_iris().data).clip(0, 1), load_iris().target
ESTIMATORS = [QuClassiClassifier, VariationalClassifier, QuantumKernelClassifier]


def model(name, encoding="rotation", features=4, classes=3, **training):
    return build_model(
        Recipe(ENCODING.single(encoding), MODEL.single(name), schema.Training(**training)),
        features,
        Classification(classes),
    )


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_estimators_pass_scikit_learns_checks(estimator):
    results = check_estimator(estimator(), on_fail=None, on_skip=None)
    assert len(results) > 40
    assert not [
        (one["check_name"], one["exception"]) for one in results if one["status"] == "failed"
    ]


def _halved(x):
    return x / 2


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_estimators_work_in_a_grid_search_and_pickle(estimator):
    grid = {
        f"{estimator.__name__.lower()}__encoding": [
            "basis",
            zz_feature_map(4),
            Encoding(zz_feature_map(4, reps=1), _halved),
        ]
    }
    search = GridSearchCV(
        make_pipeline(MinMaxScaler(), estimator()), grid, cv=2, error_score="raise"
    ).fit(X, Y)
    assert search.best_score_ > 0.75
    assert np.array_equal(
        pickle.loads(pickle.dumps(search)).predict_proba(X), search.predict_proba(X)
    )


@pytest.mark.parametrize("estimator", ESTIMATORS[:2])
def test_four_string_labels_sorted_by_class_in_batches_of_two(estimator):
    x, y = make_blobs(40, centers=[[0, 0], [0, 9], [9, 0], [9, 9]], shuffle=False, random_state=0)
    names = np.array(["owl", "tit", "jay", "emu"])[y]
    fitted = estimator("angle", batch_size=2).fit(x, names)
    assert np.isfinite(theirs.log_loss(names, fitted.predict_proba(x)))
    assert np.mean(fitted.predict(x) == names) > 0.9


def test_the_fidelity_kernel_equals_qiskits_and_drops_into_qsvc():
    ours, reference = (
        kind(feature_map=zz_feature_map(4)) for kind in (FidelityKernel, FidelityStatevectorKernel)
    )
    for arguments in ((X[:15],), (X[:5], X[60:70]), (X[0], X[1])):
        np.testing.assert_allclose(
            ours.evaluate(*arguments), reference.evaluate(*arguments), atol=1e-10
        )
    direct = QuantumKernelClassifier("zz", balanced=False).fit(X[::2], Y[::2])
    qsvc = QSVC(quantum_kernel=ours).fit(X[::2], Y[::2])
    np.testing.assert_allclose(
        direct.decision_function(X[1::2]), qsvc.decision_function(X[1::2]), atol=1e-6
    )


def test_an_ideal_kernel_prepares_each_state_once(monkeypatch):
    prepared, states = [], Program.states
    monkeypatch.setattr(
        Program, "states", lambda self, values: prepared.append(len(values)) or states(self, values)
    )
    QuantumKernelClassifier("zz").fit(X[:100], Y[:100])
    assert sum(prepared) == 100


def test_the_shift_rule_is_right_for_a_controlled_rotation():
    plus, learned = QuantumCircuit(2), QuantumCircuit(2)
    plus.ry(ParameterVector("x", 1)[0], 0)
    learned.h(0)
    learned.cry(ParameterVector("w", 1)[0], 0, 1)
    given = (Overlap(plus, learned, "swap"), np.array([[np.pi / 2]]), np.zeros(1, int))
    for objective in (Adjoint(*given), Shifted(*given, IDEAL, [None])):
        gradient = objective.gradient(
            np.ones((1, 1)), np.zeros((1, 1), int), np.ones((1, 1)), np.ones_like
        )
        assert gradient.item() == pytest.approx(-0.22504, abs=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_shift_rule_and_adjoint_equal_finite_differences_with_shared_and_scaled_weights(seed):
    rng = np.random.default_rng(seed)
    data, trained = (
        random_circuit(seed, 2, 4),
        random_circuit(seed + 50, 2, 10, ParameterVector("w", 3)),
    )
    question = (
        Readout(data, [trained] * (seed % 4), ClassIndicators("parity", 2), 2)
        if seed % 4
        else Overlap(data, trained, "inverse")
    )
    given = (
        question,
        rng.random((6, data.num_parameters)),
        rng.integers(1 + bool(seed % 4), size=6),
    )
    weights, rows, shares = (
        rng.random((2, trained.num_parameters)),
        np.arange(6).reshape(2, 3),
        rng.random((2, 3)),
    )
    steps = 1e-6 * np.eye(weights.shape[1])
    up, down = (
        np.log(Adjoint(*given).probabilities(weights[:, None] + s, rows, shares))
        for s in (steps, -steps)
    )
    expected = np.einsum("svb,sb->sv", (up - down) / 2e-6, shares)
    for objective in (Adjoint(*given), Shifted(*given, IDEAL, [None] * 2)):
        np.testing.assert_allclose(
            objective.gradient(weights, rows, shares, np.reciprocal), expected, atol=1e-5, rtol=1e-5
        )


def test_the_original_update_equals_a_plain_loop_on_qiskit():
    quclassi = model(
        "quclassi", classes=2, optimizer="original", epochs=2, learning_rate=0.1, batch_size=1
    )
    fit = quclassi.fit([TrainingSet(X[47:52], Y[47:52], 3)], IDEAL)[0]
    question, weights = quclassi.question, fit["history"][0, 0].copy()
    for epoch in (1, 2):
        for row in 2 * np.arcsin(X[47:50] ** 0.5):
            data = Statevector(question.data.assign_parameters(row))
            for step in np.eye(6) * np.pi / 2 / epoch**0.5:
                learned = (
                    Statevector(question.other.assign_parameters(weights + s))
                    for s in (step, -step)
                )
                up, down = (-np.log(abs(data.inner(state)) ** 2) for state in learned)
                weights -= 0.1 * (up - down) / 2 * np.sign(step)
    np.testing.assert_allclose(fit["history"][-1, 0], weights, atol=1e-9)


@pytest.mark.parametrize(
    "options", [{"style": "single", "layers": 1}, {"style": "entangled", "layers": 2}]
)
def test_linear_loss_finds_the_state_of_highest_mean_fidelity(options):
    quclassi = model({"name": "quclassi", **options}, loss="linear", epochs=400, batch_size="full")
    fit = quclassi.fit([TrainingSet(X, Y, 0)], IDEAL)[0]
    states = solver(quclassi.question).data.states(quclassi.values(fit, X[:50]))
    best = np.linalg.eigvalsh(states.T @ states.conj() / 50)[-1]
    assert IDEAL.run([quclassi.request(fit, X[:50])])[0][:, 0].mean() == pytest.approx(
        best, abs=2e-3
    )


@pytest.mark.parametrize("name", ["quclassi", "vqc"])
@pytest.mark.parametrize("optimizer", ["adam", "sgd", "original", "spsa", "cobyla"])
def test_every_optimizer_learns_alike_alone_and_beside_other_seeds(name, optimizer):
    trained = model(name, optimizer=optimizer, epochs=4, learning_rate=0.2, batch_size=4)
    training_sets = [TrainingSet(X[::3], Y[::3], 0), TrainingSet(X[1::4], Y[1::4], 1)]
    together = trained.fit(training_sets, IDEAL)
    assert np.array_equal(
        together[1]["history"], trained.fit(training_sets[1:], IDEAL)[0]["history"]
    )
    blocks = trained.by_epoch(together[0], X)
    scores, probabilities = map(np.concatenate, zip(*blocks, strict=True))
    losses = metrics.basic(Y, scores.argmax(-1), probabilities)["loss"]
    assert losses[-1] < 0.85 * losses[0]


@pytest.mark.parametrize(
    ("readout", "classes"),
    [("parity", lambda bits: bits.count("1") % 2), ("first_qubit", lambda bits: int(bits[-1]))],
)
def test_vqc_probabilities_equal_qiskits_with_reuploading(readout, classes):
    vqc = model(
        {"name": "vqc", "readout": readout, "reupload": True}, "amplitude", classes=2, epochs=0
    )
    fit = vqc.fit([TrainingSet(X[:100], Y[:100], 0)], IDEAL)[0]
    circuit = vqc.question.experiments[0].circuit
    assert circuit.count_ops()["barrier"] == 2
    state = Statevector(
        circuit.assign_parameters([*vqc.values(fit, X[:1])[0], *fit["history"][0, 0]])
    )
    expected = sum(p for bits, p in state.probabilities_dict().items() if classes(bits))
    assert vqc.predict(fit, X[:1])[1][0, 1] == pytest.approx(expected)


def test_fidelities_of_zero_favour_no_class():
    scores, probabilities = model("quclassi").decode(
        {}, -np.random.default_rng(0).random((3000, 3, 1)), 100
    )
    np.testing.assert_allclose(probabilities, 1 / 3)
    assert np.bincount(model("quclassi").task.predict(scores, np.random.default_rng(0))).min() > 900


def test_swap_tests_on_a_concentrated_map_keep_a_loss_near_the_exact_one():
    x, y = make_classification(200, 8, random_state=0)
    quclassi, x = (
        model("quclassi", {"name": "zz", "scale": np.pi}, features=8, classes=2),
        minmax_scale(x),
    )
    fit = quclassi.fit([TrainingSet(x[:100], y[:100], 0)], IDEAL)[0]
    request = replace(quclassi.request(fit, x[100:]), shots=10_000, rng=np.random.default_rng(0))
    answer = IDEAL.run([request])[0]
    exact, sampled = quclassi.predict(fit, x[100:])[1], quclassi.decode(fit, answer, 10_000)[1]
    assert (answer <= 0).mean() > 0.1
    assert theirs.log_loss(y[100:], sampled) == pytest.approx(
        theirs.log_loss(y[100:], exact), abs=0.25
    )


def test_a_kernel_from_few_shots_is_positive_semidefinite():
    x = 0.5 + 0.02 * np.random.default_rng(0).normal(size=(20, 4))
    gram = model("qsvm", "zz").grams([TrainingSet(x, Y[:20], 0)], Sampled(IDEAL, 16))[0]
    assert gram.dtype == float
    assert np.array_equal(gram, gram.T)
    assert np.linalg.eigvalsh(gram).min() > -1e-12


@pytest.mark.parametrize("name", ["vqc", "qsvm", "logistic", "knn"])
def test_uneven_classes_are_weighted_by_default(name):
    x, y = make_classification(
        500, 2, n_redundant=0, n_clusters_per_class=1, weights=[0.9], class_sep=0.5, random_state=1
    )
    recalls = []
    for training in ({}, {"class_weight": "none"}):
        one = model(name, "angle", features=2, classes=2, **training)
        recalls.append(
            one.predict(one.fit([TrainingSet(x, y, 0)], IDEAL)[0], x[y == 1])[0].argmax(1).mean()
        )
    assert recalls[0] > recalls[1] + 0.1


@pytest.mark.parametrize("classes", [2, 4])
def test_heads_kept_as_arrays_predict_as_scikit_learn_does(classes):
    x, y = make_classification(240, 6, n_informative=4, n_classes=classes, random_state=0)
    given, new = Examples(x[:150], y[:150], np.ones(150), 7), x[150:]

    def both(name, settings, reference):
        task = Classification(classes)
        learner = build_model(Recipe(None, settings, schema.Training()), 6, task)
        return learner.decide(learner.learn(settings, given), new), reference.fit(
            given.X, given.y, **({} if name == "knn" else {"sample_weight": given.sample_weight})
        )

    calibrated = CalibratedClassifierCV(
        SVC(gamma=1 / (6 * given.X.var())), method="temperature", cv=3, ensemble=False
    )
    (_, probabilities), reference = both("svm", schema.Svm(name="svm"), calibrated)
    np.testing.assert_allclose(probabilities, reference.predict_proba(new), atol=1e-3)
    (_, probabilities), reference = both(
        "logistic", schema.Logistic(name="logistic"), LogisticRegression()
    )
    np.testing.assert_allclose(probabilities, reference.predict_proba(new), atol=1e-9)
    (votes, _), reference = both("knn", schema.Knn(name="knn"), KNeighborsClassifier())
    np.testing.assert_allclose(votes / 5, reference.predict_proba(new))
    (votes, _), reference = both(
        "random_forest",
        schema.RandomForest(name="random_forest", trees=20),
        RandomForestClassifier(20, random_state=7),
    )
    np.testing.assert_allclose(votes / 20, reference.predict_proba(new))


@pytest.mark.parametrize("classes", [2, 5])
def test_metrics_equal_scikit_learns_and_scipys(classes):
    rng = np.random.default_rng(classes)
    probabilities = rng.dirichlet(np.ones(classes), 20)[rng.integers(20, size=200)]
    y, predicted = rng.integers(classes, size=200), probabilities.argmax(1)
    assert metrics.full(y, predicted, probabilities) == pytest.approx(
        {
            "accuracy": theirs.accuracy_score(y, predicted),
            "loss": theirs.log_loss(y, probabilities),
            "entropy": entropy(probabilities, axis=1).mean(),
            "balanced_accuracy": theirs.balanced_accuracy_score(y, predicted),
            "macro_f1": theirs.f1_score(y, predicted, average="macro"),
            "roc_auc": theirs.roc_auc_score(
                y, probabilities if classes > 2 else probabilities[:, 1], multi_class="ovr"
            ),
        }
    )
