"""From what a circuit gives for a row to the probabilities of its classes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.config.models import Training

# The precision of a normal prior on each scale.
_PENALTY = 0.3


class Head(ABC):
    """`outputs` are (…, rows, outputs), and `weights` (…, `size`). Weights start at zero."""

    @property
    def size(self) -> int:
        return 0

    @property
    def penalty(self) -> Array:
        """Each weight's decay, for a single training row."""
        return np.zeros(self.size)

    @abstractmethod
    def probabilities(self, outputs: Array, weights: Array) -> Array: ...

    @abstractmethod
    def pull_back(self, outputs: Array, weights: Array, pull: Array) -> tuple[Array, Array]:
        """The gradient in the outputs and the weights, from that in the classes' log scores."""


@dataclass(frozen=True)
class Shares(Head):
    """Each output's share of their sum.

    Adding `least` to each keeps training from resting on outputs too small to measure.
    """

    least: float

    def probabilities(self, outputs: Array, weights: Array) -> Array:
        lifted = outputs.clip(0) + self.least
        return lifted / lifted.sum(axis=-1, keepdims=True)

    def pull_back(self, outputs: Array, weights: Array, pull: Array) -> tuple[Array, Array]:
        return pull / (outputs.clip(0) + self.least), np.zeros(weights.shape)


@dataclass(frozen=True)
class Linear(Head):
    """The softmax of a trained scale for each output and class, and a bias for each class.

    Its weights count `gain` times, since scales must grow much further than angles need turn.
    """

    n_inputs: int
    n_classes: int
    gain: float

    @classmethod
    def trained_by(cls, training: Training, n_inputs: int, n_classes: int) -> "Linear":
        # These two probe the weights themselves, and would step too far at the full gain.
        return cls(
            n_inputs, n_classes, 4.0 if training.optimizer in ("original", "cobyla") else 8.0
        )

    @property
    def size(self) -> int:
        return (1 + self.n_inputs) * self.n_classes

    @property
    def penalty(self) -> Array:
        return _PENALTY * self.gain**2 * (np.arange(self.size) >= self.n_classes)

    def _matrix(self, weights: Array) -> Array:
        return self.gain * weights.reshape(*weights.shape[:-1], -1, self.n_classes)

    def probabilities(self, outputs: Array, weights: Array) -> Array:
        matrix = self._matrix(weights)
        scores = matrix[..., :1, :] + outputs @ matrix[..., 1:, :]
        odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)

    def pull_back(self, outputs: Array, weights: Array, pull: Array) -> tuple[Array, Array]:
        slopes = [pull.sum(axis=-2, keepdims=True), outputs.swapaxes(-1, -2) @ pull]
        in_outputs = pull @ self._matrix(weights)[..., 1:, :].swapaxes(-1, -2)
        return in_outputs, self.gain * np.concatenate(slopes, axis=-2).reshape(weights.shape)
