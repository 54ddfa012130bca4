"""Scores on common entries and their covariance, clustered by group and by seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.statistics.results import Design, RowResults
from qenc_cli.statistics.weights import Weights, weigh

# Totals are copied this many at a time, which bounds the memory.
_BLOCK = 1 << 13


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


class _Totals(NamedTuple):
    """One side's mean, and its weighted residuals added up by seed, by group and by both."""

    mean: float
    by_seed: Array
    by_group: Array
    by_cell: Array


# Each question of a verdict needs the totals of the same sides, mostly on all of their entries.
_whole_totals: WeakKeyDictionary[RowResults, tuple[object, _Totals]] = WeakKeyDictionary()


def _totals(terms: Array, weights: Weights, fixed_test: bool) -> _Totals:
    stratum_means = np.bincount(weights.stratum, terms) / np.bincount(weights.stratum)
    residuals = (terms - stratum_means[weights.stratum]) * weights.weight
    by_seed = np.bincount(weights.seed, residuals)
    residuals *= weights.unshrinking
    # Seeds that score different rows differ by those rows too, which is counted already.
    by_cell = np.zeros(1) if fixed_test else np.bincount(weights.cell, residuals)
    return _Totals(stratum_means.mean(), by_seed, np.bincount(weights.group, residuals), by_cell)


def _totals_of(side: RowResults, index: Array, weights: Weights, fixed_test: bool) -> _Totals:
    if not side.is_whole(index):
        return _totals(side.terms(index), weights, fixed_test)
    if side not in _whole_totals or _whole_totals[side][0] != (weights, fixed_test):
        _whole_totals[side] = (weights, fixed_test), _totals(side.terms(index), weights, fixed_test)
    return _whole_totals[side][1]


def _gram(totals: Sequence[Array]) -> Array:
    """The covariance of the sides' sums, if the entries of different totals are unrelated."""
    gram = np.zeros((len(totals), len(totals)))
    for start in range(0, len(totals[0]), _BLOCK):
        block = np.array([side[start : start + _BLOCK] for side in totals])
        gram += block @ block.T
    return gram


def moments(sides: Sequence[RowResults], indices: Sequence[Array], design: Design) -> Moments:
    """Each side's score on its entries in `indices`, which all name the same (seed, row) pairs."""
    aligned = list(zip(sides, indices, strict=True))
    weights = weigh(*min(aligned, key=lambda pair: pair[0].any_seed), design.balanced)
    totals = [_totals_of(side, index, weights, design.fixed_test) for side, index in aligned]
    means, by_seeds, by_groups, by_cells = zip(*totals, strict=True)
    by_seed = _gram(by_seeds) * weights.seeds / max(1, weights.seeds - 1)
    # Where rows also train, row i sways row j's result as j sways i's. That covariance cannot be
    # seen in the results, but between pairs of rows it is at most the variance that can.
    inflation = 1.0 if design.fixed_test else 2.0
    return Moments(
        mean=np.array(means),
        row_covariance=inflation * _gram(by_groups),
        seed_covariance=by_seed - _gram(by_cells),
        inflation=inflation,
        weights=weights,
    )
