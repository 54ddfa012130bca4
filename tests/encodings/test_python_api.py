"""The public functions take any kind of encoding, and refuse what they cannot represent."""

import pickle

import numpy as np
import pytest
from qiskit.circuit.library import z_feature_map, zz_feature_map
from qiskit_machine_learning.algorithms import QSVC
from sklearn.model_selection import GridSearchCV

from qenc_cli import (
    Encoding,
    FidelityKernel,
    InputError,
    QuantumKernelClassifier,
    QuClassiClassifier,
    VariationalClassifier,
    analyze,
    expressibility,
    run,
    separability,
    statevectors,
)

X = np.random.default_rng(0).random((18, 2))
Y = (X[:, 0] > np.median(X[:, 0])).astype(int)
CIRCUIT = zz_feature_map(2)
SPELLINGS = {"name": "zz", "mapping": {"name": "zz", "reps": 2}, "Encoding": Encoding(CIRCUIT)}


@pytest.mark.parametrize("encoding", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_of_an_encoding_gives_what_its_circuit_gives(encoding):
    np.testing.assert_allclose(statevectors(encoding, X), statevectors(CIRCUIT, X), atol=1e-12)
    assert expressibility(encoding, pairs=200, features=2) == expressibility(CIRCUIT, pairs=200)
    decisions = []
    for feature_map in (encoding, CIRCUIT):
        model = QSVC(quantum_kernel=FidelityKernel(feature_map=feature_map)).fit(X, Y)
        decisions.append(pickle.loads(pickle.dumps(model)).decision_function(X[:5]))
    np.testing.assert_allclose(*decisions)


def test_expressibility_of_a_name_draws_four_features_and_not_free_angles():
    # One pair in 16 is equal, and lands in the last of 75 bins; the rest are orthogonal.
    first_bin = 1 - (74 / 75) ** 15
    expected = 15 / 16 * np.log(15 / 16 / first_bin) + np.log(75.0**15 / 16) / 16
    assert expressibility("basis") == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("name", ["basis", "rotation", "angle", "chebyshev"])
def test_features_outside_the_input_range_are_refused_but_rounding_is_not(name):
    with pytest.raises(InputError, match=r"must lie in \[0, 1\], but run from -1 to 2"):
        statevectors(name, [[-1, 2]])
    with pytest.raises(InputError, match="must lie in"):
        FidelityKernel(feature_map=name).evaluate(X, X + 1)
    with pytest.raises(InputError, match="must be finite"):
        statevectors(name, [[np.nan, 0]])
    assert np.array_equal(statevectors(name, [[-1e-16, 1 + 1e-15]]), statevectors(name, [[0, 1]]))


def test_a_kernel_refuses_unequal_widths_and_unknown_names():
    with pytest.raises(InputError, match="have 3 and 4"):
        FidelityKernel(feature_map="amplitude").evaluate(np.ones((2, 3)), np.ones((2, 4)))
    with pytest.raises(InputError, match="There is no encoding `zzz`"):
        FidelityKernel(feature_map="zzz")


COMPLEX_CALLS = {
    "states of a name": lambda: statevectors("amplitude", X * 1j),
    "states of a circuit": lambda: statevectors(CIRCUIT, (X * 1j).tolist()),
    "states of objects": lambda: statevectors("zz", (X * 1j).astype(object)),
    "kernel": lambda: FidelityKernel(feature_map="zz").evaluate(X, X * 1j),
    "QSVC": lambda: QSVC(quantum_kernel=FidelityKernel(feature_map="zz")).fit(X * 1j, Y),
    "QuClassi fit": lambda: QuClassiClassifier().fit(X * 1j, Y),
    "variational fit": lambda: VariationalClassifier().fit(X * 1j, Y),
    "predict": lambda: QuantumKernelClassifier().fit(X, Y).predict(X * 1j),
    "separability": lambda: separability(X * 1j, Y),
    "an encoding's function": lambda: statevectors(Encoding(CIRCUIT, np.fft.fft), X),
}


@pytest.mark.parametrize("call", COMPLEX_CALLS.values(), ids=COMPLEX_CALLS)
def test_complex_numbers_are_refused(call):
    with pytest.raises(InputError, match="must be real"):
        call()


def test_a_grid_search_takes_circuits():
    candidates = [z_feature_map(2), CIRCUIT, "zz"]
    search = GridSearchCV(QuantumKernelClassifier(), {"encoding": candidates}, cv=3).fit(X, Y)
    assert search.cv_results_["param_encoding"][1] is CIRCUIT
    assert search.cv_results_["mean_test_score"][1] == search.cv_results_["mean_test_score"][2]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Encoding("zz"), "must start with a Qiskit circuit"),
        (lambda: Encoding(CIRCUIT, input_range=(1, 1)), "the lower first"),
        (lambda: Encoding(CIRCUIT, input_range=3), "two finite numbers"),
        (lambda: statevectors(Encoding(CIRCUIT, lambda x: [x[0], x[1]]), X), "all rows at once"),
        (lambda: expressibility("zz", pairs=0), "at least 1"),
    ],
    ids=["no circuit", "empty range", "half a range", "function of one row", "no pairs"],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_analyze_takes_an_encoding_from_python():
    mine = Encoding(z_feature_map(2), label="mine")
    config = {"dataset": "iris", "pca": 2, "encoding": [mine, "z", "angle"]}
    rows = analyze(config, "study", jobs=1).table("analysis.csv").set_index("encoding")
    assert rows.alignment["mine"] == pytest.approx(rows.alignment["z"])
    assert rows.alignment["mine"] != pytest.approx(rows.alignment["angle"])


def test_a_stored_config_says_that_its_encoding_came_from_python():
    config = {"dataset": "iris", "pca": 2, "model": "qsvm", "seeds": 1, "baselines": False}
    run(config | {"encoding": [Encoding(CIRCUIT, label="mine"), "z"]}, "study", jobs=1)
    with pytest.raises(InputError, match=r"line \d+: `mine` came from Python.*`qenc_cli.run`"):
        run("study/config.yaml", "study", jobs=1)


@pytest.mark.parametrize("encoding", ["z", "zz", "pauli"])
def test_an_estimator_warns_of_features_whose_angles_wrap_round(encoding):
    with pytest.warns(UserWarning, match=f"`{encoding}` takes features as angles.*MinMaxScaler"):
        QuantumKernelClassifier(encoding).fit(100 * X, Y)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("encoding", "factor"),
    [
        pytest.param("zz", np.pi, id="half a turn"),
        pytest.param({"name": "zz", "scale": 0.01}, 100, id="small bandwidth"),
        pytest.param(CIRCUIT, 2 * np.pi, id="plain circuit"),
        pytest.param("iqp", 100, id="scales them itself"),
        pytest.param("amplitude", 100, id="takes no angles"),
    ],
)
def test_an_estimator_is_silent_about_features_that_suit_its_encoding(encoding, factor):
    QuantumKernelClassifier(encoding).fit(factor * X, Y)
