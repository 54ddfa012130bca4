from dataclasses import replace
from itertools import combinations

import aer_reference
import numpy as np
import pytest
import rustworkx
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import PTM, Operator
from qiskit_aer import noise as aer_noise
from qiskit_ibm_runtime.fake_provider import FakeTorino
from random_circuits import FORMS, random_circuit

from qenc_cli import encodings
from qenc_cli.config.encodings import ENCODING
from qenc_cli.config.scenarios import CHANNELS, Chip
from qenc_cli.execution import channels, layout
from qenc_cli.execution.backends.base import Sampled, execute_together
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.execution.backends.simulated import SimulatedDevice
from qenc_cli.execution.calibration import Calibration, snapshot
from qenc_cli.execution.ibm.packing import on_backend
from qenc_cli.execution.layout import best_qubits
from qenc_cli.execution.mitigation import ReadoutMitigation, invert_readout
from qenc_cli.execution.observables import ClassIndicators, table
from qenc_cli.execution.questions import Bloch, Overlap, Readout, Request
from qenc_cli.execution.scheduling import schedule
from qenc_cli.models.quclassi import learned_state


def exact(request):
    return IDEAL.run([request])[0]


SEQUENCES = [None, "XX", "XpXm", "XY4", "staggered"]


def chip(name="fake_torino", **options):
    """The bare calibration, but for the options."""
    device = Chip(name=name).bare().changed(**options)
    return SimulatedDevice(device, Calibration(name, snapshot(name)))


def textbook(name, p, **options):
    return SimulatedDevice(CHANNELS[name](name=name, p=p, **options), None)


def overlap(name="rotation", method="swap", rows=6, **sampling):
    rng, encoding = (
        np.random.default_rng(0),
        encodings.build(ENCODING.single(name), 4 - 2 * (name == "basis")),
    )
    question = Overlap(encoding.circuit, learned_state(2, "dual", 1), method)
    left = encoding.values(rng.random((rows, 4 - 2 * (name == "basis"))))
    return Request(question, left, 6 * rng.random((2, 6)), rng=rng, **sampling)


def random_request(seed, **sampling):
    rng = np.random.default_rng(seed)
    # A readout has each circuit twice, and Qiskit takes 20 s to transpile that many long angles.
    forms = FORMS[:4] if seed % 5 == 2 else FORMS
    data = random_circuit(seed, 2, 5, forms=forms)
    trained = random_circuit(seed + 100, 2, 5, ParameterVector("w", 3), forms=forms)
    question = [
        Overlap(data, trained, "swap"),
        Overlap(data, None, "inverse"),
        Readout(data, [trained, trained], ClassIndicators("modulo", 3), 2),
        Bloch(data),
        Overlap(data, None, "swap", mixed=True),
    ][seed % 5]
    width = [trained, data, trained, QuantumCircuit(), data][seed % 5].num_parameters
    left, right = rng.random((3, data.num_parameters)), rng.random((2 if width else 1, width))
    return Request(question, left, right, **sampling)


