import numpy as np
from qiskit_machine_learning.optimizers import SPSA
from qiskit_machine_learning.utils import algorithm_globals
from sklearn.neural_network._stochastic_optimizers import AdamOptimizer

from qenc_cli.models.optimizers import Adam, Spsa

START = np.array([0.3, -1.2, 2.0, 0.7])
SHARES = np.ones((1, 1))


class Bowl:
    def __call__(self, weights, *batch):
        return (np.sin(weights) ** 2 + weights**2).sum(axis=-1)

    def gradient(self, weights, *batch):
        return np.sin(2 * weights) + 2 * weights


def test_adam_takes_scikit_learns_steps():
    ours = Adam(Bowl(), 0.05, [None])
    weights = START[None]
    expected = [START.copy()]
    reference = AdamOptimizer(expected, learning_rate_init=0.05)
    for _ in range(40):
        weights = ours.step(weights, None, SHARES, 1)
        reference.update_params(expected, [Bowl().gradient(expected[0])])
        np.testing.assert_allclose(weights[0], expected[0], atol=1e-5)


def test_spsa_takes_qiskits_steps():
    ours = Spsa(Bowl(), 0.05, [np.random.default_rng(1)])
    weights = START[None]
    expected = START
    seeds = np.random.default_rng(1)
    for step in range(10):
        weights = ours.step(weights, None, SHARES, 1)
        algorithm_globals.random_seed = int(seeds.integers(1, 2**31))
        rate = 0.05 / (1 + step / 100) ** 0.602
        reference = SPSA(maxiter=1, learning_rate=rate, perturbation=0.2 / (1 + step) ** 0.101)
        expected = reference.minimize(Bowl(), expected).x
        np.testing.assert_allclose(weights[0], expected, atol=1e-13)
