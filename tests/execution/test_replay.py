"""The report's predicted and measured values, against the stand-in, which runs circuits on Aer."""

import shutil
from pathlib import Path

import pytest
from hardware_studies import HARDWARE, SMALL, run, small
from standin_machines import Machine

import qenc_cli
from qenc_cli.config.loading import load
from qenc_cli.report.document import Table
from qenc_cli.report.writing import compose
from qenc_cli.results.replays import replay_key
from qenc_cli.store.ledger import Ledger, copies_of
from qenc_cli.study.runner import run_study
from qenc_cli.study.workspace import Options


def blocks(folder):
    sections = compose(qenc_cli.load(folder)).sections
    return next((s.blocks for s in sections if s.title == "Predicted and measured"), None)


def errors(folder):
    [table] = [block for block in blocks(folder) if isinstance(block, Table)]
    return [dict(zip(table.header[2:], map(float, row[2:]), strict=True)) for row in table.rows]


def rerun():
    run_study(load("old/config.yaml", ["encoding=angle"]), Options("old", jobs=1))


def test_the_prediction_is_for_the_qubits_that_each_circuit_really_used(ibm):
    keys = {"shots": 40_000, "model": {"name": "quclassi", "overlap": "inverse"}, "pca": 4}
    scenario = HARDWARE | {"copies": 2}
    # Aer has no static ZZ, and this calibration states none.
    ibm.machines["ibm_quiet"] = Machine("torino")
    # The qubits differ far more than shot noise, so that the wrong ones would show.
    ibm.machines["ibm_quiet"].recalibrate(ibm.now, misread=lambda qubit: 0.2 * qubit / 133)
    run(ibm, small(scenario=scenario | {"samples": 3}, **keys))
    first = copies_of(next(iter(Ledger(Path("results/study")).counts.values())).part)
    ibm.machines["ibm_quiet"].recalibrate(ibm.now, broken=first[0]["qubits"])
    assert "has broken" in run(ibm, small(scenario=scenario, **keys)).err

    [row] = errors("results/study")
    assert row["Values"] == 6 * 2
    assert row["Error"] < 2 * row["Shot noise"] < 0.01
    assert row["Error with no noise"] > 10 * row["Error"]


def test_an_earlier_folder_gets_its_prediction_from_the_ledger_with_no_account():
    shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1-hardware", "old")
    [note] = blocks("old")
    assert "sends nothing" in note
    rerun()
    [row] = errors("old")
    assert row["Error"] == pytest.approx(row["Shot noise"], rel=1)

    [record] = qenc_cli.load("old").matching({"scenario": "hardware"}).record
    Path("old/store", f"{replay_key(record)}.npz").unlink()
    ledger = Path("old/hardware/ledger.jsonl")
    lines = ledger.read_text().splitlines(keepends=True)
    ledger.write_text("".join(line for line in lines if '"event": "pin"' in line))
    rerun()
    assert "no longer has their counts" in blocks("old")[0]


def test_a_simulated_study_shows_nothing_as_measured():
    qenc_cli.run(SMALL | {"scenario": "noisy", "device": "fake_manila"}, "study", jobs=1)
    assert blocks("study") is None