@pytest.mark.parametrize("seed", range(20))
def test_the_engine_equals_aer_on_random_circuits(seed):
    backend = [
        chip(detuning_khz="typical", zz="typical", coherent=0.5),
        chip("fake_brisbane"),
        chip("fake_boston", detuning_khz=80, draws=2),
        chip(noise_scale=5),
    ][seed % 4]
    request = random_request(
        seed,
        sequence=SEQUENCES[seed // 4],
        is_twirled=seed % 7 == 1,
        correction=None if seed % 3 else invert_readout,
    )
    np.testing.assert_allclose(
        backend.run([request])[0], replace(backend, engine="aer").run([request])[0], atol=1e-10
    )


@pytest.mark.parametrize("seed", range(10))
def test_scale_zero_equals_ideal(seed):
    request = random_request(seed, sequence=SEQUENCES[seed // 2])
    silent = chip("fake_brisbane", noise_scale=0, detuning_khz=50)
    np.testing.assert_allclose(silent.run([request])[0], exact(request), atol=1e-9)


@pytest.mark.parametrize(
    ("name", "method", "sequence"),
    [("amplitude", "swap", None), ("rotation", "inverse", None), ("rotation", "swap", "XY4")],
)
def test_a_chips_noise_equals_aers_own_model_of_it(name, method, sequence):
    request, backend, torino = overlap(name, method, sequence=sequence), chip(), FakeTorino()
    experiment = request.question.experiments[0]
    physical = on_backend([schedule(experiment, backend.calibration, sequence)], torino)
    values = [[*row, *request.right[0]] for row in request.left]
    expected = (
        aer_reference.outcomes(torino, physical, values)
        @ table(experiment.observables, len(experiment.measured))[0]
    )
    np.testing.assert_allclose(backend.run([request])[0][:, 0, 0], expected, atol=1e-7)
    assert abs(expected - exact(request)[:, 0, 0]).max() > 0.002


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (channels.textbook("amplitude_damping", 0.3), aer_noise.amplitude_damping_error(0.3)),
        (channels.textbook("phase_damping", 0.3), aer_noise.phase_damping_error(0.3)),
        (channels.textbook("bit_flip", 0.3), aer_noise.pauli_error([("X", 0.3), ("I", 0.7)])),
        (np.diag(channels.depolarizing(0.3, 2)), aer_noise.depolarizing_error(0.3, 2)),
        (channels.relaxation(5, 10, 15), aer_noise.thermal_relaxation_error(10, 15, 5)),
    ],
)
def test_channels_equal_aers(ours, theirs):
    np.testing.assert_allclose(ours, PTM(theirs.to_quantumchannel()).data, atol=1e-12)


@pytest.mark.parametrize("name", CHANNELS)
@pytest.mark.parametrize("after", ["gate", "encoding", "circuit"])
def test_textbook_devices_agree_on_both_engines(name, after):
    backend, request = textbook(name, 0.1, after=after), overlap("amplitude")
    found = backend.run([request])[0]
    np.testing.assert_allclose(found, replace(backend, engine="aer").run([request])[0], atol=1e-10)
    is_unseen = (name, after) == ("phase_damping", "circuit")
    assert (abs(found - exact(request)).max() < 1e-3) == is_unseen


@pytest.mark.parametrize("method", ["swap", "inverse"])
def test_analytic_values_of_the_channels(method):
    request = overlap(method=method)
    shrunk = textbook("depolarizing", 0.4, after="encoding").run([request])[0]
    np.testing.assert_allclose(shrunk, 0.6 * exact(request) + 0.4 / 4, atol=1e-12)
    basis = overlap("basis", method)
    np.testing.assert_allclose(
        textbook("phase_damping", 0.9, after="encoding").run([basis])[0],
        exact(basis),
        atol=1e-12,
    )
    mitigated = textbook("readout", 0.2).run([overlap(method=method, correction=invert_readout)])[0]
    np.testing.assert_allclose(mitigated, exact(request), atol=1e-12)


def test_hilbert_schmidt_of_depolarised_states():
    values = overlap().left
    request = Request(Overlap(overlap().question.data, None, "swap", mixed=True), values, values)
    found = textbook("depolarizing", 0.4, after="encoding").run([request])[0]
    np.testing.assert_allclose(found, 0.36 * exact(request) + 0.64 / 4, atol=1e-12)


def deviation(backend, sequence):
    request = overlap(rows=40, sequence=sequence)
    return abs(backend.run([request])[0] - exact(request)).mean()


@pytest.mark.parametrize("sequence", SEQUENCES[1:])
def test_dd_gains_only_what_the_physics_gives_it(sequence):
    assert 1 < deviation(chip(), sequence) / deviation(chip(), None) < 1.1
    for coherent in (chip("fake_brisbane"), chip(detuning_khz=100)):
        assert deviation(coherent, sequence) < 0.75 * deviation(coherent, None)
    without_zz = chip("fake_brisbane", zz=False)
    assert deviation(without_zz, sequence) > deviation(without_zz, None)


def test_detuning_and_zz_have_their_analytic_phases():
    """A Ramsey experiment on a chip whose only fault is the one under test."""
    facts = snapshot("fake_torino")
    flawless = {"t1": 1e9, "t2": 1e9, "zero_as_one": 0, "one_as_zero": 0, "readout_time": 0}
    facts = facts | {
        "qubits": [flawless] * len(facts["qubits"]),
        "gates": [[name, on, 0, time] for name, on, _, time in facts["gates"]],
        "zz": [[a, b, 20e3] for a, b, _ in facts["zz"]],
    }
    circuit = QuantumCircuit(2)
    circuit.ry(ParameterVector("x", 1)[0], 1)
    circuit.h(0)
    circuit.barrier()
    circuit.delay(1000, [0, 1])
    request, seconds = Request(Bloch(circuit), np.array([[np.pi]])), 1000 * facts["timing"]["dt"]
    calibration = Calibration("flawless", facts)
    x, _, y, *_ = SimulatedDevice(Chip(name="fake").bare(), calibration).run([request])[0][0, 0]
    assert np.arctan2(y, x) == pytest.approx(2 * np.pi * 20e3 * seconds, rel=0.02)
    x = SimulatedDevice(Chip(name="fake", zz=False, detuning_khz=40), calibration).run([request])[
        0
    ][0, 0, 0]
    assert x == pytest.approx(np.exp(-((2 * np.pi * 40e3 * seconds) ** 2) / 2), abs=0.015)


def test_a_bell_pair_loses_no_shot_wherever_it_is_laid_out():
    bell, turn = QuantumCircuit(2), QuantumCircuit(2)
    bell.ry(ParameterVector("x", 1)[0], 0)
    bell.cx(0, 1)
    turn.rz(ParameterVector("w", 1)[0], 0)
    request = Request(
        Readout(bell, [turn], ClassIndicators("modulo", 4), 2),
        np.array([[np.pi / 2]]),
        np.zeros((1, 1)),
    )
    backend = chip(noise_scale=0)
    assert best_qubits(backend.calibration, 2) != (0, 1)
    np.testing.assert_allclose(backend.run([request])[0][0, 0], [0.5, 0, 0, 0.5], atol=1e-12)


def test_the_amplitude_kernel_is_a_quarter_also_from_sampled_circuits():
    encoding = encodings.build(ENCODING.single("amplitude"), 4)
    left, right = encoding.values([[1, 0, 0, 0]]), encoding.values([[1, 1, 1, 1]])
    for method in ("swap", "inverse"):
        request = Request(Overlap(encoding.circuit, None, method), left, right)
        assert exact(request).item() == pytest.approx(0.25)
        sampled = replace(request, shots=100_000, rng=np.random.default_rng(0))
        assert chip(noise_scale=0).run([sampled])[0].item() == pytest.approx(0.25, abs=0.015)


@pytest.mark.parametrize("sequence", SEQUENCES[1:])
def test_pulses_change_neither_the_unitary_nor_the_duration(sequence):
    experiment, calibration = overlap().question.experiments[0], chip("fake_brisbane").calibration
    plain, padded = (schedule(experiment, calibration, one) for one in (None, sequence))
    assert plain.pulses == 0 < padded.pulses
    assert padded.seconds == pytest.approx(plain.seconds)
    assert Operator(plain.circuit.assign_parameters(range(10))).equiv(
        Operator(padded.circuit.assign_parameters(range(10)))
    )


@pytest.mark.parametrize(
    "name", ["fake_manila", "fake_almaden", "fake_cairo", "fake_kyoto", "fake_miami"]
)
def test_old_and_odd_snapshots_work_or_say_why_not(name):
    request = overlap(sequence="XX")
    if name == "fake_kyoto":
        with pytest.raises(ValueError, match="working, connected qubits"):
            chip(name).run([request])
    else:
        assert 1e-3 < abs(chip(name).run([request])[0] - exact(request)).mean() < 0.4


def test_mitigation_wraps_any_backend_and_the_innermost_is_called_once(monkeypatch):
    device = textbook("readout", 0.2)
    calls = []
    execute = SimulatedDevice.execute
    monkeypatch.setattr(
        SimulatedDevice, "execute", lambda self, batch: calls.append(1) or execute(self, batch)
    )
    request = overlap()
    backends = [device, ReadoutMitigation(device), ReadoutMitigation(Sampled(device, 10**9))]
    raw, mitigated, sampled = execute_together([(backend, request) for backend in backends])
    assert calls == [1]
    np.testing.assert_allclose(raw.values, 0.6 * exact(request), atol=1e-12)
    np.testing.assert_allclose(mitigated.values, exact(request), atol=1e-12)
    assert 0 < abs(sampled.values - exact(request)).max() < 1e-3


@pytest.mark.parametrize("width", [2, 3, 4, 5])
@pytest.mark.parametrize("name", ["fake_guadalupe", "fake_torino"])
def test_the_layout_is_the_best_of_all_connected_sets(name, width):
    """Both chips' shortest cycles are longer than these sets, so each set has one tree of links."""
    calibration = chip(name).calibration
    qubits, links = layout.expected_errors(calibration)
    graph = rustworkx.PyGraph(multigraph=False)
    graph.extend_from_edge_list([(a, b) for a in links for b in links[a]])

    def error(chosen):
        within = sum(links[a].get(b, 0) for a, b in combinations(chosen, 2))
        return within + sum(qubits[qubit] for qubit in chosen)

    least = min(map(error, rustworkx.connected_subgraphs(graph, width)))
    assert error(best_qubits(calibration, width)) == pytest.approx(least)
