import pandas as pd
import pytest
from sklearn.datasets import load_wine

from qenc_cli.config.loading import load
from qenc_cli.config.study import MODEL
from qenc_cli.report.writing import compose
from qenc_cli.study.runner import run_study
from qenc_cli.study.workspace import Options, Workspace

LINEAR = {"name": "angle", "trainable": "linear"}
HEAD = "classical head (13 features to 2 angles)"
WINE = {"dataset": "wine", "qubits": 2, "encoding": LINEAR, "seeds": 1}
NOISE = {"name": "depolarizing", "p": 0.005}


def groups(**config):
    return Workspace(load(WINE | config), Options(), offline=True).grid().groups


def test_a_learned_encoding_runs_in_noise_with_its_controls_and_predicts_again():
    config = {"model": ["vqc", "qsvm"], "scenario": ["ideal", "noisy"], "device": NOISE}
    results = run_study(load(WINE | config | {"training": {"epochs": 12}}), Options(jobs=1))
    scores = results.scores.query("split == 'test'").set_index(["model", "scenario"])
    learned = scores[scores.encoding == "angle"]
    models = ["vqc", "vqc without entanglement", "qsvm"]
    assert list(learned.index.unique("model")) == models
    assert (learned.n_features == 13).all() and (learned.accuracy > 0.8).all()
    assert scores.accuracy[HEAD, "ideal"] > 0.8
    assert results.epochs.groupby("model").epoch.max().to_dict() == dict.fromkeys(models, 12)
    gates = results.resources.groupby("model").two_qubit_gates.max()
    assert gates["vqc without entanglement"] == 0 < gates["vqc"]
    blocks = list(compose(results).blocks)
    assert any("trained linear map" in block for block in blocks if isinstance(block, str))
    table = next(block for block in blocks if getattr(block, "name", "") == "controls")
    assert [row[1] for row in table.rows] == ["classical head", "no entanglement", "classical head"]
    wine = load_wine()
    for model in [*models, HEAD]:
        predicted = results.trial(model=model, seed=0).predict(pd.DataFrame(wine.data))
        assert (predicted == wine.target_names[wine.target]).mean() > 0.85


@pytest.mark.parametrize("name", ["vqc", "quclassi", "qsvm"])
def test_training_runs_on_a_simulated_device(name):
    training = {"scenario": "noisy", "optimizer": "spsa", "epochs": 8}
    config = {"model": name, "training": training, "device": NOISE, "baselines": False}
    epochs = run_study(load(WINE | config), Options(jobs=1)).epochs.query("split == 'train'")
    assert epochs.loss.iloc[-1] < 0.8 * epochs.loss.iloc[0]


@pytest.mark.parametrize("config", [{"baselines": False}, {"encoding": "zz"}], ids=["off", "fixed"])
def test_controls_come_only_with_baselines_and_a_learned_encoding(config):
    models = [group.columns["model"] for group in groups(model="vqc", **config)]
    assert not [model for model in models if " " in model]


def test_a_control_spends_no_qpu_time():
    config = {"model": "vqc", "scenario": ["ideal", "hardware"], "device": "fake_torino"}
    assert [group.columns["model"] for group in groups(**config) if group.uses_hardware] == ["vqc"]


def test_tuning_tries_no_scale_or_size_of_a_learned_encoding():
    qsvm, vqc, *_ = groups(model=["qsvm", "vqc"], tune=True)
    assert {key for axis in qsvm.space.axes for move in axis for key in move} == {"C"}
    assert vqc.space is None


def test_a_vqc_of_the_first_format_keeps_its_readout_and_its_key():
    old = MODEL.single("vqc", {"format": 1})
    assert (old.readout, MODEL.single("vqc").readout) == ("auto", "linear")
    assert list(old.keyed_options()) == ["ansatz", "reps", "entanglement", "readout", "reupload"]
