import os
import re
import shutil
import signal
import socket
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from hardware_studies import FEW, SMALL, run, scores, small, start
from processes import csvs, qenc
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from standin import TOKEN, skip_sleeps
from standin_machines import Machine, islands

import qenc_cli
from qenc_cli.execution.ibm import charges
from qenc_cli.execution.ibm.circuits import sweeps
from qenc_cli.execution.questions import Overlap, Request
from qenc_cli.store.ledger import Ledger


def test_the_hardware_config_matches_its_simulation_and_is_shown_apart_from_it(ibm):
    # The stand-in has no static ZZ or detuning, and those assumed for this chip are weak.
    ibm.machines["ibm_quiet"] = Machine("torino")
    names = ("noisy", "noisy_dd", "hardware", "hardware_dd")
    entries = ", ".join(f"{{name: {name}, splits: [train], samples: 16}}" for name in names)
    run(ibm, "mnist36-hardware", "--set", f"scenario=[ideal, {entries}]", "--set", "seeds=1")
    used = {
        frozenset(island)
        for job in ibm.jobs
        for circuit in job.circuits
        for island in islands(circuit)
    }
    assert [len(qubits) for qubits in used] == [5]

    results = qenc_cli.load("results/mnist36-hardware")
    rows = results.scores.query("split == 'train' and encoding != 'none'").set_index(
        ["scenario", "encoding"]
    )
    for real, simulated in (("hardware", "noisy"), ("hardware_dd", "noisy_dd")):
        assert set(rows.device[real]) == set(rows.device[simulated]) == {"ibm_quiet"}
        # Four standard errors of a difference between two means of 32 × 512 shots.
        np.testing.assert_allclose(
            rows.p_zero[real], rows.p_zero[simulated], atol=4 * (0.5 / 32 / 512) ** 0.5
        )
    assert set(rows.job_ids["hardware"]) == {"job0"}
    assert rows.calibration["hardware"].str.startswith("2025-02-26").all()
    assert rows.qpu_seconds.sum() == pytest.approx(ibm.charged)
    assert list(results.path.glob("calibrations/ibm_quiet-*.json"))

    report = qenc("report").out
    assert report.count("qenc, ibm_quiet") == report.count("qenc, simulated ibm_quiet") == 2
    assert "on ibm_quiet (training rows)" in report
    opening_table = next(line for line in report.splitlines() if line.startswith("Encoding "))
    assert "Ideal → hardware on ibm_quiet (16 training rows, 1 seed)" in opening_table
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert not [path for path in files if TOKEN.encode() in path.read_bytes()]


def test_every_model_runs_on_hardware_with_mitigation(ibm):
    # Only the readout is mitigated, so the swap test needs a chip whose gates are good.
    ibm.machines["ibm_quiet"] = Machine("torino")
    both = [{"name": name, "readout_mitigation": True, **FEW} for name in ("noisy", "hardware")]
    kernels = {"name": "qsvm", "kernel": ["fidelity", "projected", "hilbert_schmidt"]}
    models = [{"name": "quclassi", "overlap": "inverse"}, "vqc", kernels, "logistic"]
    config = small(
        model=models,
        encoding=["zz"],
        scenario=both,
        shots=2000,
        dataset=SMALL["dataset"] | {"train_size": 8},
    )
    run(ibm, config)
    rows = scores().query("scenario == 'hardware'")
    assert len(rows) == 6
    assert (rows.deviation < 0.06).all()


def test_nothing_is_sent_without_a_terminal_or_yes(ibm):
    done = qenc("run", small(scenario=["ideal", *SMALL["scenario"]]), env=ibm.env, status=1)
    assert "Estimated QPU time" in done.err
    assert "--yes" in done.err
    assert not ibm.jobs
    assert set(scores().scenario) == {"ideal"}
    assert "not run" in done.out


class _Typing:
    def __init__(self, answer):
        self.answer = answer

    def __call__(self):
        keyboard, terminal = os.openpty()
        os.write(keyboard, self.answer)
        sys.stdin = os.fdopen(terminal)


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("answer", "status", "jobs"), [(b"\n", 1, 0), (b"y\n", 0, 2)])
def test_a_terminal_is_asked(ibm, answer, status, jobs):
    done = qenc("run", small(), env=ibm.env, before=_Typing(answer), status=status)
    assert "Send this to IBM?" in done.err
    assert len(ibm.jobs) == jobs


