import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from processes import config_file, csvs, qenc
from qiskit import qasm3
from qiskit.circuit import Gate
from qiskit.circuit.library import z_feature_map
from sklearn.datasets import load_iris
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

import qenc_cli
from qenc_cli import Encoding, InputError
from qenc_cli.config.encodings import ENCODINGS
from qenc_cli.config.loading import load
from qenc_cli.config.models import MODELS
from qenc_cli.study.workspace import Options, Workspace

REFERENCE = Path(__file__).parents[2] / "results/reference/mnist36"
QUICK = {"dataset": "iris", "seeds": 2, "baselines": False, "training": {"epochs": 3}}


def run(out="study", **keys):
    return qenc_cli.run(QUICK | keys, out, jobs=1)


def test_the_study_reproduces_the_paper_and_the_reference_outputs():
    results = qenc_cli.run("mnist36")
    scores = results.scores
    assert set(scores.groupby("split").samples.first().items()) == {("train", 187), ("test", 1968)}
    medians = scores.groupby(["split", "scenario", "encoding", "model"]).accuracy.median() * 100
    for encoding, published in (("basis", 58.29), ("rotation", 94.65), ("amplitude", 86.63)):
        assert medians["train", "ideal", encoding, "quclassi"] == pytest.approx(published, abs=2)
        with_dd, without = (
            medians["test", name, encoding, "quclassi"] for name in ("noisy_dd", "noisy")
        )
        assert with_dd == pytest.approx(without, abs=0.5)
    assert medians["test", "ideal", "none"][["logistic", "svm"]].round(1).tolist() == [95.6, 96.5]
    assert (
        scores.query("encoding == 'rotation'").groupby(["scenario", "split"]).size().tolist()
        == [20] * 6
    )
    assert len(results.epochs) == 3 * 20 * 6 * 2
    assert results.resources.physical_qubits.nunique() == 1

    rows = results.predictions("train", encoding="rotation", seed=3, scenario="noisy")
    assert rows.index[0] == 7
    logged = scores.query(
        "encoding == 'rotation' and seed == 3 and scenario == 'noisy' and split == 'train'"
    )
    assert (rows.label == rows.predicted).mean() == pytest.approx(logged.accuracy.item())
    assert log_loss(rows.label, rows[["p_3", "p_6"]]) == pytest.approx(logged.loss.item(), abs=1e-5)

    stored = pd.read_csv(REFERENCE / "epochs.csv")
    np.testing.assert_allclose(results.epochs.loss, stored.loss, atol=1e-6)
    stored = pd.read_csv(REFERENCE / "scores.csv")
    assert list(scores.record) == list(stored.record)
    # Another NumPy may draw other shots, which moves a few rows of a score.
    for column, tolerance in (("accuracy", 0.03), ("loss", 0.02), ("p_zero", 0.002)):
        np.testing.assert_allclose(scores[column], stored[column], atol=tolerance)
    if np.__version__.startswith("2.4."):
        np.testing.assert_allclose(scores.accuracy, stored.accuracy, atol=1e-9)


def test_every_encoding_runs_with_every_model_in_every_simulated_scenario():
    Path("own.qasm").write_text(qasm3.dumps(z_feature_map(2, reps=1)))
    encodings = [
        *ENCODINGS,
        {"file": "own.qasm", "scale": 1},
        Encoding(z_feature_map(2), np.sqrt, (0, 1)),
    ]
    kernels = [
        {"name": "qsvm", "label": kind, "kernel": kind} for kind in ("projected", "hilbert_schmidt")
    ]
    models = [{"name": name, "trees": 10} if name == "random_forest" else name for name in MODELS]
    scores = run(
        dataset={
            "name": "iris",
            "classes": ["setosa", "virginica"],
            "train_size": 16,
            "test_size": 10,
        },
        pca=2,
        seeds=1,
        encoding=encodings,
        model=models + kernels,
        training={"epochs": 15, "learning_rate": 0.2},
        scenario=[{"name": name, "splits": ["test"]} for name in ("ideal", "noisy", "noisy_dd")],
        shots="exact",
    ).scores
    assert (
        len(scores.drop_duplicates(["encoding", "model", "scenario"])) == len(scores) == 13 * 9 * 3
    )
    assert np.isfinite(scores[["accuracy", "loss", "entropy"]]).all(axis=None)
    assert scores.query("scenario != 'ideal'").deviation.between(1e-5, 0.3).all()
    assert (scores.groupby("encoding").accuracy.mean() > 0.7).all()
    assert (scores.groupby("model").accuracy.mean() > 0.85).all()


