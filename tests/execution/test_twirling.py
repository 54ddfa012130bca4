from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from flawless import flawless_chip
from hardware_studies import FEW, HARDWARE, run, scores, small
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import CPhaseGate, CZGate, RZGate, RZZGate, XGate
from qiskit.quantum_info import DensityMatrix, Operator, Pauli, SuperOp
from qiskit_aer import noise as aer_noise
from qiskit_ibm_runtime.executor.calculate_twirling_shots import calculate_twirling_shots
from standin_machines import islands

from qenc_cli.config.base import ConfigError
from qenc_cli.config.building import build
from qenc_cli.config.scenarios import Chip, Textbook
from qenc_cli.engine.noisy import NoisyProgram
from qenc_cli.execution.assumed import static_detunings
from qenc_cli.execution.backends.simulated import SimulatedDevice
from qenc_cli.execution.billing import Load
from qenc_cli.execution.mitigation import ReadoutMitigation, Twirling
from qenc_cli.execution.noise import with_chip_noise
from qenc_cli.execution.questions import Bloch, Request
from qenc_cli.execution.scheduling import Scheduled

DT = 4e-9
FRAMES = [Pauli("".join(letters)) for letters in product("IXYZ", repeat=2)]


def over_frames(noisy, ideal):
    """The mean of a noisy two-qubit step between each Pauli and the one that undoes it."""
    steps = [
        SuperOp(Operator(frame)).compose(noisy).compose(ideal.adjoint() & Operator(frame) & ideal)
        for frame in FRAMES
    ]
    return sum(steps[1:], steps[0]) / len(steps)


def on_both(first, second):
    return SuperOp(second).tensor(SuperOp(first))


def tilted(circuit, angle):
    for qubit in range(2):
        circuit.rz(angle + qubit, qubit)
        circuit.sx(qubit)
    return circuit


@pytest.mark.parametrize("pulses", [0, 2], ids=["idle", "decoupled"])
@pytest.mark.parametrize(("t1", "zz"), [(40e-6, 1e-9), (1e9, 50e3)], ids=["relaxation", "zz"])
def test_a_twirled_chip_is_the_mean_over_pauli_frames(pulses, t1, zz):
    """Relaxation and ZZ are twirled apart, which is exact only while one of them is absent."""
    t2 = 0.75 * t1
    error = 0.03
    ticks = 600
    seed = 3
    misread = np.array([[0.98, 0.1], [0.02, 0.9]])
    readout = {"zero_as_one": 0.02, "one_as_zero": 0.1}
    chip = flawless_chip(2, zz=zz, cz_error=error, t1=t1, t2=t2, **readout)
    circuit = tilted(tilted(QuantumCircuit(2), 0.3), 0.9)
    state = DensityMatrix(circuit)
    circuit.cz(0, 1)
    for step in range(pulses + 1):
        if step:
            circuit.x([0, 1])
        circuit.delay(ticks, [0, 1])
    scheduled = Scheduled(tilted(circuit, 0.5), [0, 1], (0, 1), pulses, 0, 0)
    noisy = with_chip_noise(scheduled, chip, Chip(name="fake", coherent=1), twirled_for=seed)
    program = NoisyProgram(noisy.circuit, [0, 1], [])
    nothing = np.empty((1, 0))
    ours = program.expectations(nothing, nothing, np.eye(4), np.empty(0))[0, 0]

    cz = Operator(CZGate())
    too_far = Operator(RZZGate(2 * np.arcsin(np.sqrt(error * 5 / 4))))
    time = ticks * DT
    relaxed = aer_noise.thermal_relaxation_error(t1, t2, time).to_quantumchannel()
    turns = [Operator(RZGate(2 * np.pi * hertz * time)) for hertz in static_detunings(2, seed)]
    delay = (
        on_both(relaxed, relaxed) & on_both(*turns) & Operator(CPhaseGate(2 * np.pi * zz * time))
    )
    window = delay
    for _ in range(pulses):
        window = window & on_both(Operator(XGate()), Operator(XGate())) & delay
    state = state.evolve(over_frames(SuperOp(cz & too_far), cz))
    state = state.evolve(over_frames(window, Operator(np.eye(4))))
    chances = state.evolve(tilted(QuantumCircuit(2), 0.5)).probabilities()
    outcomes = np.arange(4)
    read = [(np.kron(misread, misread) @ chances[outcomes ^ f])[outcomes ^ f] for f in range(4)]
    np.testing.assert_allclose(ours, np.mean(read, axis=0), atol=1e-9)
    plain = with_chip_noise(scheduled, chip, Chip(name="fake", coherent=1))
    program = NoisyProgram(plain.circuit, [0, 1], [], [], plain.shared)
    untwirled = program.expectations(nothing, nothing, np.eye(4), plain.draws(seed)[0])[0, 0]
    assert abs(untwirled - ours).max() > 0.02


