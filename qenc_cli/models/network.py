"""Fitting an encoding's weights, a layer and a head together, across all classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qenc_cli.arrays import Array, Arrays
from qenc_cli.config.models import Training
from qenc_cli.encodings.base import Encoding
from qenc_cli.encodings.weights import HISTORY
from qenc_cli.execution.layers import Layer
from qenc_cli.models.base import TrainingSet
from qenc_cli.models.end_to_end import EncodedRows, EndToEnd
from qenc_cli.models.heads import Head
from qenc_cli.models.optimizers import Decayed, Loss, TaskLoss
from qenc_cli.models.tasks import LearningTask
from qenc_cli.models.training import Learner, random_angles, train

HEAD_HISTORY = "head_history"


def whole_learners(
    training_sets: Sequence[TrainingSet], task: LearningTask, training: Training
) -> list[Learner]:
    """One for each training set, on all its rows."""
    learners = []
    first = 0
    for data in training_sets:
        sample_weight = task.sample_weight(data.y, training.class_weight)
        learners.append(Learner(first + np.arange(len(data.y)), sample_weight, data.seed, 0))
        first += len(data.y)
    return learners


def train_decayed(
    loss: Loss,
    learners: Sequence[Learner],
    start: Array,
    penalty: Array,
    training: Training,
    sizes: Sequence[int] | None = None,
) -> Array:
    """`train`, with a `penalty` on each weight that counts for less the more rows there are."""
    decay = np.array([penalty / len(learner.rows) for learner in learners])
    if training.optimizer == "spsa":
        # The loss's own layer estimates the gradient then.
        training = training.changed(optimizer="adam")
    return train(Decayed(loss, decay), learners, start, training, anneal=True, sizes=sizes)


def at_epoch(fit: Arrays, epoch: int) -> Arrays:
    """The fit as it stood after that epoch."""
    return {key: a[: epoch + 1] if key.endswith("history") else a for key, a in fit.items()}


@dataclass(frozen=True, eq=False)
class Network:
    """The layer's weights have the `shape` (vectors, weights)."""

    encoding: Encoding
    shape: tuple[int, int]
    head: Head
    task: LearningTask
    training: Training

    def fit(self, training_sets: Sequence[TrainingSet], layer: Layer) -> list[Arrays]:
        fits = [self.encoding.fit(data.X, data.keep_scale) for data in training_sets]
        learners = whole_learners(training_sets, self.task, self.training)
        encoded = EncodedRows.of(self.encoding, fits, training_sets)
        y = np.concatenate([data.y for data in training_sets])
        objective = EndToEnd(encoded, layer, self.shape, self.head, y)
        n_angles = self.shape[0] * self.shape[1]
        start = [
            encoded.start([learner.seed for learner in learners]),
            random_angles(learners, n_angles),
            np.zeros((len(learners), self.head.size)),
        ]
        penalty = np.concatenate([encoded.penalty, np.zeros(n_angles), self.head.penalty])
        loss = TaskLoss(objective, self.task, self.training.loss, 0.0)
        history = train_decayed(loss, learners, np.hstack(start), penalty, self.training)
        keys = (HISTORY, "history", HEAD_HISTORY)
        for index, fit in enumerate(fits):
            parts = objective.split(history[:, index])
            fit |= {key: part.copy() for key, part in zip(keys, parts, strict=True)}
        return fits
