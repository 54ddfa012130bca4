"""What the models with a trained circuit share: weights, fitted by one training loop."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from qenc_cli.arrays import Array, Arrays, stream
from qenc_cli.encodings.base import Encoding
from qenc_cli.execution.backends.base import Backend
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.execution.chain_layer import ChainLayer
from qenc_cli.execution.layers import Layer, adjoint_layer, require_dense
from qenc_cli.execution.objectives import Adjoint, Objective, Shifted, untied
from qenc_cli.execution.perturbation import PerturbedLayer
from qenc_cli.execution.questions import Overlap, Readout, Request
from qenc_cli.execution.shift_rule import MeasuredLayer, shift_points
from qenc_cli.execution.solvers import state_size
from qenc_cli.models.base import Decision, Model, S, TrainingSet, measure
from qenc_cli.models.heads import Head, Shares
from qenc_cli.models.network import HEAD_HISTORY, Network, at_epoch, n_priors
from qenc_cli.models.optimizers import TaskLoss
from qenc_cli.models.tasks import Folds
from qenc_cli.models.training import Learner, random_angles, train

SECONDS_A_STEP = 1e-4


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
    # The share of preparing a row's state that each step spends on that row.
    work_a_row = 1.0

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
        classes = self.task.n_outputs
        measured = answer.reshape(len(answer), -1, classes).clip(0)
        # An estimate of zero means "too small to see", and must not cost an infinite loss. This
        # lifts it to the resolution, keeps the order, and leaves well-measured values alone.
        floor = self.resolution(shots) or 1e-15
        lifted = measured + floor * np.exp(-measured / floor)
        probabilities = lifted / lifted.sum(axis=2, keepdims=True)
        # Scaled, so that tiny fidelities of wide circuits are not taken for a tie.
        scores = measured / np.maximum(measured.max(axis=2, keepdims=True), 1e-9)
        return scores.reshape(-1, classes), probabilities.reshape(-1, classes)

    def by_epoch(self, fit: Arrays, X: Array) -> Decision:
        if self._is_network:
            epochs = [self.predict(at_epoch(fit, e), X) for e in range(len(fit["history"]))]
            scores, probabilities = map(np.array, zip(*epochs, strict=True))
            return scores, probabilities
        weights = fit["history"].reshape(-1, self.n_weights)
        answer = IDEAL.run([Request(self.question, self.values(fit, X), weights)])[0]
        scores, probabilities = (
            part.reshape(len(X), -1, self.task.n_outputs).swapaxes(0, 1)
            for part in self.decode(fit, answer, None)
        )
        return scores, probabilities

    def training_circuits(self, n_train: int) -> tuple[int, int]:
        is_spsa = self.training.optimizer == "spsa"
        if self._is_network:
            points = 2 if is_spsa else shift_points(self.question, self._learns_encoding)
            return points * n_train * self.right_rows(n_train), self.training.epochs
        points = 2 if is_spsa else 2 * untied(self.question)[1].size + 1
        return points * n_train, self.training.epochs

    def fit_seconds(self, n_train: int, n_sets: int) -> float:
        training = self.training
        passes = 4 if training.optimizer in ("adam", "sgd") else 2 * self.n_weights
        # Training sets share each step's overhead.
        a_step = SECONDS_A_STEP + 3 * IDEAL.seconds(self.question, 0, 0)
        overhead = n_train / training.batch(n_train) * a_step * passes / 4 / n_sets
        share = 1 if self._is_network else self.work_a_row
        states = IDEAL.seconds(self.question, n_train, 0) * share
        states *= n_priors(self.encoding, n_train)
        return training.epochs * (overhead + (passes + 2) * states)

    def numbers_held(self, rows: int, n_train: int, n_answers: int) -> float:
        epochs = 5 * rows * self.task.n_outputs * (self.training.epochs + 1)
        return super().numbers_held(rows, n_train, n_answers) + epochs
