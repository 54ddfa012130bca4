"""Scenarios may score different seeds and rows, and only like may stand beside like."""

from collections import defaultdict

import pandas as pd


def _footprints(rows: pd.DataFrame) -> dict[str, frozenset[tuple[str, int, int]]]:
    """What each cell scored. A seed's sample of a given size always has the same rows."""
    columns = ["cell", "context", "seed", "samples"]
    scored = defaultdict(set)
    for cell, context, seed, samples in rows[columns].drop_duplicates().itertuples(index=False):
        scored[cell].add((context, seed, samples))
    return {cell: frozenset(parts) for cell, parts in scored.items()}


def groups(rows: pd.DataFrame) -> list[pd.DataFrame]:
    """One split's scores, as sets of cells on the very same seeds and rows; the fullest first.

    A cell that scored more seeds is also in the set of each that scored only some of them.
    """
    footprints = _footprints(rows)
    distinct = list(dict.fromkeys(footprints.values()))
    if len(distinct) <= 1:
        return [rows] if distinct else []
    scored = pd.MultiIndex.from_frame(rows[["context", "seed", "samples"]])
    distinct.sort(key=lambda footprint: -sum(samples for _, _, samples in footprint))
    return [
        rows[
            rows.cell.isin([cell for cell in footprints if footprints[cell] >= footprint])
            & scored.isin(footprint)
        ]
        for footprint in distinct
    ]


def first_groups(rows: pd.DataFrame) -> list[pd.DataFrame]:
    """The same, with each cell only where it has all its seeds."""
    seen: set[str] = set()
    kept = []
    for group in groups(rows):
        kept.append(group[~group.cell.isin(seen)])
        seen |= set(group.cell)
    return kept
