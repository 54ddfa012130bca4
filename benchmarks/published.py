"""qenc on the data of Bowles, Ahmed and Schuld (arXiv:2403.07059), beside their accuracies.

`python -m benchmarks.published FOLDER` takes a folder with an .npz file for each data set, and
`accuracies.csv` with their `name`, `iqp_kernel`, `iqp_repeats`, `iqp_C`, `dressed` and `svc`.
"""

import sys
import tempfile
import time
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from qiskit.circuit import ParameterVector, QuantumCircuit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import qenc_cli
from benchmarks.timing import header, row, shown


def iqp_kernel(path, repeats, C):
    """Their IQP kernel classifier, with the settings that their grid search chose."""
    data = np.load(path)
    x = ParameterVector("x", data["x_train"].shape[1])
    circuit = QuantumCircuit(len(x))
    for _ in range(repeats):
        for qubit, feature in enumerate(x):
            circuit.h(qubit)
            circuit.rz(feature, qubit)
        for a, b in combinations(range(len(x)), 2):
            circuit.rzz(x[a] * x[b], a, b)
    classifier = qenc_cli.QuantumKernelClassifier(circuit, C=C, balanced=False)
    pipeline = make_pipeline(MinMaxScaler((-np.pi / 2, np.pi / 2)), classifier)
    return pipeline.fit(data["x_train"], data["y_train"]).score(data["x_test"], data["y_test"])


def learned(path):
    """The default learned encoding and its two controls, as means over the seeds."""
    config = {
        "dataset": {"path": str(path.resolve())},
        "qubits": 4,
        "encoding": {"name": "angle", "trainable": "linear"},
        "model": "vqc",
    }
    with tempfile.TemporaryDirectory() as out:
        scores = qenc_cli.run(config, out=out, jobs=1).scores.query("split == 'test'")
    # The control's label names the number of features.
    means = scores.accuracy.groupby(scores.model.str.replace(r" \(.*", "", regex=True)).mean()
    return means[["vqc", "vqc without entanglement", "classical head"]].to_dict()


def main(folder):
    published = pd.read_csv(Path(folder, "accuracies.csv"))
    lines = {}
    seconds = 0
    for theirs in published.itertuples():
        path = Path(folder, f"{theirs.name}.npz")
        start = time.perf_counter()
        ours = learned(path)
        seconds += time.perf_counter() - start
        lines[theirs.name] = {
            "IQP kernel, published": theirs.iqp_kernel,
            "IQP kernel": iqp_kernel(path, int(theirs.iqp_repeats), theirs.iqp_C),
            **ours,
            "Dressed circuit, published": theirs.dressed,
            "SVM, published": theirs.svc,
        }
    table = pd.DataFrame(lines).T
    table.loc["Mean"] = table.mean()
    header("Data set", *table.columns)
    for name, accuracies in table.iterrows():
        row(name, *(f"{100 * accuracy:.1f}" for accuracy in accuracies))
    print(f"\nThe learned encoding and its controls took {shown(seconds)} in all.")


if __name__ == "__main__":
    main(*sys.argv[1:])
