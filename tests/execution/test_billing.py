"""The bill against what the stand-in charges, and the limits on it."""

import re
from collections import Counter
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from hardware_studies import HARDWARE, SMALL, run, scores, small
from processes import qenc
from standin import TOKEN
from standin_machines import Machine, islands

import qenc_cli
from qenc_cli.execution.billing import Load, Usage, qpu_seconds
from qenc_cli.execution.budget import Bill, Budget, Declined, Refused
from qenc_cli.execution.calibration import Calibration, snapshot
from qenc_cli.execution.ibm import charges
from qenc_cli.store.ledger import Ledger
from qenc_cli.store.records import Store, digest


def billed(text, line="Estimated QPU time"):
    return float(re.search(rf"{line}: +(?:about )?([\d,.]+)", text)[1].replace(",", ""))


def test_the_formula_has_the_usual_delay_and_the_circuits_length():
    assert qpu_seconds(1000, 1000, 1e-3) == pytest.approx(2 + 1e6 * (250e-6 + 1e-3))
    assert qpu_seconds(3, 5_000_000, 0) == pytest.approx(2 * 2 + 15e6 * 250e-6)


def test_the_price_of_a_shot_is_in_no_key():
    facts = snapshot("fake_manila")
    earlier = {name: facts[name] for name in ("name", "date", "timing", "qubits", "gates", "zz")}
    assert Calibration.of(facts).key == digest(earlier)


def test_a_dear_machine_is_used_only_when_named_and_is_billed_at_its_price(ibm):
    ibm.machines = {"ibm_berlin": Machine("berlin")}
    assert "`ibm_berlin` (16 times)" in run(ibm, small(), status=2).err
    config = small(backend="ibm_berlin", scenario=HARDWARE, shots=2000)
    forecast = qenc("run", config, "--dry-run").out
    done = run(ibm, config)
    assert billed(forecast) == billed(done.err) == ibm.charged == 98


def test_least_busy_passes_over_a_dear_machine_and_a_429_on_the_list(ibm):
    ibm.machines["ibm_berlin"] = Machine("berlin", queue=0)
    ibm.faults["GET /backends"] = [429, 429]
    run(ibm, small(scenario=HARDWARE))
    assert [job.posted["backend"] for job in ibm.jobs] == ["ibm_quiet"]


def test_a_list_that_keeps_failing_does_not_read_as_a_retired_backend(ibm):
    ibm.faults["GET /backends"] = [429] * 99
    done = run(ibm, small(backend="ibm_quiet"), status=1)
    assert "429" in done.err
    assert "retired" not in done.err


def test_ibms_own_price_is_used_where_the_plan_gives_one(ibm):
    ibm.plans = ["premium"]
    ibm.surcharge = 3
    done = run(ibm, small(instance="my-premium", scenario=HARDWARE, shots=2000))
    assert "IBM's own dry run" in done.err
    assert billed(done.err) == ibm.charged == 24
    assert billed(done.err, "Resource units") == pytest.approx(24 / 60, abs=0.005)


def test_jobs_that_run_long_stay_within_the_limit_together_and_after_resuming(ibm):
    ibm.surcharge = 10
    done = run(ibm, small(max_qpu_seconds=20), status=1)
    assert ibm.charged == 20
    assert "RAN TOO LONG. It used up its 10 s of `max_qpu_seconds`" in done.err
    assert "20 s are spent" in run(ibm, small(max_qpu_seconds=20), status=2).err
    assert len(ibm.jobs) == 2


def test_a_duplicate_that_ran_before_it_could_be_cancelled_counts_against_the_limit(ibm):
    ibm.faults["POST /jobs"] = [503]
    ibm.on_submit = lambda: ibm.finish(ibm.jobs[-1])
    done = run(ibm, small(max_qpu_seconds=100))
    assert [job.status for job in ibm.jobs] == ["Completed"] * 3
    assert "a duplicate, ended before it could be cancelled" in done.err
    assert charges.spent(Ledger(Path("results/study"))) == ibm.charged


def test_near_the_limit_jobs_go_one_at_a_time_and_the_first_is_kept(ibm):
    ibm.surcharge = 1.5
    done = run(ibm, small(max_qpu_seconds=17, shots=2000), status=1)
    assert "No more was sent" in done.err
    assert [job.status for job in ibm.jobs] == ["Completed"]
    assert list(scores().scenario) == ["hardware"]


