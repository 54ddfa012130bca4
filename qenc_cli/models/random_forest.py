"""A random forest."""

from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from qenc_cli.arrays import Array, Arrays
from qenc_cli.config.models import RandomForest
from qenc_cli.models import trees
from qenc_cli.models.base import SECONDS_A_CALL, Decision
from qenc_cli.models.heads import as_decision
from qenc_cli.models.on_features import Examples, OnFeatures, by_votes

_SECONDS_A_ROW = 2e-6


class Forest(OnFeatures[RandomForest]):
    estimator = RandomForestClassifier

    def learn(self, settings: RandomForest, examples: Examples) -> Arrays:
        forest = self.estimator(settings.trees, random_state=examples.seed)
        return trees.as_arrays(
            forest.fit(examples.X, examples.y, examples.sample_weight).estimators_
        )

    def decide(self, fit: Arrays, X: Array) -> Decision:
        return by_votes(trees.leaf_values(fit, X).sum(axis=1))

    def row_bytes(self, fit: Arrays) -> int:
        return 256 * len(fit["roots"])

    def fit_seconds(self, n_train: int, n_sets: int) -> float:
        growing = self.settings.trees * (SECONDS_A_CALL + n_train * _SECONDS_A_ROW)
        return super().fit_seconds(n_train, n_sets) + growing


class RegressionForest(Forest):
    estimator = RandomForestRegressor

    def decide(self, fit: Arrays, X: Array) -> Decision:
        return as_decision(trees.leaf_values(fit, X).mean(axis=1))


build = Forest
build_regressor = RegressionForest
