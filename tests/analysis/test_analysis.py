import numpy as np
import pytest
from processes import config_file, qenc
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import DensityMatrix, partial_trace
from random_circuits import random_circuit
from scipy.linalg import sqrtm
from sklearn.datasets import load_digits, load_iris
from sklearn.preprocessing import scale

import qenc_cli
from qenc_cli import expressibility, separability, statevectors
from qenc_cli.analysis import geometry
from qenc_cli.engine.measures import bloch_vectors, fidelities


def test_separability_gives_the_published_values():
    iris = separability(*load_iris(return_X_y=True))
    assert (iris.si, iris.hmi, iris.dsi) == pytest.approx((0.96, 75.0955, 0.7418), abs=5e-5)
    x, y = load_digits(return_X_y=True)
    assert separability(scale(x), y).dsi == pytest.approx(0.49336, abs=5e-6)
    assert separability(x, y, samples=100).samples == 100


def test_expressibility_gives_the_published_values():
    assert expressibility(QuantumCircuit(1)) == pytest.approx(np.log(75))
    assert expressibility(QuantumCircuit(4)) == pytest.approx(15 * np.log(75))
    assert expressibility(QuantumCircuit(12), pairs=10) == pytest.approx(4095 * np.log(75))
    circuit, angles = QuantumCircuit(1), ParameterVector("a", 9)
    circuit.h(0)
    circuit.rz(angles[0], 0)
    assert expressibility(circuit, seed=1) == pytest.approx(0.20, abs=0.04)
    circuit.rx(angles[1], 0)
    assert expressibility(circuit, seed=1) == pytest.approx(0.02, abs=0.01)
    for at, angle in enumerate(angles[2:]):
        (circuit.rx if at % 2 else circuit.ry)(angle, 0)
    assert expressibility(circuit, seed=1) == pytest.approx(0.007, abs=0.004)


@pytest.mark.parametrize("rows", [5, 40])
def test_measures_equal_their_definitions(rows):
    rng, circuit = np.random.default_rng(0), random_circuit(2, 3, 25)
    x, y = rng.random((rows, circuit.num_parameters)), np.arange(rows) % 2
    states = statevectors(circuit, x)
    purities = [
        partial_trace(state, rest).purity().real
        for state in states
        for rest in ([0, 1], [0, 2], [1, 2])
    ]
    assert geometry.meyer_wallach(bloch_vectors(states)) == pytest.approx(
        2 * (1 - np.mean(purities))
    )
    means = [
        np.mean([DensityMatrix(state).data for state in states[y == label]], axis=0)
        for label in (0, 1)
    ]
    assert geometry.pure_trace_distance(states, y) == pytest.approx(
        np.linalg.norm(means[0] - means[1], "nuc") / 2
    )
    kernel, centring = fidelities(states), np.eye(rows) - 1 / rows
    a, b = (centring @ one @ centring for one in (kernel, np.outer(2 * y - 1, 2 * y - 1)))
    assert geometry.alignment(kernel, np.eye(y.max() + 1)[y]) == pytest.approx(
        np.sum(a * b) / np.linalg.norm(a) / np.linalg.norm(b)
    )
    classical = np.exp(-np.square(x[:, None] - x).sum(axis=2))
    root = sqrtm(kernel + 1e-12 * np.eye(rows)).real
    whole = root @ np.linalg.inv(classical + geometry.RIDGE * np.eye(rows)) @ root
    assert geometry.geometric_difference(kernel, classical) == pytest.approx(
        np.linalg.norm(whole, 2) ** 0.5, rel=1e-5
    )


def test_analyze_explains_and_appears_in_the_report():
    device = {"name": "depolarizing", "p": 0.25, "after": "encoding"}
    config = config_file(
        dataset=["iris", "ad_hoc"], encoding=["basis", "angle", "zz"], device=device
    )
    assert "Trace distance" in qenc("analyze", config).out
    rows = qenc_cli.load("results/study").table("analysis.csv").set_index(["dataset", "encoding"])
    np.testing.assert_allclose(rows.noisy_trace_distance, 0.75 * rows.trace_distance, atol=1e-8)
    iris = rows.loc["iris"]
    assert set(iris.samples) == {105}
    # Uniform bits agree once in 16 pairs; free angles would spread the fidelities out.
    haar = 1 - (74 / 75) ** 15, 75.0**-15
    assert iris.expressibility["basis"] == pytest.approx(
        15 / 16 * np.log(15 / 16 / haar[0]) + np.log(1 / 16 / haar[1]) / 16, rel=0.1
    )
    assert iris.collisions["basis"] > iris.collisions["angle"] == 0
    assert iris.entanglement["angle"] < 1e-9 < iris.entanglement["zz"]
    assert iris.shots_to_resolve["basis"] == 1
    assert (iris.entanglement_advice["zz"], rows.entanglement_advice["ad_hoc", "zz"]) == (
        "none",
        "linear",
    )
    assert rows.alignment["ad_hoc"].idxmax() == "zz"
    assert "advised entanglement" in qenc("report").out
