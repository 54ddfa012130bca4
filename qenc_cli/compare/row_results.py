"""Stored scores as the per-row results that the statistics take."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd

from qenc_cli.arrays import Array
from qenc_cli.results.snapshot import Results
from qenc_cli.statistics import RowResults


def read(results: Results, scores: pd.DataFrame) -> RowResults:
    """`scores` has a line for each seed of one contender, in one cell and split."""
    split = scores.split.iloc[0]
    rows_name = f"{split}_rows"
    groups_name = f"{split}_groups"
    first, *others = scores.record
    arrays = [results.record(first).arrays]
    only = None if groups_name in arrays[0] else rows_name
    arrays += [results.record(key, only).arrays for key in others]
    row, label, predicted = np.vstack([record[rows_name] for record in arrays]).T
    # A folder that an earlier version began has records without their groups.
    is_grouped = all(groups_name in record for record in arrays)
    are_numbers = "r2" in scores
    return RowResults(
        seed=np.repeat(scores.seed.to_numpy(), [len(record[rows_name]) for record in arrays]),
        row=row.astype(int),
        value=(label - predicted) ** 2 if are_numbers else label == predicted,
        label=label,
        group=np.concatenate([record[groups_name] for record in arrays]) if is_grouped else None,
        squared_errors=are_numbers,
    )


def errors_of(results: RowResults) -> dict[str, float]:
    """`rmse` and `mae` over all entries; nothing, for classes."""
    if not results.squared_errors:
        return {}
    squares = results.value
    return {"rmse": float(np.sqrt(squares.mean())), "mae": float(np.sqrt(squares).mean())}


def common_keys(field: Sequence[RowResults]) -> Array:
    """The `keys` of the (seed, row) pairs that all of the field have."""
    distinct = {results.layout: results for results in field}
    return reduce(np.intersect1d, [results.keys for results in distinct.values()])


def restricted(results: RowResults, keys: Array) -> RowResults:
    """On the (seed, row) pairs in `keys`, or as it is if it has none of them."""
    if results.any_seed:
        kept = np.isin(results.row, keys % 2**32)
    elif np.array_equal(results.keys, keys):
        return results
    else:
        kept = np.isin(results.keys, keys)
    if kept.all() or not kept.any():
        return results
    names = ["seed", "row", "value", "label"] + ([] if results.group is None else ["group"])
    return replace(results, **{name: getattr(results, name)[kept] for name in names})