def test_training_stops_once_its_real_charges_would_pass_the_limit(ibm):
    ibm.surcharge = 4
    training = {"scenario": "hardware", "epochs": 4, "optimizer": "spsa"}
    dataset = SMALL["dataset"] | {"train_size": 4}
    config = small(training=training, scenario="ideal", dataset=dataset, max_qpu_seconds=20)
    assert "`max_qpu_seconds` is 20 s, of which 10 s are spent" in run(ibm, config, status=1).err
    assert ibm.charged == 10


def test_charges_that_ibm_settles_late_count_against_the_limit(ibm):
    ibm.surcharge = 4
    ibm.pending_seconds = 200
    training = {"scenario": "hardware", "epochs": 6, "optimizer": "spsa"}
    dataset = SMALL["dataset"] | {"train_size": 4}
    config = small(training=training, scenario="ideal", dataset=dataset, max_qpu_seconds=30)
    refusal = run(ibm, config, status=1).err
    assert ibm.charged <= 30
    assert "No more was sent" in refusal


def test_the_advised_shots_fit_though_they_buy_the_paid_circuits_again(ibm):
    run(ibm, small(scenario=HARDWARE, shots=4000))
    extended = {"scenario": HARDWARE | {"samples": 9}, "max_qpu_seconds": 22}
    refusal = run(ibm, small(shots=4000, **extended), status=2).err
    shots = re.search(r"([\d,]+) `shots` a circuit would fit", refusal)[1]
    run(ibm, small(shots=int(shots.replace(",", "")), **extended))


