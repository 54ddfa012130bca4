"""A budget of qubits, each encoding's own features, and tuning among them."""

from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

import qenc_cli
from qenc_cli import InputError
from qenc_cli.config.loading import load
from qenc_cli.models import tuning
from qenc_cli.study.workspace import Options, Workspace

QUICK = {"model": "qsvm", "seeds": 2, "scenario": {"name": "ideal", "splits": ["test"]}}


def scores(out="study", **keys):
    return qenc_cli.run(QUICK | keys, out, jobs=1).scores


def buried(path, rows=150, seed=0):
    """One column decides the class, and eleven correlated ones hold nearly all the variance."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 4)) @ rng.normal(size=(4, 11)) + 0.2 * rng.normal(size=(rows, 11))
    frame = pd.DataFrame(x).add_prefix("x").assign(signal=rng.normal(size=rows))
    frame.assign(y=np.where(frame.signal > 0, "a", "b")).to_csv(path, index=False)
    return {"path": path, "label": "y"}


def test_each_encoding_takes_what_the_qubits_hold_beside_its_own_baselines():
    found = scores(dataset="wine", qubits=3, encoding=["angle", "rotation", "amplitude"])
    quantum = found.query("encoding != 'none'").groupby("encoding").first()
    assert quantum.n_features.to_dict() == {"amplitude": 8, "angle": 3, "rotation": 6}
    assert {"svm_3", "svm_6", "svm_8", "logistic_8", "svm_raw"} <= set(found.model)
    whole = PCA(3).fit(scale(load_wine().data)).explained_variance_ratio_.sum()
    assert quantum.variance_kept["angle"] == pytest.approx(whole, abs=0.04)


def test_an_encodings_own_pca_equals_a_study_with_that_pca():
    own = [{"name": "angle", "pca": 2}, {"name": "amplitude", "pca": 7}]
    mixed = scores(dataset="wine", encoding=own, scaling="minmax").query("encoding == 'amplitude'")
    plain = scores("plain", dataset="wine", encoding="amplitude", pca=7, scaling="minmax")
    assert mixed.accuracy.tolist() == plain.query("encoding == 'amplitude'").accuracy.tolist()


def test_data_with_fewer_columns_than_qubits_is_not_projected():
    results = qenc_cli.run(QUICK | {"dataset": "iris", "qubits": 6, "encoding": "angle"}, jobs=1)
    row = results.scores.query("encoding == 'angle'").iloc[0]
    assert row.n_features == 4
    assert row.variance_kept == pytest.approx(1)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"qubits": 3, "pca": 2}, "both are given"),
        ({"qubits": 3, "encoding": {"name": "angle", "pca": 5}}, "must fit on the 3 `qubits`"),
        ({"encoding": {"name": "angle", "pca": 14}}, "at most 13"),
    ],
)
def test_features_that_cannot_be_had_are_refused(keys, cause):
    with pytest.raises(InputError, match=cause):
        scores(dataset="wine", **keys)


def test_tuning_finds_a_column_that_pca_buries():
    keys = {"dataset": buried("d.csv"), "qubits": 2, "encoding": "angle", "baselines": False}
    assert scores("untuned", **keys).balanced_accuracy.mean() < 0.65
    tuned = scores(tune=True, **keys)
    assert tuned.balanced_accuracy.mean() > 0.9
    assert tuned.tuned.str.contains("select=yes").all()


def test_test_rows_have_no_say_in_any_choice():
    data = buried("train.csv") | {"test": "test.csv"}
    keys = {"dataset": data, "qubits": 3, "encoding": ["basis", "amplitude"], "tune": True}
    buried("test.csv", seed=1)
    first = scores("first", **keys)
    other = pd.read_csv("test.csv")
    other.assign(y=np.where(other.x0 > 0, "a", "b"), x1=9 * other.x1).to_csv(
        "test.csv", index=False
    )
    second = scores("second", **keys)
    assert first.accuracy.tolist() != second.accuracy.tolist()
    assert first.tuned.fillna("").tolist() == second.tuned.fillna("").tolist()


def test_selection_among_many_useless_columns_does_not_flatter_itself():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 300))).add_prefix("x").assign(y=["a", "b"] * 30)
    frame.sample(frac=1, random_state=0).to_csv("noise.csv", index=False)
    found = scores(
        dataset={"path": "noise.csv", "label": "y", "folds": 5},
        pca={"components": 4, "select": True},
        encoding="angle",
        tune={"C": [1, 10]},
        seeds=5,
        baselines=False,
    )
    assert found.balanced_accuracy.mean() < 0.68
    # Had the left-out rows helped to select, this would be near 0.85.
    assert found.validation_accuracy.mean() < 0.68


def test_no_encoding_tries_more_than_the_budget(monkeypatch):
    tried = []
    tune = tuning.tune

    def counting(*arguments):
        choices = tune(*arguments)
        tried.extend(len(choice.tried) for choice in choices.values())
        return choices

    monkeypatch.setattr("qenc_cli.study.trials.fitting.tune", counting)
    names = ["basis", "rotation", "amplitude", "zz"]
    scores(dataset="wine", qubits=4, encoding=names, tune={"budget": 11}, baselines=False)
    assert tried == [11] * 8


def test_an_option_that_the_config_sets_is_not_tuned():
    entry = {"name": "basis", "levels": "uniform"}
    found = scores(dataset="wine", qubits=3, encoding=entry, tune=True, baselines=False)
    assert found.tuned.str.contains("split=").all()
    assert not found.tuned.str.contains("levels=").any()


@pytest.mark.parametrize("trained", ["fit", "proxy"])
def test_a_trained_model_is_tuned_to_the_column_that_matters(trained):
    found = scores(
        dataset=buried("d.csv"),
        qubits=2,
        encoding="amplitude",
        model="quclassi",
        training={"epochs": 5, "learning_rate": 0.2},
        tune={"trained": trained, "budget": 6},
        baselines=False,
    )
    assert found.balanced_accuracy.mean() > 0.85


def test_folds_test_every_row_once_a_round():
    results = qenc_cli.run(
        QUICK | {"dataset": {"name": "iris", "folds": 5}, "encoding": "angle", "seeds": 10}, jobs=1
    )
    tested = [list(results.predictions(encoding="angle", seed=seed).index) for seed in range(10)]
    assert sorted(chain(*tested[:5])) == sorted(chain(*tested[5:])) == list(range(150))
    assert tested[0] not in tested[5:]


def test_the_stored_config_means_the_same_study():
    keys = {"qubits": [2, 3], "encoding": ["basis", {"name": "amplitude", "pca": 3}], "tune": True}
    first = scores(dataset="iris", baselines=["svm", "mlp_raw"], **keys)
    stored = load(Path("study/config.yaml"))
    again = qenc_cli.run(stored, "again", jobs=1).scores
    pd.testing.assert_frame_equal(first, again)


def test_a_fit_tuned_by_proxy_is_not_taken_for_a_fully_tuned_one():
    def fit_keys(trained):
        keys = {"dataset": "iris", "encoding": "angle", "model": ["qsvm", "quclassi"]}
        config = load(keys | {"tune": {"trained": trained}, "baselines": False})
        groups = Workspace(config, Options(), offline=True).grid().groups
        return {group.columns["model"]: group.fit_key(0) for group in groups}

    full, proxy = fit_keys("fit"), fit_keys("proxy")
    assert full["qsvm"] == proxy["qsvm"]
    assert full["quclassi"] != proxy["quclassi"]
