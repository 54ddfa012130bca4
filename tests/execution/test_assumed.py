import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from flawless import flawless_chip
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from scipy import stats

import qenc_cli
from qenc_cli.arrays import stream
from qenc_cli.config.loading import load
from qenc_cli.config.scenarios import Chip
from qenc_cli.execution import assumed
from qenc_cli.execution.backends.simulated import SimulatedDevice
from qenc_cli.execution.calibration import snapshot
from qenc_cli.execution.copies import Copies
from qenc_cli.execution.questions import Bloch, Request
from qenc_cli.execution.scheduling import schedule

STORED = Path(__file__).parents[1] / "fixtures/chips"


@pytest.mark.parametrize(
    ("name", "khz"),
    [("torino", 7), ("kingston", 4), ("miami", 9.6), ("quebec", -60), ("brisbane", -60.9)],
)
def test_only_an_unreported_zz_gets_the_typical_value(name, khz):
    facts = snapshot(f"fake_{name}")
    filled = assumed.static_zz(facts, Chip(name=name))
    for (_, _, hertz), (_, _, reported) in zip(filled, facts["zz"], strict=True):
        assert hertz == (reported or pytest.approx(1e3 * khz, rel=0.01))
    bare = assumed.static_zz(facts, Chip(name=name, zz=True))
    assert bare == [tuple(edge) for edge in facts["zz"] if edge[2]]


def test_detunings_are_lorentzian_up_to_their_limit():
    hertz = assumed.static_detunings(20_000, seed=0)
    lorentzian = stats.cauchy(scale=assumed.DETUNING_HZ)
    tail = lorentzian.cdf(-assumed.LARGEST_DETUNING_HZ)
    assert stats.kstest((lorentzian.cdf(hertz) - tail) / (1 - 2 * tail), "uniform").pvalue > 0.01


@pytest.mark.parametrize("qubits", [2, 14], ids=["narrow", "wide"])
def test_each_seed_has_one_static_offset_for_each_qubit_of_the_chip(qubits):
    circuit = QuantumCircuit(qubits)
    circuit.ry(Parameter("x"), range(qubits))
    circuit.barrier()
    circuit.delay(100, range(qubits))
    request = Request(Bloch(circuit), np.array([[np.pi / 2]]))
    chip = flawless_chip(16)
    backend = SimulatedDevice(Chip(name="fake", zz=False, noise_scale=2), chip)
    purposes = [(0, "training"), (0, "test"), (1, "test")]
    requests = [replace(request, rng=stream(*purpose)) for purpose in purposes]
    places = schedule(request.question.experiments[0], chip, None).measured_on_chip
    for (seed, _), values in zip(purposes, backend.run(requests), strict=True):
        phases = 2 * np.pi * 2 * assumed.static_detunings(16, seed)[places] * 400e-9
        np.testing.assert_allclose(values[0, 0, :qubits], np.cos(phases), atol=1e-6)
    copied = Copies(backend, 2).expand(requests[2])
    assert [copy.seed for copy in copied] == [1, 1]


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_a_stored_chip_stays_the_bare_calibration(name):
    before = pd.read_csv(STORED / name / "scores.csv")
    after = pd.read_csv(
        qenc_cli.run(STORED / name / "config.yaml", "new", jobs=1).path / "scores.csv"
    )
    assert after.trial.equals(before.trial)
    np.testing.assert_allclose(after.p_zero, before.p_zero, rtol=1e-6)
    assert "assumed" not in Path("new/manifest.json").read_text()


def test_a_chip_named_in_an_earlier_format_is_bare_too():
    config = load({"format": 2, "dataset": "iris", "device": "fake_fez"})
    assert config.device == [Chip(name="fake_fez").bare()]


def test_the_manifest_marks_what_is_assumed():
    bare = {"name": "fake_kingston", "label": "bare", "zz": True, "detuning_khz": 0}
    config = {
        "dataset": {"name": "iris", "train_size": 9, "test_size": 6},
        "pca": 2,
        "encoding": "rotation",
        "model": "qsvm",
        "scenario": "noisy",
        "device": ["fake_kingston", bare],
        "seeds": 1,
        "baselines": False,
    }
    qenc_cli.run(config, "study", jobs=1)
    described = json.loads(Path("study/manifest.json").read_text())["study"]["calibrations"]
    assert described["fake_kingston"]["assumed"] == {
        "fake_kingston": {"zz_khz": 4, "zz_edges": [167, 176], "detuning_khz": 16}
    }
