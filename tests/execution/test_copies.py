"""Copies of a circuit side by side, simulated and on the stand-in."""

import re
import shutil
from dataclasses import replace
from itertools import combinations

import aer_reference
import numpy as np
import pytest
from hardware_studies import BARE, HARDWARE, SMALL, run, scores, small
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit_ibm_runtime.fake_provider import FakeKingston
from standin_machines import Machine, finish_times, islands

import qenc_cli
from qenc_cli.compare.comparison import Comparison
from qenc_cli.compare.context import Context
from qenc_cli.compare.study import Study
from qenc_cli.config.loading import load
from qenc_cli.config.scenarios import Chip
from qenc_cli.execution.backends.base import with_shots
from qenc_cli.execution.backends.simulated import SimulatedDevice
from qenc_cli.execution.calibration import Calibration, snapshot
from qenc_cli.execution.copies import Copies, spread
from qenc_cli.execution.ibm.packing import on_backend
from qenc_cli.execution.layout import best_region, good_regions, regions
from qenc_cli.execution.questions import Overlap, Request
from qenc_cli.execution.scheduling import predicted_fidelity, schedule
from qenc_cli.execution.shapes import Shape
from qenc_cli.report.findings import Findings
from qenc_cli.report.sections import noise
from qenc_cli.store.ledger import Ledger
from qenc_cli.study.preview import preview
from qenc_cli.study.workspace import Options


@pytest.fixture(scope="module")
def kingston():
    return FakeKingston()


@pytest.fixture(scope="module")
def calibration():
    return Calibration.of(snapshot("fake_kingston"))


@pytest.fixture(scope="module")
def question():
    circuit = QuantumCircuit(1)
    circuit.ry(ParameterVector("x", 1)[0], 0)
    return Overlap(circuit, None, "swap")


def simulated(calibration, copies, **options):
    return Copies(
        SimulatedDevice(Chip(name="fake_kingston").bare().changed(**options), calibration), copies
    )


@pytest.mark.parametrize("width", [1, 3, 5])
def test_regions_neither_share_nor_couple_qubits(kingston, calibration, width):
    shape = Shape.chain(width)
    places = regions(calibration, shape)
    edges = set(kingston.coupling_map.get_edges())
    assert places[0] == best_region(calibration, shape)
    for first, second in combinations(places, 2):
        assert not any(a == b or (a, b) in edges for a in first for b in second)
    assert 10 <= len(good_regions(calibration, shape)) < len(places)


def test_simulated_copies_pool_what_aer_gives_on_each_region(kingston, calibration, question):
    experiment = question.experiments[0]
    copies = [schedule(experiment, calibration, None, copy) for copy in range(3)]
    chances = [
        aer_reference.outcomes(kingston, on_backend([c], kingston), [[1, 1]]) for c in copies
    ]
    expected = np.array(chances)[:, 0] @ [1, -1]
    request = Request(question, np.ones((1, 1)), np.ones((1, 1)))
    [answer] = simulated(calibration, 3, zz=False).execute([request])
    assert answer.values.item() == pytest.approx(expected.mean(), abs=1e-6)
    assert answer.provenance["copy_spread"] == pytest.approx(expected.std(ddof=1), abs=1e-6)
    # The prediction counts every error, and some of them leave the measured bit alone.
    for copy, [[zero, _]] in zip(copies, chances, strict=True):
        assert 1 - zero < 1 - predicted_fidelity(copy, calibration) < 3 * (1 - zero)


@pytest.mark.parametrize("shots", [1, 3, 10])
def test_copies_have_exactly_the_shots_between_them(calibration, question, shots):
    backend = with_shots(simulated(calibration, 4, noise_scale=0), shots)
    orthogonal = Request(question, np.zeros((4000, 1)), np.array([[np.pi]]))
    values = backend.run([replace(orthogonal, rng=np.random.default_rng(0))])[0]
    np.testing.assert_allclose(values * shots, np.rint(values * shots), atol=1e-9)
    assert values.var() == pytest.approx(1 / shots, rel=0.1)


@pytest.mark.parametrize("offset", [0, 0.05])
def test_the_spread_tells_real_differences_from_shot_noise(offset):
    rng = np.random.default_rng(0)
    rows = rng.random((1, 100, 50, 1))
    by_copy = rows + rng.normal(0, offset, (12, 1, 50, 1)) + rng.normal(0, 0.2, (12, 100, 50, 1))
    facts = spread(by_copy, is_sampled=True)
    assert facts["copy_spread_by_chance"] == pytest.approx(0.02, rel=0.02)
    assert facts["copy_spread"] == pytest.approx(np.hypot(offset, 0.02), rel=0.1)


def test_more_copies_than_the_chip_holds_are_refused():
    config = SMALL | {"scenario": {"name": "noisy", "copies": 2}, "device": "fake_manila"}
    with pytest.raises(qenc_cli.InputError, match="`copies` must be at most 1 for a circuit of 3"):
        qenc_cli.run(config, jobs=1)


def test_the_report_shows_the_spread_between_copies():
    scenario = ["ideal", {"name": "noisy", "copies": [1, 3], "splits": ["test"]}]
    results = qenc_cli.run(small(scenario=scenario, device="fake_hanoi", seeds=2), jobs=1)
    study = Study(results)
    comparisons = [Comparison(Context(study, name, {}), None) for name in study.contexts]
    blocks = noise.section(Findings(study, comparisons)).blocks
    [table] = [block for block in blocks if getattr(block, "name", "") == "copies"]
    [[cell, _, _, copies, shown, _]] = table.rows
    assert (cell, copies) == ("noisy, copies=3", "3")
    assert float(shown) == pytest.approx(results.scores.copy_spread.mean(), rel=0.01)


