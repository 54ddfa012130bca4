"""Whole commands, from an empty results folder, with the kernels already compiled."""

import shutil
from pathlib import Path

import numpy as np
from qiskit import ClassicalRegister
from qiskit_aer import AerSimulator
from sklearn.datasets import load_breast_cancer, make_classification

from benchmarks.models import swap_test
from benchmarks.timing import best, command, header, row, shown

# Three encodings × 187 images × 5 epochs × 6 weights × 2 shifts.
_CIRCUITS_A_SEED = 3 * 187 * 5 * 6 * 2


def one_seed_on_aer():
    """As the original trains, with one Aer run a circuit; scaled up from 100 circuits."""
    template = swap_test().experiments[0].circuit.copy()
    template.add_register(ClassicalRegister(1))
    template.measure(0, 0)
    simulator, values = (
        AerSimulator(),
        np.random.default_rng(0).random((100, template.num_parameters)),
    )

    def run():
        for one in values:
            simulator.run(template.assign_parameters(one), shots=10_000).result().get_counts()

    return best(run) / len(values) * _CIRCUITS_A_SEED


def timed(name, target, *arguments, expect=0):
    seconds, megabytes = command(*arguments, expect=expect)
    row(name, shown(seconds), f"{megabytes:,.0f} MB", target)
    return seconds


def main():
    Path("wrong.yaml").write_text("dataset: irs")
    Path("search.yaml").write_text(
        "{dataset: {name: breast_cancer, train_size: 200}, pca: 6, seeds: 1}"
    )
    load_breast_cancer(as_frame=True).frame[:500].to_csv("cancer.csv", index=False)
    x, y = make_classification(5000, 300, n_informative=10, n_classes=3, random_state=0)
    np.savetxt("large.csv", np.column_stack([x, y]), delimiter=",", fmt="%.6g")
    command("run", "mnist36")
    shutil.rmtree("results")

    header("Command", "Time", "Peak memory", "Target")
    timed("`qenc --help`", "0.5 s", "--help")
    timed("A config error", "0.5 s", "run", "wrong.yaml", expect=2)
    study = timed("`qenc run mnist36`", "about 10 s, 1 GB", "run", "mnist36")
    original = one_seed_on_aer()
    row(
        "… one seed, with one Aer run a circuit",
        shown(original),
        "",
        f"15×: is {original / study:.0f}×",
    )
    timed("… again, finished", "2 s", "run", "mnist36")
    timed("… its report", "8 s", "report")
    timed("… `analyze`", "about 10 s", "analyze", "mnist36")
    timed("… 200 seeds", "", "run", "mnist36", "--set", "seeds=200", "--out", "more")
    timed(
        "`analyze`, 60,000 rows",
        "2 GB",
        "analyze",
        "mnist36",
        "--set",
        "dataset=mnist",
        "--out",
        "all",
    )
    for name in ("models", "mnist10", "mnist36-noise", "learning-curve"):
        timed(f"`qenc run {name}`", "about 1 min", "run", name)
    timed("`qenc run mnist-pairs`", "62 s", "run", "mnist-pairs")
    timed("… its report", "10 s", "report", "results/mnist-pairs")
    timed("`compare diabetes`", "1 min", "compare", "diabetes")
    timed("`compare`, 500 × 30", "1 min", "compare", "cancer.csv", "--label", "target")
    timed("`compare`, 5,000 × 300", "", "compare", "large.csv", "--label", "-1")
    timed("`search`, 100 × 50, 200 rows, 6 qubits", "about 30 s", "search", "search.yaml")
