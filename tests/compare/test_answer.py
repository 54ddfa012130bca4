"""The answer of real studies, as `answer.json` has it."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_iris

import qenc_cli
from qenc_cli.compare import comparison
from qenc_cli.compare.answer import answer_of
from qenc_cli.compare.comparison import comparisons_of
from qenc_cli.compare.study import Study
from qenc_cli.compare.typical import typical_position

CASES = Path(__file__).parents[1] / "cases/data"
QUICK = {"encoding": ["angle", "amplitude"], "model": "qsvm", "seeds": 5, "shots": "exact"}
QUICK |= {"baselines": False, "scenario": {"name": "ideal", "splits": ["test"]}}


def run(dataset, folder="study", **keys):
    return qenc_cli.run({"dataset": dataset, **QUICK, **keys}, folder, jobs=1)


def folds_of(path, label="y"):
    return {"path": str(path), "label": label, "folds": 5}


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    keys = {"qubits": 3, "tune": {"budget": 4}, "shots": 1000, "baselines": ["logistic"]}
    keys["encoding"] = [{"name": "basis", "pca": 1, "bits": 1}, "rotation", "amplitude"]
    keys["scenario"] = [{"name": name, "splits": ["test"]} for name in ("ideal", "noisy")]
    keys["device"] = {"name": "depolarizing", "p": 0.01}
    return run({"name": "wine", "folds": 5}, tmp_path_factory.mktemp("tuned"), **keys)


def test_a_modest_signal_in_200_rows_beats_guessing():
    # Sixty correlated columns, as in sonar returns. At best, Φ(0.8) = 79% of rows can be right.
    rng = np.random.default_rng(0)
    y = np.arange(208) % 2
    factors = rng.standard_normal((208, 4))
    factors[:, 0] += 0.8 * (2 * y - 1)
    X = factors @ rng.standard_normal((4, 60)) + rng.standard_normal((208, 60))
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("signal.csv", index=False)
    answer = answer_of(run(folds_of("signal.csv"), pca=4, encoding=["angle", "z", "rotation"]))
    assert answer["beats_guessing"]
    assert answer["chance"] < answer["recommended"]["interval"][0] < stats.norm.cdf(0.8)


def test_an_encoding_that_loses_on_every_split_is_ruled_out(tuned):
    noisy = tuned.scores.query("scenario == 'noisy'").pivot_table("accuracy", "seed", "encoding")
    assert (noisy.basis < noisy.rotation).all()
    standings = {standing["encoding"]: standing for standing in answer_of(tuned)["encodings"]}
    assert not standings["basis"]["may_be_best"]
    assert standings["rotation"]["may_be_best"]
    assert standings["rotation"]["noisy_score"] == pytest.approx(noisy.rotation.mean(), abs=0.002)


def test_the_recommendation_names_a_stored_trial_and_what_it_costs(tuned):
    answer = json.loads(json.dumps(answer_of(tuned), allow_nan=False))
    recommended = answer["recommended"]
    assert (
        tuned.trial(**recommended["where"], seed=recommended["seed"]).tuned == recommended["tuned"]
    )
    row = tuned.scores[tuned.scores.trial == recommended["trial"]].query("scenario == 'noisy'")
    (row,) = row.itertuples()
    assert (recommended["features"], recommended["qubits"]) == (row.n_features, row.qubits)
    assert recommended["shots_per_row"] == 1000 * row.circuits_per_row
    assert recommended["qpu_seconds_per_row"] > 0
    assert recommended["score"] <= recommended["uncorrected_score"]
    assert answer["device"] == "simulated depolarizing"
    assert answer["classical_on_same_features"]["model"] == f"logistic_{row.max_features:.0f}"
    assert answer["classical_on_all_columns"]["model"] == "logistic_raw"


@pytest.mark.parametrize(("encoding", "expected"), [("rotation", False), ("zz", True)])
def test_entanglement_is_the_encodings_and_not_the_swap_tests(encoding, expected):
    results = run("iris", encoding=encoding, model="quclassi", training={"epochs": 0}, seeds=1)
    top = answer_of(results)["top"]
    assert top["two_qubit_gates"] > 0
    assert top["entangling"] is expected


def test_the_typical_trial_has_the_commonest_values():
    assert typical_position(["C=1 scale=4", "C=10 scale=1", "C=1 scale=1", "C=100 scale=1"]) == 2
    assert typical_position(["", ""]) == 0


@pytest.mark.parametrize("name", ["patients.csv", "random_walk.csv"])
def test_related_rows_without_signal_are_not_better_than_guessing(name):
    answer = answer_of(run(folds_of(CASES / name), pca=2, model=["qsvm", "knn"]))
    assert not answer["beats_guessing"]
    assert answer["recommended"] is None
    assert answer["top"]["trial"]


def test_groups_widen_the_interval():
    widths = []
    for groups in ({}, {"groups": "none"}):
        data = folds_of(CASES / "patients.csv") | groups
        low, high = answer_of(run(data, pca=2, encoding="angle", model="logistic"))["top"][
            "interval"
        ]
        widths.append(high - low)
    assert widths[0] > 1.3 * widths[1]


@pytest.mark.parametrize("fixed_test", [False, True], ids=["cross-validation", "fixed test set"])
def test_shuffled_labels_give_chance_and_seldom_a_winner(fixed_test):
    frame = load_iris(as_frame=True).frame.drop_duplicates()
    data = {"path": "train.csv", "label": "target"}
    data |= {"test": "test.csv"} if fixed_test else {"folds": 5}
    answers = []
    for draw in range(12):
        shuffled = frame.assign(target=np.random.default_rng(draw).permutation(frame.target))
        (shuffled[::2] if fixed_test else shuffled).to_csv("train.csv", index=False)
        shuffled[1::2].to_csv("test.csv", index=False)
        answers.append(answer_of(run(data, encoding=["amplitude", "zz"], model="knn")))
    scores = [answer["top"]["score"] for answer in answers]
    assert np.mean(scores) == pytest.approx(1 / 3, abs=3 * stats.sem(scores))
    winners = sum(answer["recommended"] is not None for answer in answers)
    assert winners <= stats.binom.ppf(0.95, len(answers), 0.05)


def test_each_setting_of_the_data_gets_an_answer():
    results = run("iris", pca=[2, 3], seeds=2, encoding={"name": "z", "reps": [1, 2]})
    answer = answer_of(results)
    assert [setting["top"]["features"] for setting in answer["settings"]] == [2, 3]
    assert answer["top"] == answer["settings"][0]["top"]
    assert results.trial(**answer["settings"][1]["top"]["where"], seed=0)


def test_a_large_field_keeps_every_encoding(monkeypatch):
    monkeypatch.setattr(comparison, "MOST_RANKED", 2)
    field = [{"name": "angle", "scale": [0.5, 0.8, 1]}, {"name": "basis", "features": 1, "bits": 1}]
    answer = answer_of(run("iris", encoding=field, seeds=2))
    assert [standing["encoding"] for standing in answer["encodings"]] == ["angle", "basis"]


def test_the_answer_needs_no_matplotlib():
    code = "import sys, qenc_cli.compare.answer; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_among_equals_a_circuit_a_row_is_cheaper_than_a_kernel_on_fewer_qubits():
    config = {
        "dataset": {"name": "iris", "classes": ["setosa", "virginica"]},
        "encoding": ["rotation", "angle"],
        "model": ["qsvm", {"name": "vqc", "separable": True}],
        "training": {"epochs": 1},
        "seeds": 1,
        "baselines": False,
    }
    trials = comparisons_of(Study(qenc_cli.run(config, "study", jobs=1)))[0].trials.values()
    costs = {(trial.row.encoding, trial.row.model): trial.cost for trial in trials}
    assert costs["rotation", "vqc"] < costs["angle", "vqc"] < costs["rotation", "qsvm"]