def test_the_resolved_config_runs_to_the_same_csvs():
    run(
        model=["qsvm", "vqc"],
        encoding=["angle", {"name": "z", "scale": 1}],
        tune={"scale": [0.5, 1]},
        baselines=True,
    )
    qenc_cli.run("study/config.yaml", "again", jobs=1)
    assert csvs("study") == csvs("again")
    scores = qenc_cli.load("again").scores
    assert scores.tuned[scores.encoding == "z"].isna().all()
    assert scores.tuned[scores.encoding == "angle"].str.startswith("scale=").all()


def test_sweeps_get_columns_and_multiply_only_what_they_bear_on():
    scores = run(
        encoding=["basis", {"name": "z", "reps": [1, 2]}],
        model=["quclassi", "knn"],
        pca=[2, 3],
        training={"epochs": [1, 2], "loss": ["log", "linear"]},
        scenario=["ideal", {"name": "noisy", "seeds": 1, "splits": ["test"], "samples": 9}],
        device={"name": "bit_flip", "p": [0, 0.1]},
        shots=[10, "exact"],
    ).scores
    assert {"reps", "epochs", "training_loss", "p"} <= set(scores)
    assert len(scores) == 3 * 2 * (4 + 1) * 2 * (2 * 2 + 2)
    assert not scores.loc[:, :"split"].duplicated().any()
    assert set(scores.samples[scores.scenario == "noisy"]) == {9}
    assert set(scores.shots) == {10, "exact"}


def test_noise_of_scale_zero_gives_the_ideal_scores_shots_and_all():
    device = {"name": "fake_manila", "noise_scale": [0, 3]}
    scores = run(
        pca=2,
        model=["quclassi", "vqc", "qsvm"],
        scenario=["ideal", "noisy"],
        device=device,
        shots=50,
    ).scores
    ideal, silent, noisy = (
        scores.loss[scores.noise_scale.fillna(-1) == scale].to_numpy() for scale in (-1, 0, 3)
    )
    np.testing.assert_allclose(silent, ideal, atol=1e-8)
    assert (noisy != ideal).all()


@pytest.mark.parametrize("optimizer", ["adam", "spsa"])
def test_training_under_noise_learns(optimizer):
    training = {
        "scenario": "noisy_dd",
        "epochs": 6,
        "optimizer": optimizer,
        "learning_rate": 0.2,
        "batch_size": 8,
    }
    results = run(
        encoding="rotation",
        model=["quclassi", "vqc", "qsvm"],
        training=training,
        device="fake_manila",
        shots=500,
        seeds=1,
    )
    losses = results.epochs.query("split == 'train'").pivot(
        index="epoch", columns="model", values="loss"
    )
    assert (losses.iloc[-1] < 0.9 * losses.iloc[0]).all()
    assert results.scores.query("model == 'qsvm'").accuracy.min() > 0.8


def test_ad_hoc_is_never_rescaled_and_tuning_finds_a_bandwidth():
    scores = run(dataset="ad_hoc", encoding="zz", model="qsvm", scaling="minmax").scores
    assert scores.accuracy.min() > 0.9
    wide = {"dataset": "wine", "pca": 6, "encoding": "zz", "model": "qsvm"}
    untuned, tuned = (
        run(**wide, tune=tune).scores.query("split == 'test'").accuracy.mean()
        for tune in (False, True)
    )
    assert tuned > untuned + 0.1


