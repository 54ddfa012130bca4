"""What each entry weighs in a score, and how much independent evidence the entries hold."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.statistics.results import RowResults


@dataclass(frozen=True, eq=False)
class Weights:
    """Arrays have shape (entries,); `seed`, `group` and `stratum` are renumbered from 0.

    `leverage` is the share of an entry's stratum that its group holds. `step` is what one row is
    worth. `effective_groups` is the number of equally heavy groups that would tell as much.
    """

    seed: Array
    group: Array
    stratum: Array
    weight: Array
    leverage: Array
    step: float
    effective_groups: float
    freedom: float
    rows: int
    seeds: int

    @cached_property
    def unshrinking(self) -> Array:
        """A heavy group pulls the mean towards itself, and so hides part of its residual."""
        return 1 / np.sqrt((1 - self.leverage).clip(min=1e-9))

    @cached_property
    def cell(self) -> Array:
        """Each entry's group and seed, as one number."""
        return renumbered(self.group * self.seeds + self.seed)


# All contenders of a verdict are scored on the same entries, and so share their weights.
_of_samples: WeakValueDictionary[object, Weights] = WeakValueDictionary()


def renumbered(values: Array) -> Array:
    """Each value's rank among the distinct values."""
    if values.dtype.kind in "iu" and values.min() >= 0 and values.max() < 16 * len(values):
        # Counting is several times quicker than sorting.
        return (np.cumsum(np.bincount(values) > 0) - 1)[values]
    return np.unique(values, return_inverse=True)[1]


def _totals(codes: Array, weight: Array) -> Array:
    """For each entry, the total weight of the entries that have its code."""
    return np.bincount(codes, weight)[codes]


def weigh(results: RowResults, index: Array, balanced: bool) -> Weights:
    """The weights of the entries at `index`, of shape (entries,). They sum to 1."""
    if not results.is_whole(index):
        return _weigh(results, index, balanced)
    key = (results.sample, balanced)
    if (weights := _of_samples.get(key)) is None:
        weights = _of_samples[key] = _weigh(results, index, balanced)
    return weights


def _weigh(results: RowResults, index: Array, balanced: bool) -> Weights:
    seed = renumbered(results.seed[index])
    row = renumbered(results.row[index])
    group = row if results.group is None else renumbered(results.group[index])
    stratum = renumbered(results.label[index]) if balanced else np.zeros_like(row)
    sizes = np.bincount(stratum)
    strata = len(sizes)
    weight = 1 / (strata * sizes[stratum])
    leverage = strata * _totals(renumbered(group * strata + stratum), weight)

    step = strata * np.bincount(stratum, weight * _totals(row, weight)).max()
    if np.isclose(leverage.max(), 1):
        # A stratum inside one group shows no spread, so all of it counts as a single row.
        step = 1 / strata

    # Satterthwaite's count of groups, less the stratum means that were estimated from them.
    group_weight = np.bincount(group, weight)
    squares = group_weight**2
    estimated_means = (leverage * weight / group_weight[group]).sum()
    freedom = squares.sum() ** 2 / (squares**2).sum() * (1 - estimated_means / len(squares))
    return Weights(
        seed=seed,
        group=group,
        stratum=stratum,
        weight=weight,
        leverage=leverage,
        step=float(step),
        effective_groups=float(1 / squares.sum()),
        freedom=max(1.0, float(freedom)),
        rows=int(row.max()) + 1,
        seeds=int(seed.max()) + 1,
    )
