"""Scores of predictions, for any leading axes at once.

They equal scikit-learn's and SciPy's, whose checks take longer than a whole epoch here.
"""

from collections.abc import Callable, Sequence

import numpy as np

from qenc_cli.arrays import Array, Arrays, class_by_class

_TINY = np.finfo(float).eps


def balanced_accuracy(y: Array, predicted: Array) -> Array:
    counts = np.bincount(y)
    return ((predicted == y) / counts[y]).sum(axis=-1) / np.count_nonzero(counts)


def r2(y: Array, predicted: Array) -> Array:
    """Where all labels are equal it has no value, and is 0."""
    errors = ((predicted - y) ** 2).mean(axis=-1)
    return 1 - errors / y.var() if np.ptp(y) else 0 * errors


def of_numbers(y: Array, predicted: Array) -> Arrays:
    errors = abs(predicted - y)
    return {
        "r2": r2(y, predicted),
        "rmse": np.sqrt((errors**2).mean(axis=-1)),
        "mae": errors.mean(axis=-1),
    }


def accuracy_error(score: float, rows: int) -> float:
    return (score * (1 - score) / rows) ** 0.5


def r2_error(score: float, rows: int) -> float:
    """The standard error of R², if labels and errors are normal."""
    return 2 * (1 - score) * (max(0, score) / rows) ** 0.5


def first_within_error(
    scores: Sequence[float], rows: int, error: Callable[[float, int], float] = accuracy_error
) -> int:
    """The first within one standard error of the best, which is partly the luckiest."""
    best = max(scores)
    enough = best - error(best, rows)
    return next(position for position, score in enumerate(scores) if score >= enough)


def basic(y: Array, predicted: Array, probabilities: Array) -> Arrays:
    by_class = class_by_class(probabilities)
    logs = by_class.clip(_TINY, 1 - _TINY)
    np.log(logs, out=logs)
    is_label = np.equal.outer(np.arange(len(logs)), y).astype(float)
    return {
        "accuracy": np.count_nonzero(predicted == y, axis=-1) / len(y),
        "loss": -np.einsum("c...r,cr->...", logs, is_label) / len(y),
        "entropy": -np.einsum("c...r,c...r->...", logs, by_class) / len(y),
    }


def _auc(positive: Array, scores: Array) -> float:
    others = np.sort(scores[~positive])
    of_positives = np.sort(scores[positive])
    beaten = np.searchsorted(others, of_positives, "left") + np.searchsorted(
        others, of_positives, "right"
    )
    return float(beaten.mean() / 2 / len(others))


def full(y: Array, predicted: Array, probabilities: Array) -> dict[str, float | None]:
    """F1 and ROC-AUC are means over the classes, each against the rest."""
    classes = probabilities.shape[1]
    actual, called = (np.bincount(labels, minlength=classes) for labels in (y, predicted))
    hits = np.bincount(y[predicted == y], minlength=classes)
    seen = actual + called > 0
    # Rounded, so that rows with the same state tie.
    ranked = probabilities.round(12)
    areas = [
        _auc(y == label, ranked[:, label]) for label in range(classes) if 0 < actual[label] < len(y)
    ]
    return {
        **{name: float(value) for name, value in basic(y, predicted, probabilities).items()},
        "balanced_accuracy": float(balanced_accuracy(y, predicted)),
        "macro_f1": float(np.mean(2 * hits[seen] / (actual + called)[seen])),
        "roc_auc": float(np.mean(areas)) if areas else None,
    }
