"""Paired differences, always on the (seed, row) pairs that both sides have."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from qenc_cli.arrays import Array
from qenc_cli.statistics.moments import Moments, moments
from qenc_cli.statistics.results import LEVEL, Design, RowResults, shared_entries


@dataclass(frozen=True)
class Difference:
    """The score `first` minus the score `second`, both taken on the entries that they share.

    `interval` is at 95% for this difference alone. `p` is two-sided.
    """

    first: float
    second: float
    interval: tuple[float, float]
    p: float
    rows: int
    seeds: int

    @property
    def mean(self) -> float:
        return self.first - self.second

    @property
    def is_clear(self) -> bool:
        return self.p < LEVEL


@dataclass(frozen=True, eq=False)
class Contrasts:
    """Differences, with standard errors and continuity corrections. All of one shape."""

    mean: Array
    error: Array
    freedom: Array
    continuity: Array

    @property
    def p_above(self) -> Array:
        """The one-sided p that a difference is above 0."""
        return stdtr(self.freedom, (self.continuity - self.mean) / self.error)

    def reach(self, tail: Array | float) -> Array:
        """How far the truth may be to one side of `mean`, but for a chance of `tail`."""
        return self.continuity - stdtrit(self.freedom, tail) * self.error


def pair_variances(covariance: Array) -> Array:
    """The variance of each difference of two sides, from and to shape (sides, sides)."""
    variance = covariance.diagonal()
    return (variance[:, None] + variance - 2 * covariance).clip(min=0)


def contrasts(joint: Moments) -> Contrasts:
    """Side i minus side j, in shape (sides, sides)."""
    step = joint.weights.step
    # One more row of disagreement than was seen: few disagreements then behave as in the exact
    # sign test, and none at all still leaves a width.
    row_variance = pair_variances(joint.row_covariance) + joint.inflation * step**2
    seed_variance = pair_variances(joint.seed_covariance)
    return Contrasts(
        mean=joint.mean[:, None] - joint.mean,
        error=np.sqrt(row_variance + seed_variance),
        freedom=joint.freedom(row_variance, seed_variance),
        # Half a row, unless an inflated variance leaves that margin already.
        continuity=np.full_like(row_variance, step / 2 if joint.inflation == 1 else 0),
    )


def difference(first: RowResults, second: RowResults, design: Design) -> Difference | None:
    """`first` minus `second`, or None if they share no entry."""
    indices = shared_entries(first, second)
    if not len(indices[0]):
        return None
    joint = moments([first, second], indices, design)
    pairs = contrasts(joint)
    mean = float(pairs.mean[0, 1])
    reach = float(pairs.reach(LEVEL / 2)[0, 1])
    widest = 1 - first.least_score
    return Difference(
        first=float(joint.mean[0]),
        second=float(joint.mean[1]),
        interval=(max(-widest, mean - reach), min(widest, mean + reach)),
        p=min(1.0, 2 * float(pairs.p_above.min())),
        rows=joint.weights.rows,
        seeds=joint.weights.seeds,
    )


def differences(
    pairs: Sequence[tuple[RowResults, RowResults]], design: Design
) -> list[Difference | None]:
    """The `difference` of each pair, with `p` adjusted for the family by Holm's method."""
    family = [difference(first, second, design) for first, second in pairs]
    tested = {position: test for position, test in enumerate(family) if test}
    adjusted = 0.0
    for rank, position in enumerate(sorted(tested, key=lambda position: tested[position].p)):
        adjusted = max(adjusted, min(1.0, (len(tested) - rank) * tested[position].p))
        family[position] = replace(tested[position], p=adjusted)
    return family
