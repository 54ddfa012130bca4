"""Which contenders may be the best (Hsu's multiple comparisons with the best)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.statistics.max_t import max_t
from qenc_cli.statistics.results import LEVEL, Design, RowResults
from qenc_cli.statistics.scores import Score, scores


@dataclass(frozen=True, eq=False)
class Ranking:
    """`order` lists positions in the field, best first. The rest follow the field's order.

    `gap[i, j]` is how far j scored above i, and `clear_gap[i, j]` the gap that would rule i out.
    `error[i, j]` is that gap's standard error, which is infinite if the two share no entry.
    `may_be_best` and `behind_best_at_most` have shape (contenders,); the bounds hold all at once.
    """

    scores: list[Score]
    order: list[int]
    gap: Array
    clear_gap: Array
    error: Array
    may_be_best: Array
    behind_best_at_most: Array


def rank(field: Sequence[RowResults], design: Design) -> Ranking:
    """Rank a field. The true best is ruled out at most 5% of the time."""
    field_scores = scores(field, design)
    test = max_t(field, field, design)
    gap = test.leads.mean
    clear_gap = test.leads.reach(test.tail(LEVEL))

    # By the worst paired gap, since plain scores may come from different rows.
    worst_gap = gap.max(axis=1).round(12)
    means = np.round([score.mean for score in field_scores], 12)
    order = np.lexsort((-means, worst_gap)).tolist()
    may_be_best = (gap - clear_gap).max(axis=1) <= 0
    # Pairs on different rows can beat each other in a circle, which must not rule out everyone.
    may_be_best[order[0]] = True

    # If i is the best, it leads j by at most this. The best is among those not ruled out.
    lead_at_most = clear_gap - gap
    np.fill_diagonal(lead_at_most, 0)
    behind = lead_at_most[may_be_best].max(axis=0).clip(0, 1 - field[0].least_score)
    return Ranking(field_scores, order, gap, clear_gap, test.leads.error, may_be_best, behind)
