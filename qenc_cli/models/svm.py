"""A support vector machine with an RBF kernel, or for numbers ridge regression with that kernel."""

import numpy as np

from qenc_cli.arrays import Array, Arrays, stream
from qenc_cli.config.models import Qsvm, Svm
from qenc_cli.execution.backends.base import Backend
from qenc_cli.execution.solvers import MULTIPLY_ADD
from qenc_cli.models import ridge, svc
from qenc_cli.models.base import Decision
from qenc_cli.models.on_features import Examples, OnFeatures, squared_distances

# Up to here a Gram matrix from BLAS is quicker than libsvm's own kernel, and small enough.
_MOST_FOR_GRAM = 4000
_LANDMARKS = 1000
_SECONDS_AN_ENTRY = 8e-9


def rbf_width(X: Array) -> float:
    """scikit-learn's `gamma="scale"`."""
    return float(1 / (X.shape[1] * X.var())) if X.var() > 1e-20 else 1.0


def rbf_kernel(a: Array, b: Array, gamma: float | Array) -> Array:
    exponents = squared_distances(a, b)
    exponents *= -gamma
    return np.exp(exponents, out=exponents)


class RbfSvm(OnFeatures[Svm | Qsvm]):
    def learn(self, settings: Svm | Qsvm, examples: Examples) -> Arrays:
        X = examples.X
        gamma = settings.gamma * rbf_width(X)
        rest = (examples.y, examples.sample_weight, settings.C, examples.calibrate)
        if len(X) <= _MOST_FOR_GRAM:
            machine = svc.fit(rbf_kernel(X, X, gamma), *rest)
        else:
            machine = svc.fit(X, *rest, gamma)
        return machine | {"vectors": X[machine["support"]], "gamma": np.array(gamma)}

    def decide(self, fit: Arrays, X: Array) -> Decision:
        return svc.decide(fit, rbf_kernel(X, fit["vectors"], fit["gamma"]))

    def fit_seconds(self, n_train: int, n_sets: int) -> float:
        return super().fit_seconds(n_train, n_sets) + svc.fit_seconds(n_train, self.task.n_outputs)

    def predict_seconds(self, rows: int, n_train: int, backend: Backend) -> float:
        support = round(svc.SUPPORT_SHARE * n_train)
        a_row = support * _SECONDS_AN_ENTRY + svc.seconds_a_decision(support, self.task.n_outputs)
        return super().predict_seconds(rows, n_train, backend) + rows * a_row

    def seconds_a_feature(self, rows: int, n_train: int) -> float:
        """libsvm computes its kernel without BLAS, and again for each fold of the calibration."""
        slowness = 1 if n_train <= _MOST_FOR_GRAM else 10
        return n_train * (slowness * n_train + svc.SUPPORT_SHARE * rows) * MULTIPLY_ADD

    def numbers_held(self, rows: int, n_train: int, n_answers: int) -> float:
        kernel = 2 * min(n_train, _MOST_FOR_GRAM) ** 2
        return kernel + super().numbers_held(rows, n_train, n_answers)


class RbfRidge(RbfSvm):
    def learn(self, settings: Svm | Qsvm, examples: Examples) -> Arrays:
        X = examples.X
        gamma = settings.gamma * rbf_width(X)
        if len(X) <= _MOST_FOR_GRAM:
            machine = ridge.fit(rbf_kernel(X, X, gamma), examples.y, settings.C)
        else:
            support = stream(0, "landmarks").choice(len(X), _LANDMARKS, replace=False)
            kernel = rbf_kernel(X, X[support], gamma)
            machine = ridge.fit_on_landmarks(kernel, support, examples.y, settings.C)
        return machine | {"vectors": X[machine["support"]], "gamma": np.array(gamma)}

    def decide(self, fit: Arrays, X: Array) -> Decision:
        return ridge.decide(fit, rbf_kernel(X, fit["vectors"], fit["gamma"]))


build = RbfSvm
build_regressor = RbfRidge
