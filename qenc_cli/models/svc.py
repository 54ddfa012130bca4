"""scikit-learn's SVM, kept as plain arrays: storing one then needs no pickle."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, pairwise
from math import isqrt
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.calibration import _TemperatureScaling
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import _libsvm

from qenc_cli.arrays import Array, Arrays

# Of the training rows. It is nearer a tenth for easy data, and all of them for noise.
SUPPORT_SHARE = 0.6
_CALIBRATION_FOLDS = 3
# libsvm may never settle on a kernel that is nearly constant.
_MOST_ITERATIONS = 5_000_000
# Up to here a column of duals for each pair of classes is small, and the quickest to apply.
_FEW_CLASSES = 16
_BLOCK_NUMBERS = 1 << 22


def fit_seconds(n_train: int, classes: int) -> float:
    """Roughly, on one core. Calibration decides each row once."""
    return 2e-3 + n_train**2 * 3e-8 + n_train * seconds_a_decision(n_train, classes)


def seconds_a_decision(n_support: int, classes: int) -> float:
    return n_support * (2e-9 + classes * 1e-10) + classes**2 * 1e-8


def positive_semidefinite(matrix: Array) -> Array:
    """The nearest such matrix to a measured kernel."""
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
    root = vectors * np.sqrt(values.clip(0))
    return root @ root.T


def fit(
    data: Array,
    y: Array,
    sample_weight: Array,
    c: float,
    calibrate: bool,
    gamma: float | None = None,
) -> Arrays:
    """`data` is a Gram matrix or, with `gamma`, the rows of an RBF kernel.

    The result has the array `unconverged` if libsvm was stopped at its cap.
    """
    machine = _solve(data, y, sample_weight, c, gamma)
    folds = min(_CALIBRATION_FOLDS, np.bincount(y).min())
    if not calibrate or folds < 2:
        return machine | {"sharpness": np.array(1.0)}
    scores = np.empty((len(y), y.max() + 1))
    for kept, left_out in _calibration_folds(y.astype(np.int64).tobytes(), folds):
        inner = data[kept] if gamma else data[np.ix_(kept, kept)]
        part = _solve(inner, y[kept], sample_weight[kept], c, gamma)
        del inner
        support = kept[part["support"]]
        for block in _blocks(len(left_out), len(support)):
            rows = left_out[block]
            if gamma:
                kernel = rbf_kernel(data[rows], data[support], gamma)
            else:
                kernel = data[np.ix_(rows, support)]
            scores[rows] = _left_out_scores(part, kernel)
    # One temperature, so the likeliest class is always the decision function's. This class and
    # `_libsvm` are scikit-learn's internals, so pyproject.toml bounds its version.
    calibrator = _TemperatureScaling().fit(scores, y, sample_weight)
    return machine | {"sharpness": np.array(float(calibrator.beta_))}


@lru_cache(64)
def _calibration_folds(labels: bytes, count: int) -> list[tuple[Array, Array]]:
    """Kept, since every encoding has the same labels."""
    y = np.frombuffer(labels, np.int64)
    return list(StratifiedKFold(count).split(y, y))


def _left_out_scores(machine: Arrays, kernel: Array) -> Array:
    if len(machine["intercepts"]) > 1:
        return _scores(machine, kernel)
    # Summed in libsvm's order, since a last bit here moves the temperature's ninth digit.
    margins = (kernel * machine["duals"].T).cumsum(axis=1)[:, -1:] + machine["intercepts"]
    return np.hstack([margins, -margins])


def _solve(data: Array, y: Array, sample_weight: Array, c: float, gamma: float | None) -> Arrays:
    """Tuning makes thousands of small fits, in which SVC's checks cost more than the solver."""
    kernel: dict[str, Any] = {"kernel": "precomputed"}
    if gamma:
        kernel = {"kernel": "rbf", "gamma": gamma, "cache_size": 200}
    _libsvm.set_verbosity_wrap(0)
    support, _, n_support, duals, intercepts, _, _, is_stopped, _ = _libsvm.fit(
        np.ascontiguousarray(data, float),
        y.astype(float),
        sample_weight=np.ascontiguousarray(sample_weight, float),
        C=c,
        max_iter=_MOST_ITERATIONS,
        **kernel,
    )
    machine = {"support": support, "intercepts": intercepts}
    if is_stopped:
        machine["unconverged"] = np.array(True)
    if len(n_support) > _FEW_CLASSES:
        # As libsvm has them: support vectors by class, with a column for each of the other classes.
        return machine | {"duals": duals.T.copy(), "n_support": n_support}
    owner = y[support]
    pairs = combinations(range(len(n_support)), 2)
    columns = [(owner == a) * duals[b - 1] + (owner == b) * duals[a] for a, b in pairs]
    return machine | {"duals": np.transpose(columns)}


def decide(machine: Arrays, kernel: Array) -> tuple[Array, Array]:
    """SVC's one-against-rest decision and probabilities, from the kernel with the support rows."""
    scores = _scores(machine, kernel)
    return scores, softmax(machine["sharpness"] * scores, axis=1)


def _blocks(rows: int, numbers_a_row: int) -> Iterator[slice]:
    step = max(1, _BLOCK_NUMBERS // numbers_a_row)
    return (slice(start, start + step) for start in range(0, rows, step))


def _scores(machine: Arrays, kernel: Array) -> Array:
    pairs = len(machine["intercepts"])
    if pairs == 1:
        margins = _margins(machine, kernel)
        return np.hstack([margins, -margins])
    classes = isqrt(2 * pairs) + 1
    votes = np.zeros((len(kernel), classes))
    confidence = np.zeros_like(votes)
    ends = np.cumsum(range(classes - 1, 1, -1))
    for rows in _blocks(len(kernel), pairs):
        by_class = np.split(_margins(machine, kernel[rows]), ends, axis=1)
        for first, margins in enumerate(by_class):
            votes[rows, first] += (margins >= 0).sum(axis=1)
            votes[rows, first + 1 :] += margins < 0
            confidence[rows, first] += margins.sum(axis=1)
            confidence[rows, first + 1 :] -= margins
    return votes + confidence / (3 * (abs(confidence) + 1))


def _margins(machine: Arrays, kernel: Array) -> Array:
    """(rows, pairs of classes), in favour of the first of each pair."""
    duals = machine["duals"]
    if "n_support" not in machine:
        return kernel @ duals + machine["intercepts"]
    spans = pairwise(np.r_[0, np.cumsum(machine["n_support"])])
    sums = np.hstack([kernel[:, start:stop] @ duals[start:stop] for start, stop in spans])
    others = duals.shape[1]
    first, second = np.triu_indices(others + 1, 1)
    margins = sums.take(first * others + second - 1, axis=1)
    margins += sums.take(second * others + first, axis=1)
    return margins + machine["intercepts"]
