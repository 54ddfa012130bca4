"""A picked contender against guessing, and against the best classical baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from qenc_cli.statistics.max_t import max_t
from qenc_cli.statistics.planning import rows_to_show
from qenc_cli.statistics.ranking import rank
from qenc_cli.statistics.results import LEVEL, Design, RowResults
from qenc_cli.statistics.scores import Score


@dataclass(frozen=True)
class Guessing:
    """`chance` is the score of always naming the commonest class or the mean; `p` is one-sided.

    `rows_needed` is about how many rows would show the lead, if there is one and it is unclear.
    """

    chance: float
    p: float
    rows_needed: int | None

    @property
    def is_beaten(self) -> bool:
        return self.p < LEVEL


@dataclass(frozen=True)
class Classical:
    """The best baseline, and the contender's `outcome` against the baselines.

    `outcome` allows for both sides' having been picked.
    """

    name: str
    score: Score
    outcome: Literal["beats", "loses", "unclear"]


def against_guessing(field: Sequence[RowResults], picked: int, design: Design) -> Guessing:
    """Test whether `field[picked]` is above chance, allowing for its having been picked."""
    results = field[picked]
    guess = results.guessed()
    if design.balanced:
        chance = 1 / len(np.unique(results.label))
    else:
        chance = 0.0 if results.squared_errors else float(guess.value.mean())
    test = max_t([guess], field, design)
    p = test.p(0, picked)
    lead = test.leads.mean[0, picked]
    if p < LEVEL or lead < 1e-9:
        return Guessing(chance, p, None)
    clear_lead = test.leads.reach(test.tail(LEVEL))[0, picked]
    rows = len(np.unique(results.row))
    return Guessing(chance, p, rows_to_show(lead, clear_lead, test.leads.error[0, picked], rows))


def against_classical(
    field: Sequence[RowResults], picked: int, baselines: Mapping[str, RowResults], design: Design
) -> Classical:
    """Compare `field[picked]` with the baselines, at 2.5% in each direction."""
    rivals = list(baselines.values())
    ranking = rank(rivals, design)
    best = ranking.order[0]
    ahead = max_t(rivals, field, design)
    behind = max_t([field[picked]], rivals, design)
    outcome: Literal["beats", "loses", "unclear"] = "unclear"
    # To beat the best baseline is to beat each one, which needs no allowance for their number.
    if (ahead.leads.p_above < ahead.tail(LEVEL / 2))[:, picked].all():
        outcome = "beats"
    elif (behind.leads.p_above < behind.tail(LEVEL / 2)).any():
        outcome = "loses"
    return Classical(list(baselines)[best], ranking.scores[best], outcome)
