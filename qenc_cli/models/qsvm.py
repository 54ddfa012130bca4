"""A support vector machine on a quantum kernel, or for numbers ridge regression on it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from qenc_cli.arrays import Array, Arrays, stream
from qenc_cli.config.models import Qsvm, Training
from qenc_cli.encodings.base import Encoding
from qenc_cli.engine.machine import CHUNK_BYTES
from qenc_cli.errors import InputError
from qenc_cli.execution.backends.base import Backend
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.execution.outcomes import roughly_sampled
from qenc_cli.execution.questions import Overlap, Request
from qenc_cli.execution.solvers import state_size
from qenc_cli.models import ridge, svc
from qenc_cli.models.base import Decision, Model, TrainingSet, measure
from qenc_cli.models.limits import MAX_KERNEL_ROWS
from qenc_cli.models.svm import RbfRidge, RbfSvm
from qenc_cli.models.tasks import Folds, LearningTask


class KernelMachine(Model[Qsvm]):
    """An SVM on the overlaps of encoded rows. Only support vectors are measured against."""

    question: Overlap
    # For estimates: the typical share of support vectors, and the kernel's size with its copies.
    support_share = svc.SUPPORT_SHARE
    gram_copies = 1.6

    def __init__(
        self, settings: Qsvm, encoding: Encoding, training: Training, task: LearningTask
    ) -> None:
        super().__init__(settings, encoding, training, task)
        mixed = settings.kernel == "hilbert_schmidt"
        method = "swap" if mixed else settings.overlap
        self.question = Overlap(encoding.circuit, None, method, mixed)

    def grams(self, training_sets: Sequence[TrainingSet], backend: Backend) -> list[Array]:
        sides = [self.values(self.fit_encoding(train), train.X) for train in training_sets]
        requests = [Request(self.question, values, values, symmetric=True) for values in sides]
        measured = [answer[..., 0] for answer in measure(requests, training_sets, backend)]
        return measured if backend.is_exact else list(map(svc.positive_semidefinite, measured))

    def solve(self, gram: Array, y: Array, c: float, calibrate: bool) -> Arrays:
        return svc.fit(gram, y, self.sample_weight(y), c, calibrate)

    def fit(self, training_sets: Sequence[TrainingSet], backend: Backend) -> list[Arrays]:
        fits = []
        for train, gram in zip(training_sets, self.grams(training_sets, backend), strict=True):
            fit = self.fit_encoding(train)
            fit |= self.solve(gram, train.y, self.settings.C, calibrate=True)
            fits.append(fit | {"vectors": self.values(fit, train.X[fit["support"]])})
        return fits

    def request(self, fit: Arrays, X: Array) -> Request:
        return Request(self.question, self.values(fit, X), fit["vectors"])

    def decode(self, fit: Arrays, answer: Array, shots: int | None) -> Decision:
        return svc.decide(fit, answer[..., 0])

    def cross_val_scores(
        self,
        training_sets: Sequence[TrainingSet],
        folds: Sequence[Folds],
        variants: Sequence[Qsvm],
        backend: Backend,
    ) -> list[Array]:
        all_scores = []
        for train, its_folds in zip(training_sets, folds, strict=True):
            gram = self.grams([train], IDEAL)[0]
            rng = stream(train.seed, "validation shots")
            sample = partial(roughly_sampled, backend.shots, rng, method=self.question.method)
            all_scores.append(self.cross_val_on(gram, gram, train.y, its_folds, variants, sample))
        return all_scores

    def cross_val_on(
        self,
        gram: Array,
        measured: Array,
        y: Array,
        folds: Folds,
        variants: Sequence[Qsvm],
        sample: Callable[[Array], Array] = np.asarray,
    ) -> Array:
        """Fitted on `gram`; the left-out rows are predicted from a `sample` of `measured`."""
        scores = np.zeros((len(variants), len(y), self.task.n_outputs))
        for kept, left_out in folds:
            inner = gram[kept].take(kept, axis=1)
            outer = measured[left_out]
            for index, variant in enumerate(variants):
                machine = self.solve(inner, y[kept], variant.C, calibrate=False)
                kernel = sample(outer.take(kept[machine["support"]], axis=1))
                scores[index, left_out] = self.decode(machine, kernel[..., None], None)[0]
        return scores

    def require_trainable(self, n_train: int) -> None:
        if n_train > MAX_KERNEL_ROWS:
            raise InputError(
                f"A kernel must have at most {MAX_KERNEL_ROWS:,} training rows, but has "
                f"{n_train:,}. Set `train_size`."
            )

    def right_rows(self, n_train: int) -> int:
        """Which rows become support vectors is not known before the fit."""
        return n_train

    def training_circuits(self, n_train: int) -> tuple[int, int]:
        return n_train * (n_train + 1) // 2, 1

    def fit_seconds(self, n_train: int, n_sets: int) -> float:
        states = IDEAL.seconds(self.question, n_train, n_train // 2)
        return svc.fit_seconds(n_train, self.task.n_outputs) + states

    def predict_seconds(self, rows: int, n_train: int, backend: Backend) -> float:
        support = max(1, round(self.support_share * n_train))
        decision = rows * svc.seconds_a_decision(support, self.task.n_outputs)
        return backend.seconds(self.question, rows, support) + decision

    def numbers_held(self, rows: int, n_train: int, n_answers: int) -> float:
        """A measured kernel is also decomposed, and any is copied in part to be solved."""
        is_measured = self.training.scenario != "ideal" or self.training.shots not in (
            None,
            "exact",
        )
        gram = n_train**2 * (5 if is_measured else self.gram_copies)
        states = min(4 * n_train * state_size(self.question), 2 * CHUNK_BYTES)
        return max(gram + states, super().numbers_held(rows, n_train, n_answers))


class KernelRidge(KernelMachine):
    support_share = 1.0
    gram_copies = 2.0

    def solve(self, gram: Array, y: Array, c: float, calibrate: bool) -> Arrays:
        return ridge.fit(gram, y, c)

    def decode(self, fit: Arrays, answer: Array, shots: int | None) -> Decision:
        return ridge.decide(fit, answer[..., 0])

    def fit_seconds(self, n_train: int, n_sets: int) -> float:
        return super().fit_seconds(n_train, n_sets) + n_train**3 * ridge.SECONDS_A_TRIPLE


def build(settings: Qsvm, encoding: Encoding, training: Training, task: LearningTask) -> Model[Any]:
    kind = RbfSvm if settings.kernel == "projected" else KernelMachine
    return kind(settings, encoding, training, task)


def build_regressor(
    settings: Qsvm, encoding: Encoding, training: Training, task: LearningTask
) -> Model[Any]:
    kind = RbfRidge if settings.kernel == "projected" else KernelRidge
    return kind(settings, encoding, training, task)
