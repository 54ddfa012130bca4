"""Values so far from the rest of their column that scaling would flatten all the others."""

import numpy as np

from qenc_cli.arrays import Array

# Outliers lie beyond a gap this many times as wide as the values before it. A long tail has none.
_GAP = 3
# Among fewer rows, such a gap may be chance.
_LEAST_ROWS = 20


def limits(column: Array) -> tuple[float, float]:
    """What to clip the column to: ±∞ on a side that has no outliers."""
    values = np.sort(column[~np.isnan(column)])
    if len(values) < _LEAST_ROWS:
        return -np.inf, np.inf
    return -_upper_limit(-values[::-1]), _upper_limit(values)


def _upper_limit(values: Array) -> float:
    for share in (0.25, 0.05):
        first = int(share * len(values))
        last = len(values) - 1 - first
        if values[last] > values[first]:
            reach = values[last:-1] - values[first]
            beyond = np.flatnonzero(np.diff(values[last:]) > _GAP * reach)
            if not len(beyond):
                break
            # A little past the others, since being far out may be the very signal.
            return float(values[last + beyond[0]] + reach[beyond[0]] / 4)
    return np.inf
