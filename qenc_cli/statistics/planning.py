"""About how many rows an open question needs."""

from math import ceil, floor, log10

from scipy.special import ndtri

# Scores within one point of each other are taken as equally good.
TOLERANCE = 0.01
_POWER = 0.8


def rows_to_show(gap: float, clear_gap: float, error: float, rows: int) -> int:
    """The rows that would show `gap`, or one point if that is more, with 80% power.

    With today's `rows`, the gap's standard error is `error`, and `clear_gap` would be significant.
    Both are taken to shrink with the root of the rows. The answer is rounded up to two digits.
    """
    growth = ((clear_gap + ndtri(_POWER) * error) / max(gap, TOLERANCE)) ** 2
    needed = max(rows * growth, rows + 1)
    unit = 10 ** max(0, floor(log10(needed)) - 1)
    return ceil(needed / unit) * unit
