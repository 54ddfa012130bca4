import io
import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from qiskit.circuit import Parameter, QuantumCircuit
from sklearn import metrics

import qenc_cli
from qenc_cli import InputError, QuantumKernelRegressor, datasets
from qenc_cli.analysis.runner import analyze
from qenc_cli.compare.answer import answer_of
from qenc_cli.compare.config_file import Comparison, write_config
from qenc_cli.config.loading import load
from qenc_cli.report import formats, writing
from qenc_cli.report.document import Figure
from qenc_cli.search.runner import search
from qenc_cli.study.progress import Progress
from qenc_cli.study.workspace import Options
from qenc_cli.using.choice import choose
from qenc_cli.using.export import export_model
from qenc_cli.using.prediction import Running, predict_file

TESTED = {"name": "ideal", "splits": ["test"], "shots": "exact"}


def homes(unit=1e5, is_shuffled=False):
    rng = np.random.default_rng(0)
    X = rng.random((90, 3))
    price = unit * (3 + np.sin(3 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.1, 90))
    frame = pd.DataFrame(X, columns=["area", "age", "noise"])
    frame["price"] = rng.permutation(price) if is_shuffled else price
    frame.to_csv("homes.csv", index=False)
    return frame


def config(**keys):
    return {
        "dataset": {"path": "homes.csv", "label": "price", "folds": 3},
        "encoding": "angle",
        "scenario": TESTED,
        "seeds": 3,
        "baselines": False,
    } | keys


def run(out="study", **keys):
    return qenc_cli.run(config(**keys), out, jobs=1)


def test_the_scores_the_answer_and_the_stored_model_agree_with_scikit_learn():
    frame = homes()
    results = run(tune={"select": [False, True], "C": [1, 10]}, baselines=True, qubits=2)
    rows = [results.predictions(seed=seed, model="qsvm") for seed in range(3)]
    logged = results.matching({"seed": 0, "model": "qsvm"}).iloc[0]
    np.testing.assert_allclose(rows[0].label, frame.price[rows[0].index])
    assert logged.rmse == pytest.approx(metrics.root_mean_squared_error(*rows[0].T.to_numpy()))
    trial = results.trial(seed=0, model="qsvm")
    np.testing.assert_allclose(trial.predict(frame.loc[rows[0].index]), rows[0].predicted)
    with pytest.raises(InputError, match="predicts a number"):
        trial.predict_proba(frame)

    answer = answer_of(results)
    every = pd.concat(rows).T.to_numpy()
    picked = answer["recommended"]
    assert (answer["metric"], answer["chance"]) == ("r2", 0)
    assert picked["interval"][0] < picked["uncorrected_score"] < picked["interval"][1] < 1
    assert picked["uncorrected_score"] == pytest.approx(metrics.r2_score(*every))
    assert picked["uncorrected_score"] > 0.8
    assert picked["mae"] == pytest.approx(metrics.mean_absolute_error(*every))
    assert json.loads(json.dumps(answer, allow_nan=False)) == answer


def test_scores_do_not_depend_on_the_labels_units():
    scores = []
    for unit in (1e-12, 1e9):
        homes(unit)
        scores.append(run(str(unit), model=["qsvm", "vqc"], training={"epochs": 3}).scores)
    np.testing.assert_allclose(scores[0].r2, scores[1].r2, atol=1e-6)
    np.testing.assert_allclose(1e21 * scores[0].rmse, scores[1].rmse, rtol=1e-6)


def test_a_shuffled_label_gives_no_winner():
    homes(is_shuffled=True)
    results = run(encoding=["angle", "amplitude", "zz"], model=["qsvm", "knn", "logistic"])
    assert answer_of(results)["recommended"] is None
    assert "guessing the mean, which scores 0.000" in formats.markdown(writing.compose(results))


