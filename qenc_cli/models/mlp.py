"""A neural network with one hidden layer."""

import numpy as np
from scipy.special import softmax
from sklearn.neural_network import MLPClassifier, MLPRegressor

from qenc_cli.arrays import Array, Arrays
from qenc_cli.config.models import Mlp
from qenc_cli.models.base import Decision
from qenc_cli.models.heads import as_decision
from qenc_cli.models.on_features import Examples, OnFeatures

_HIDDEN = 64
# Stopping here regularises too, as it does in any network's training.
_ITERATIONS = 200
_SECONDS_A_ROW = 3e-4


class Network(OnFeatures[Mlp]):
    estimator = MLPClassifier

    def learn(self, settings: Mlp, examples: Examples) -> Arrays:
        mean = examples.X.mean(axis=0)
        # One spread for all, so that components keep their proportions.
        spread = float(np.sqrt(examples.X.var(axis=0).mean())) or 1.0
        model = self.estimator(
            hidden_layer_sizes=(_HIDDEN,),
            solver="lbfgs",
            alpha=1 / settings.C,
            max_iter=_ITERATIONS,
            random_state=examples.seed,
        )
        model.fit((examples.X - mean) / spread, examples.y, examples.sample_weight)
        hidden = model.coefs_[0] / spread
        return {
            "hidden": hidden,
            "hidden_bias": model.intercepts_[0] - mean @ hidden,
            "output": model.coefs_[1],
            "output_bias": model.intercepts_[1],
        }

    def decide(self, fit: Arrays, X: Array) -> Decision:
        scores = _outputs(fit, X)
        # Two classes share one output.
        scores = np.hstack([0 * scores, scores]) if scores.shape[1] == 1 else scores
        return scores, softmax(scores, axis=1)

    def row_bytes(self, fit: Arrays) -> int:
        return 16 * _HIDDEN

    def fit_seconds(self, n_train: int, n_sets: int) -> float:
        return n_train * _SECONDS_A_ROW


class RegressionNetwork(Network):
    estimator = MLPRegressor

    def decide(self, fit: Arrays, X: Array) -> Decision:
        return as_decision(_outputs(fit, X))


def _outputs(fit: Arrays, X: Array) -> Array:
    hidden = (X @ fit["hidden"] + fit["hidden_bias"]).clip(0)
    return hidden @ fit["output"] + fit["output_bias"]


build = Network
build_regressor = RegressionNetwork
