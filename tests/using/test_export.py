import io
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from qiskit import qasm3, qpy
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from qiskit.quantum_info import Statevector

from qenc_cli import Encoding, InputError
from qenc_cli.config.encodings import ENCODINGS
from qenc_cli.config.models import MODELS
from qenc_cli.study.progress import Progress
from qenc_cli.using import standalone
from qenc_cli.using.choice import Chosen, choose
from qenc_cli.using.export import export_model
from qenc_cli.using.prediction import Running, predict_file

QUICK = {"seeds": 1, "qubits": None, "pca": 3, "training": {"epochs": 1}}
BLOCKS = [
    {"encoding": {"name": "amplitude", "constant": 1}, "features": 1},
    {"encoding": {"name": "basis", "levels": "quantile"}, "features": 1},
    {"encoding": "chebyshev"},
]
CASES = {
    **{name: {"encoding": name} for name in ENCODINGS},
    **{name: {"model": name} for name in MODELS},
    "centred amplitude": {"encoding": {"name": "amplitude", "center": True, "constant": 0.5}},
    "thermometer": {
        "encoding": {"name": "basis", "split": [3, 1], "levels": "quantile", "code": "thermometer"}
    },
    "dense rotation": {"encoding": {"name": "rotation", "per_qubit": 4}},
    "blocks": {"encoding": {"name": "hybrid", "blocks": BLOCKS}},
    "circuit file": {"encoding": {"file": "map.qasm", "transform": "asin_sqrt"}},
    "selected columns": {"pca": {"components": 2, "select": True}, "scaling": "standard"},
    "no pca": {"pca": "none", "encoding": "amplitude"},
    "projected kernel": {"model": {"name": "qsvm", "kernel": "projected"}},
    "learned scales": {"encoding": {"name": "zz", "trainable": True}},
    "linear map": {"encoding": {"name": "angle", "trainable": "linear"}, "model": "vqc"},
    "named weights": {"encoding": {"file": "map.qasm", "weights": "_x_2_"}, "pca": 2},
    "reuploading vqc": {"model": {"name": "vqc", "reupload": True}},
}
WITHOUT_QENC = """
import runpy, sys
import qiskit.qpy, qiskit.quantum_info
for name in ("qenc_cli", "pandas", "sklearn", "scipy", "scipy.special", "scipy.linalg"):
    sys.modules[name] = None
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def exported(results, folder="export"):
    chosen = choose(results, ["seed=0"], print)
    export_model(chosen, Path(folder), print)
    return chosen


def require_same(text, results, chosen, path):
    expected = predict_file(results, chosen, Path(path), None, Running(), Progress())
    tables = (pd.read_csv(io.StringIO(each), dtype={"id": str}) for each in (text, expected))
    pd.testing.assert_frame_equal(*tables, atol=1e-8)


@pytest.mark.parametrize("keys", CASES.values(), ids=CASES)
def test_the_script_predicts_as_qenc_does(study, keys, capsys, monkeypatch):
    Path("map.qasm").write_text(qasm3.dumps(zz_feature_map(3, reps=1)))
    results = study(**QUICK | keys)
    chosen = exported(results)
    monkeypatch.setattr(sys, "argv", ["predict.py", "birds.csv"])
    runpy.run_path("export/predict.py", run_name="__main__")
    require_same(capsys.readouterr().out, results, chosen, "birds.csv")


def test_the_script_reads_untidy_cells_and_needs_no_qenc(study, birds):
    untidy = birds.rename(columns={"tail": '"""tail'}).assign(
        price=[f"${1000 + 7 * row**2 % 900:,}.50" if row % 5 else "-" for row in range(60)],
        seen=[f"2024-03-{1 + row * 5 % 28:02}" for row in range(60)],
    )
    untidy.to_csv("untidy.csv", index=False)
    keep = ["wing", "beak", '"""tail', "mass", "island", "price", "seen"]
    dataset = {"path": "untidy.csv", "label": "species", "keep": keep}
    encoding = {"name": "amplitude", "label": '\'"""\nimport os'}
    results = study(**QUICK | {"dataset": dataset, "encoding": encoding, "pca": "none"})
    chosen = exported(results)
    new = untidy.drop(columns="species").iloc[:8, ::-1]
    new["island"] = ["North", "east", "?", *new.island[3:]]
    new.to_csv("new.csv", sep=";", decimal=",", index=False)
    command = [sys.executable, "-c", WITHOUT_QENC, "export/predict.py", "new.csv"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    require_same(done.stdout, results, chosen, "new.csv")


def test_the_script_ends_quietly_if_its_reader_has_left(study):
    exported(study(**QUICK))
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "export/predict.py", "birds.csv"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")


def test_both_formats_hold_the_encodings_circuit(study, birds):
    model = exported(study(**QUICK | {"encoding": "zz"})).predictor
    with Path("export/circuit.qpy").open("rb") as file:
        circuits = [*qpy.load(file), qasm3.load("export/circuit.qasm")]
    for circuit in circuits:
        a, b = (Statevector(circuit.assign_parameters(row)) for row in model.parameters(birds[:2]))
        assert abs(a.inner(b)) ** 2 == pytest.approx(model.kernel(birds[:2])[0, 1])


def test_a_python_function_is_refused_by_name(study):
    def my_angles(X):
        return X

    mine = Encoding(real_amplitudes(2, reps=1), my_angles, label="mine")
    results = study(**QUICK | {"encoding": [mine, "angle"], "pca": 4})
    with pytest.raises(InputError, match="`mine` came from Python"):
        choose(results, ["encoding=mine"], print)
    with pytest.raises(InputError, match=r"the Python function `.*my_angles`"):
        export_model(Chosen(results.trial(mine, encoding="mine"), ""), Path("export"), print)
    export_model(choose(results, ["encoding=angle"], print), Path("export"), print)


def test_a_script_that_disagrees_is_not_written(study, monkeypatch):
    results = study(**QUICK)
    monkeypatch.setattr("qenc_cli.models.svc.softmax", lambda x, axis: standalone.softmax(2 * x, 1))
    with pytest.raises(InputError, match="give other predictions"):
        exported(results)
    assert not Path("export").exists()


def test_an_export_replaces_only_an_unedited_export(study):
    exported(study(**QUICK | {"model": "logistic"}))
    assert Path("export/circuit-3.qasm").exists()
    results = study(**QUICK)
    exported(results)
    assert not Path("export/circuit-3.qasm").exists()
    Path("export/predict.py").write_text("# Mine now")
    with pytest.raises(InputError, match="was edited"):
        exported(results)
