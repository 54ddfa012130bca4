"""Intervals, tests and the verdict, from arrays of per-row results.

`decide` answers all of a study's questions. `score` and `differences` serve single figures, such as
the effect of dynamical decoupling. Higher is better throughout, and every result is deterministic.

    >>> import numpy as np
    >>> rows = np.arange(200)
    >>> results = RowResults(seed=rows % 5, row=rows, value=rows >= 20, label=rows % 2)
    >>> round(score(results, Design(balanced=True, fixed_test=False)).mean, 3)
    0.9
"""

from qenc_cli.statistics.contrasts import Difference, difference, differences
from qenc_cli.statistics.references import Classical, Guessing
from qenc_cli.statistics.results import LEVEL, Design, RowResults
from qenc_cli.statistics.scores import Score, score
from qenc_cli.statistics.verdict import (
    Contender,
    Pick,
    Standing,
    Verdict,
    against_baselines,
    decide,
)

__all__ = [
    "LEVEL",
    "Classical",
    "Contender",
    "Design",
    "Difference",
    "Guessing",
    "Pick",
    "RowResults",
    "Score",
    "Standing",
    "Verdict",
    "against_baselines",
    "decide",
    "difference",
    "differences",
    "score",
]
