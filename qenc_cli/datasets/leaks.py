"""Columns that are no features: they say nothing, or they give the label away."""

import numpy as np
import pandas as pd

from qenc_cli.arrays import Array
from qenc_cli.datasets import columns, grouping
from qenc_cli.datasets.schema import FEW_VALUES, MISSING, Column

ID = "ids"
COUNTER = "a counter or clock that follows the row order"
DATE = "dates"
_MARKS = ("", *MISSING)
_MOST_CATEGORIES = 100
# With fewer rows than these, a match with the classes or a trend may be chance.
_LEAST_MATCHING_ROWS = 20
_LEAST_TRENDING_ROWS = 10
_NARROW_GAP = 0.25


def why_no_feature(column: Column, values: Array, y: Array, are_classes: bool = True) -> str | None:
    """`values` are the column's cells as read, and `y` the rows' classes."""
    known = ~np.isnan(values)
    codes, distinct = pd.factorize(values[known])
    if len(distinct) < 2:
        return "constant" if len(distinct) else "empty"
    if column.kind == "date":
        return DATE
    is_category = column.kind == "category"
    if not is_category and _is_counter(column.name, values[known], y[known]):
        return ID if columns.names_an_id(column.name) else COUNTER
    # Whether each value occurs in one class only.
    is_nested = are_classes and len(pd.unique(codes * (y.max() + 1) + y[known])) == len(distinct)
    if is_nested and len(distinct) == y.max() + 1 and _could_name_classes(column, known):
        return "the label under other names"
    if is_category or not (distinct % 1).any():
        is_many = len(distinct) > FEW_VALUES
        if columns.names_an_id(column.name) and (is_many or is_nested):
            return ID
        if columns.names_a_subject(column.name) and len(distinct) > 3:
            return ID
        if is_category and is_many and is_nested:
            return ID
        marks = [code for code, name in enumerate(column.categories) if name.lower() in _MARKS]
        filled = np.count_nonzero(known & ~np.isin(values, marks))
        if is_category and is_many and len(distinct) > min(_MOST_CATEGORIES, filled / 2):
            return "ids or free text"
    return None


def why_no_predictor(column: Column, values: Array, y: Array, is_alone: bool) -> str | None:
    """The same for labels `y` that are numbers. A file's only column is a curve's argument."""
    reason = why_no_feature(column, values, grouping.halves(y), are_classes=False)
    if is_alone and column.kind == "number":
        return reason if reason in ("constant", "empty") else None
    known = ~np.isnan(values)
    if reason is None and _follows_label(values[known], y[known], column.kind == "category"):
        return "a copy of the label, or a function that only rises or falls with it"
    return reason


def _follows_label(values: Array, y: Array, is_category: bool) -> bool:
    """As a price in another currency, its logarithm or its band does."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    commonest = max(counts.max(), np.unique(y, return_counts=True)[1].max())
    # A few rows agree by chance.
    if len(y) - commonest < _LEAST_TRENDING_ROWS:
        return False
    means = np.bincount(codes, y) / counts
    if len(counts) == 2:
        # A threshold on the label leaves no gap in it, as a treatment that parts the rows does.
        is_high = codes == means.argmax()
        return bool(0 < y[is_high].min() - y[~is_high].max() < _NARROW_GAP * y.std())
    values = means[codes] if is_category else values
    return any((np.diff(side[np.lexsort((side, y))]) >= 0).all() for side in (values, -values))


def _is_counter(name: str, values: Array, y: Array) -> bool:
    steps = np.diff(values)
    if len(values) < _LEAST_TRENDING_ROWS or max(np.mean(steps > 0), np.mean(steps < 0)) < 0.9:
        return False
    if min(np.mean(steps > 0), np.mean(steps < 0)) > 0.02:
        return False
    if columns.names_a_clock(name) or np.mean(steps == 1) >= 0.9:
        return True
    # A file may also be sorted by a measurement, which has fractions and uneven steps. And the
    # row order gives nothing away unless the classes follow it.
    could_count = not (values % 1).any() or np.allclose(steps, steps[0])
    return could_count and grouping.come_in_runs(y)


def _could_name_classes(column: Column, known: Array) -> bool:
    """Signs, such as a test's + and −, are readings and no names."""
    is_named = all(any(map(str.isalnum, name)) for name in column.categories)
    return is_named and known.sum() >= max(_LEAST_MATCHING_ROWS, 0.9 * len(known))
