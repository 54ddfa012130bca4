import io
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from processes import qenc
from qiskit.quantum_info import Statevector
from sklearn.svm import SVC
from standin import StandIn

import qenc_cli
from qenc_cli import InputError
from qenc_cli.config.loading import load
from qenc_cli.study.preview import preview
from qenc_cli.study.progress import Progress
from qenc_cli.study.workspace import Options
from qenc_cli.using import refit
from qenc_cli.using.choice import choose, recommended_trial, store_refit
from qenc_cli.using.hardware_config import write_hardware_config
from qenc_cli.using.prediction import Running, predict_file

TUNE = {"budget": 4}


class Notes(Progress):
    text = ""

    def say(self, text):
        self.text += f"{text}\n"


def predict(path="birds.csv", *where, folder="study", out=None, **running):
    results = qenc_cli.load(folder)
    notes = Notes()
    chosen = choose(results, where, notes.say)
    text = predict_file(results, chosen, Path(path), out and Path(out), Running(**running), notes)
    return pd.read_csv(io.StringIO(text), dtype={"id": str, "prediction": str}), notes.text


def test_the_refit_is_an_svm_on_all_rows_with_the_tuned_values(study, birds):
    results = study(tune={"C": [3, 30], "scale": [0.5, 0.7]})
    model = choose(results, [], print).predictor
    assert model.tuned == results.trial(trial=recommended_trial(results)).tuned
    states = [Statevector(model.circuit.assign_parameters(row)) for row in model.parameters(birds)]
    gram = abs(np.array(states) @ np.array(states).conj().T) ** 2
    np.testing.assert_allclose(model.kernel(birds), gram, atol=1e-9)
    np.testing.assert_allclose(model.kernel(birds[:5], birds), gram[:5], atol=1e-9)
    assert model.parameters(birds).max() == pytest.approx(np.pi * model.tuned["scale"])
    machine = SVC(C=model.tuned["C"], kernel="precomputed", break_ties=True).fit(
        gram, birds.species
    )
    assert sorted(model.fit.arrays["support"]) == sorted(machine.support_)
    table, notes = predict()
    assert list(table) == ["id", "prediction", "p_auk", "p_gull", "p_tern"]
    assert list(table.id) == list(birds.id)
    assert list(table.prediction) == list(machine.predict(gram))
    assert "refitted on all 60 rows" in notes


def test_a_contender_with_its_seed_is_the_stored_trial(study):
    results = study(encoding=["angle", "amplitude"], baselines=["logistic"])
    stored = results.predictions(encoding="amplitude", seed=2)
    table, _ = predict("birds.csv", "encoding=amplitude", "seed=2")
    np.testing.assert_allclose(table.p_auk[stored.index], stored.p_auk, atol=1e-6)
    assert "refitted on all" in predict("birds.csv", "model=logistic_raw")[1]
    with pytest.raises(InputError, match=r"a --where for .*encoding \(\w+, \w+\)"):
        predict("birds.csv", "model=qsvm")
    with pytest.raises(InputError, match="Did you mean `angle`"):
        predict("birds.csv", "encoding=angel")


def test_a_stored_refit_outlives_the_data_and_a_move(study, birds):
    store_refit(study(encoding=["angle", "amplitude"]), print)
    Path("birds.csv").rename("new.csv")
    Path("study").rename("moved")
    table, notes = predict("new.csv", folder="moved")
    assert (table.prediction == birds.species).mean() > 0.8
    other = "encoding=amplitude" if "angle" in notes else "encoding=angle"
    with pytest.raises(InputError, match="there is no file"):
        predict("new.csv", other, folder="moved")
    birds[1:].to_csv("birds.csv", index=False)
    with pytest.raises(InputError, match="must be the data that was studied"):
        predict("new.csv", other, folder="moved")


def test_a_kernel_is_refitted_on_no_more_rows_than_it_takes(study, monkeypatch):
    results = study()
    monkeypatch.setattr(refit, "MAX_KERNEL_ROWS", 45)
    monkeypatch.setattr("qenc_cli.models.qsvm.MAX_KERNEL_ROWS", 45)
    chosen = choose(results, [], print)
    assert "45 of the 60 rows, which is the most that a kernel takes" in chosen.description
    assert chosen.predictor.fit.arrays["support"].max() < 45


def test_a_separate_test_set_stays_out_of_the_refit(study, birds):
    birds[:12].assign(wing=birds.wing + 0.5).to_csv("test.csv", index=False)
    study(dataset={"path": "birds.csv", "label": "species", "test": "test.csv"})
    assert "all 60 rows outside the separate test set" in predict("test.csv", "model=qsvm")[1]


def test_nothing_is_recommended_for_random_labels(study, birds):
    labels = np.random.default_rng(1).permutation(birds.species)
    birds.assign(species=labels).to_csv("random.csv", index=False)
    results = study(dataset={"path": "random.csv", "label": "species", "folds": 3})
    assert write_hardware_config(results) is None
    with pytest.raises(InputError, match="none clearly beats guessing"):
        predict()


