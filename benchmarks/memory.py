"""The peak memory of large jobs, each in one process."""

from pathlib import Path

import numpy as np
import pyarrow
from pyarrow import csv

from benchmarks.sweeps import config
from benchmarks.timing import command, header, row, shown


def write_table(path, rows, features, classes):
    """Classes of equal size around random centres. Returns the file's megabytes."""
    rng = np.random.default_rng(0)
    y = rng.permutation(rows) % classes
    centres = rng.normal(size=(features, classes))
    columns = {f"x{i}": (centres[i, y] + rng.normal(size=rows)).round(5) for i in range(features)}
    csv.write_csv(pyarrow.table(columns | {"label": np.char.add("c", y.astype(str))}), path)
    return Path(path).stat().st_size / 1e6


def measured(title, target, name, *options, **keys):
    path = config(name, encoding="angle", seeds=1, **keys)
    seconds, megabytes = command("run", path, "--jobs", 1, *options)
    row(title, shown(seconds), f"{megabytes:,.0f} MB", target)


def main():
    header("Job", "Time", "Peak memory", "Target")
    for rows, target in ((6000, "1,200 MB"), (20_000, "8,000 MB")):
        data = {"name": "mnist", "train_size": rows}
        title = f"`qsvm` on {rows:,} MNIST rows, 4 qubits"
        measured(title, target, f"kernel{rows}", dataset=data, pca=4, model="qsvm")

    write_table("classes.csv", rows=256 * 20, features=8, classes=256)
    data = {"path": "classes.csv", "label": "label"}
    keys = {"dataset": data, "model": ["quclassi", "qsvm"], "baselines": True}
    measured("256 classes × 20 rows, with baselines", "1,000 MB", "classes", **keys)
    largest = max(path.stat().st_size for path in Path("results/classes/store").glob("*.npz"))
    row("… its largest record", "", f"{largest / 1e6:.1f} MB", "a few MB")

    size = write_table("large.csv", rows=2_000_000, features=20, classes=2)
    data = {"path": "large.csv", "label": "label"}
    title = f"Reading a CSV file of {size:.0f} MB (`--dry-run`)"
    measured(title, f"{3 * size:,.0f} MB", "large", "--dry-run", dataset=data)
