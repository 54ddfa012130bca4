"""Wide questions: each structured path against the dense engine, and against Aer."""

from dataclasses import replace

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2, z_feature_map, zz_feature_map
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error
from random_circuits import local_circuit

from qenc_cli import InputError
from qenc_cli.config.scenarios import Chip, Textbook
from qenc_cli.engine.structured import chain, pauli_chain
from qenc_cli.engine.structured.trajectories import Trajectories
from qenc_cli.execution import solvers, statevector, structured, wide_noise
from qenc_cli.execution.backends import simulated
from qenc_cli.execution.backends.base import Sampled
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.execution.backends.simulated import SimulatedDevice, Variant
from qenc_cli.execution.calibration import Calibration, snapshot
from qenc_cli.execution.copies import Copies
from qenc_cli.execution.ibm import answers
from qenc_cli.execution.mitigation import DynamicalDecoupling, invert_readout
from qenc_cli.execution.noise import unrolled
from qenc_cli.execution.observables import (
    AllZero,
    ClassIndicators,
    Observables,
    PauliZ,
    bits_of,
    table,
)
from qenc_cli.execution.questions import Bloch, Overlap, Readout, Request
from qenc_cli.execution.resources import on_chip


def chip(name="fake_torino", **options):
    return SimulatedDevice(Chip(name=name, **options), Calibration(name, snapshot(name)))


def textbook(name, p, **options):
    return SimulatedDevice(Textbook(name=name, p=p, **options), None)


QUESTIONS = {
    "kernel": lambda data, trained: Overlap(data, None, "inverse"),
    "overlap": lambda data, trained: Overlap(data, trained, "inverse"),
    "parity": lambda data, trained: Readout(
        data, [trained], ClassIndicators("parity", 2), data.num_qubits
    ),
    "first qubit": lambda data, trained: Readout(
        data, [trained, trained], ClassIndicators("parity", 2), 1
    ),
    "modulo": lambda data, trained: Readout(
        data, [trained], ClassIndicators("modulo", 3), data.num_qubits
    ),
    "bloch": lambda data, trained: Bloch(data),
    "mixed": lambda data, trained: Overlap(data, None, "swap", mixed=True),
}


def request_for(kind, seed, qubits, rows=3, **options):
    rng = np.random.default_rng(seed)
    data = local_circuit(seed, qubits, qubits - 1 - seed % 2)
    trained = local_circuit(seed + 100, qubits, qubits // 2, ParameterVector("w", 3))
    right = np.empty((1, 0)) if kind == "bloch" else rng.random((2, 3))
    return Request(QUESTIONS[kind](data, trained), rng.random((rows, 3)), right, **options)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", list(QUESTIONS)[:-1])
def test_ideal_answers_and_gradients_equal_the_dense_ones(kind, seed, monkeypatch):
    # With the first seed, even small parts are chains.
    monkeypatch.setattr(chain, "MAX_QUBITS", 24 * seed)
    request = request_for(kind, seed, 6)
    pair = [
        each.SOLVERS[type(request.question)](request.question) for each in (structured, statevector)
    ]
    np.testing.assert_allclose(*(solver.answer(request) for solver in pair), atol=1e-12)
    if kind in ("kernel", "bloch"):
        return
    rows = np.array([[0, 1, 2], [2, 2, 1]])
    results = []
    for solver in pair:
        states = solver.encoded(request.left)[rows]
        hits, backward = solver.forward(request.right, request.left[rows], rows % 2, states)
        results.append(np.hstack([hits, backward(rows + 0.5)]))
    assert abs(results[1][:, 3:]).max() > 1e-4
    np.testing.assert_allclose(*results, atol=1e-11)


@pytest.mark.parametrize(
    "observables",
    [AllZero(), PauliZ(), ClassIndicators("parity", 2), ClassIndicators("modulo", 5)],
    ids=["all zero", "Z", "parity", "modulo"],
)
def test_products_equal_the_table_of_outcomes(observables):
    bits = bits_of(np.arange(16), 4)
    confusions = [np.array([[1 - p, 2 * p], [p, 1 - 2 * p]]) for p in (0.01, 0.1, 0.05, 0.2)]
    expected = invert_readout(table(observables, 4), confusions)
    for products in (observables.products(4), Observables.products(observables, 4)):
        np.testing.assert_allclose(products.values(bits), table(observables, 4), atol=1e-12)
        corrected = products.corrected(invert_readout, confusions)
        np.testing.assert_allclose(corrected.values(bits), expected, atol=1e-12)


def answer_by(simulator, backend, request, monkeypatch):
    """The answer of one wide simulator, to a request that density matrices can check."""

    def refuse(circuit):
        raise chain.Unstructured

    with monkeypatch.context() as patch:
        patch.setattr(simulated, "NARROW_NOISY_QUBITS", 0)
        patch.setattr(simulated, "MAX_NOISY_QUBITS", 0)
        patch.setattr(wide_noise, "MAX_NOISY_QUBITS", 0)
        for name, kind in (("sweep", "Sweep"), ("chain", "PauliChain")):
            if name != simulator:
                patch.setattr(wide_noise, kind, refuse)
        answer = backend.execute([request])[0]
    assert answer.provenance["simulator"] == simulator
    return answer.values, answer.provenance["simulation_error"]


NOISES = {
    "Torino": lambda: (chip(), {"correction": invert_readout}),
    "ZZ and DD": lambda: (chip("fake_brisbane"), {"sequence": "XY4"}),
    "detuned": lambda: (chip("fake_boston", detuning_khz=80, draws=2), {}),
    "damping": lambda: (textbook("amplitude_damping", 0.02), {}),
    "global": lambda: (textbook("depolarizing", 0.2, after="encoding"), {}),
}
PATHS = [
    *(("sweep", kind) for kind in ("kernel", "first qubit", "modulo", "bloch")),
    *(("chain", kind) for kind in ("kernel", "overlap", "mixed")),
]


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("simulator", "kind"), PATHS)
def test_noisy_answers_equal_density_matrices(simulator, kind, noise, monkeypatch):
    backend, options = NOISES[noise]()
    request = request_for(kind, list(NOISES).index(noise), 5, **options)
    values, error = answer_by(simulator, backend, request, monkeypatch)
    assert error < 1e-4
    np.testing.assert_allclose(values, backend.run([request])[0], rtol=0, atol=error + 1e-11)