def test_a_dry_run_needs_no_account_and_writes_nothing():
    done = qenc("run", small(), "--dry-run")
    assert all(text in done.out for text in ("least_busy", "4,800 in all", "5 s"))
    assert not Path("results").exists()


def test_too_much_is_refused_with_what_would_fit(ibm):
    refusal = run(ibm, small(max_qpu_seconds=12, shots=2000), status=2).err
    shots = re.search(r"`max_qpu_seconds` is 12 s. (\d+) `shots`", refusal)[1]
    ibm.quota = 12
    assert "remaining quota is 12 s" in run(ibm, small(shots=2000), status=2).err
    assert not ibm.jobs
    run(ibm, small(max_qpu_seconds=12, shots=int(shots)))
    assert 9 <= ibm.charged <= 12


def test_a_paid_instance_is_used_only_when_named(ibm):
    ibm.plans = ["premium"]
    assert "paid instance" in run(ibm, small(), status=2).err
    ibm.plans = ["premium", "open"]
    run(ibm, small())
    assert all(":open:" in job.instance for job in ibm.jobs)
    done = run(ibm, small(instance="my-premium", shots=100))
    assert "PAID" in done.err
    assert ":premium:" in ibm.jobs[-1].instance


@pytest.mark.parametrize(
    ("token", "keys", "message"),
    [
        ("", {}, "needs an IBM account"),
        ("a-wrong-key", {}, "did not accept the API key"),
        (TOKEN, {"backend": "ibm_torino"}, "no backend `ibm_torino`; it may be retired"),
        (TOKEN, {"backend": "fake_torino"}, "is a simulator"),
    ],
)
def test_a_bad_account_or_backend_stops_before_training(ibm, token, keys, message):
    done = qenc("run", small(**keys), "--yes", env=ibm.env | {"QISKIT_IBM_TOKEN": token}, status=2)
    assert message in done.err
    assert not token or token not in done.err
    assert not Path("results").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, getattr(signal, "SIGKILL", signal.SIGTERM)])
def test_a_run_stopped_in_a_long_queue_resumes_with_no_new_job(ibm, stop):
    ibm.held = True
    first = start(ibm, small())
    first.wait_for(lambda: "Waiting for IBM" in first.err)
    os.kill(first.process.pid, stop)
    assert first.wait().status != 0
    ibm.held = False
    ibm.machines["ibm_quiet"].queue = 99
    qenc("run", small(), "--refresh", env=ibm.env)
    assert len(ibm.jobs) == 2
    assert set(scores().device) == {"ibm_quiet"}


def test_a_job_whose_id_never_arrived_is_found_by_its_tag(ibm):
    killed = threading.Event()
    ibm.on_submit = killed.wait
    first = start(ibm, small())
    first.wait_for(lambda: ibm.jobs).kill()
    killed.set()
    run(ibm, small())
    assert [job.status for job in ibm.jobs] == ["Completed", "Completed"]


