"""Fitting an encoding's weights, a layer and a head together, across all classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qenc_cli.arrays import Array, Arrays
from qenc_cli.config.models import Training
from qenc_cli.encodings.base import Encoding
from qenc_cli.encodings.weights import HISTORY
from qenc_cli.execution.layers import Layer
from qenc_cli.models.base import TrainingSet
from qenc_cli.models.end_to_end import EncodedRows, EndToEnd
from qenc_cli.models.evidence import log_evidence
from qenc_cli.models.heads import Head
from qenc_cli.models.optimizers import Decayed, Loss, TaskLoss
from qenc_cli.models.tasks import LearningTask
from qenc_cli.models.training import Learner, random_angles, train

HEAD_HISTORY = "head_history"
# With more training rows than this, the prior has little say.
_MOST_ROWS_TO_CHOOSE = 2000


def n_priors(encoding: Encoding, n_train: int) -> int:
    """How many times a network is trained, of which the likeliest fit is kept."""
    if encoding.weight_map is None or n_train > _MOST_ROWS_TO_CHOOSE:
        return 1
    return len(encoding.weight_map.penalty)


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
    """`train`, with a penalty on each weight that counts for less the more rows there are.

    `penalty` is (priors, weights), and a learner's `index` says which prior is its.
    """
    decay = np.array([penalty[learner.index] / len(learner.rows) for learner in learners])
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

    def fit(self, training_sets: Sequence[TrainingSet], layer: Layer, exact: Layer) -> list[Arrays]:
        """Trains through `layer`, under the prior that did best through the `exact` one."""
        fits = [self.encoding.fit(data.X, data.keep_scale) for data in training_sets]
        learners = whole_learners(training_sets, self.task, self.training)
        encoded = EncodedRows.of(self.encoding, fits, training_sets)
        y = np.concatenate([data.y for data in training_sets])
        network = EndToEnd(encoded, layer, self.shape, self.head, y)
        history = None
        if any(n_priors(self.encoding, len(learner.rows)) > 1 for learner in learners):
            learners, history = self._likeliest(replace(network, layer=exact), learners)
        if history is None or layer is not exact or self.training.optimizer != "adam":
            history = self._train(network, learners, self.training)
        keys = (HISTORY, "history", HEAD_HISTORY)
        for index, fit in enumerate(fits):
            parts = network.split(history[:, index])
            fit |= {key: part.copy() for key, part in zip(keys, parts, strict=True)}
        return fits

    def _penalty(self, encoded: EncodedRows) -> Array:
        rest = np.concatenate([np.zeros(self.shape[0] * self.shape[1]), self.head.penalty])
        return np.hstack([encoded.penalty, np.tile(rest, (len(encoded.penalty), 1))])

    def _train(self, network: EndToEnd, learners: Sequence[Learner], training: Training) -> Array:
        start = [
            np.array([network.encoded.start(learner.seed, learner.index) for learner in learners]),
            random_angles(learners, self.shape[0] * self.shape[1]),
            np.zeros((len(learners), self.head.size)),
        ]
        loss = TaskLoss(network, self.task, training.loss, 0.0)
        penalty = self._penalty(network.encoded)
        return train_decayed(loss, learners, np.hstack(start), penalty, training)

    def _likeliest(
        self, network: EndToEnd, learners: Sequence[Learner]
    ) -> tuple[list[Learner], Array]:
        """Each learner under its prior of greatest evidence, and its history with Adam."""
        counts = [n_priors(self.encoding, len(learner.rows)) for learner in learners]
        candidates = [
            replace(learner, index=prior)
            for learner, count in zip(learners, counts, strict=True)
            for prior in range(count)
        ]
        history = self._train(network, candidates, self.training.changed(optimizer="adam"))
        penalty = self._penalty(network.encoded)
        evidence = [
            log_evidence(network, self.task, candidate, weights, penalty[candidate.index])
            for candidate, weights in zip(candidates, history[-1], strict=True)
        ]
        groups = np.split(np.arange(len(candidates)), np.cumsum(counts)[:-1])
        best = [max(group, key=evidence.__getitem__) for group in groups]
        return [candidates[index] for index in best], history[:, best]
