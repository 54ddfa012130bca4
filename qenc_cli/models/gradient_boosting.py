"""Gradient-boosted decision trees."""

import numpy as np
from scipy.special import softmax
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

from qenc_cli.arrays import Array, Arrays
from qenc_cli.config.models import GradientBoosting
from qenc_cli.models import trees
from qenc_cli.models.base import SECONDS_A_CALL, Decision
from qenc_cli.models.heads import as_decision
from qenc_cli.models.on_features import Examples, OnFeatures

_SECONDS_A_ROW = 2e-6


class BoostedTrees(OnFeatures[GradientBoosting]):
    estimator = GradientBoostingClassifier

    def learn(self, settings: GradientBoosting, examples: Examples) -> Arrays:
        model = self.estimator(
            n_estimators=settings.trees,
            init="zero",
            max_features="sqrt",
            random_state=examples.seed,
        )
        rounds = model.fit(examples.X, examples.y, examples.sample_weight).estimators_
        fit = trees.as_arrays(rounds.ravel())
        return fit | {
            "shares": model.learning_rate * fit["shares"],
            "rounds": np.array(len(rounds)),
        }

    def decide(self, fit: Arrays, X: Array) -> Decision:
        scores = trees.leaf_values(fit, X).reshape(len(X), int(fit["rounds"]), -1).sum(axis=1)
        # Two classes share one tree a round.
        scores = np.hstack([0 * scores, scores]) if scores.shape[1] == 1 else scores
        return scores, softmax(scores, axis=1)

    def row_bytes(self, fit: Arrays) -> int:
        return 64 * len(fit["roots"])

    def fit_seconds(self, n_train: int, n_sets: int) -> float:
        a_round = 1 if self.task.n_outputs == 2 else self.task.n_outputs
        return self.settings.trees * a_round * (SECONDS_A_CALL / 2 + n_train * _SECONDS_A_ROW)


class BoostedRegression(BoostedTrees):
    estimator = GradientBoostingRegressor

    def decide(self, fit: Arrays, X: Array) -> Decision:
        return as_decision(trees.leaf_values(fit, X).sum(axis=1))


build = BoostedTrees
build_regressor = BoostedRegression
