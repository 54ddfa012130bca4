"""One score with its 95% interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy.special import stdtrit

from qenc_cli.statistics.moments import Moments, moments
from qenc_cli.statistics.results import LEVEL, Design, RowResults, by_layout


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
            by_position[position] = _score(joint, side)
    return [by_position[position] for position in range(len(field))]


def score(results: RowResults, design: Design) -> Score:
    """The accuracy, or the balanced accuracy, over all entries."""
    return scores([results], design)[0]
