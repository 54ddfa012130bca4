"""What QuClassi and the variational classifier share: weights, fitted by one training loop."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from qenc_cli.arrays import Array, Arrays, stream
from qenc_cli.execution import ideal
from qenc_cli.execution.objectives import Adjoint, Objective, Shifted, Venue
from qenc_cli.execution.questions import Overlap, Readout, Request
from qenc_cli.models.base import Folds, Lesson, Model, measure, unit_range
from qenc_cli.models.training import Learner, train


class TrainedModel(Model):
    """A fit's `history` is (epochs + 1, learners, weights), and its last entry the model."""

    question: Overlap | Readout
    weight_count: int

    @abstractmethod
    def learners(self, y: Array) -> list[tuple[Array, Array]]:
        """Each learner's rows, and their importance."""

    def resolution(self, shots: int | None) -> float:
        """The least chance that this many shots can tell from zero."""
        if shots is None:
            return 0.0
        is_swap = isinstance(self.question, Overlap) and self.question.method == "swap"
        return shots**-0.5 if is_swap else 1 / shots

    def fit(self, lessons: Sequence[Lesson], venue: Venue) -> list[Arrays]:
        fits = [unit_range(lesson.x) for lesson in lessons]
        learners: list[Learner] = []
        start = 0
        for lesson in lessons:
            for index, (rows, importance) in enumerate(self.learners(lesson.y)):
                learners.append(Learner(start + rows, importance, lesson.seed, index))
            start += len(lesson.y)
        values = np.concatenate(
            [self.values(f, one.x) for f, one in zip(fits, lessons, strict=True)]
        )
        targets = np.concatenate([lesson.y for lesson in lessons])
        if isinstance(self.question, Overlap):
            targets = np.zeros_like(targets)
        objective: Objective
        if venue.is_exact:
            objective = Adjoint(self.question, values, targets)
        else:
            streams = [stream(one.seed, "training shots", one.index) for one in learners]
            objective = Shifted(self.question, values, targets, venue, streams)
        floor = self.resolution(venue.sampling.shots)
        history = train(objective, learners, self.weight_count, self.training, floor)
        parts = np.split(history, len(lessons), axis=1)
        return [fit | {"history": part.copy()} for fit, part in zip(fits, parts, strict=True)]

    def ask(self, fit: Arrays, x: Array) -> Request:
        return Request(self.question, self.values(fit, x), fit["history"][-1])

    def decode(self, fit: Arrays, answer: Array, shots: int | None) -> tuple[Array, Array]:
        chances = answer.reshape(len(answer), -1, self.classes).clip(0)
        # An estimate of zero means "too small to see", and must not cost an infinite loss. This
        # lifts it to the resolution, keeps the order, and leaves well-measured chances alone.
        floor = self.resolution(shots) or 1e-15
        lifted = chances + floor * np.exp(-chances / floor)
        probabilities = lifted / lifted.sum(axis=2, keepdims=True)
        # Scaled, so that tiny fidelities of wide circuits are not taken for a tie.
        scores = chances / np.maximum(chances.max(axis=2, keepdims=True), 1e-9)
        return scores.reshape(-1, self.classes), probabilities.reshape(-1, self.classes)

    def by_epoch(self, fit: Arrays, x: Array) -> tuple[Array, Array]:
        """`predict` after each epoch: (epochs + 1, rows, classes)."""
        weights = fit["history"].reshape(-1, self.weight_count)
        answer = ideal.answer(Request(self.question, self.values(fit, x), weights))
        scores, probabilities = (
            part.reshape(len(x), -1, self.classes).swapaxes(0, 1)
            for part in self.decode(fit, answer, None)
        )
        return scores, probabilities

    def held_out(
        self,
        lessons: Sequence[Lesson],
        folds: Sequence[Folds],
        variants: Sequence[Any],
        venue: Venue,
    ) -> list[Array]:
        pairs = list(zip(lessons, folds, strict=True))
        fits = iter(self.fit([one.part(rows) for one, own in pairs for rows, _ in own], Venue()))
        out = [np.empty((1, len(lesson.y), self.classes)) for lesson in lessons]
        for scores, (lesson, own) in zip(out, pairs, strict=True):
            for _, rows in own:
                fit = next(fits)
                answer = measure([self.ask(fit, lesson.x[rows])], [lesson], venue)[0]
                scores[0, rows] = self.decode(fit, answer, venue.sampling.shots)[0]
        return out
