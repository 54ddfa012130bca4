"""From what a circuit gives for a row to the probabilities of its classes, or to its number."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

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
    def predict(self, outputs: Array, weights: Array) -> Array:
        """(…, rows, the task's outputs): by default, the probabilities of the classes."""

    def decide(self, outputs: Array, weights: Array) -> tuple[Array, Array]:
        """A model's scores and probabilities."""
        probabilities = self.predict(outputs, weights)
        return probabilities, probabilities

    def against(self, predicted: Array, y: Array) -> Array:
        """What each row's loss is a function of: the probability of its class."""
        return np.take_along_axis(predicted, y[..., None], -1)[..., 0]

    def in_scores(self, predicted: Array, y: Array, pull: Array) -> Array:
        """The gradient in the classes' log scores, from that in what `against` gives."""
        is_right = y[..., None] == np.arange(predicted.shape[-1])
        return (pull * self.against(predicted, y))[..., None] * (is_right - predicted)

    def probe(self, predicted: Array, rng: np.random.Generator) -> Array:
        """A random pull on the scores, whose covariance is the curvature of the log loss."""
        roots = rng.choice([-1.0, 1.0], predicted.shape) * np.sqrt(predicted)
        return roots - predicted * roots.sum(axis=-1, keepdims=True)

    def log_likelihood(self, total_loss: float, n_rows: int) -> float:
        """Up to a constant."""
        return -total_loss

    @abstractmethod
    def pull_back(self, outputs: Array, weights: Array, pull: Array) -> tuple[Array, Array]:
        """The gradient in the outputs and the weights, from what `in_scores` gives."""


@dataclass(frozen=True)
class Shares(Head):
    """Each output's share of their sum.

    Adding `least` to each keeps training from resting on outputs too small to measure.
    """

    least: float

    def predict(self, outputs: Array, weights: Array) -> Array:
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
    n_outputs: int
    gain: float
    full_gain: ClassVar[float] = 8.0

    @classmethod
    def trained_by(cls, training: Training, n_inputs: int, n_outputs: int) -> Self:
        # These two probe the weights themselves, and would step too far at the full gain.
        probes = training.optimizer in ("original", "cobyla")
        return cls(n_inputs, n_outputs, cls.full_gain / 2 if probes else cls.full_gain)

    @property
    def size(self) -> int:
        return (1 + self.n_inputs) * self.n_outputs

    @property
    def penalty(self) -> Array:
        return _PENALTY * self.gain**2 * (np.arange(self.size) >= self.n_outputs)

    def _matrix(self, weights: Array) -> Array:
        return self.gain * weights.reshape(*weights.shape[:-1], -1, self.n_outputs)

    def scores(self, outputs: Array, weights: Array) -> Array:
        matrix = self._matrix(weights)
        return matrix[..., :1, :] + outputs @ matrix[..., 1:, :]

    def predict(self, outputs: Array, weights: Array) -> Array:
        scores = self.scores(outputs, weights)
        odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)

    def pull_back(self, outputs: Array, weights: Array, pull: Array) -> tuple[Array, Array]:
        slopes = [pull.sum(axis=-2, keepdims=True), outputs.swapaxes(-1, -2) @ pull]
        in_outputs = pull @ self._matrix(weights)[..., 1:, :].swapaxes(-1, -2)
        return in_outputs, self.gain * np.concatenate(slopes, axis=-2).reshape(weights.shape)


class Affine(Linear):
    """A number: a trained scale for each output, and a bias. Its loss is of the residual."""

    full_gain = 2.0

    def predict(self, outputs: Array, weights: Array) -> Array:
        return self.scores(outputs, weights)

    def decide(self, outputs: Array, weights: Array) -> tuple[Array, Array]:
        return as_decision(self.scores(outputs, weights))

    def against(self, predicted: Array, y: Array) -> Array:
        return predicted[..., 0] - y

    def in_scores(self, predicted: Array, y: Array, pull: Array) -> Array:
        return pull[..., None]

    def probe(self, predicted: Array, rng: np.random.Generator) -> Array:
        return np.full(predicted.shape, np.sqrt(2))

    def log_likelihood(self, total_loss: float, n_rows: int) -> float:
        """Of normal errors, at their likeliest variance."""
        return -n_rows / 2 * float(np.log(total_loss + 1e-12))


def as_decision(numbers: Array) -> tuple[Array, Array]:
    """Predicted numbers, (…, rows, 1), as scores. There are no classes to have probabilities."""
    return numbers, numbers[..., :0]
