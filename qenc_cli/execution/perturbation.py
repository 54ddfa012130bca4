"""SPSA as a layer: a gradient from two measurements, whatever the number of angles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.execution.layers import Backward, Layer

_SHIFT = 0.2


@dataclass(frozen=True, eq=False)
class PerturbedLayer(Layer):
    """Only the circuit's angles are perturbed: what is classical around them needs no estimate."""

    inner: Layer
    learns_left: bool
    learns_right: bool
    streams: Sequence[np.random.Generator]

    def forward(self, left: Array, right: Array, used: Array) -> tuple[Array, Backward]:
        left_signs = np.zeros(left.shape)
        right_signs = np.zeros(right.shape)
        for learner in np.flatnonzero(used.any(axis=1)).tolist():
            draw = self.streams[learner].choice
            if self.learns_left:
                shape = (used[learner].sum(), left.shape[2])
                left_signs[learner, used[learner]] = draw([-1, 1], shape)
            if self.learns_right:
                right_signs[learner] = draw([-1, 1], right.shape[1:])
        shifts = np.reshape([_SHIFT, -_SHIFT], (2, 1, 1))
        lefts = left[:, None] + shifts * left_signs[:, None]
        rights = right[:, None] + shifts * right_signs[:, None]
        up, down = self.inner.answers(lefts, rights, used).swapaxes(0, 1)

        def backward(pull: Array) -> tuple[Array, Array]:
            slopes = (pull * (up - down)).sum(axis=2, keepdims=True) / (2 * _SHIFT)
            return slopes * left_signs, slopes.sum(axis=1, keepdims=True) * right_signs

        return (up + down) / 2, backward