def test_the_hardware_config_fits_the_free_plan_on_its_least_roomy_chip():
    bill = preview(load("mnist36-hardware", ["backend=ibm_marrakesh"]), Options()).bill
    assert bill.usage.circuits == 5 * (187 + 400) * 2 * 3 * 2
    assert bill.seconds < 600 / 1.25
    # One seed on the training images alone.
    assert 4 + (bill.seconds - 4) * 187 / (5 * 587) < 40


def test_copies_on_hardware_match_their_simulation(ibm):
    ibm.machines["ibm_kingston"] = Machine("kingston")
    names = ("noisy", "noisy_dd", "hardware", "hardware_dd")
    entries = [f"{{name: {name}, splits: [train], samples: 4, copies: auto}}" for name in names]
    narrowed = (f"scenario=[{', '.join(entries)}]", "seeds=1", "shots=8192", "encoding=amplitude")
    narrowed += (BARE,)
    done = run(ibm, "mnist36-hardware", *(word for key in narrowed for word in ("--set", key)))
    assert all(text in done.err for text in ("14 side by side", "600 s", "free plan"))
    assert f"Estimated QPU time: {sum(job.seconds for job in ibm.jobs):.0f} s" in done.err
    assert [job.posted["session_id"] for job in ibm.jobs] == ["batch1", "batch1"]
    plain, decoupled = (job.circuits[0] for job in ibm.jobs)
    assert [len(island) for island in islands(plain)] == [5] * 14
    assert islands(plain) == islands(decoupled)
    assert decoupled.count_ops()["x"] > plain.count_ops().get("x", 0) + 14 * 10
    target = ibm.machines["ibm_kingston"].calibration(0).target
    starts = finish_times(plain.remove_final_measurements(inplace=False), target)
    assert np.ptp(list(starts.values())) < 20e-9

    results = qenc_cli.load("results/mnist36-hardware")
    rows = results.scores.query("encoding != 'none'").set_index("scenario")
    for real, simulation in (("hardware", "noisy"), ("hardware_dd", "noisy_dd")):
        # Four standard errors of a difference between two means of 8 × 8,192 shots.
        assert abs(rows.p_zero[real] - rows.p_zero[simulation]) < 4 * (0.5 / 8 / 8192) ** 0.5
    assert set(rows.device) == {"ibm_kingston"}
    assert set(rows.copies_placed) == {14}
    assert rows.qpu_seconds.sum() == pytest.approx(ibm.charged)
    counts = Ledger(results.path).counts.values()
    assert {sum(sum(tally.values()) for tally in each.by_copy) for each in counts} == {8192}
    assert {len(each.by_copy) for each in counts} == {14}


def test_each_copy_is_mitigated_by_its_own_readout(ibm):
    ibm.machines["ibm_quiet"].recalibrate(ibm.now, misread=lambda qubit: 0.3 * qubit / 27)
    scenario = HARDWARE | {"copies": 4, "readout_mitigation": [False, True]}
    model = {"name": "quclassi", "overlap": "inverse"}
    run(ibm, small(scenario=scenario, shots=24_000, model=model, pca=4))
    plain, mitigated = scores().itertuples()
    assert len(ibm.jobs) == 1
    assert plain.copy_spread > 0.02
    assert mitigated.copy_spread < 0.008
    assert mitigated.deviation < 0.015


def test_a_refusal_offers_copies_and_paid_counts_outlast_a_change_of_the_chip(ibm):
    ibm.machines["ibm_quiet"] = Machine("torino")
    scenario = HARDWARE | {"samples": 2}
    limited = {"shots": 30_000, "max_qpu_seconds": 28}
    refusal = run(ibm, small(scenario=scenario, **limited), status=2).err
    offered = int(re.search(r"`copies: auto` .* would fit, in about (\d+) s", refusal)[1])
    scenario |= {"copies": "auto"}
    run(ibm, small(scenario=scenario, **limited))
    assert ibm.charged == offered
    before = islands(ibm.jobs[0].circuits[0])

    ibm.machines["ibm_quiet"].recalibrate(ibm.now, broken=before[0])
    run(ibm, small(scenario=scenario | {"samples": 4}, **limited))
    after = islands(ibm.jobs[1].circuits[0])
    assert len(after) == len(before)
    assert [island for island in before if island not in after] == before[:1]
    assert ibm.jobs[1].executions == ibm.jobs[0].executions

    ibm.machines["ibm_quiet"].recalibrate(ibm.now, broken=range(60))
    shutil.rmtree("results/study/store")
    run(ibm, small(scenario=scenario | {"samples": 4}, **limited), "--refresh")
    assert len(ibm.jobs) == 2


def test_training_on_hardware_takes_copies(ibm):
    training = {"scenario": "hardware", "epochs": 2, "optimizer": "spsa", "copies": 4}
    dataset = SMALL["dataset"] | {"train_size": 4}
    done = run(ibm, small(training=training, scenario="ideal", dataset=dataset))
    assert done.err.count("4 side by side") == 1
    assert [job.executions for job in ibm.jobs] == [4 * 2 * 200 // 4] * 2