def test_the_report_of_a_noisy_study_speaks_of_numbers_only():
    homes()
    results = run(
        pca={"components": 2, "select": True},
        encoding=["angle", {"name": "angle", "trainable": "linear", "label": "learned"}],
        model=["qsvm", "vqc"],
        training={"epochs": 4},
        scenario=[TESTED, TESTED | {"name": "noisy", "shots": 500}],
        device={"name": "depolarizing", "p": 0.05},
        baselines=True,
        seeds=1,
    )
    noisy = results.scores.query("scenario == 'noisy'")
    assert (noisy.changed > 0).all() and noisy.r2.max() > 0.7
    document = writing.compose(results)
    text = formats.markdown(document)
    assert "its RMSE is" in text
    assert not [word for word in ("ccuracy", "classifier", "SVM", "logistic") if word in text]
    figures = {block.name: block for block in document.blocks if isinstance(block, Figure)}
    assert figures["regions"].draw().axes[0].images
    true, predicted = figures["predictions"].draw().axes[0].lines[0].get_data()
    assert true.min() > 1e5 and np.corrcoef(true, predicted)[0, 1] > 0.8


@pytest.mark.parametrize("model", ["qsvm", "vqc", "knn"])
def test_predict_and_the_exported_script_give_the_same_numbers(model, monkeypatch, capsys):
    frame = homes(1e-12)
    results = run(model=model, seeds=1, training={"epochs": 5})
    chosen = choose(results, [f"model={model}"], print)
    text = predict_file(results, chosen, Path("homes.csv"), None, Running(), Progress())
    ours = pd.read_csv(io.StringIO(text))
    assert list(ours) == ["row", "prediction"]
    assert metrics.r2_score(1e12 * frame.price, 1e12 * ours.prediction) > 0.7
    export_model(chosen, Path("export"), print)
    capsys.readouterr()
    monkeypatch.setattr(sys, "argv", ["predict.py", "homes.csv"])
    runpy.run_path("export/predict.py", run_name="__main__")
    theirs = pd.read_csv(io.StringIO(capsys.readouterr().out))
    np.testing.assert_allclose(theirs.prediction, ours.prediction, rtol=1e-9)


def test_analyze_and_search_take_a_number():
    homes()
    loaded = load(config(seeds=1, search={"population": 6, "generations": 2}))
    analysis = analyze(loaded, Options("study", jobs=1)).table("analysis.csv")
    assert analysis.alignment.item() > 0.2 and analysis.si.item() > 0.7
    results = search(loaded, Options("study", jobs=1))
    assert results.table("front.csv").query("recommended").test_r2.item() > 0.7
    assert "with a test R² of 0." in formats.markdown(writing.compose(results))


def test_compare_leaves_quclassi_out_and_a_config_may_not_name_it():
    path = write_config(Comparison({"path": Path("diabetes")}), Options("compared"))
    assert [model.name for model in load(path).model] == ["qsvm", "vqc"]
    with pytest.raises(InputError, match="`quclassi` only tells classes apart"):
        run(dataset="diabetes", model="quclassi")
    with pytest.raises(InputError, match="all classes or all numbers"):
        run(dataset=["diabetes", "iris"])


@pytest.mark.parametrize("repetitions", [1, 2, 3])
def test_r_rotations_fit_a_series_of_degree_r_and_nothing_of_the_next_frequency(repetitions):
    circuit = QuantumCircuit(repetitions)
    circuit.rx(2 * np.pi * Parameter("x"), range(repetitions))
    regressor = QuantumKernelRegressor(qenc_cli.Encoding(circuit), C=1e9)
    table = datasets.load(load({"dataset": {"name": "fourier", "degree": repetitions}}).dataset[0])
    fitted = regressor.fit(table.x[:100], table.y[:100])
    np.testing.assert_allclose(fitted.predict(table.x[100:]), table.y[100:], atol=1e-6)
    # On an even grid the next frequency is orthogonal to all that the circuit has.
    grid = np.arange(32)[:, None] / 32
    y = np.cos(2 * np.pi * (repetitions + 1) * grid[:, 0] + 1)
    assert regressor.fit(grid, y).score(grid, y) == pytest.approx(0, abs=1e-4)
