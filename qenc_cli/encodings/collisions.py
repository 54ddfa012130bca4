"""Rows that an encoding makes indistinguishable."""

import numpy as np

from qenc_cli.arrays import Array, stream
from qenc_cli.engine import pure

_PROBES = 3


def collisions(simulator: pure.Simulator, values: Array, y: Array) -> int:
    """How many rows share their state with a row of another class.

    Equal states have equal overlaps with any other state, and unequal ones almost never do, so a
    few random states stand in for comparing all pairs.
    """
    marks = pure.marks(simulator, values, stream(0, "collisions"), _PROBES)
    order = np.argsort(marks[:, 0])
    apart = (abs(np.diff(marks[order], axis=0)) > 1e-9).any(axis=1)
    starts = np.flatnonzero(np.r_[True, apart])
    mixed = np.minimum.reduceat(y[order], starts) != np.maximum.reduceat(y[order], starts)
    return int(np.diff(np.r_[starts, len(y)])[mixed].sum())
