"""Circuits as wide as a chip, against Aer's matrix product states. Every answer is checked."""

from itertools import pairwise

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import Pauli
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error

from benchmarks.timing import best, header, once, race
from qenc_cli import FidelityKernel
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.execution.noise import unrolled
from qenc_cli.execution.questions import Bloch, Request

RNG = np.random.default_rng(0)
SHOTS = 1000
TIMED_PAIRS = 3


def features(rows, qubits):
    """Close together, so that the kernel is not zero and a wrong answer would show."""
    return RNG.random(qubits) + 0.02 * RNG.random((rows, qubits))


def for_aer(circuit):
    """The same ZZ map with RZZ gates, which Aer applies in one step and not in three."""
    x = circuit.parameters
    pairs = list(pairwise(range(circuit.num_qubits)))
    fast = QuantumCircuit(circuit.num_qubits)
    for _ in range(2):
        for qubit, angle in enumerate(x):
            fast.h(qubit)
            fast.p(2 * angle, qubit)
        for a, b in pairs[::2] + pairs[1::2]:
            fast.rzz(2 * (np.pi - x[a]) * (np.pi - x[b]), a, b)
    return fast


def by_aer(circuit, x):
    simulator = AerSimulator(method="matrix_product_state", max_parallel_experiments=0)
    binds = dict(zip(circuit.parameters, x.T, strict=True))
    result = simulator.run(circuit, parameter_binds=[binds], shots=1).result()
    return [result.data(row) for row in range(len(x))]


def aer_tensors(circuit, x):
    """For each site, (rows, left bond, 2, right bond), padded to a bond of 4."""
    tensors = np.zeros((circuit.num_qubits, len(x), 4, 2, 4), complex)
    for row, data in enumerate(by_aer(circuit, x)):
        sites, weights = data["matrix_product_state"]
        for site, (matrices, weight) in enumerate(zip(sites, [*weights, [1.0]], strict=True)):
            tensor = (np.stack(matrices, axis=1) * weight)[:4, :, :4]
            tensors[site, row, : len(tensor), :, : tensor.shape[2]] = tensor
    return tensors


def numpy_kernel(tensors):
    """The lower triangle, a row against all earlier ones at a time."""
    rows = tensors.shape[1]
    kernel = np.zeros((rows, rows))
    for row in range(rows):
        environment = np.zeros((row + 1, 4, 4), complex)
        environment[:, 0, 0] = 1
        for site in tensors:
            halfway = environment.reshape(-1, 4) @ site[row].reshape(4, 8).conj()
            kets = site[: row + 1].reshape(-1, 8, 4)
            environment = kets.swapaxes(1, 2) @ halfway.reshape(-1, 8, 4)
        kernel[row, : row + 1] = abs(environment[:, 0, 0]) ** 2
    return kernel


def fidelity_kernel(rows=1000, qubits=60):
    circuit = zz_feature_map(qubits, entanglement="pairwise")
    x = features(rows, qubits)
    saving = for_aer(circuit)
    saving.save_matrix_product_state()
    theirs = []
    peer = once(lambda: theirs.append(numpy_kernel(aer_tensors(saving, x))))
    kernel = FidelityKernel(feature_map=circuit)
    assert np.allclose(np.tril(kernel.evaluate(x)), theirs[0], atol=1e-6)
    name = f"Fidelity kernel, {rows:,} rows, {qubits} qubits"
    race(name, best(lambda: kernel.evaluate(x)), {"Aer's MPS + NumPy": peer}, "3×")


def pauli_features(rows=1000, qubits=60):
    circuit = zz_feature_map(qubits, entanglement="pairwise")
    request = Request(Bloch(circuit), features(rows, qubits))
    saving = for_aer(circuit)
    labels = [f"{axis}{qubit}" for axis in "XYZ" for qubit in range(qubits)]
    for label in labels:
        saving.save_expectation_value(Pauli(label[0]), [int(label[1:])], label=label)
    theirs = [list(map(data.get, labels)) for data in by_aer(saving, request.left)]
    assert np.allclose(IDEAL.run([request])[0][:, 0], theirs, atol=1e-6)
    peers = {"Aer's MPS": once(lambda: by_aer(saving, request.left))}
    name = f"Pauli features, {rows:,} rows, {qubits} qubits"
    race(name, best(lambda: IDEAL.run([request])), peers, "20×")


def noisy_kernel(rows=100, qubits=30, p=0.003):
    """Aer's time is scaled up from a few pairs. qenc is also timed with a chip's whole noise."""
    circuit = zz_feature_map(qubits, reps=1, entanglement="pairwise")
    left, right = np.split(features(2 * rows, qubits), 2)
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(p, 1), ["h", "p"])
    model.add_all_qubit_quantum_error(depolarizing_error(p, 2), ["cx"])
    simulator = AerSimulator(method="matrix_product_state", noise_model=model)
    circuits = []
    for a, b in zip(left[:TIMED_PAIRS], right, strict=False):
        both = unrolled(
            circuit.assign_parameters(a).compose(circuit.assign_parameters(b).inverse())
        )
        circuits.append(both.measure_all(inplace=False))
    results = []
    peer = once(lambda: results.append(simulator.run(circuits, shots=SHOTS).result()))
    sampled = [counts.get("0" * qubits, 0) / SHOTS for counts in results[0].get_counts()]
    channel = {"name": "depolarizing", "p": p}
    exact = FidelityKernel(feature_map=circuit, device=channel).evaluate(left, right).diagonal()
    assert np.allclose(exact[:TIMED_PAIRS], sampled, atol=2.5 / SHOTS**0.5)
    peers = {"Aer's MPS": peer / TIMED_PAIRS * rows**2}
    for name, device in (
        (f"Noisy kernel, {rows} × {rows}, {qubits} qubits, one repetition", channel),
        ("… with Torino's noise in qenc", "fake_torino"),
    ):
        kernel = FidelityKernel(feature_map=circuit, device=device, shots=SHOTS)
        race(name, best(lambda kernel=kernel: kernel.evaluate(left, right)), peers, "1,000×")


def main():
    header("Work", "qenc", "Fastest peer", "Ratio", "Target")
    fidelity_kernel()
    pauli_features()
    noisy_kernel()
