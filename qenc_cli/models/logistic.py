"""Logistic regression, or for numbers ridge regression."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge

from qenc_cli.arrays import Array, Arrays
from qenc_cli.config.models import Logistic
from qenc_cli.models.base import SECONDS_A_CALL, Decision
from qenc_cli.models.heads import as_decision
from qenc_cli.models.on_features import Examples, OnFeatures

_MOST_ITERATIONS = 500
# As scikit-learn's `LogisticRegression` sets them.
_LBFGS = {"maxls": 50, "gtol": 1e-4, "ftol": 64 * np.finfo(float).eps}
# Newton's method is not slowed by unscaled features, but factors a matrix of weights by weights.
_MOST_WEIGHTS_FOR_NEWTON = 2000
# Ten times scikit-learn's tolerance.
_MOST_GRADIENT = 1e-3
# For each training row, over all iterations.
_SECONDS_A_WEIGHT = 5e-8


class _Loss:
    """scikit-learn's objective, whose own evaluation spends most of a small fit on checks.

    Weights are (classes, features + 1). Of two classes, the first has none.
    """

    def __init__(self, X: Array, y: Array, sample_weight: Array) -> None:
        self._X = X
        self._is_label = np.equal.outer(np.arange(y.max() + 1), y)
        self._penalty = 1 / sample_weight.sum()
        self._shares = sample_weight * self._penalty
        self.shape = (1 if y.max() == 1 else y.max() + 1, X.shape[1] + 1)

    def __call__(self, flat: Array) -> tuple[float, Array]:
        """The loss and its gradient."""
        weights = flat.reshape(self.shape)
        slopes = weights[:, :-1]
        scores = np.zeros(self._is_label.shape)
        scores[-len(weights) :] = slopes @ self._X.T + weights[:, -1:]
        scores -= scores.max(axis=0)
        odds = np.exp(scores)
        total = odds.sum(axis=0)
        losses = np.log(total) - (scores * self._is_label).sum(axis=0)
        errors = ((odds / total - self._is_label) * self._shares)[-len(weights) :]
        gradient = np.column_stack([errors @ self._X + self._penalty * slopes, errors.sum(axis=1)])
        return losses @ self._shares + self._penalty * (slopes**2).sum() / 2, gradient.ravel()

    def is_least_at(self, weights: Array) -> bool:
        """A solver may give up early. Each slope is judged by the size of its feature."""
        sizes = np.append(abs(self._X).max(axis=0).clip(1), 1)
        return bool(abs(self(weights)[1].reshape(self.shape) / sizes).max() <= _MOST_GRADIENT)


class LogisticModel(OnFeatures[Logistic]):
    def learn(self, settings: Logistic, examples: Examples) -> Arrays:
        X, y, *_ = examples
        # C multiplies the loss, as weights do; scikit-learn is retiring the argument of that name.
        sample_weight = settings.C * examples.sample_weight
        loss = _Loss(X, y, sample_weight)
        options = _LBFGS | {"maxiter": _MOST_ITERATIONS}
        start = np.zeros(loss.shape).ravel()
        result = minimize(loss, start, method="L-BFGS-B", jac=True, options=options)
        weights = result.x.reshape(loss.shape)
        converged = result.nit < _MOST_ITERATIONS and loss.is_least_at(weights)
        if not converged:
            model = _patient_solver(X.shape[1] * (y.max() + 1)).fit(X, y, sample_weight)
            weights = np.column_stack([model.coef_, model.intercept_])
            converged = model.n_iter_.max() < model.max_iter and loss.is_least_at(weights)
        fit = {"weights": np.vstack([0 * weights, weights]) if len(weights) == 1 else weights}
        return fit if converged else fit | {"unconverged": np.array(True)}

    def decide(self, fit: Arrays, X: Array) -> Decision:
        scores = X @ fit["weights"][:, :-1].T + fit["weights"][:, -1]
        return scores, softmax(scores, axis=1)

    def fit_seconds(self, n_train: int, n_sets: int) -> float:
        return super().fit_seconds(n_train, n_sets) + SECONDS_A_CALL

    def seconds_a_feature(self, rows: int, n_train: int) -> float:
        return n_train * self.task.n_outputs * _SECONDS_A_WEIGHT


def _patient_solver(n_weights: int) -> LogisticRegression:
    if n_weights <= _MOST_WEIGHTS_FOR_NEWTON:
        return LogisticRegression(solver="newton-cholesky", max_iter=_MOST_ITERATIONS)
    return LogisticRegression(max_iter=10 * _MOST_ITERATIONS)


class RidgeModel(OnFeatures[Logistic]):
    def learn(self, settings: Logistic, examples: Examples) -> Arrays:
        model = Ridge(alpha=1 / settings.C).fit(examples.X, examples.y)
        return {"weights": np.r_[model.coef_, model.intercept_][None]}

    def decide(self, fit: Arrays, X: Array) -> Decision:
        return as_decision(X @ fit["weights"][:, :-1].T + fit["weights"][:, -1])


build = LogisticModel
build_regressor = RidgeModel
