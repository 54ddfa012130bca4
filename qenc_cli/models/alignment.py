"""Training an encoding alone, by the centred alignment of its fidelity kernel with the labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from qenc_cli.arrays import Array, Arrays, stream
from qenc_cli.config.models import Training
from qenc_cli.encodings.base import Encoding
from qenc_cli.encodings.weights import HISTORY
from qenc_cli.engine.lanes import kernel
from qenc_cli.engine.machine import chunks
from qenc_cli.engine.measures import inner_products
from qenc_cli.engine.program import Program
from qenc_cli.execution.backends.base import Backend
from qenc_cli.execution.layers import Layer
from qenc_cli.execution.perturbation import PerturbedLayer
from qenc_cli.execution.questions import Overlap, Request
from qenc_cli.execution.shift_rule import MeasuredLayer
from qenc_cli.models.base import TrainingSet
from qenc_cli.models.end_to_end import EncodedRows
from qenc_cli.models.network import train_decayed, whole_learners
from qenc_cli.models.tasks import LearningTask

_BATCH = 64


def batch_rows(training: Training, n_train: int) -> int:
    """A kernel needs many pairs of each class, so `auto` is larger here, and splits evenly."""
    if training.batch_size != "auto":
        return max(2, training.batch(n_train))
    return -(-n_train // -(-n_train // _BATCH))


@kernel
def _misalignment(gram: Array, ideal: Array, means: Array) -> float:
    """The `ideal` kernel is overwritten with the slopes, which saves a matrix."""
    n = len(gram)
    total = 0.0
    for i in range(n):
        mean = 0.0
        for j in range(n):
            mean += gram[i, j]
        means[i] = mean / n
        total += mean / n**2
    product = squares = ideal_squares = 0.0
    for i in range(n):
        for j in range(n):
            centred = gram[i, j] - means[i] - means[j] + total
            product += centred * ideal[i, j]
            squares += centred * centred
            ideal_squares += ideal[i, j] * ideal[i, j]
    # A constant kernel, or a batch of one label, has no direction to learn from.
    if squares < 1e-18 or ideal_squares < 1e-18:
        ideal[:] = 0.0
        return 1.0
    scale = 1 / math.sqrt(squares * ideal_squares)
    along = product / squares
    for i in range(n):
        for j in range(n):
            centred = gram[i, j] - means[i] - means[j] + total
            ideal[i, j] = scale * (along * centred - ideal[i, j])
    return 1 - scale * product


def misalignment(gram: Array, targets: Array) -> tuple[float, Array]:
    """1 − the centred alignment of a symmetric kernel with `targets`, and its derivatives.

    `targets` are the labels as their task writes them, (rows, outputs).
    """
    centred = targets - targets.mean(axis=0)
    # With a copy, NumPy takes the general product, which is quicker for so few columns.
    slopes = centred @ centred.T.copy()
    return _misalignment(np.ascontiguousarray(gram), slopes, np.empty(len(gram))), slopes


@lru_cache(64)
def _program(question: Overlap) -> Program:
    return Program(question.data, trained=question.data.num_parameters)


@dataclass(frozen=True, eq=False)
class Misalignment:
    """The loss of each learner's batch. Its gradient is adjoint, by the shift rule or by SPSA."""

    encoded: EncodedRows
    targets: Array
    question: Overlap
    backend: Backend
    streams: Sequence[np.random.Generator]
    is_spsa: bool = False

    def of(self, learner: int) -> "Misalignment":
        return replace(self, streams=[self.streams[learner]])

    def _loss(self, gram: Array, rows: Array) -> tuple[float, Array]:
        return misalignment(gram, self.targets[rows])

    def __call__(self, weights: Array, rows: Array, shares: Array) -> Array:
        requests = {}
        for learner in np.flatnonzero(shares[:, 0]).tolist():
            batch = rows[learner, shares[learner] > 0]
            for index, values in enumerate(self.encoded.values(weights[learner], batch)):
                rng = self.streams[learner]
                requests[learner, index] = Request(self.question, values, values, True, rng)
        losses = np.zeros(weights.shape[:2])
        for place, gram in zip(requests, self.backend.run(list(requests.values())), strict=True):
            losses[place] = self._loss(gram[..., 0], rows[place[0], shares[place[0]] > 0])[0]
        return losses

    def gradient(self, weights: Array, rows: Array, shares: Array) -> Array:
        values = self.encoded.values(weights, rows)
        counts = (shares > 0).sum(axis=1)
        find = self._adjoint if self.backend.is_exact and not self.is_spsa else self._measured
        return self.encoded.pull_back(rows, find(values, rows, counts))

    def _adjoint(self, values: Array, rows: Array, counts: Array) -> Array:
        program = _program(self.question)
        gradient = np.empty(values.shape)
        for learners in chunks(len(rows), 16 * program.size * rows.shape[1], 1 << 21):
            inputs = values[learners].reshape(-1, values.shape[2])
            states = program.states(inputs)
            duals = np.zeros_like(states)
            for index, count in enumerate(counts[learners].tolist()):
                if count:
                    batch = slice(index * rows.shape[1], index * rows.shape[1] + count)
                    overlaps, gram = inner_products(states[batch])
                    chosen = rows[learners][index, :count]
                    overlaps *= self._loss(gram, chosen)[1]
                    np.matmul(overlaps, states[batch], out=duals[batch])
            # Each state stands on both sides of the kernel.
            slopes = 2 * program.gradients(inputs, states, duals)
            gradient[learners] = slopes.reshape(-1, *values.shape[1:])
        return gradient

    def _measured(self, values: Array, rows: Array, counts: Array) -> Array:
        used = np.arange(rows.shape[1]) < counts[:, None]
        layer: Layer = MeasuredLayer(self.question, True, self.backend, self.streams)
        if self.is_spsa:
            layer = PerturbedLayer(layer, True, False, self.streams)
        grams, backward = layer.forward(values, values, used)
        pull = np.zeros(grams.shape)
        for learner in np.flatnonzero(counts).tolist():
            count = counts[learner]
            gram = grams[learner, :count, :count]
            slopes = self._loss((gram + gram.T) / 2, rows[learner, :count])[1]
            pull[learner, :count, :count] = slopes
        return 2 * backward(pull)[0]


def align(
    encoding: Encoding,
    question: Overlap,
    training_sets: Sequence[TrainingSet],
    task: LearningTask,
    training: Training,
    backend: Backend,
) -> list[Arrays]:
    """The encoding's fit to each training set. `question` asks for its kernel."""
    fits = [encoding.fit(data.X, data.keep_scale) for data in training_sets]
    learners = whole_learners(training_sets, task, training)
    encoded = EncodedRows.of(encoding, fits, training_sets)
    seeds = [data.seed for data in training_sets]
    streams = [stream(seed, "alignment shots") for seed in seeds]
    targets = task.targets(np.concatenate([data.y for data in training_sets]))
    loss = Misalignment(encoded, targets, question, backend, streams, training.optimizer == "spsa")
    sizes = [batch_rows(training, len(data.y)) for data in training_sets]
    # Alignment overfits little, so it takes the likeliest prior and tries no other.
    start = np.array([encoded.start(seed, 0) for seed in seeds])
    history = train_decayed(loss, learners, start, encoded.penalty, training, sizes)
    return [fit | {HISTORY: history[:, index].copy()} for index, fit in enumerate(fits)]
