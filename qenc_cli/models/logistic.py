"""Logistic regression, or for numbers ridge regression."""

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge

from qenc_cli.arrays import Array, Arrays
from qenc_cli.config.models import Logistic
from qenc_cli.models.base import SECONDS_A_CALL, Decision
from qenc_cli.models.heads import as_decision
from qenc_cli.models.on_features import Examples, OnFeatures

_MOST_ITERATIONS = 500
# Newton's method is not slowed by unscaled features, but factors a matrix of weights by weights.
_MOST_WEIGHTS_FOR_NEWTON = 2000
# Ten times scikit-learn's tolerance.
_MOST_GRADIENT = 1e-3
# For each training row, over all iterations.
_SECONDS_A_WEIGHT = 5e-8


class LogisticModel(OnFeatures[Logistic]):
    def learn(self, settings: Logistic, examples: Examples) -> Arrays:
        X, y, *_ = examples
        # C multiplies the loss, as weights do; scikit-learn is retiring the argument of that name.
        sample_weight = settings.C * examples.sample_weight
        if X.shape[1] * (y.max() + 1) <= _MOST_WEIGHTS_FOR_NEWTON:
            fallback = LogisticRegression(solver="newton-cholesky", max_iter=_MOST_ITERATIONS)
        else:
            fallback = LogisticRegression(max_iter=10 * _MOST_ITERATIONS)
        for model in (LogisticRegression(max_iter=_MOST_ITERATIONS), fallback):
            model.fit(X, y, sample_weight)
            weights = np.column_stack([model.coef_, model.intercept_])
            fit = {"weights": np.vstack([0 * weights, weights]) if len(weights) == 1 else weights}
            if model.n_iter_.max() < model.max_iter and _is_at_minimum(model, X, y, sample_weight):
                return fit
        return fit | {"unconverged": np.array(True)}

    def decide(self, fit: Arrays, X: Array) -> Decision:
        scores = X @ fit["weights"][:, :-1].T + fit["weights"][:, -1]
        return scores, softmax(scores, axis=1)

    def fit_seconds(self, n_train: int, n_sets: int) -> float:
        return super().fit_seconds(n_train, n_sets) + 3 * SECONDS_A_CALL

    def seconds_a_feature(self, rows: int, n_train: int) -> float:
        return n_train * self.task.n_outputs * _SECONDS_A_WEIGHT


def _is_at_minimum(model: LogisticRegression, X: Array, y: Array, sample_weight: Array) -> bool:
    """A solver may also give up early, which scikit-learn tells only by a warning."""
    errors = model.predict_proba(X) - (y[:, None] == model.classes_)
    errors = sample_weight[:, None] * errors[:, -len(model.coef_) :]
    slopes = (errors.T @ X + model.coef_) / abs(X).max(axis=0).clip(1)
    gradient = np.column_stack([slopes, errors.sum(axis=0)]) / sample_weight.sum()
    return bool(abs(gradient).max() <= _MOST_GRADIENT)


class RidgeModel(OnFeatures[Logistic]):
    def learn(self, settings: Logistic, examples: Examples) -> Arrays:
        model = Ridge(alpha=1 / settings.C).fit(examples.X, examples.y)
        return {"weights": np.r_[model.coef_, model.intercept_][None]}

    def decide(self, fit: Arrays, X: Array) -> Decision:
        return as_decision(X @ fit["weights"][:, :-1].T + fit["weights"][:, -1])


build = LogisticModel
build_regressor = RidgeModel
