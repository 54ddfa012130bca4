import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

from qenc_cli import FidelityKernel, encodings
from qenc_cli.analysis.spectrum import spectrum
from qenc_cli.analysis.trainability import gradient_variance, kernel_spectrum
from qenc_cli.config.encodings import ENCODING

ROWS = np.array([[0.3, 0.6]])
ENDS = np.array([[0.0, 0.0], [1.0, 1.0]])


@pytest.mark.parametrize(
    ("entry", "lines"),
    [
        # The kernel of RY(θ) is cos²(θ/2) = ½ + ½·cos θ, and qubits multiply.
        ("angle", {0: 1 / 2, 0.5: 1 / 2}),
        ({"name": "angle", "scale": 3}, {0: 1 / 2, 1.5: 1 / 2}),
        ({"name": "z", "reps": 1}, {0: 1 / 2, 1 / np.pi: 1 / 2}),
        ({"name": "chebyshev", "degree": 2}, {0: 1 / 4, 0.5: 3 / 8, 1: 1 / 4, 1.5: 1 / 8}),
    ],
    ids=["angle", "scaled", "z", "chebyshev"],
)
def test_spectra_have_their_analytic_lines(entry, lines):
    frequencies, power = spectrum(encodings.build(ENCODING.single(entry), 2), {}, ROWS, ENDS)
    for frequency, share in lines.items():
        near = abs(frequencies - frequency) < 0.15
        np.testing.assert_allclose(power[:, near].sum(axis=1), share, atol=1e-4)


@pytest.mark.parametrize("name", ["basis", "amplitude"])
def test_features_that_set_no_angle_have_no_spectrum(name):
    encoding = encodings.build(ENCODING.single(name), 4)
    assert np.isnan(spectrum(encoding, {}, np.tile(ROWS, 2), ENDS)[1]).all()


def test_the_kernel_of_a_full_circle_has_its_analytic_moments_and_eigenvalues():
    x = (np.arange(400) / 400)[:, None]
    kernel = FidelityKernel(feature_map={"name": "angle", "scale": 2}).evaluate(x)
    mean, variance, eigenvalues = kernel_spectrum(kernel)
    assert (mean, variance) == pytest.approx((1 / 2, 1 / 8), abs=2e-3)
    np.testing.assert_allclose(eigenvalues[:4], [1 / 2, 1 / 4, 1 / 4, 0], atol=1e-12)


@pytest.mark.parametrize("angle", [np.pi, 1.0, 0.0], ids=["opposite", "near", "equal"])
def test_the_gradients_variance_follows_the_distance_between_the_classes(angle):
    ansatz = QuantumCircuit(1)
    ansatz.ry(Parameter("w"), 0)
    states = np.array([[1, 0], [np.cos(angle / 2), np.sin(angle / 2)]], complex)
    variance = gradient_variance(states, np.arange(2), ansatz, np.random.default_rng(0), 20_000)
    # The derivative of cos w − cos(w + angle) has the mean square 1 − cos(angle).
    assert variance == pytest.approx(1 - np.cos(angle), rel=0.02)