@pytest.mark.parametrize("circuits", [1500, 14_000, 35_000, 50_000])
def test_the_advised_share_of_the_rows_fits(circuits):
    def fault(count):
        return Bill("ibm_quiet", Usage.together({Load(10_000, 250e-6): count}), limit=600).fault()

    for percent in re.findall(r"(\d+)% of the rows", fault(circuits)):
        assert int(percent) > 0
        assert fault(circuits * int(percent) // 100) is None


@pytest.mark.parametrize("copies", [(1, 1), (1, 14), (14, 5)], ids=str)
def test_the_advised_shots_nearly_fill_the_limit(copies):
    def bill(*shots):
        kinds = [Load(n, 250e-6, copies=count) for n, count in zip(shots, copies, strict=True)]
        loads = Counter(900 * kinds)
        return Bill("ibm_quiet", Usage.together(loads), limit=300)

    advised = int(re.search(r"([\d,]+) `shots`", bill(50_000, 100).fault())[1].replace(",", ""))
    assert 250 < bill(advised, advised).seconds < 300


def test_a_second_bill_that_is_declined_does_not_deny_the_first():
    usage = Usage.together({Load(1000, 250e-6): 1})
    replies = iter([True, False])
    budget = Budget(lambda bill: next(replies), Usage())
    budget.approve(usage, partial(Bill, "ibm_quiet"))
    with pytest.raises(Declined, match="No more was sent"):
        budget.approve(usage, partial(Bill, "ibm_quiet"))


def test_a_job_that_ibm_has_lost_fails_at_once_and_can_be_sent_again(ibm):
    def lose():
        ibm.jobs[0].posted["tags"] = []
        ibm.faults["GET /jobs/job0"] = [404] * 99

    ibm.on_submit = lose
    done = run(ibm, small(scenario=HARDWARE), status=1)
    assert "IBM no longer has it" in done.err
    assert "final charge" not in done.err
    run(ibm, small(scenario=HARDWARE))
    assert list(scores().job_ids) == ["job1"]


@pytest.mark.parametrize("limit", [9, 10, 13, 31, 1000])
def test_caps_cover_each_estimate_and_never_add_up_to_more_than_the_limit(limit):
    jobs = [Usage.together({Load(1000, 250e-6): circuits}) for circuits in (1, 3, 7)]
    budget = Budget(lambda bill: True, Usage())
    budget.approve(sum(jobs, Usage()), lambda usage: Bill("ibm_quiet", usage, limit=limit))
    caps = budget.caps(jobs, spent=0, overrun=1)
    assert sum(caps) <= limit
    assert all(cap > job.seconds for cap, job in zip(caps, jobs, strict=False))
    with pytest.raises(Refused, match="max_qpu_seconds"):
        budget.caps(jobs, spent=limit - 8, overrun=1)


def test_a_quota_in_resource_units_is_a_limit(ibm):
    ibm.units = ["ru"]
    ibm.quota = 12
    refusal = run(ibm, small(scenario=HARDWARE), status=2).err
    assert "0.20 resource units" in refusal
    assert not ibm.jobs
    run(ibm, small(scenario=HARDWARE, max_qpu_seconds=10))
    # That job has shown what a second costs.
    refusal = run(ibm, small(scenario=HARDWARE, shots=4000, max_qpu_seconds=99), status=2).err
    assert "the remaining quota is 0.15 resource units" in refusal
    assert len(ibm.jobs) == 1


def test_a_pending_charge_is_waited_for_and_never_stored_as_final(ibm):
    ibm.pending_seconds = 1000
    run(ibm, small(scenario=HARDWARE))
    assert pd.isna(scores().qpu_seconds[0])
    ibm.pending_seconds = 30
    run(ibm, small(scenario=HARDWARE, shots=300))
    assert scores().qpu_seconds[0] == ibm.jobs[1].charged
    ended = Ledger(Path("results/study")).ended
    assert [job["seconds"] for job in ended.values()] == [job.charged for job in ibm.jobs]


def test_a_batch_outlives_a_long_queue_and_a_minute_that_others_used_up(ibm):
    ibm.queue_seconds = 700
    ibm.accepted_times = [ibm.now + 30] * 5
    run(ibm, small())
    assert [job.status for job in ibm.jobs] == ["Completed", "Completed"]


def test_a_409_is_posted_once_and_the_job_before_it_is_scored(ibm):
    ibm.faults["POST /jobs"] = [None, *[409] * 9]
    done = run(ibm, small(), status=1)
    assert ibm.submissions == [200, 409]
    assert "exceed the instance's limit" in done.err
    assert "same command" not in done.err.splitlines()[-1]
    assert list(scores().scenario) == ["hardware"]


def test_a_circuit_leaves_gates_that_broke_and_keeps_its_key(ibm):
    run(ibm, small(scenario=HARDWARE))
    [used] = islands(ibm.jobs[0].circuits[0])
    ibm.machines["ibm_quiet"].recalibrate(ibm.now, broken=used)
    done = run(ibm, small(scenario=HARDWARE | {"samples": 8}))
    [moved] = islands(ibm.jobs[1].circuits[0])
    assert "laid out again" in done.err
    assert len(moved & used) < 2
    assert ibm.jobs[1].executions == 2 * 2 * 200
    assert scores().deviation[0] < 0.15


def test_rows_and_mitigation_have_the_calibration_under_which_a_job_ran(ibm):
    machine = ibm.machines["ibm_quiet"]
    ibm.on_submit = lambda: machine.recalibrate(ibm.now, misread=lambda qubit: 0.3)
    run(ibm, small(scenario=HARDWARE | {"readout_mitigation": [False, True]}, shots=4000))
    plain, mitigated = scores().itertuples()
    assert mitigated.calibration == machine.calibration(ibm.now).stated["last_update_date"]
    assert plain.deviation > 0.3
    assert mitigated.deviation < 0.07


def test_a_dry_run_bills_a_fitted_svm_for_its_support_vectors():
    qenc_cli.run(small(model="qsvm", scenario="ideal"), jobs=1)
    [trial] = scores().trial.unique()
    support = len(Store(Path("results/study/store")).get(trial).arrays["support"])
    forecast = qenc("run", small(model="qsvm", scenario=HARDWARE), "--dry-run").out
    assert billed(forecast, "Circuits") == 6 * support < 6 * 20


def test_bad_credentials_show_before_training_though_some_counts_are_stored(ibm):
    run(ibm, small(scenario=HARDWARE))
    stored = set(Path("results/study/store").glob("*.npz"))
    more_rows = {"scenario": ["ideal", HARDWARE | {"samples": 8}]}
    for keys, token in [({"seeds": 2}, TOKEN[::-1]), (more_rows, "")]:
        config = small(**{"scenario": HARDWARE} | keys)
        qenc("run", config, "--yes", env=ibm.env | {"QISKIT_IBM_TOKEN": token}, status=2)
        assert set(Path("results/study/store").glob("*.npz")) == stored
