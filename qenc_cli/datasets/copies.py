"""Rows that repeat others, and would flatter every model from both sides of a split."""

from dataclasses import replace

import numpy as np
import pandas as pd

from qenc_cli.arrays import Array
from qenc_cli.datasets import grouping
from qenc_cli.datasets.table import Table, counted


def with_copies_handled(table: Table, choice: str) -> Table:
    """As `duplicates` chooses. What is done is added to the table's notes."""
    codes = grouping.copies(table.x, table.y)
    is_repeat = pd.Series(codes).duplicated().to_numpy()
    if not is_repeat.any():
        return table
    repeats = counted(is_repeat.sum(), "repeated row")
    if choice == "drop":
        table.notes.append(f"Dropped {repeats}.")
        return table.subset(~is_repeat)
    if choice == "keep":
        table.notes.append(f"Kept {repeats}.")
        return table
    train = slice(table.test_from)
    notes = len(table.notes)
    X = table.x
    y = table.y
    if not table.classes:
        # A number is one more column in which rows may agree.
        X = np.column_stack([X, y])
        y = np.zeros(len(y))
    if grouping.exceed_chance(codes[train], X[train], y[train]):
        given = None if table.groups is None else table.groups[train]
        groups = grouping.with_copies(given, codes[train])
        table.notes.append(_note(repeats, codes[train], given, groups))
        tested = groups.max() + 1 + np.arange(len(codes) - len(groups))
        table = replace(table, groups=np.r_[groups, tested])
    is_leak = np.isin(codes, codes[train]) & (np.arange(len(codes)) >= len(codes[train]))
    if is_leak.any() and grouping.exceed_chance(codes, X, y):
        table.notes.append(
            f"Left {counted(is_leak.sum(), 'repeated training row')} out of the test set. "
            "`duplicates: keep` scores them."
        )
        table = table.subset(~is_leak)
    if len(table.notes) == notes:
        table.notes.append(f"Kept {repeats}, since repeats are expected with so few values.")
    return table


def _note(repeats: str, codes: Array, given: Array | None, groups: Array) -> str:
    """What became of the copies, and of the groups that were `given` before they joined."""
    if pd.Series(groups).groupby(codes).nunique().max() > 1:
        text = (
            f"Kept {repeats}. Some copies may be on both sides of a split, since keeping all "
            "together would make a group too large."
        )
    else:
        text = (
            f"Kept {repeats}, with all copies on one side of every split. `duplicates: keep` "
            "splits them like any other rows."
        )
    count = len(np.unique(groups))
    if given is not None and count < len(np.unique(given)):
        text += f" Groups that share a copy are joined, which leaves {counted(count, 'group')}."
    return text
