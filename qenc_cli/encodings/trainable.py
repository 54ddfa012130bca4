"""`trainable`: any encoding's angles, each with a scale and offset or as a linear map."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qenc_cli.arrays import Array, Arrays
from qenc_cli.config.base import Penalty
from qenc_cli.encodings.base import Encoding
from qenc_cli.encodings.rewriting import free_angles
from qenc_cli.encodings.weights import WeightMap
from qenc_cli.engine.expressions import Formulas, Tape
from qenc_cli.engine.program import real_array

# At the start, how far a linear map's angles vary among the rows, in radians.
_SPREAD = 0.4
# Each is the precision of a normal prior; that of a linear map is for standardised features.
_LINEAR_PENALTY = 6.0
_SCALE_PENALTY = 3.0
_OFFSET_PENALTY = 0.1
# What `penalty: auto` tries for a linear map, as multiples of its first prior. That one lets each
# angle vary among the rows by about a quarter turn, however many features there are.
_STRENGTHS = np.array([[1.0], [1 / 4], [4.0], [16.0]])
_AUTO_SPREAD = 0.7
_AUTO_LINEAR_PENALTY = 0.4
# The length of a typical row under `auto`. Longer rows let the map learn faster.
_AUTO_LENGTH = 2.5
_DAMPED_AXES = 16
_AXES_ROWS = 1000


def _with_constant(columns: Array) -> Array:
    return np.column_stack([np.ones(len(columns)), columns])


def _damping(centred: Array) -> Array:
    """D such that I − D·Dᵀ whitens the leading principal axes half way.

    Correlated features otherwise drown a label that rests on their differences.
    """
    _, singular, axes = np.linalg.svd(centred, full_matrices=False)
    variances = singular[:_DAMPED_AXES] ** 2 + 0.1 * np.mean(singular**2) + 1e-24
    kept = (variances[-1] / variances) ** 0.25
    return axes[:_DAMPED_AXES].T * np.sqrt(1 - kept)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Rescaled(Encoding):
    """Each of `fixed`'s angles is stretched about its training mean, and moved."""

    fixed: Encoding
    angles: Formulas
    penalty: Penalty

    @cached_property
    def weight_map(self) -> WeightMap:
        count = self.angles.size
        indexes = np.arange(count)
        sources = np.concatenate([0 * indexes, 1 + indexes])
        # So few weights hardly overfit, and trying other priors gains nothing.
        strength = 1.0 if self.penalty == "auto" else self.penalty
        penalty = strength * np.repeat([[_OFFSET_PENALTY, _SCALE_PENALTY]], count, axis=1)
        return WeightMap(1 + count, count, sources, np.tile(indexes, 2), 0 * penalty, penalty)

    def fit(self, X: Array, keep_scale: bool = False) -> Arrays:
        fitted = self.fixed.fit(X, keep_scale)
        return fitted | {"mean_angles": self.untrained_values(X, fitted).mean(axis=0)}

    def untrained_values(self, features: Array, fitted: Arrays) -> Array:
        return self.angles(np.ascontiguousarray(self.fixed.values(features, fitted)))

    def inputs(self, features: Array, fitted: Arrays) -> Array:
        return _with_constant(self.untrained_values(features, fitted) - fitted["mean_angles"])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinearMap(Encoding):
    """Each angle is its `centre`, plus an offset and a linear function of all the features."""

    centre: Array
    n_columns: int
    penalty: Penalty

    @cached_property
    def weight_map(self) -> WeightMap:
        shape = (1 + self.n_columns, len(self.centre))
        sources, targets = np.indices(shape).reshape(2, -1)
        is_slope = sources[None] > 0
        if self.penalty == "auto":
            # A weak prior expects fine detail, which training finds only from large slopes.
            spread = _AUTO_SPREAD * _STRENGTHS**-0.25 / _AUTO_LENGTH
            slope_penalty = _AUTO_LINEAR_PENALTY * _STRENGTHS * _AUTO_LENGTH**2
            penalty = np.where(is_slope, slope_penalty, _OFFSET_PENALTY)
            return WeightMap(*shape, sources, targets, spread * is_slope, penalty)
        penalty = np.where(is_slope, _LINEAR_PENALTY / self.n_columns, _OFFSET_PENALTY)
        return WeightMap(*shape, sources, targets, _SPREAD * is_slope, self.penalty * penalty)

    def fit(self, X: Array, keep_scale: bool = False) -> Arrays:
        """Features that have been scaled keep their proportions; others are standardised."""
        variances = X.var(axis=0)
        if keep_scale or (X.min() >= 0 and X.max() <= 1):
            variances = np.full_like(variances, variances.mean())
        # A typical row then has length 1, so one learning rate suits any number of features.
        unit = np.sqrt(np.where(variances > 1e-24, variances, 1.0) * self.n_columns)
        fitted = {"feature_mean": X.mean(axis=0), "feature_unit": unit}
        if self.penalty != "auto":
            return fitted
        sample = X[:: -(-len(X) // _AXES_ROWS)]
        fitted["damping"] = _damping(self.inputs(sample, fitted)[:, 1:])
        length = np.sqrt(self.inputs(sample, fitted).var(axis=0).sum())
        return fitted | {"feature_unit": unit * (length or 1.0) / _AUTO_LENGTH}

    def untrained_values(self, features: Array, fitted: Arrays) -> Array:
        return np.tile(self.centre, (len(features), 1))

    def inputs(self, features: Array, fitted: Arrays) -> Array:
        scaled = (real_array(features, "`X`") - fitted["feature_mean"]) / fitted["feature_unit"]
        if "damping" in fitted:
            scaled -= scaled @ fitted["damping"] @ fitted["damping"].T
        return _with_constant(scaled)


def rescaled(fixed: Encoding, penalty: Penalty) -> Encoding:
    """The encoding with a learned scale and offset for each angle of each gate."""
    circuit, expressions = free_angles(fixed.circuit)
    tape = Tape(list(fixed.circuit.parameters))
    angles = tape.freeze([tape.register(expression) for expression in expressions])
    return _Rescaled(
        circuit, input_range=fixed.input_range, fixed=fixed, angles=angles, penalty=penalty
    )


def linear(fixed: Encoding, n_fixed: int, n_features: int, penalty: Penalty) -> Encoding:
    """The gates of an encoding of `n_fixed` features, about its angles in mid-range."""
    untied = rescaled(fixed, penalty)
    ends = np.repeat([[0.0], [0.5], [1.0]], n_fixed, axis=1)
    centre = untied.values(ends, untied.fit(ends))[1]
    return LinearMap(untied.circuit, centre=centre, n_columns=n_features, penalty=penalty)
