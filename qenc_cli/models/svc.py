"""scikit-learn's SVM, kept as plain arrays: storing one then needs no pickle."""

from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC, _libsvm

from qenc_cli.arrays import Array, Arrays

SECONDS_A_PAIR = 2e-8
_CALIBRATION_FOLDS = 3
# libsvm may never settle on a kernel that is nearly constant.
_MOST_ITERATIONS = 5_000_000


def positive_semidefinite(matrix: Array) -> Array:
    """The nearest such matrix to a measured kernel."""
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
    root = vectors * np.sqrt(values.clip(0))
    return root @ root.T


def fit(
    data: Array, y: Array, sample_weight: Array, c: float, calibrate: bool, **kernel: Any
) -> Arrays:
    """`data` is a Gram matrix, unless `kernel` has other arguments for SVC.

    The result has the array `unconverged` if libsvm was stopped at its cap.
    """
    options = {"C": c, "max_iter": _MOST_ITERATIONS, **(kernel or {"kernel": "precomputed"})}
    folds = min(_CALIBRATION_FOLDS, np.bincount(y).min())
    sharpness = 1.0
    # Both branches use scikit-learn's internals, so pyproject.toml bounds its version.
    if calibrate and folds > 1:
        # One temperature, so the likeliest class is always the decision function's.
        whole = CalibratedClassifierCV(
            SVC(random_state=0, **options), method="temperature", cv=folds, ensemble=False
        )
        with config_context(assume_finite=True, skip_parameter_validation=True):
            calibrated = whole.fit(data, y, sample_weight=sample_weight).calibrated_classifiers_[0]
        machine = calibrated.estimator
        sharpness = float(calibrated.calibrators[0].beta_)
        support = machine.support_
        duals = machine._dual_coef_
        intercepts = machine._intercept_
        is_stopped = machine.fit_status_
    else:
        # Tuning makes thousands of small fits, in which SVC's checks cost more than the solver.
        _libsvm.set_verbosity_wrap(0)
        support, _, _, duals, intercepts, _, _, is_stopped, _ = _libsvm.fit(
            np.ascontiguousarray(data, float),
            y.astype(float),
            sample_weight=np.ascontiguousarray(sample_weight, float),
            **options,
        )
    owner = y[support]
    duels = list(combinations(range(len(duals) + 1), 2))
    columns = [(owner == a) * duals[b - 1] + (owner == b) * duals[a] for a, b in duels]
    unconverged: Arrays = {"unconverged": np.array(True)} if is_stopped else {}
    return unconverged | {
        "support": support,
        "duals": np.transpose(columns),
        "intercepts": intercepts,
        "duels": np.array(duels),
        "sharpness": np.array(sharpness),
    }


def decide(machine: Arrays, kernel: Array) -> tuple[Array, Array]:
    """SVC's one-against-rest decision and probabilities, from the kernel with the support rows."""
    margins = kernel @ machine["duals"] + machine["intercepts"]
    if margins.shape[1] == 1:
        scores = np.hstack([margins, -margins])
    else:
        first, second = np.eye(machine["duels"].max() + 1)[machine["duels"].T]
        votes = (margins >= 0) @ first + (margins < 0) @ second
        confidence = margins @ (first - second)
        scores = votes + confidence / (3 * (abs(confidence) + 1))
    return scores, softmax(machine["sharpness"] * scores, axis=1)
