"""The baseline that always guesses the commonest class, or the mean."""

import numpy as np

from qenc_cli.arrays import Array, Arrays
from qenc_cli.config.models import ModelSettings
from qenc_cli.models.base import Decision
from qenc_cli.models.heads import as_decision
from qenc_cli.models.on_features import Examples, OnFeatures


class Majority(OnFeatures[ModelSettings]):
    def learn(self, settings: ModelSettings, examples: Examples) -> Arrays:
        return {"shares": np.bincount(examples.y) / len(examples.y)}

    def decide(self, fit: Arrays, X: Array) -> Decision:
        always = np.eye(len(fit["shares"]))[fit["shares"].argmax()]
        return np.tile(always, (len(X), 1)), np.tile(fit["shares"], (len(X), 1))


class Mean(OnFeatures[ModelSettings]):
    def learn(self, settings: ModelSettings, examples: Examples) -> Arrays:
        return {"mean": np.array([examples.y.mean()])}

    def decide(self, fit: Arrays, X: Array) -> Decision:
        return as_decision(np.tile(fit["mean"], (len(X), 1)))


build = Majority
build_regressor = Mean
