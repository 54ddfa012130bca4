"""scikit-learn's SVM, kept as plain arrays: storing one then needs no pickle."""

from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC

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
    machine = SVC(
        C=c, max_iter=_MOST_ITERATIONS, random_state=0, **(kernel or {"kernel": "precomputed"})
    )
    folds = min(_CALIBRATION_FOLDS, np.bincount(y).min())
    sharpness = 1.0
    with config_context(assume_finite=True, skip_parameter_validation=True):
        if calibrate and folds > 1:
            # One temperature, so the likeliest class is always the decision function's.
            whole = CalibratedClassifierCV(machine, method="temperature", cv=folds, ensemble=False)
            # These attributes are scikit-learn's internals, so pyproject.toml bounds its version.
            calibrated = whole.fit(data, y, sample_weight=sample_weight).calibrated_classifiers_[0]
            machine = calibrated.estimator
            sharpness = float(calibrated.calibrators[0].beta_)
        else:
            machine.fit(data, y, sample_weight=sample_weight)
    owner = y[machine.support_]
    duels = list(combinations(range(len(machine.classes_)), 2))
    # scikit-learn turns the signs round when there are only two classes.
    sign = -1 if len(duels) == 1 else 1
    duals = machine.dual_coef_
    columns = [(owner == a) * duals[b - 1] + (owner == b) * duals[a] for a, b in duels]
    unconverged: Arrays = {"unconverged": np.array(True)} if machine.fit_status_ else {}
    return unconverged | {
        "support": machine.support_,
        "duals": sign * np.transpose(columns),
        "intercepts": sign * machine.intercept_,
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
