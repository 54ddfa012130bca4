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
    """Three indexes of how well classes lie apart. For each, higher means easier to separate.

    Attributes:
        si: The separability index: the share of rows whose nearest neighbour has their label.
        hmi: The hypothesis margin index. A row's margin is half of its distance to the nearest row
            of another class minus that to the nearest of its own. This is the sum over the rows.
        dsi: The distance-based separability index, from 0 to 1. It says how much the distances
            within a class differ from the distances to other classes.
        hmi_per_row: `hmi` divided by `samples`.
        samples: How many rows were used.
    """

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
    """Measure how well the classes lie apart, by Euclidean distance and with no model.

    Args:
        X: Real features of shape (rows, features). They are not scaled here.
        y: Labels of shape (rows,), with at least two rows of each class.
        samples: The most rows to use. Larger data is cut to a stratified sample.
        seed: Seeds that sample.

    Returns:
        A `Separability`, with the indexes `si`, `hmi`, `hmi_per_row` and `dsi`.

    Example:
        >>> from qenc_cli import separability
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