def test_new_rows_may_come_in_any_form(study, birds):
    study()
    expected = predict()[0]
    bare = birds.drop(columns="species").iloc[:, ::-1].assign(remark="seen")
    bare.to_csv("german.csv", sep=";", decimal=",", index=False)
    bare.to_excel("book.xlsx", index=False, startrow=2)
    bare.to_parquet("table.parquet")
    bare.to_json("lines.jsonl", orient="records", lines=True)
    for name in ("german.csv", "book.xlsx", "table.parquet", "lines.jsonl"):
        pd.testing.assert_frame_equal(predict(name)[0], expected, obj=name)
    Path("odd.csv").write_text("wing,beak,tail,mass,island\n6,-4,2,0,east\n\n")
    table, notes = predict("odd.csv")
    assert table[["row", "prediction"]].to_numpy().tolist() == [[2, "tern"]]
    assert "never saw in 1 row: east" in notes
    Path("gap.csv").write_text("id,wing,beak,tail,mass,island\n=1+1,,,,,\nb,0,0,0,0,west\n")
    table = predict("gap.csv")[0].fillna({"prediction": ""})
    assert table[["id", "prediction"]].to_numpy().tolist() == [["'=1+1", ""], ["b", "auk"]]
    bare.drop(columns="tail").to_csv("short.csv", index=False)
    with pytest.raises(InputError, match="has no column `tail`"):
        predict("short.csv")


def test_columns_without_names_keep_their_places_without_the_label(study, birds):
    numbers = birds[["wing", "tail", "mass"]]
    labels = birds.species.map({"auk": -1, "gull": 1, "tern": 2})
    pd.concat([labels, numbers], axis=1).to_csv("all.csv", header=False, index=False)
    numbers.to_csv("bare.csv", header=False, index=False)
    numbers.assign(extra=1).to_csv("shifted.csv", header=False, index=False)
    study(dataset={"path": "all.csv", "label": 0, "folds": 3})
    table = predict("bare.csv")[0]
    pd.testing.assert_frame_equal(table, predict("all.csv")[0])
    assert set(table.prediction) == {"-1", "1", "2"}
    with pytest.raises(InputError, match="column 0 must hold labels"):
        predict("shifted.csv")


def test_arrays_need_no_labels(study, birds):
    X = birds[["wing", "tail"]].to_numpy()
    np.savez("all.npz", x=X, y=np.arange(60) % 3)
    np.savez("bare.npz", x=X)
    study(dataset={"path": "all.npz", "folds": 3})
    pd.testing.assert_frame_equal(predict("bare.npz")[0], predict("all.npz")[0])


def test_only_earlier_predictions_are_overwritten(study):
    study()
    Path("notes.csv").write_text("my,notes\n")
    for name, cause in (("birds.csv", "is the input"), ("notes.csv", "holds something else")):
        before = Path(name).read_bytes()
        with pytest.raises(InputError, match=cause):
            predict(out=name)
        assert Path(name).read_bytes() == before
    predict(out="out.csv")
    assert "replace the earlier ones" in predict(out="out.csv")[1]


def test_a_scenario_adds_its_noise(study):
    study()
    exact = predict()[0].p_auk
    sampled = predict(shots="1000")[0].p_auk
    noisy, notes = predict(scenario="noisy", device="{name: depolarizing, p: 0.3}", shots="exact")
    assert 0 < abs(sampled - exact).mean() < 0.03 < abs(noisy.p_auk - exact).mean()
    assert "a simulation of depolarizing" in notes
    with pytest.raises(InputError, match="--scenario noisy"):
        predict(device="fake_torino")


def test_hardware_is_billed_once_and_only_with_consent(study, birds):
    study(model={"name": "quclassi", "overlap": "inverse"})
    birds[:3].to_csv("new.csv", index=False)
    ibm = StandIn()
    command = ("predict", "study", "new.csv", "--scenario", "hardware", "--shots", "500")
    try:
        assert "Estimated QPU time" in qenc(*command, env=ibm.env, status=1).err
        limited = qenc(*command, "--yes", "--set", "max_qpu_seconds=1", env=ibm.env, status=2)
        assert "`max_qpu_seconds` is 1 s" in limited.err
        assert not ibm.jobs
        paid = qenc(*command, "--yes", env=ibm.env)
        assert qenc(*command, env=ibm.env).out == paid.out
    finally:
        ibm.close()
    assert [job.executions for job in ibm.jobs] == [3 * 3 * 500]
    assert "IBM's ibm_quiet" in paid.err
    table = pd.read_csv(io.StringIO(paid.out))
    np.testing.assert_allclose(table.p_auk, predict("new.csv")[0].p_auk, atol=0.1)


@pytest.mark.parametrize("encoding", ["basis", "amplitude", "reupload"])
def test_the_hardware_config_is_the_winner_within_the_free_plan(study, encoding):
    results = study(encoding=encoding, qubits=3, tune=TUNE)
    winner = results.scores.set_index("trial").loc[recommended_trial(results)]
    _, _, path, _, out = shlex.split(write_hardware_config(results))
    config = load(path)
    assert [scenario.name for scenario in config.scenario] == ["ideal", "noisy", "hardware"]
    assert 0 < preview(config, Options(out)).bill.usage.seconds < 600
    ideal = qenc_cli.run(load(path, ["scenario=ideal", "shots=exact"]), out, jobs=1)
    pd.testing.assert_frame_equal(
        ideal.predictions(encoding=encoding), results.predictions(seed=winner.seed)
    )
    Path(path).write_text("# Mine now")
    assert "hardware-2.yaml" in write_hardware_config(results)
