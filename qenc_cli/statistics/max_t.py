"""Many rivals against one control, allowing for the luckiest of them (Dunnett's max-t test)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import ndtr, ndtri

from qenc_cli.arrays import Array
from qenc_cli.statistics.contrasts import Contrasts, contrasts, pair_variances
from qenc_cli.statistics.draws import DRAWS, error_draws
from qenc_cli.statistics.moments import moments
from qenc_cli.statistics.results import Design, RowResults, by_layout, shared_entries


@dataclass(frozen=True, eq=False)
class MaxT:
    """`leads` is each rival minus each control, in shape (controls, rivals).

    `null` has shape (controls, DRAWS): the largest z-score of any rival, if none is truly ahead.
    """

    leads: Contrasts
    null: Array
    kept_share: float

    def tail(self, level: float) -> Array:
        """The p that one lead must be under for the family to err at `level`; (controls, 1)."""
        level *= self.kept_share
        critical = np.quantile(self.null, 1 - level, axis=1, keepdims=True).astype(float)
        # The draws are finite, so keep within the bounds of one test and of Bonferroni's rule.
        return ndtr(-critical).clip(level / self.leads.mean.shape[1], level)

    def p(self, control: int, rival: int) -> float:
        """The one-sided p of this rival's lead, adjusted for all the rivals."""
        single = float(self.leads.p_above[control, rival])
        simulated = float(np.mean(self.null[control] >= -ndtri(single)))
        adjusted = min(max(simulated, single), single * self.leads.mean.shape[1])
        return min(1.0, adjusted / self.kept_share)


def max_t(controls: Sequence[RowResults], rivals: Sequence[RowResults], design: Design) -> MaxT:
    """Compare every rival with every control, each pair on the entries that it shares."""
    shape = (len(controls), len(rivals))
    # A pair that shares no entry keeps these values, by which nothing is known.
    leads = Contrasts(np.zeros(shape), np.full(shape, np.inf), np.ones(shape), np.zeros(shape))
    null = np.zeros((len(controls), DRAWS), np.float32)
    layouts = product(by_layout(controls), enumerate(by_layout(rivals)))
    for control_positions, (block, rival_positions) in layouts:
        block_controls = [controls[position] for position in control_positions]
        block_rivals = [rivals[position] for position in rival_positions]
        control_index, rival_index = shared_entries(block_controls[0], block_rivals[0])
        if not len(control_index):
            continue
        indices = dict.fromkeys(block_controls, control_index)
        indices |= dict.fromkeys(block_rivals, rival_index)
        side_of = {results: side for side, results in enumerate(indices)}
        control_sides = [side_of[results] for results in block_controls]
        rival_sides = [side_of[results] for results in block_rivals]
        joint = moments(list(indices), list(indices.values()), design)

        pairs = contrasts(joint)
        target = np.ix_(control_positions, rival_positions)
        source = np.ix_(rival_sides, control_sides)
        leads.mean[target] = pairs.mean[source].T
        leads.error[target] = pairs.error[source].T
        leads.freedom[target] = pairs.freedom[source].T
        leads.continuity[target] = pairs.continuity[source].T

        # Few seeds cannot show a correlation, and rivals with other entries share no estimate of
        # one. Both are drawn independently, which errs on the safe side.
        covariance = joint.row_covariance + np.diag(joint.seed_variance)
        errors = error_draws(covariance, block)
        spread = np.sqrt(pair_variances(covariance)).astype(np.float32)
        spread[spread < joint.weights.step / 100] = np.inf
        rival_errors = errors[rival_sides]
        for position, side in zip(control_positions, control_sides, strict=True):
            z_scores = (rival_errors - errors[side]) / spread[side, rival_sides, None]
            null[position] = np.maximum(null[position], z_scores.max(axis=0))
    return MaxT(leads, null, design.kept_share)
