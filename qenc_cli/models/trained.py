"""What the models with a trained circuit share: weights, fitted by one training loop."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from qenc_cli.arrays import Array, Arrays, class_by_class, stream
from qenc_cli.encodings.base import Encoding
from qenc_cli.engine.machine import chunks
from qenc_cli.execution.backends.base import Backend
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.execution.chain_layer import ChainLayer
from qenc_cli.execution.layers import Layer, adjoint_layer, require_dense
from qenc_cli.execution.objectives import STATE_CACHE_BYTES, Adjoint, Objective, Shifted, untied
from qenc_cli.execution.perturbation import PerturbedLayer
from qenc_cli.execution.questions import Overlap, Readout, Request
from qenc_cli.execution.shift_rule import MeasuredLayer, shift_points
from qenc_cli.execution.solvers import state_size, step_seconds
from qenc_cli.models.base import Decision, Model, S, TrainingSet, measure
from qenc_cli.models.heads import Head, Shares
from qenc_cli.models.network import HEAD_HISTORY, Network, at_epoch, n_priors
from qenc_cli.models.optimizers import TaskLoss
from qenc_cli.models.tasks import Folds
from qenc_cli.models.training import Learner, random_angles, train

SECONDS_A_STEP = 1e-4
_SECONDS_A_PROBABILITY = 4e-8
_EPOCH_NUMBERS = 1 << 21


class Refitted(Model[S]):
    """A model that shares no work among folds or variants."""

    def cross_val_scores(
        self,
        training_sets: Sequence[TrainingSet],
        folds: Sequence[Folds],
        variants: Sequence[S],
        backend: Backend,
    ) -> list[Array]:
        pairs = list(zip(training_sets, folds, strict=True))
        parts = [data.subset(kept) for data, its_folds in pairs for kept, _ in its_folds]
        fits = iter(self.fit(parts, IDEAL))
        all_scores = [np.zeros((1, len(data.y), self.task.n_outputs)) for data in training_sets]
        for scores, (data, its_folds) in zip(all_scores, pairs, strict=True):
            for _, left_out in its_folds:
                fit = next(fits)
                answer = data.X[left_out]
                if request := self.request(fit, answer):
                    answer = measure([request], [data], backend)[0]
                scores[0, left_out] = self.decode(fit, answer, backend.shots)[0]
        return all_scores


class TrainedModel(Refitted[S]):
    """A fit's `history` is (epochs + 1, learners, weights), and its last entry the model.

    If the encoding or the `head` has weights too, all train as one network across the classes.
    """

    encoding: Encoding
    question: Overlap | Readout
    head: Head = Shares(1e-12)
    n_weights: int

    @abstractmethod
    def learners(self, y: Array) -> list[tuple[Array, Array]]:
        """Each learner's rows, and their sample weights."""

    def targets(self, y: Array) -> Array:
        """For each row, which of the question's observables training raises."""
        return y

    def resolution(self, shots: int | None) -> float:
        return 0.0 if shots is None else self.question.resolution(shots)

    @property
    def _learns_encoding(self) -> bool:
        return self.encoding.weight_map is not None

    @property
    def _is_network(self) -> bool:
        return self._learns_encoding or self.head.size > 0

    @property
    def _is_chained(self) -> bool:
        """Whether its linear readout is simulated by the circuit's structure."""
        return self.head.size > 0 and state_size(self.question) != 1 << self.question.state_width

    def layer(self, seeds: Sequence[int], backend: Backend) -> Layer:
        learns = self._learns_encoding
        streams = [stream(seed, "training shots") for seed in seeds]
        layer: Layer = MeasuredLayer(self.question, learns, backend, streams)
        if self.training.optimizer == "spsa":
            return PerturbedLayer(layer, learns, True, streams)
        return self._exact_layer if backend.is_exact else layer

    @cached_property
    def _exact_layer(self) -> Layer:
        if isinstance(self.question, Readout) and self._is_chained:
            return ChainLayer(self.question)
        return adjoint_layer(self.question, self._learns_encoding)

    def require_trainable(self, n_train: int) -> None:
        if self._is_network and not self._is_chained:
            require_dense(self.question)

    def fit(self, training_sets: Sequence[TrainingSet], backend: Backend) -> list[Arrays]:
        if self._is_network:
            shape = (self.right_rows(1), self.n_weights)
            network = Network(self.encoding, shape, self.head, self.task, self.training)
            layer = self.layer([data.seed for data in training_sets], backend)
            return network.fit(training_sets, layer, self._exact_layer)
        fits = [self.fit_encoding(data) for data in training_sets]
        learners: list[Learner] = []
        start = 0
        for data in training_sets:
            for index, (rows, sample_weight) in enumerate(self.learners(data.y)):
                learners.append(Learner(start + rows, sample_weight, data.seed, index))
            start += len(data.y)
        values = np.concatenate(
            [self.values(fit, data.X) for fit, data in zip(fits, training_sets, strict=True)]
        )
        targets = np.concatenate([self.targets(data.y) for data in training_sets])
        objective: Objective
        if backend.is_exact:
            objective = Adjoint(self.question, values, targets)
        else:
            streams = [stream(it.seed, "training shots", it.index) for it in learners]
            objective = Shifted(self.question, values, targets, backend, streams)
        loss = TaskLoss(objective, self.task, self.training.loss, self.resolution(backend.shots))
        history = train(loss, learners, random_angles(learners, self.n_weights), self.training)
        parts = np.split(history, len(training_sets), axis=1)
        return [fit | {"history": part.copy()} for fit, part in zip(fits, parts, strict=True)]

    def request(self, fit: Arrays, X: Array) -> Request:
        return Request(self.question, self.values(fit, X), fit["history"][-1])

    def decode(self, fit: Arrays, answer: Array, shots: int | None) -> Decision:
        if self.head.size:
            return self.head.decide(answer[:, 0], fit[HEAD_HISTORY][-1])
        return self._shares(answer.reshape(-1, self.task.n_outputs), shots)

    def _shares(self, answer: Array, shots: int | None) -> Decision:
        """From what was measured for each class, on the last axis."""
        measured = class_by_class(answer).clip(0)
        # Scaled, so that tiny fidelities of wide circuits are not taken for a tie.
        scores = measured / np.maximum(measured.max(axis=0), 1e-9)
        # An estimate of zero means "too small to see", and must not cost an infinite loss. This
        # lifts it to the resolution, keeps the order, and leaves well-measured values alone.
        floor = self.resolution(shots) or 1e-15
        is_small = measured < 50 * floor
        measured[is_small] += floor * np.exp(-measured[is_small] / floor)
        measured /= measured.sum(axis=0)
        return np.moveaxis(scores, 0, -1), np.moveaxis(measured, 0, -1)

    def by_epoch(self, fit: Arrays, X: Array) -> Iterator[Decision]:
        history = fit["history"]
        if self._is_network:
            for epoch in range(len(history)):
                scores, probabilities = self.predict(at_epoch(fit, epoch), X)
                yield scores[None], probabilities[None]
            return
        values = self.values(fit, X)
        classes = self.task.n_outputs
        for epochs in chunks(len(history), 8 * len(X) * classes, 8 * _EPOCH_NUMBERS):
            weights = history[epochs].reshape(-1, self.n_weights)
            answer = IDEAL.run([Request(self.question, values, weights)])[0]
            yield self._shares(answer.reshape(len(X), -1, classes).swapaxes(0, 1), None)

    def training_circuits(self, n_train: int) -> tuple[int, int]:
        is_spsa = self.training.optimizer == "spsa"
        if self._is_network:
            points = 2 if is_spsa else shift_points(self.question, self._learns_encoding)
            return points * n_train * self.right_rows(n_train), self.training.epochs
        points = 2 if is_spsa else 2 * untied(self.question)[1].size + 1
        return points * n_train, self.training.epochs

    def _batch(self, n_train: int) -> tuple[int, int]:
        """The rows of one learner, and how many of them a step takes."""
        rows = n_train if self._is_network else max(1, n_train // self.right_rows(n_train))
        return rows, self.training.batch(rows)

    def requests_a_pass(self, n_train: int) -> int:
        return -(-n_train // self._batch(n_train)[1])

    def fit_seconds(self, n_train: int, n_sets: int) -> float:
        training = self.training
        vectors = self.right_rows(n_train)
        rows, batch = self._batch(n_train)
        # Training sets share what a step takes with no rows.
        a_step = SECONDS_A_STEP + step_seconds(self.question, n_sets * vectors, batch)
        a_row = IDEAL.seconds(self.question, 1, 0) - IDEAL.seconds(self.question, 0, 0)
        if self._is_network:
            a_step += 2 * SECONDS_A_STEP + n_sets * batch * 4 * a_row
        elif 16 * n_sets * n_train * state_size(self.question) > STATE_CACHE_BYTES:
            a_step += n_sets * vectors * batch * a_row
        passes = {"adam": 1, "sgd": 1, "spsa": 0.5}.get(training.optimizer, self.n_weights / 2)
        steps = training.epochs * -(-rows // batch) * n_priors(self.encoding, n_train)
        return steps * passes * a_step / n_sets + n_train * a_row

    def watch_seconds(self, rows: int) -> float:
        epochs = self.training.epochs + 1
        vectors = self.right_rows(1)
        metrics = epochs * rows * self.task.n_outputs * _SECONDS_A_PROBABILITY
        if self._is_network:
            return metrics + epochs * IDEAL.seconds(self.question, rows, vectors)
        return metrics + IDEAL.seconds(self.question, rows, vectors * epochs)

    def numbers_held(self, rows: int, n_train: int, n_answers: int) -> float:
        an_epoch = rows * self.task.n_outputs
        epochs = 8 * max(an_epoch, min(_EPOCH_NUMBERS, an_epoch * (self.training.epochs + 1)))
        states = min(16 * n_train * state_size(self.question), STATE_CACHE_BYTES) / 8
        return max(states, super().numbers_held(rows, n_train, n_answers) + epochs)