def test_the_bound_holds_when_much_is_truncated(monkeypatch):
    monkeypatch.setattr(pauli_chain, "TOLERANCES", [0.3])
    monkeypatch.setattr(pauli_chain, "MOST_ERROR", 1)
    rows = np.random.default_rng(0).random((3, 6)) / 4
    question = Overlap(zz_feature_map(6, entanglement="pairwise"), None, "inverse")
    request, backend = Request(question, rows, rows), chip(noise_scale=3)
    values, error = answer_by("chain", backend, request, monkeypatch)
    assert 1e-6 < abs(values - replace(backend, engine="aer").run([request])[0]).max() < error < 1


@pytest.mark.parametrize(
    ("kind", "noise"), [("kernel", "Torino"), ("modulo", "damping"), ("bloch", "ZZ and DD")]
)
def test_trajectories_approach_density_matrices(kind, noise, monkeypatch):
    monkeypatch.setattr(wide_noise.trajectories, "TRAJECTORIES", 4000)
    backend, options = NOISES[noise]()
    request = request_for(kind, 2, 4, rows=1, **options)
    values, error = answer_by(Trajectories.name, backend, request, monkeypatch)
    exact = backend.run([request])[0]
    assert abs(values - exact).max() < 1.5 * error < abs(IDEAL.run([request])[0] - exact).max()


@pytest.mark.parametrize("correction", [None, invert_readout], ids=["raw", "mitigated"])
@pytest.mark.parametrize("kind", ["kernel", "parity", "bloch"])
def test_wide_shots_have_the_spread_of_narrow_ones(kind, correction, monkeypatch):
    request = request_for(
        kind, 0, 3, shots=200, correction=correction, rng=np.random.default_rng(0)
    )
    request = replace(request, left=request.left[:1].repeat(1500, axis=0))
    backend = textbook("readout", 0.15)
    wide, narrow = answer_by("sweep", backend, request, monkeypatch)[0], backend.run([request])[0]
    np.testing.assert_allclose(wide.mean(axis=0), narrow.mean(axis=0), atol=0.015)
    np.testing.assert_allclose(wide.std(axis=0), narrow.std(axis=0), rtol=0.12)


def test_a_wide_noisy_kernel_equals_aers_sampled_matrix_product_states():
    circuit = zz_feature_map(26, reps=1, entanglement="pairwise")
    rows = 0.02 * np.random.default_rng(0).random((2, 26))
    request = Request(Overlap(circuit, None, "inverse"), rows[:1], rows[1:])
    both = unrolled(
        circuit.assign_parameters(rows[0]).compose(circuit.assign_parameters(rows[1]).inverse())
    )
    both.measure_all()
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(0.003, 1), ["h", "p"])
    model.add_all_qubit_quantum_error(depolarizing_error(0.003, 2), ["cx"])
    aer = AerSimulator(method="matrix_product_state", noise_model=model, max_parallel_threads=1)
    sampled = aer.run(both, shots=600, seed_simulator=0).result().get_counts()["0" * 26] / 600
    ours = textbook("depolarizing", 0.003).run([request])[0].item()
    assert abs(ours - sampled) < 0.06 < IDEAL.run([request])[0].item() - ours - 0.1


