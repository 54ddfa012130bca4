"""`qenc compare`, as a user runs it."""

from pathlib import Path

import numpy as np
import pytest
from processes import qenc
from qiskit import qasm3
from qiskit.circuit.library import z_feature_map
from sklearn.datasets import load_breast_cancer, make_classification

import qenc_cli
from qenc_cli.compare.config_file import Comparison, write_config
from qenc_cli.config.loading import load
from qenc_cli.study.workspace import Options


def cells(rows=150):
    frame = load_breast_cancer(as_frame=True).frame.sample(rows, random_state=0, ignore_index=True)
    frame.assign(target=np.where(frame.target, "mild", "grave")).to_csv(
        "cells.csv", sep=";", decimal=","
    )
    return {"path": Path("cells.csv"), "label": "target"}


def chosen(rows=150, **asked):
    return load(write_config(Comparison(cells(rows), **asked), Options()))


def test_compare_ranks_a_file_and_writes_a_config_to_edit():
    cells()
    Path("own.qasm").write_text(qasm3.dumps(z_feature_map(3)))
    few = ("--qubits", "3", "--set", "seeds=2", "--set", "tune.budget=6")
    done = qenc("compare", "cells.csv", "--label", "Target", "--encoding", "own.qasm", *few)
    assert all(text in done.err for text in ("Read 150 rows", "Left out as ids", "grave"))
    assert all(text in done.out for text in ("balanced accuracy", "decoupling", "twice", "own"))
    scores = qenc_cli.load("results/cells").scores.query("encoding != 'none'")
    most = scores.groupby("encoding").max_features.max()
    assert most[["angle", "own", "amplitude"]].tolist() == [3, 3, 7]
    assert scores.groupby("scenario").seed.nunique().to_dict() == {
        "ideal": 2,
        "noisy": 2,
        "noisy_dd": 2,
        "noisy_twice": 2,
    }
    assert scores.query("encoding == 'own'").physical_qubits.nunique() == 2
    again = qenc("run", "results/cells/compare.yaml", "--out", "results/cells", "--dry-run")
    trials = again.out.partition("Trials:")[2].split()
    assert trials[0] == trials[2]


def test_mistakes_are_named():
    cells()
    assert (
        "Did you mean `target`?" in qenc("compare", "cells.csv", "--label", "targt", status=2).err
    )
    assert "--label" in qenc("compare", "cells.csv", status=2).err
    assert "no file `cell.csv`" in qenc("compare", "cell.csv", "--label", "target", status=2).err


def test_the_ideal_device_means_no_noise():
    assert [scenario.name for scenario in chosen(device="ideal").scenario] == ["ideal"]


def test_a_wide_circuit_of_ones_own_raises_the_default_budget():
    Path("wide.qasm").write_text(qasm3.dumps(z_feature_map(8)))
    assert chosen(encodings=["wide.qasm"]).qubits[0].max_qubits == 8


def test_a_number_of_features_replaces_the_budget():
    config = chosen(changes=["pca=4"])
    assert (config.qubits[0].max_qubits, config.pca[0].components) == (None, 4)
    assert chosen(changes=["pca.select=true"]).qubits[0].max_qubits == 6


@pytest.mark.parametrize(
    ("rows", "folds", "seeds", "train_size"),
    [(400, 5, 10, None), (600, 5, 5, None), (700, 10, 10, 500)],
)
def test_every_row_is_tested_whatever_the_size(rows, folds, seeds, train_size):
    x, y = make_classification(rows, 5, random_state=0)
    np.savez("made.npz", x=x, y=y)
    config = load(write_config(Comparison({"path": Path("made.npz")}), Options()))
    data = config.dataset[0]
    assert (data.folds, len(config.seeds), data.train_size) == (folds, seeds, train_size)
