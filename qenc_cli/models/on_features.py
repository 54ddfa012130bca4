"""Classical learners: on each qubit's Bloch vector or, as baselines, on the features themselves."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qenc_cli.arrays import Array, Arrays
from qenc_cli.config.models import Training
from qenc_cli.encodings.base import Encoding
from qenc_cli.engine.machine import chunks
from qenc_cli.execution.backends.base import Backend
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.execution.questions import Bloch, Request
from qenc_cli.models.base import SECONDS_A_CALL, Decision, Model, S, TrainingSet, measure
from qenc_cli.models.tasks import Folds, LearningTask

_BLOCK_NUMBERS = 1 << 16
_LEAST_BLOCK_ROWS = 256


class Examples(NamedTuple):
    X: Array
    y: Array
    sample_weight: Array
    seed: int
    # Calibrated probabilities cost extra fits, which cross-validation can do without.
    calibrate: bool = True


class OnFeatures(Model[S]):
    """A subclass says how to `learn` plain arrays from examples, and how to `decide` by them."""

    def __init__(
        self, settings: S, encoding: Encoding | None, training: Training, task: LearningTask
    ) -> None:
        super().__init__(settings, encoding, training, task)
        self.question = Bloch(encoding.circuit) if encoding else None

    @abstractmethod
    def learn(self, settings: S, examples: Examples) -> Arrays: ...

    @abstractmethod
    def decide(self, fit: Arrays, X: Array) -> Decision: ...

    def row_bytes(self, fit: Arrays) -> int:
        """What `decide` needs for each row."""
        return 32 * max(1, len(fit.get("vectors", ())))

    def _decide_in_blocks(self, fit: Arrays, X: Array) -> Decision:
        blocks = [self.decide(fit, X[rows]) for rows in chunks(len(X), self.row_bytes(fit))]
        scores, probabilities = map(np.concatenate, zip(*blocks, strict=True))
        return scores, probabilities

    def _features(self, training_sets: Sequence[TrainingSet], backend: Backend) -> list[Array]:
        if (question := self.question) is None:
            return [train.X for train in training_sets]
        values = [self.values(self.fit_encoding(train), train.X) for train in training_sets]
        requests = [Request(question, left) for left in values]
        return [_flat(answer) for answer in measure(requests, training_sets, backend)]

    def fit(self, training_sets: Sequence[TrainingSet], backend: Backend) -> list[Arrays]:
        fits = []
        for train, X in zip(training_sets, self._features(training_sets, backend), strict=True):
            examples = Examples(X, train.y, self.sample_weight(train.y), train.seed)
            fits.append(self.fit_encoding(train) | self.learn(self.settings, examples))
        return fits

    def request(self, fit: Arrays, X: Array) -> Request | None:
        return Request(self.question, self.values(fit, X)) if self.question else None

    def decode(self, fit: Arrays, answer: Array, shots: int | None) -> Decision:
        return self._decide_in_blocks(fit, _flat(answer) if self.question else answer)

    def cross_val_scores(
        self,
        training_sets: Sequence[TrainingSet],
        folds: Sequence[Folds],
        variants: Sequence[S],
        backend: Backend,
    ) -> list[Array]:
        all_scores = []
        exact = self._features(training_sets, IDEAL)
        is_sampled = self.question and not backend.is_exact
        sampled = self._features(training_sets, backend) if is_sampled else exact
        for train, its_folds, X, measured in zip(training_sets, folds, exact, sampled, strict=True):
            scores = np.zeros((len(variants), len(X), self.task.n_outputs))
            for kept, left_out in its_folds:
                y = train.y[kept]
                examples = Examples(X[kept], y, self.sample_weight(y), train.seed, calibrate=False)
                for index, variant in enumerate(variants):
                    fit = self.learn(variant, examples)
                    scores[index, left_out] = self._decide_in_blocks(fit, measured[left_out])[0]
            all_scores.append(scores)
        return all_scores

    def fit_seconds(self, n_train: int, n_sets: int) -> float:
        return SECONDS_A_CALL + (IDEAL.seconds(self.question, n_train, 0) if self.question else 0)


def _flat(answer: Array) -> Array:
    # Rounded, or a tree would split on the rounding noise of an expectation that is zero.
    return answer[:, 0].round(12)


def by_votes(votes: Array) -> Decision:
    # Half a vote for each class, or one unanimous mistake would cost an infinite loss.
    return votes, (votes + 0.5) / (votes + 0.5).sum(axis=1, keepdims=True)


def squared_distances(a: Array, b: Array) -> Array:
    centre = b.mean(axis=0)
    b = b - centre
    b_squares = (b * b).sum(axis=1)
    b *= 2
    distances = np.empty((len(a), len(b)))
    # In blocks that stay in the processor's cache, but are large enough for BLAS.
    for rows in chunks(len(a), 1, max(_LEAST_BLOCK_ROWS, _BLOCK_NUMBERS // max(b.shape))):
        block = a[rows] - centre
        products = block @ b.T
        np.add(np.square(block, out=block).sum(axis=1)[:, None], b_squares, out=distances[rows])
        distances[rows] -= products
    return distances.clip(0, out=distances)
