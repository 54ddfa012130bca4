"""How much of the top score is the luck of having been picked."""

from collections.abc import Sequence

import numpy as np

from qenc_cli.statistics.draws import DRAWS, error_draws
from qenc_cli.statistics.moments import moments
from qenc_cli.statistics.results import Design, RowResults, by_layout, shared_entries

# Picking on scores blurred by half a standard error is like picking on four fifths of the rows.
_BLUR = 0.5


def optimism(field: Sequence[RowResults], top: int, design: Design) -> float:
    """What to take off the score of `field[top]`, the winner among those that have its entries.

    A parametric bootstrap: each draw splits the scores into two independent parts, picks a winner
    on one and scores it on the other.
    """
    sides = []
    indices = []
    for positions in by_layout(field):
        top_index, index = shared_entries(field[top], field[positions[0]])
        if len(top_index) == len(field[top].row):
            sides += [field[position] for position in positions]
            indices += [index] * len(positions)
    joint = moments(sides, indices, design)
    # Tests take the inflation at its upper bound. An estimate takes the middle of its range.
    typical = (1 + joint.inflation) / 2 / joint.inflation
    errors = error_draws(typical * joint.row_covariance + np.diag(joint.seed_variance))
    picked = (joint.mean[:, None] + _BLUR * errors).argmax(axis=0)
    held_out = joint.mean[picked] - errors[picked, np.arange(DRAWS)] / _BLUR
    return max(0.0, round(float(joint.mean.max() - held_out.mean()), 9))
