"""Scores on common entries and their covariance, clustered by group and by seed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.statistics.results import Design, RowResults
from qenc_cli.statistics.weights import Weights, renumbered, weigh

# Residuals are formed about this many at a time, which bounds the memory.
_CHUNK = 2**21


@dataclass(frozen=True, eq=False)
class Moments:
    """`mean` has shape (sides,), and both covariances (sides, sides).

    `row_covariance` comes from the choice of rows, and is already multiplied by `inflation`.
    `seed_covariance` is what the seeds add. It is a difference of two estimates, so a variance
    taken from it may be negative, and then counts as 0.
    """

    mean: Array
    row_covariance: Array
    seed_covariance: Array
    inflation: float
    weights: Weights

    @property
    def seed_variance(self) -> Array:
        return self.seed_covariance.diagonal().clip(min=0)

    def freedom(self, row_variance: Array, seed_variance: Array) -> Array:
        """Welch and Satterthwaite's degrees of freedom for the sum of the two variances."""
        row_term = row_variance**2 / self.weights.freedom
        seed_term = seed_variance**2 / max(1, self.weights.seeds - 1)
        freedom = (row_variance + seed_variance) ** 2 / (row_term + seed_term)
        return np.minimum(freedom, self.weights.freedom)


def _sums(codes: Array, values: Array, size: int = 0) -> Array:
    """Add up each side's `values` by their code: from (sides, entries) to (sides, size)."""
    return np.array([np.bincount(codes, side, size) for side in values])


def _gram(codes: Array, residuals: Array) -> Array:
    """The covariance of the sums of `residuals`, if entries with different codes are unrelated."""
    totals = _sums(codes - codes.min(), residuals)
    return totals @ totals.T


def _parts(group: Array, sides: int) -> list[Array | slice]:
    """The entries in parts that keep each group whole."""
    chunks = 1 + len(group) * sides // _CHUNK
    if chunks == 1:
        return [slice(None)]
    chunk_of = group * chunks // (group.max() + 1)
    return [np.flatnonzero(chunk_of == chunk) for chunk in np.unique(chunk_of)]


def moments(sides: Sequence[RowResults], indices: Sequence[Array], design: Design) -> Moments:
    """Each side's score on its entries in `indices`, which all name the same (seed, row) pairs."""
    aligned = list(zip(sides, indices, strict=True))
    weights = weigh(*min(aligned, key=lambda pair: pair[0].any_seed), design.balanced)
    sizes = np.bincount(weights.stratum)
    terms = [side.terms(index) for side, index in aligned]
    totals = [np.bincount(weights.stratum, side) for side in terms]
    stratum_means = np.array(totals) / sizes
    # A heavy group pulls the mean towards itself, and so hides part of its residual.
    unshrink = 1 / np.sqrt((1 - weights.leverage).clip(min=1e-9))

    by_group = np.zeros((len(sides), len(sides)))
    by_cell = np.zeros_like(by_group)
    seed_totals = np.zeros((len(sides), weights.seeds))
    for part in _parts(weights.group, len(sides)):
        residuals = np.array([side[part] for side in terms], float)
        residuals -= stratum_means.take(weights.stratum[part], axis=1)
        residuals *= weights.weight[part]
        seed_totals += _sums(weights.seed[part], residuals, weights.seeds)
        residuals *= unshrink[part]
        by_group += _gram(weights.group[part], residuals)
        # Seeds that score different rows differ by those rows too, which is counted already.
        if not design.fixed_test:
            cell = renumbered(weights.group[part] * weights.seeds + weights.seed[part])
            by_cell += _gram(cell, residuals)

    by_seed = seed_totals @ seed_totals.T * weights.seeds / max(1, weights.seeds - 1)
    # Where rows also train, row i sways row j's result as j sways i's. That covariance cannot be
    # seen in the results, but between pairs of rows it is at most the variance that can.
    inflation = 1.0 if design.fixed_test else 2.0
    return Moments(
        mean=stratum_means.mean(axis=1),
        row_covariance=inflation * by_group,
        seed_covariance=by_seed - by_cell,
        inflation=inflation,
        weights=weights,
    )
