"""Intervals and paired tests that cover the seeds, the splits and the finite test set."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import inf, nan, sqrt

import numpy as np
from scipy.special import stdtr, stdtrit

from qenc_cli.arrays import Array, stream

LEVEL = 0.05
_RESAMPLES = 1000
_SIGNS = np.array([1.0, -1.0])


@dataclass(frozen=True, eq=False)
class Marks:
    """For each seed, a row for each scored row: its number, its class and its predicted class.

    With `fixed`, all seeds share their rows; one seed alone then stands for every seed. Otherwise
    `overlap` is the test set's size over that of the other rows.
    """

    by_seed: dict[int, Array]
    fixed: bool
    overlap: float
    is_baseline: bool = False


@dataclass(frozen=True)
class Estimate:
    """`step` is what one row is worth, and so the least difference that can be seen."""

    mean: float
    error: float
    freedom: float
    step: float
    seeds: int
    rows: int

    @property
    def interval(self) -> tuple[float, float]:
        reach = float(stdtrit(self.freedom, 1 - LEVEL / 2)) * self.error + self.step / 2
        return self.mean - reach, self.mean + reach

    @property
    def p(self) -> float:
        return float(2 * stdtr(self.freedom, -max(0, abs(self.mean) - self.step / 2) / self.error))


def _weights(y: Array, balanced: bool) -> Array:
    counts = np.bincount(y)
    return 1 / counts[y] / np.count_nonzero(counts) if balanced else np.full(len(y), 1 / len(y))


@lru_cache(4)
def _row_draws(labels: bytes, balanced: bool) -> Array:
    """Each row's weight in each resample; within classes, for balanced accuracy."""
    y = np.frombuffer(labels, np.int32)
    rng = stream(0, "bootstrap rows")
    strata = y if balanced else np.zeros_like(y)
    counts = np.empty((_RESAMPLES, len(y)), np.float32)
    for label in np.unique(strata):
        size = int((strata == label).sum())
        drawn = rng.integers(size, size=(_RESAMPLES, size)) + size * np.arange(_RESAMPLES)[:, None]
        counts[:, strata == label] = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(
            drawn.shape
        )
    return counts * _weights(y, balanced).astype(np.float32)


@lru_cache(8)
def _seed_draws(seeds: int) -> Array:
    return (
        stream(0, "bootstrap seeds").multinomial(seeds, np.full(seeds, 1 / seeds), _RESAMPLES)
        / seeds
    )


@lru_cache(128)
def _resampled(right: bytes, labels: bytes, balanced: bool) -> Array:
    """One contender's accuracy in each resample. Kept, since it is in many pairs."""
    draws = _row_draws(labels, balanced)
    by_seed = np.frombuffer(right, bool).reshape(-1, draws.shape[1]).astype(np.float32)
    return (draws @ by_seed.T * _seed_draws(len(by_seed))).sum(axis=1)


def _bootstrap(right: Array, y: Array, balanced: bool) -> Estimate:
    """Over rows and seeds together. Only its spread is used: far tails need many resamples."""
    weights = _weights(y, balanced)
    seeds = right.shape[1]
    signs = _SIGNS[: len(right)]
    means = signs @ (right @ weights)
    step = float(weights.max())
    resampled = signs @ [_resampled(side.tobytes(), y.tobytes(), balanced) for side in right]
    between = float(means.var(ddof=1)) / seeds if seeds > 1 else 0.0
    # A bootstrap of few seeds falls short by this share. And no test set shows an error of zero.
    variance = max(float(resampled.var()) + between / seeds, step**2)
    freedom = variance**2 / between**2 * (seeds - 1) if between > 1e-12 else inf
    return Estimate(
        float(means.mean()), sqrt(variance), min(freedom, max(1, len(y) - 1)), step, seeds, len(y)
    )


def nadeau_bengio(means: Array, overlap: float, step: float, rows: int) -> Estimate:
    """The corrected resampled t-test: splits share training rows, so they are no free repeats."""
    variance = max(float(means.var(ddof=1)), step**2) * (1 / len(means) + overlap)
    return Estimate(float(means.mean()), sqrt(variance), len(means) - 1, 0.0, len(means), rows)


def estimate(marks: Marks, balanced: bool, minus: Marks | None = None) -> Estimate | None:
    """The accuracy or, with `minus`, a difference in it, on the seeds and rows that both have."""
    sides = [marks] if minus is None else [marks, minus]
    seeded = [
        set(one.by_seed)
        for one in sides
        if not (one.fixed and one.is_baseline and len(one.by_seed) == 1)
    ]
    seeds = sorted(set.intersection(*seeded)) if seeded else list(marks.by_seed)
    right = []
    labels = []
    for seed in seeds:
        own = [one.by_seed.get(seed, next(iter(one.by_seed.values()))) for one in sides]
        if len(own[0]) != len(own[-1]):
            own = [
                rows[np.isin(rows[:, 0], other[:, 0])]
                for rows, other in zip(own, own[::-1], strict=True)
            ]
        right.append(np.array([rows[:, 1] == rows[:, 2] for rows in own]))
        labels.append(np.ascontiguousarray(own[0][:, 1]))
    if not seeds or not min(map(len, labels)):
        return None
    if marks.fixed or len(seeds) == 1:
        return _bootstrap(np.stack(right, axis=1), labels[0], balanced)
    weights = [_weights(y, balanced) for y in labels]
    means = np.array(
        [_SIGNS[: len(sides)] @ own @ w for own, w in zip(right, weights, strict=True)]
    )
    return nadeau_bengio(means, marks.overlap, float(weights[0].max()), len(labels[0]))


def holm(p_values: Sequence[float], family: int = 0) -> list[float]:
    """Adjusted for a family of that many tests; those not given count as not significant."""
    adjusted = [nan] * len(p_values)
    highest = 0.0
    for rank, at in enumerate(np.argsort(p_values, kind="stable")):
        highest = max(highest, min(1.0, (max(family, len(p_values)) - rank) * p_values[at]))
        adjusted[at] = highest
    return adjusted