@pytest.mark.parametrize("kind", ["kernel", "bloch"])
def test_a_wide_chain_on_a_silent_chip_is_ideal_and_needs_no_swap(kind):
    question = QUESTIONS[kind](zz_feature_map(40, reps=1, entanglement="linear"), None)
    rows = 0.05 * np.random.default_rng(0).random((2, 40))
    request = Request(question, rows, rows if kind == "kernel" else np.empty((1, 0)))
    backend = chip(noise_scale=0)
    np.testing.assert_allclose(backend.run([request])[0], IDEAL.run([request])[0], atol=1e-8)
    gates = on_chip(question.experiments[0], backend.calibration, None)[
        "transpiled_two_qubit_gates"
    ]
    assert gates == 39 * (4 if kind == "kernel" else 2)


def test_a_product_state_on_200_qubits_has_its_analytic_kernel():
    circuit = QuantumCircuit(200)
    for qubit, angle in enumerate(ParameterVector("x", 200)):
        circuit.ry(angle, qubit)
    rows = np.random.default_rng(0).random((4, 200)) / 3
    request = Request(Overlap(circuit, None, "inverse"), rows, rows, symmetric=True)
    expected = (np.cos((rows[:, None] - rows) / 2) ** 2).prod(axis=2)
    np.testing.assert_allclose(IDEAL.run([request])[0][..., 0], expected, atol=1e-12)
    sampled = Sampled(IDEAL, 1000).run([replace(request, rng=np.random.default_rng(0))])[0]
    assert 0 < abs(sampled[..., 0] - expected).max() < 0.06


@pytest.mark.parametrize(
    ("qubits", "entanglement", "is_structured"),
    [(14, "linear", False), (20, "linear", True), (20, "full", False)],
)
def test_the_cheaper_ideal_solver_is_chosen(qubits, entanglement, is_structured):
    question = Overlap(zz_feature_map(qubits, entanglement=entanglement), None, "inverse")
    assert isinstance(solvers.solver(question), structured.StructuredSolver) == is_structured


@pytest.mark.parametrize("backend", [IDEAL, textbook("bit_flip", 0.01)], ids=["ideal", "noisy"])
@pytest.mark.parametrize("kind", ["kernel", "bloch"])
def test_a_wide_dense_circuit_is_refused_with_advice_that_works(kind, backend):
    with pytest.raises(InputError, match=r"entanglement: .*pairwise"):
        backend.require_fits(QUESTIONS[kind](zz_feature_map(26), None))
    backend.require_fits(QUESTIONS[kind](zz_feature_map(26, 1, entanglement="pairwise"), None))


def test_whether_a_circuit_fits_allows_for_its_dd():
    ansatz = efficient_su2(24, entanglement="linear", reps=3)
    question = Readout(z_feature_map(24), [ansatz], ClassIndicators("parity", 2), 24)
    backend = Sampled(chip("fake_boston"), 100)
    backend.require_fits(question)
    with pytest.raises(InputError, match="too entangled"):
        DynamicalDecoupling(backend, "XY4").require_fits(question)


def test_a_dense_noisy_circuit_takes_density_matrices_then_trajectories():
    backend = textbook("depolarizing", 0.001)
    for qubits, expected in ((12, None), (13, {"trajectories"})):
        question = Overlap(zz_feature_map(qubits), None, "inverse")
        wide = backend._wide(question, question.experiments[0], Variant())
        assert (wide and wide.simulators) == expected


def test_every_copy_of_a_wide_chain_lies_on_a_line():
    question = Bloch(zz_feature_map(24, reps=1, entanglement="pairwise"))
    request = Request(question, np.random.default_rng(0).random((2, 24)))
    (answer,) = Copies(chip("fake_fez"), 2).execute([request])
    assert answer.provenance["copy_spread"] > 0.001
    assert abs(answer.values - IDEAL.run([request])[0]).mean() < 0.04


def test_wide_hardware_counts_are_corrected_with_no_table_of_outcomes():
    question = Bloch(z_feature_map(70))
    request = Request(question, np.zeros((1, 70)), correction=invert_readout)
    readout = [[[0.9, 0.1], [0.1, 0.9]]] * 70
    values = answers._observed(request, question.experiments[0], [1 << 69], readout)
    np.testing.assert_allclose(values[:, 0], [1.25] * 69 + [-1.25])


def test_a_chain_survives_an_svd_that_does_not_converge(monkeypatch):
    def fail(*_, **__):
        raise np.linalg.LinAlgError

    backend, request = textbook("bit_flip", 0.01), request_for("kernel", 0, 4)
    monkeypatch.setattr(np.linalg, "svd", fail)
    values, error = answer_by("chain", backend, request, monkeypatch)
    assert abs(values - backend.run([request])[0]).max() < error + 1e-11
