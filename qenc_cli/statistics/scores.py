"""One score with its 95% interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, sqrt

import numpy as np
from scipy.special import stdtrit

from qenc_cli.statistics.moments import Moments, moments
from qenc_cli.statistics.results import LEVEL, Design, RowResults, by_layout

_WIDEST_LOG = 20


@dataclass(frozen=True)
class Score:
    """`effective_rows` independent right-or-wrong answers would be as precise as the `rows` are."""

    mean: float
    effective_rows: float
    freedom: float
    rows: int
    seeds: int

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which stays within [0, 1] and has a width at a perfect score."""
        pull = float(stdtrit(self.freedom, 1 - LEVEL / 2)) ** 2 / self.effective_rows
        centre = (self.mean + pull / 2) / (1 + pull)
        reach = sqrt(pull * self.mean * (1 - self.mean) + pull**2 / 4) / (1 + pull)
        return max(0.0, min(self.mean, centre - reach)), min(1.0, max(self.mean, centre + reach))


@dataclass(frozen=True)
class RSquared(Score):
    """Here `effective_rows` is the inverse variance of log(1 − R²)."""

    @property
    def interval(self) -> tuple[float, float]:
        """Symmetric in log(1 − R²), since a mean of squares errs by a factor. It stays under 1."""
        reach = float(stdtrit(self.freedom, 1 - LEVEL / 2)) / sqrt(self.effective_rows)
        factor = exp(min(reach, _WIDEST_LOG))
        return 1 - (1 - self.mean) * factor, 1 - (1 - self.mean) / factor


def _r_squared(joint: Moments, side: int, results: RowResults) -> Score:
    weights = joint.weights
    mean = min(1.0, float(joint.mean[side]))
    unexplained = max(1 - mean, 1e-12)
    residuals = results.terms(np.arange(len(results.row))) - mean
    squares = np.bincount(weights.group, weights.weight * residuals) ** 2
    # A sample from a heavy tail mostly lacks its worst rows. So the worst that was seen counts
    # once more, and a variance that rests on a few rows has few degrees of freedom.
    unseen = max(squares.max(), (weights.step * unexplained) ** 2)
    row_variance = joint.row_covariance[side, side] + joint.inflation * unseen
    seed_variance = joint.seed_variance[side]
    freedom = float(joint.freedom(row_variance, seed_variance))
    if squares.any():
        freedom = min(freedom, 2 / float(((squares / squares.sum()) ** 2).sum()))
    precision = float(unexplained**2 / (row_variance + seed_variance))
    return RSquared(mean, precision, freedom, weights.rows, weights.seeds)


def _score(joint: Moments, side: int) -> Score:
    weights = joint.weights
    mean = float(joint.mean[side])
    bernoulli = max(mean * (1 - mean), 1e-12)
    # No sample shows an error below one row's worth. Near a perfect score, the least that is
    # believed is what groups that are each all right or all wrong would give.
    least = joint.inflation * min(weights.step**2, bernoulli / weights.effective_groups)
    row_variance = np.maximum(joint.row_covariance[side, side], least)
    seed_variance = joint.seed_variance[side]
    return Score(
        mean=mean,
        effective_rows=float(bernoulli / (row_variance + seed_variance)),
        freedom=float(joint.freedom(row_variance, seed_variance)),
        rows=weights.rows,
        seeds=weights.seeds,
    )


def scores(field: Sequence[RowResults], design: Design) -> list[Score]:
    """The score of each, on all of its entries."""
    by_position = {}
    for positions in by_layout(field):
        sides = [field[position] for position in positions]
        joint = moments(sides, [np.arange(len(sides[0].row))] * len(sides), design)
        for side, position in enumerate(positions):
            results = sides[side]
            by_position[position] = (
                _r_squared(joint, side, results) if results.squared_errors else _score(joint, side)
            )
    return [by_position[position] for position in range(len(field))]


def score(results: RowResults, design: Design) -> Score:
    """The accuracy, the balanced accuracy or R², over all entries."""
    return scores([results], design)[0]
