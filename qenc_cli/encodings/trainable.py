"""`trainable`: any encoding's angles, each with a scale and offset or as a linear map."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qenc_cli.arrays import Array, Arrays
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


def _with_constant(columns: Array) -> Array:
    return np.column_stack([np.ones(len(columns)), columns])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Rescaled(Encoding):
    """Each of `fixed`'s angles is stretched about its training mean, and moved."""

    fixed: Encoding
    angles: Formulas
    penalty: float

    @cached_property
    def weight_map(self) -> WeightMap:
        count = self.angles.size
        each = np.arange(count)
        sources = np.concatenate([0 * each, 1 + each])
        penalty = self.penalty * np.repeat([_OFFSET_PENALTY, _SCALE_PENALTY], count)
        return WeightMap(1 + count, count, sources, np.tile(each, 2), np.zeros(2 * count), penalty)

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
    penalty: float

    @cached_property
    def weight_map(self) -> WeightMap:
        shape = (1 + self.n_columns, len(self.centre))
        sources, targets = np.indices(shape).reshape(2, -1)
        penalty = self.penalty * np.where(
            sources, _LINEAR_PENALTY / self.n_columns, _OFFSET_PENALTY
        )
        return WeightMap(*shape, sources, targets, _SPREAD * (sources > 0), penalty)

    def fit(self, X: Array, keep_scale: bool = False) -> Arrays:
        """Features that have been scaled keep their proportions; others are standardised."""
        variances = X.var(axis=0)
        if keep_scale or (X.min() >= 0 and X.max() <= 1):
            variances = np.full_like(variances, variances.mean())
        # A typical row then has length 1, so one learning rate suits any number of features.
        unit = np.sqrt(np.where(variances > 1e-24, variances, 1.0) * self.n_columns)
        return {"feature_mean": X.mean(axis=0), "feature_unit": unit}

    def untrained_values(self, features: Array, fitted: Arrays) -> Array:
        return np.tile(self.centre, (len(features), 1))

    def inputs(self, features: Array, fitted: Arrays) -> Array:
        centred = real_array(features, "`X`") - fitted["feature_mean"]
        return _with_constant(centred / fitted["feature_unit"])


def rescaled(fixed: Encoding, penalty: float) -> Encoding:
    """The encoding with a learned scale and offset for each angle of each gate."""
    circuit, expressions = free_angles(fixed.circuit)
    tape = Tape(list(fixed.circuit.parameters))
    angles = tape.freeze([tape.register(expression) for expression in expressions])
    return _Rescaled(
        circuit, input_range=fixed.input_range, fixed=fixed, angles=angles, penalty=penalty
    )


def linear(fixed: Encoding, n_fixed: int, n_features: int, penalty: float) -> Encoding:
    """The gates of an encoding of `n_fixed` features, about its angles in mid-range."""
    untied = rescaled(fixed, penalty)
    ends = np.repeat([[0.0], [0.5], [1.0]], n_fixed, axis=1)
    centre = untied.values(ends, untied.fit(ends))[1]
    return LinearMap(untied.circuit, centre=centre, n_columns=n_features, penalty=penalty)
