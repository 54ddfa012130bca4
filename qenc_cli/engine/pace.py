"""How fast this machine is, beside the one whose seconds all estimates of time are given in."""

import timeit
from functools import cache

import numpy as np

# What the probe takes on that machine.
_USUAL_SECONDS = 9e-4


def _probe() -> None:
    """As most of a run is: Python between short calls of NumPy."""
    values = np.linspace(0, 1, 256)
    for step in range(200):
        np.sqrt(values * step).max()


@cache
def slowness() -> float:
    """2 where work takes twice as long. It scales what users are told, and changes no result."""
    return min(timeit.repeat(_probe, number=1, repeat=20)) / _USUAL_SECONDS