def test_every_model_and_baseline_gets_the_same_budget():
    config = load(
        {"dataset": "iris", "encoding": ["angle", "zz"], "model": "qsvm", "tune": {"budget": 7}}
    )
    groups = Workspace(config, Options()).grid().groups
    assert [group.space.size for group in groups if "svm" in group.recipe.model.name] == [
        7,
        7,
        7,
    ]


def _iris():
    frame = load_iris(as_frame=True).frame.rename(columns={"target": "kind"})
    frame["soil"] = np.where(np.arange(150) % 3, "clay", "sand")
    frame.iloc[::11, 0] = np.nan
    return frame


def test_changing_test_rows_changes_nothing_that_was_fitted():
    frame, stores = _iris(), []
    frame[::2].to_csv("train.csv", index=False)
    for index, test in enumerate(
        [frame[1::2], frame[1::4].assign(soil="peat") * [9, 9, 9, 9, 1, 1]]
    ):
        test.to_csv(f"test{index}.csv", index=False)
        data = {"path": "train.csv", "label": "kind", "test": f"test{index}.csv"}
        results = run(
            f"study{index}",
            dataset=data,
            pca=3,
            encoding="angle",
            model=["vqc", "qsvm"],
            tune={"budget": 3},
            baselines=True,
        )
        fits = [results.record(key) for key in results.scores.trial.unique()]
        stores.append(
            [
                (fit.facts["tuned"], fit.arrays, results.record(fit.facts["preparation"]).arrays)
                for fit in fits
            ]
        )
    np.testing.assert_equal(*stores)


@pytest.mark.parametrize("model", [*MODELS, "svm"])
def test_a_stored_trial_predicts_new_rows_as_it_was_scored(model):
    frame = _iris()
    frame.to_csv("iris.csv", index=False)
    Path("own.qasm").write_text(qasm3.dumps(z_feature_map(3)))
    data = {"path": "iris.csv", "label": "kind", "duplicates": "keep"}
    run(
        dataset=data,
        pca=3,
        encoding={"file": "own.qasm"},
        model="knn" if model == "svm" else model,
        shots="exact",
        baselines=model == "svm",
        tune={"scale": [0.5, 1]},
        seeds=[1],
    )
    for source in ("iris.csv", "own.qasm"):
        Path(source).unlink()
    results = qenc_cli.load(Path("study").rename("moved"))
    scored, trial = results.predictions(model=model), results.trial(model=model)
    rows = frame.iloc[scored.index, ::-1]
    np.testing.assert_allclose(trial.predict_proba(rows), scored.filter(like="p_"), atol=1e-6)
    assert list(trial.predict(rows)) == list(scored.predicted)


def test_a_gate_that_has_only_a_matrix_runs_under_noise():
    class Exchange(Gate):
        def __array__(self, dtype=None, copy=None):
            return np.eye(4, dtype=complex)[[0, 2, 1, 3]]

    circuit = z_feature_map(2)
    circuit.append(Exchange("exchange", 2, []), [0, 1])
    noise = {"scenario": "noisy", "device": {"name": "bit_flip", "p": 0.01}}
    assert run(pca=2, encoding=circuit, **noise).resources.encoding_two_qubit_gates.item() == 3


