"""Three indexes of how well the classes of a data set lie apart."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist, squareform

from qenc_cli.arrays import Array, stream
from qenc_cli.datasets.splits import subsample
from qenc_cli.engine.program import real_array
from qenc_cli.errors import InputError

MAX_SAMPLES = 2000


@dataclass(frozen=True)
class Separability:
    """`hmi` is a sum over the `samples` rows that were used."""

    si: float
    hmi: float
    dsi: float
    hmi_per_row: float
    samples: int


def nearest_agrees(distances: Array, y: Array) -> Array:
    """For each row, the share of its nearest neighbours that have its label."""
    apart = distances + np.diag(np.full(len(y), np.inf))
    nearest = apart <= apart.min(axis=1, keepdims=True) + 1e-12
    return (nearest & (y[:, None] == y)).sum(axis=1) / nearest.sum(axis=1)


def _kolmogorov_smirnov(a: Array, b: Array) -> float:
    # SciPy's test would also work out a p-value, which takes longer than the statistic.
    a = np.sort(a)
    b = np.sort(b)
    gaps = [
        abs(
            np.searchsorted(a, points, "right") / len(a)
            - np.searchsorted(b, points, "right") / len(b)
        ).max()
        for points in (a, b)
    ]
    return float(max(gaps))


def separability(
    X: ArrayLike, y: ArrayLike, samples: int = MAX_SAMPLES, seed: int = 0
) -> Separability:
    """SI, HMI and DSI by Euclidean distance; past `samples` rows, of a stratified sample.

    Args:
        X: Real features of shape (rows, features).
        y: Labels of shape (rows,), with at least two rows of each class.
        samples: The most rows to use.
        seed: Picks the sample.

    Example:
        >>> separability([[0], [1], [8], [9]], ["a", "a", "b", "b"]).si
        1.0
    """
    x = real_array(X, "`X`")
    labels = np.unique(np.ravel(y), return_inverse=True)[1]
    if x.ndim != 2 or len(x) != len(labels) or not np.isfinite(x).all():
        raise InputError(
            f"`X` must be a finite matrix with a row for each of the {len(labels)} labels."
        )
    if len(counts := np.bincount(labels)) < 2 or counts.min() < 2:
        raise InputError("`y` must have at least two classes, and two rows of each.")
    rows = subsample(labels, max(samples, 2 * len(counts)), stream(seed, "pairwise"), least=2)
    labels = labels[rows]
    distances = squareform(pdist(x[rows]))
    same = labels[:, None] == labels
    hits = np.where(same & ~np.eye(len(rows), dtype=bool), distances, np.inf).min(axis=1)
    margin = float((np.where(same, np.inf, distances).min(axis=1) - hits).sum() / 2)
    gaps = [
        _kolmogorov_smirnov(
            squareform(distances[inside][:, inside]), distances[inside][:, ~inside].ravel()
        )
        for inside in labels == np.arange(len(counts))[:, None]
    ]
    index = float(nearest_agrees(distances, labels).mean())
    return Separability(index, margin, float(np.mean(gaps)), margin / len(rows), len(rows))
