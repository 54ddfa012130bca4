"""Related rows. One on each side of a split would flatter every model, so they form groups."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from qenc_cli.arrays import Array, stream
from qenc_cli.datasets.table import counted

_BLOCKS = 30
_PIECES_OF_A_RUN = 5
# A larger share of the rows is a common kind of row, and could not be held out whole.
_LARGEST_SHARE = 0.1


def codes_of(values: Array) -> Array:
    """Equal values get equal numbers, and each missing value its own."""
    codes = pd.factorize(values)[0]
    return np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)


def note(shared: str, groups: Array) -> str:
    """Tells the user how many groups the rows form."""
    count = counted(len(np.unique(groups)), "group")
    return f"Rows that share {shared} stay on one side of every split, in {count}."


def halves(y: Array) -> Array:
    """Numbers as two classes, low and high, each of at least two rows if there are four."""
    median = np.median(y)
    is_high = min(y > median, y >= median, key=lambda side: abs(side.mean() - 0.5))
    if min(is_high.sum(), (~is_high).sum()) < 2:
        is_high = 2 * np.argsort(np.argsort(y, kind="stable")) >= len(y)
    return is_high.astype(int)


def _pairs(codes: Array) -> float:
    sizes = np.bincount(codes)
    return float(sizes @ (sizes - 1.0) / 2)


def repeating_id(ids: Mapping[str, Array], y: Array) -> str | None:
    """Of the ids that repeat, the one whose rows most often share their class."""
    agreement = {}
    for name, values in ids.items():
        codes = codes_of(values)
        if pairs := _pairs(codes):
            agreement[name] = (_pairs(codes_of(codes * (y.max() + 1) + y)) / pairs, pairs)
    return max(agreement, key=agreement.__getitem__, default=None)


def come_in_runs(y: Array) -> bool:
    """Whether the class changes from row to row much less often than in a shuffled file."""
    shares = np.bincount(y) / len(y)
    by_chance = (len(y) - 1) * (1 - shares @ shares)
    return bool(
        np.count_nonzero(np.diff(y)) < min(0.75 * by_chance, by_chance - 2 * by_chance**0.5)
    )


def blocks_of_time(times: Array, y: Array) -> Array | None:
    """If the classes come in runs, blocks that end only where a run and a moment end."""
    # Shuffled first: among rows of one date, a file that is sorted by class shows false runs.
    order = stream(0, "ties in time").permutation(len(y))
    order = order[np.argsort(times[order], kind="stable")]
    if not come_in_runs(y[order]):
        return None
    is_change = np.diff(y[order]) != 0
    # Each change of class, moved on to where the next moment starts.
    moments = np.flatnonzero(np.r_[True, np.diff(times[order]) != 0, True])
    starts = [0]
    for start in np.unique(moments[np.searchsorted(moments, 1 + np.flatnonzero(is_change))]):
        if start - starts[-1] >= len(y) / _BLOCKS:
            starts.append(start)
    blocks = np.searchsorted(starts, np.arange(len(y)), "right")
    for label in np.unique(y):
        # A class within one block must be cut, or it could not be both learned and tested.
        if len(holding := np.unique(blocks[y[order] == label])) == 1:
            rows = np.flatnonzero(blocks == holding[0])
            blocks[rows] = blocks.max() + 1 + np.arange(len(rows)) * _PIECES_OF_A_RUN // len(rows)
    return blocks[np.argsort(order)]


def copies(X: Array, y: Array) -> Array:
    """Equal numbers for rows that are equal in every feature and in their class."""
    rows = pd.DataFrame(X, copy=False).assign(y=y)
    return codes_of(pd.util.hash_pandas_object(rows, index=False).to_numpy())


def exceed_chance(codes: Array, X: Array, y: Array) -> bool:
    """Whether `copies` are far more than independent columns would give within each class."""
    if not (pairs := _pairs(codes)):
        return False
    by_chance = 0.0
    for label in np.unique(y):
        rows = X[y == label]
        expected = len(rows) * (len(rows) - 1) / 2
        for column in rows.T if len(rows) > 1 else ():
            sizes = np.unique(column, return_counts=True)[1]
            expected *= float(sizes @ (sizes - 1.0)) / len(rows) / (len(rows) - 1)
        by_chance += expected
    return pairs > 3 * by_chance


def with_copies(groups: Array | None, codes: Array) -> Array:
    """The groups, joined wherever they share a copy, unless that leaves too few to split."""
    rows = np.arange(len(codes))
    is_common = np.bincount(codes)[codes] > max(2, _LARGEST_SHARE * len(codes))
    codes = codes_of(np.where(is_common, np.nan, codes))
    if groups is None:
        return codes
    size = groups.max() + codes.max() + 2
    links = coo_array((np.ones(len(rows)), (groups, groups.max() + 1 + codes)), (size, size))
    joined = codes_of(connected_components(links, directed=False)[1][groups])
    largest = max(np.bincount(groups).max(), 3 * _LARGEST_SHARE * len(rows))
    return joined if np.bincount(joined).max() <= largest else groups