def test_a_python_encoding_is_known_by_what_it_does():
    losses = [
        list(run(encoding=Encoding(z_feature_map(4), lambda x, k=k: k * x)).scores.loss)
        for k in (1, 2, 1)
    ]
    assert losses[0] == losses[2] != losses[1]
    with pytest.raises(InputError, match="Pass it again"):
        qenc_cli.load("study").trial(seed=0)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"pca": 9}, "`pca` must be at most 4"),
        ({"dataset": {"name": "iris", "classes": ["setosa", "rose"]}}, "no class `rose`"),
        ({"dataset": {"name": "iris", "train_size": 140}}, "`train_size`"),
        ({"scenario": "noisy", "device": "fake_torin"}, "Did you mean `fake_torino`?"),
        (
            {"scenario": "noisy", "device": "fake_manila", "encoding": "angle"},
            "9 working, connected qubits",
        ),
        ({"scenario": "noisy", "device": "fake_manila", "encoding": "z"}, "`overlap: inverse`"),
        ({"dataset": "digits", "pca": "none", "encoding": "zz"}, "at most 24 qubits"),
        ({"model": {"name": "vqc", "readout": "parity"}}, "`readout: modulo`"),
        ({"dataset": {"name": "moons", "rows": 40_000}, "model": "qsvm"}, "Set `train_size`"),
    ],
)
def test_what_cannot_run_is_refused_and_touches_no_earlier_result(keys, message):
    run(seeds=1)
    before = {path: path.read_bytes() for path in Path("study").rglob("*.*")}
    with pytest.raises(InputError) as caught:
        run(**keys)
    assert message in str(caught.value)
    assert {path: path.read_bytes() for path in Path("study").rglob("*.*")} == before


def test_a_dry_run_tells_what_is_done():
    config = config_file(**QUICK)
    assert "Trials:             0 of 6 done" in qenc("run", config, "--dry-run").out
    assert not Path("results").exists()
    assert "rotation" in qenc("run", config).out
    shown = qenc("run", config, "--dry-run", "--set", "seeds=3").out
    assert all(text in shown for text in ("6 of 9 done", "Estimated time", "Estimated memory"))


def test_list_shows_everything_with_its_options():
    shown = qenc("list").out
    assert all(
        name in shown
        for name in (*ENCODINGS, *MODELS, "ad_hoc", "fake_torino", "mnist36-noise", "reps = 2")
    )
    assert "paulis = [Y, ZZ]: " in shown
    assert shown.count("penalty = auto: the strength of weight decay, if trainable") == 1
    assert "qubit" not in shown.partition("Baselines")[2].partition("Datasets")[0]
    assert "learning_rate = 0.05: the step size [a number > 0]" in qenc("list", "settings").out
    assert "Did you mean `models`?" in qenc("list", "modls", status=2).err


def test_studies_run_from_threads_that_end():
    script = """if True:
        import threading, qenc_cli
        for seed in range(3):
            config = {"dataset": "iris", "seeds": [seed], "baselines": False}
            thread = threading.Thread(target=lambda: print(len(qenc_cli.run(config).scores)))
            thread.start()
            thread.join()
    """
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"6"] * 3


def test_a_configs_scaling_reaches_the_encodings_that_can_take_it():
    encodings = [{"name": "iqp", "scale": 0.1}, "rotation"]
    config = config_file(**QUICK, scaling="standard", encoding=encodings, model="qsvm")
    assert "`scaling: standard` does not hold for rotation:" in qenc("run", config).err
    results = qenc_cli.load("results/study")
    train = results.predictions("train", encoding="iqp", seed=0).index
    fit = results.record(results.scores.trial[0]).arrays
    expected = 0.1 * np.pi * scale(load_iris().data[train])[fit["support"]]
    np.testing.assert_allclose(fit["vectors"], expected, atol=1e-12)


def test_subsets_of_classes_share_a_model_and_keep_their_own_labels():
    pairs = [["setosa", "virginica"], ["versicolor", "setosa"]]
    config = {"dataset": {"name": "iris", "classes": pairs}, "encoding": "angle", "seeds": 1}
    results = qenc_cli.run(config | {"baselines": False})
    trials = [results.trial(trial=key) for key in results.scores.trial.unique()]
    assert trials[0].model is trials[1].model
    rows = load_iris().data[[0, 120]]
    assert [list(trial.predict(rows)) for trial in trials] == [pairs[0], pairs[1][::-1]]
