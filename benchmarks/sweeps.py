"""The runner itself: bookkeeping, scaling with trials and with workers."""

import os
from pathlib import Path

import yaml

from benchmarks.timing import command, header, once, row, shown
from qenc_cli.config.loading import load
from qenc_cli.store.records import Store
from qenc_cli.study import export
from qenc_cli.study.plan.pending import is_finished
from qenc_cli.study.workspace import Options, Workspace


def config(name, **keys):
    Path(f"{name}.yaml").write_text(yaml.safe_dump({"baselines": False, **keys}))
    return f"{name}.yaml"


def small_trials(count):
    encoding = {"name": "angle", "scale": [1 + step / 100 for step in range(count // 100)]}
    return config(
        f"trials{count}", dataset="iris", encoding=encoding, training={"epochs": 2}, seeds=100
    )


def bookkeeping(path, trials):
    """All that is not computing: planning, finding what is missing, storing, and the CSV files."""
    stored = Store(Path("results", Path(path).stem, "store"))
    records = {one.stem: stored.get(one.stem) for one in stored.directory.glob("*.npz")}

    def work():
        with Workspace(load(path), Options("copy")).opened() as workspace:
            grid = workspace.grid()
            assert not any(is_finished(workspace.store, group) for group in grid.groups)
            workspace.begin("study")
            for key, record in records.items():
                workspace.store.put(key, record)
            assert export.Exporter(workspace, grid).export() == 0

    return once(work) / trials


def main():
    header("Work", "Result", "Target")
    (few, few_memory), (many, many_memory) = (
        command("run", small_trials(n), "--jobs", 1) for n in (1000, 10_000)
    )
    row("Bookkeeping a trial", shown(bookkeeping("trials10000.yaml", 10_000)), "2 ms")
    row(
        "10,000 small trials against 1,000",
        f"{shown(many)} / {shown(few)} = {many / few:.1f}×",
        "10× at most",
    )
    row("… their peak memory", f"{many_memory:.0f} MB / {few_memory:.0f} MB", "flat")
    row("… confirming the 1,000", shown(command("run", "trials1000.yaml")[0]), "2 s")
    row("… confirming the 10,000", shown(command("run", "trials10000.yaml")[0]), "2 s")
    row("… the report of the 10,000", shown(command("report", "results/trials10000")[0]), "30 s")
    slow = config(
        "slow",
        dataset="digits",
        pca=8,
        encoding="angle",
        model="vqc",
        training={"epochs": 18},
        seeds=80,
    )
    os.environ["NUMBA_NUM_THREADS"] = "1"
    one, two = (command("run", slow, "--jobs", jobs, "--out", f"jobs{jobs}")[0] for jobs in (1, 2))
    del os.environ["NUMBA_NUM_THREADS"]
    row(
        "Two workers against one, 80 trials",
        f"{shown(one)} / {shown(two)} = {one / two:.2f}×",
        "1.7×",
    )