def turned(qubits):
    circuit = QuantumCircuit(qubits)
    circuit.ry(Parameter("x"), range(qubits))
    return Request(Bloch(circuit), np.array([[0.7]]))


@pytest.mark.parametrize("qubits", [1, 14], ids=["narrow", "wide"])
def test_twirled_damping_shrinks_the_bloch_vector_and_no_longer_shifts_it(qubits):
    device = SimulatedDevice(Textbook(name="amplitude_damping", p=0.36, after="encoding"), None)
    x, _, z = Twirling(device).run([turned(qubits)])[0].reshape(3, qubits)
    np.testing.assert_allclose(x, 0.8 * np.sin(0.7))
    np.testing.assert_allclose(z, 0.64 * np.cos(0.7))


@pytest.mark.parametrize("qubits", [2, 14], ids=["narrow", "wide"])
def test_twirled_readout_has_no_bias_and_is_mitigated_as_such(qubits):
    chip = flawless_chip(qubits, zero_as_one=0.02, one_as_zero=0.1)
    twirled = Twirling(SimulatedDevice(Chip(name="fake").bare(), chip))
    for backend, kept in ((twirled, 0.88), (ReadoutMitigation(twirled), 1)):
        z = backend.run([turned(qubits)])[0].reshape(3, qubits)[2]
        np.testing.assert_allclose(z, kept * np.cos(0.7), atol=1e-9)


@pytest.mark.parametrize("copies", [1, 3, 25, 40])
@pytest.mark.parametrize("shots", [40, 100, 512, 1000, 10_001])
def test_randomisations_waste_few_executions_and_are_billed_as_the_client_runs_them(shots, copies):
    load = Load(shots, 1.0, copies=copies, is_twirled=True)
    executions, _, randomizations = load.job_kind
    each = executions // randomizations
    assert np.prod(calculate_twirling_shots(executions, randomizations, each)) == load.executions
    assert 0 <= executions - replace(load, is_twirled=False).executions < each
    assert randomizations * copies >= 20


def test_the_sampler_twirls_on_hardware_and_untwirled_counts_stay_valid(ibm):
    keys = {"model": {"name": "quclassi", "overlap": "inverse"}, "shots": 1000}
    few = FEW | {"samples": 2, "copies": 2, "readout_mitigation": True}
    run(ibm, small(scenario=HARDWARE | few, **keys))
    both = [{"name": name, "twirling": [False, True], **few} for name in ("noisy", "hardware")]
    decoupled = {"name": "hardware_dd", "twirling": True, **few}
    run(ibm, small(scenario=[*both, decoupled], **keys))

    plain, *twirled = ibm.jobs
    assert [job.program.items[0].item_type for job in ibm.jobs] == ["circuit", "samplex", "samplex"]
    # Two rows and two classes; each copy's 500 shots become 16 randomisations of 32.
    assert [job.executions for job in ibm.jobs] == [4 * 500, 4 * 512, 4 * 512]
    used = set().union(*islands(plain.circuits[0]))
    for job in twirled:
        [circuit] = job.circuits
        gates = [item for item in circuit.data if item.name not in ("delay", "barrier")]
        assert {circuit.find_bit(qubit).index for gate in gates for qubit in gate.qubits} == used
    rows = scores().set_index(["scenario", "twirling"])
    assert rows.job_ids["hardware", "no"] == plain.id != rows.job_ids["hardware", "yes"]
    assert len(rows) == 5
    assert (rows.deviation < 0.04).all()


def test_twirled_hardware_refuses_a_sequence_that_the_sampler_lacks():
    options = {"twirling": True, "sequence": "staggered"}
    for keys in (
        {"scenario": {"name": "hardware_dd", **options}},
        {"training": {"scenario": "hardware_dd", **options}},
    ):
        with pytest.raises(ConfigError, match="must be XX, XpXm or XY4"):
            build({"dataset": "iris", **keys}, "study", "", None)