def test_stored_counts_are_scored_again_with_no_account_and_more_rows_cost_only_themselves(ibm):
    run(ibm, small(device="fake_torino"))
    before = csvs("results/study")
    shutil.rmtree("results/study/store")
    qenc("run", small(device="fake_torino"))
    assert csvs("results/study") == before
    run(ibm, small(scenario={"name": "hardware", **FEW, "samples": 8}))
    assert [job.executions // 200 for job in ibm.jobs] == [12, 12, 4]
    shutil.rmtree("results/study/store")
    qenc("run", small(), "--refresh", env=ibm.env)
    assert len(ibm.jobs) == 3


@pytest.mark.parametrize(
    ("fate", "cause"), [("Failed", "too warm"), ("Cancelled", "cancelled: Stopped for maintenance")]
)
def test_a_job_that_ends_badly_costs_only_its_own_cells(ibm, fate, cause):
    ibm.fates = [fate]
    assert cause in run(ibm, small(), status=1).err
    assert list(scores().scenario) == ["hardware_dd"]
    run(ibm, small())
    assert len(ibm.jobs) == 3
    assert list(scores().job_ids) == ["job2", "job1"]


def test_a_job_duplicated_by_a_5xx_is_cancelled(ibm):
    ibm.faults["POST /jobs"] = [503]
    run(ibm, small())
    assert sorted(job.status for job in ibm.jobs) == ["Cancelled", "Completed", "Completed"]
    assert charges.spent(Ledger(Path("results/study"))) == ibm.charged


def test_429_is_waited_out(ibm):
    ibm.faults = {
        "POST /jobs": [429, 429],
        "GET /jobs/job0": [429],
        "GET /jobs/job0/metrics": [429] * 9,
    }
    run(ibm, small())
    assert len(ibm.jobs) == 2


@pytest.mark.parametrize(("statuses", "message"), [([401], "(401)"), ([429] * 6, "same command")])
def test_a_service_lost_while_waiting_loses_no_job(ibm, statuses, message):
    ibm.faults["GET /jobs/job0/results"] = list(statuses)
    done = run(ibm, small(), status=1)
    assert message in done.err
    assert TOKEN not in done.err
    qenc("run", small(), env=ibm.env)
    assert len(ibm.jobs) == 2


def test_jobs_of_an_earlier_config_are_collected_and_charged_once(ibm):
    ibm.quota = 12
    ibm.held = True
    first = start(ibm, small())
    first.wait_for(lambda: "Waiting for IBM" in first.err).kill()
    ibm.held = False
    for job in ibm.jobs:
        ibm.finish(job)
    assert "Remaining quota:    6 s" in run(ibm, small(shots=100)).err
    qenc("run", small())
    assert len(ibm.jobs) == 4


def _with_small_jobs():
    from qenc_cli.execution import billing

    billing.MAX_EXECUTIONS = 1000
    skip_sleeps()


def test_jobs_are_split_at_the_limit_and_sent_five_a_minute(ibm):
    qenc("run", small(), "--yes", env=ibm.env, before=_with_small_jobs)
    assert [job.executions for job in ibm.jobs] == [1000, 1000, 400] * 2
    assert list(scores().accuracy) == [1, 1]
    # The sixth waited for its turn, without first being turned away.
    assert ibm.submissions == [200] * 6
    assert ibm.accepted_times[5] - ibm.accepted_times[0] > 60


@pytest.mark.parametrize(("optimizer", "points"), [("adam", 5), ("spsa", 2)])
def test_training_on_hardware_is_one_job_a_step_and_resumes(ibm, optimizer, points):
    training = {"scenario": "hardware", "epochs": 3, "optimizer": optimizer}
    config = small(
        training=training, scenario="ideal", dataset=SMALL["dataset"] | {"train_size": 4}
    )
    assert f"{3 * 4 * points}\n" in qenc("run", config, "--dry-run").out
    ibm.on_submit = lambda: setattr(ibm, "held", len(ibm.jobs) == 2)
    first = start(ibm, config)
    first.wait_for(lambda: first.err.count("Waiting for IBM") == 2).kill()
    assert first.err.count("Estimated QPU time") == 1
    ibm.held = False
    run(ibm, config)
    assert [job.executions for job in ibm.jobs] == [4 * points * 200] * 3
    assert len(scores()) == 2
    added = "scenario={name: hardware, shots: 50, samples: 2, readout_mitigation: true}"
    qenc("run", config, "--yes", "--set", added, env=ibm.env)
    assert [job.executions for job in ibm.jobs[3:]] == [2 * 2 * 2 * 50]


def test_a_circuit_keeps_its_ledger_key_in_every_release():
    circuit = QuantumCircuit(1)
    circuit.ry(Parameter("x"), 0)
    request = Request(
        Overlap(circuit, None, "swap"),
        np.array([[0.5]]),
        np.array([[1.5]]),
        shots=512,
        sequence="XX",
    )
    assert sweeps(request, "ibm_quiet")[0].keys == ["0bfa6a07d957bcf9148c03d5"]


def test_a_torn_line_of_the_ledger_costs_only_itself():
    Ledger(Path()).append("pin", asked="first", backend="a")
    with Path("hardware/ledger.jsonl").open("ab") as file:
        file.write(b'[123, {"event": "pi')
    Ledger(Path()).append("pin", asked="second", backend="b")
    assert list(Ledger(Path()).pins) == ["first", "second"]


def test_the_guard_keeps_a_process_to_its_own_server(ibm, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        monkeypatch.setenv("QENC_TEST_PORT", ibm.env["QENC_TEST_PORT"])
        with pytest.raises(ConnectionRefusedError, match="may not reach"):
            socket.create_connection(other.getsockname())
