"""Basis encoding: each feature is rounded to an integer, whose bits flip qubits."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from qenc_cli.arrays import Array, Arrays
from qenc_cli.config.encodings import Basis
from qenc_cli.encodings.base import UNIT, Encoding, blank
from qenc_cli.errors import InputError


def build(settings: Basis, features: int) -> Encoding:
    bits = settings.bits_of(features)
    if len(bits) > features:
        key = "split" if settings.split else "features"
        raise InputError(
            f"`{key}` of `basis` must name at most {features} features, but names {len(bits)}."
        )
    circuit, x = blank(sum(bits), sum(bits))
    for qubit, angle in enumerate(x):
        # RX(π·bit) instead of X, so that one transpiled circuit serves every row.
        circuit.rx(angle, qubit)
    is_binary = settings.code == "binary"
    n_levels = [1 << count if is_binary else count + 1 for count in bits]
    fit = partial(_quantiles, n_levels) if settings.levels == "quantile" else None
    return Encoding(circuit, partial(_flips, bits, n_levels, is_binary), UNIT, fit_weights=fit)


def _quantiles(n_levels: Sequence[int], X: Array) -> Arrays:
    """Each feature's edges between levels. They lie between two values, so ties stay together."""
    edges = {}
    for feature, count in enumerate(n_levels):
        values, sizes = np.unique(X[:, feature], return_counts=True)
        # With fewer values than levels, each value gets a level of its own.
        gaps = np.arange(len(values) - 1)
        if len(values) > count:
            below = np.cumsum(sizes)[:-1] / len(X)
            targets = np.arange(1, count) / count
            gaps = np.unique(np.interp(targets, below, gaps).round().astype(int))
        edges[f"edges{feature}"] = (values[gaps] + values[gaps + 1]) / 2
    return edges


def _flips(
    bits: Sequence[int], n_levels: Sequence[int], is_binary: bool, X: Array, **edges: Array
) -> Array:
    flips = []
    for feature, count in enumerate(bits):
        if edges:
            level = np.searchsorted(edges[f"edges{feature}"], X[:, feature])[:, None]
        else:
            level = np.rint(X[:, [feature]] * (n_levels[feature] - 1)).astype(int)
        flips.append(level >> np.arange(count) & 1 if is_binary else level > np.arange(count))
    return np.pi * np.hstack(flips)
