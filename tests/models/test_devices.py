"""`device` and `shots` in the Python API, and wide circuits in studies and the analysis."""

import pickle
import warnings

import numpy as np
import pytest
from qiskit.circuit.library import zz_feature_map
from sklearn.base import clone
from sklearn.datasets import make_blobs

import qenc_cli
from qenc_cli import (
    FidelityKernel,
    InputError,
    QuantumKernelClassifier,
    QuClassiClassifier,
    VariationalClassifier,
)
from qenc_cli.analysis import diagnostics, geometry
from qenc_cli.encodings.collisions import collisions
from qenc_cli.engine import pure
from qenc_cli.engine.program import Program

ROWS = np.random.default_rng(0).random((6, 40)) / 20
FIDELITIES = (np.cos(np.pi * (ROWS[:, None] - ROWS) / 2) ** 2).prod(axis=2)


def test_a_wide_kernel_under_readout_error_has_its_analytic_value():
    zero = np.cos(np.pi * (ROWS[:2, None] - ROWS) / 2) ** 2
    kernel = FidelityKernel(feature_map="angle", device={"name": "readout", "p": 0.01})
    expected = (0.99 * zero + 0.01 * (1 - zero)).prod(axis=2)
    np.testing.assert_allclose(kernel.evaluate(ROWS[:2], ROWS), expected, atol=1e-10)
    np.testing.assert_allclose(FidelityKernel(feature_map="angle").evaluate(ROWS), FIDELITIES)


def test_a_sampled_kernel_is_seeded_and_positive_semidefinite():
    kernel = FidelityKernel(feature_map="angle", shots=16)
    gram = kernel.evaluate(ROWS)
    assert 0.01 < abs(gram - FIDELITIES).max() < 0.4
    assert np.linalg.eigvalsh(gram).min() > -1e-12
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(kernel)).evaluate(ROWS), gram)
    assert (FidelityKernel(feature_map="angle", shots=16, seed=1).evaluate(ROWS) != gram).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shots": 0}, "`shots` must be"),
        ({"shots": 10.5}, "`shots` must be"),
        ({"device": "ibm_boston"}, "must be a snapshot"),
        ({"device": "fake_torin"}, "fake_torino"),
    ],
    ids=["no shots", "half a shot", "live device", "misspelt"],
)
def test_bad_devices_and_shots_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        FidelityKernel(feature_map="angle", **options)


def test_slow_noise_is_announced_before_it_starts():
    kernel = FidelityKernel(feature_map="zz", device={"name": "bit_flip", "p": 0.01})
    with (
        warnings.catch_warnings(action="error", category=RuntimeWarning),
        pytest.raises(RuntimeWarning, match="14 qubits for 500 rows will take about"),
    ):
        kernel.evaluate(np.zeros((500, 14)))


@pytest.mark.parametrize(
    "estimator",
    [
        QuantumKernelClassifier(scale=0.2),
        QuClassiClassifier("angle", style="dual", epochs=25, learning_rate=0.2, batch_size=20),
        VariationalClassifier(reps=1, readout="first_qubit", epochs=15, learning_rate=0.2),
    ],
    ids=["qsvm", "quclassi", "vqc"],
)
def test_estimators_learn_on_thirty_qubits(estimator):
    X, y = make_blobs(20, centers=[[-1] * 30, [1] * 30], cluster_std=0.3, random_state=0)
    assert clone(estimator).fit(X, y).score(X, y) > 0.9


def test_an_estimator_on_a_device_sees_its_noise():
    X, y = make_blobs(20, centers=[[-1] * 3, [1] * 3], cluster_std=0.3, random_state=0)
    fitted = QuantumKernelClassifier(device="fake_torino", shots=500).fit(X, y)
    assert fitted.score(X, y) == 1
    assert fitted.set_params(device={"name": "depolarizing", "p": 1}).score(X, y) < 0.8


def test_the_analysis_of_a_chain_equals_that_of_dense_states():
    circuit = zz_feature_map(15, entanglement="linear")
    values, y = ROWS[[0, 1, 2, 3, 4, 0, 1], :15], np.array([0, 0, 0, 1, 1, 1, 0])
    results = []
    for simulator in (pure.simulator(circuit), Program(circuit)):
        states, kernel, bloch = diagnostics._geometry(simulator, values)
        paired = pure.paired_fidelities(simulator, values, values[::-1])
        assert collisions(simulator, values, y) == 2
        distance = geometry.pure_trace_distance(states, y)
        results.append(np.concatenate([kernel, bloch, paired, distance], axis=None))
    assert not isinstance(pure.simulator(circuit), Program)
    np.testing.assert_allclose(*results, atol=1e-7)


def test_a_noisy_study_of_sixty_qubits_states_its_time_and_records_its_errors(
    tmp_path, monkeypatch
):
    said = []
    monkeypatch.setattr("qenc_cli.study.estimate.LONG_SECONDS", 0)
    monkeypatch.setattr("qenc_cli.study.progress.Progress.say", lambda _, text: said.append(text))
    config = {
        "dataset": {"name": "mnist", "classes": [0, 1], "train_size": 64, "test_size": 10},
        "pca": 60,
        "encoding": {"name": "zz", "entanglement": "pairwise", "reps": 1, "scale": 0.1},
        "model": {"name": "qsvm", "kernel": ["fidelity", "projected"]},
        "scenario": {"name": "noisy", "splits": ["test"]},
        "seeds": 1,
    }
    scores = qenc_cli.run(config, out=tmp_path, jobs=1).scores.dropna(subset="simulator")
    errors = dict(zip(scores.simulator, scores.simulation_error, strict=True))
    assert errors["sweep"] == 0 < errors["chain"] < 1e-5
    assert any("--set scenario.samples=N" in text for text in said)
