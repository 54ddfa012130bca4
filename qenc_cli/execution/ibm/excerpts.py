"""Some of a request's circuits, as the ledger has them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.errors import InputError
from qenc_cli.execution.ibm import answers
from qenc_cli.execution.ibm.circuits import Sweep, sweeps
from qenc_cli.execution.layout import Region
from qenc_cli.execution.questions import Request
from qenc_cli.store.ledger import Ledger, copies_of


def excerpts(
    copies: Sequence[Request], backend: str, ledger: Ledger, rows: Array, columns: Array
) -> list[tuple[Request, Array, list[Region]]]:
    """For each copy: a request for these rows alone, its answer, and where each pair ran."""
    chosen = [_part_of(sweep, rows, columns) for sweep in sweeps(copies[0], backend)]
    if any(key not in ledger.counts for sweep in chosen for key in sweep.keys):
        raise InputError("The ledger no longer has their counts.")
    places = [copies_of(ledger.counts[key].part) for key in chosen[0].keys]
    by_copy = []
    for copy in copies:
        part = replace(copy, left=copy.left[rows], right=copy.right[columns], symmetric=False)
        regions = [tuple(place[copy.copy.index]["qubits"]) for place in places]
        by_copy.append((part, answers.values(part, chosen, ledger), regions))
    return by_copy


def _part_of(sweep: Sweep, rows: Array, columns: Array) -> Sweep:
    """Renumbered from 0. A symmetric sweep has each pair in one order only."""
    pairs = zip(sweep.rows.tolist(), sweep.columns.tolist(), strict=True)
    place = {pair: index for index, pair in enumerate(pairs)}
    kept = [place[(a, b) if (a, b) in place else (b, a)] for a in rows for b in columns]
    new_rows, new_columns = np.indices((len(rows), len(columns))).reshape(2, -1)
    keys = [sweep.keys[index] for index in kept]
    return Sweep(sweep.template, new_rows, new_columns, sweep.values[kept], keys)
