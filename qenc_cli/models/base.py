"""What every model does: fit, state its request, and decode the answer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qenc_cli.arrays import Array, Arrays, stream
from qenc_cli.config.models import Training
from qenc_cli.encodings.base import Encoding
from qenc_cli.execution import ideal
from qenc_cli.execution.objectives import Venue
from qenc_cli.execution.questions import Question, Request

Folds = Sequence[tuple[Array, Array]]


@dataclass(frozen=True, eq=False)
class Lesson:
    """Training rows. `y` counts classes from 0, and every class occurs."""

    x: Array
    y: Array
    seed: int
    groups: Array | None = None

    def part(self, rows: Array) -> "Lesson":
        return replace(self, x=self.x[rows], y=self.y[rows], groups=None)


def unit_range(x: Array) -> Arrays:
    """Features already in [0, 1] stay as they are; others are min-max scaled on these rows."""
    if x.min() >= 0 and x.max() <= 1:
        return {"low": np.zeros(x.shape[1]), "span": np.ones(x.shape[1])}
    span = np.ptp(x, axis=0)
    return {"low": x.min(axis=0), "span": np.where(span > 0, span, 1.0)}


def circuit_values(encoding: Encoding, ranges: Arrays, x: Array) -> Array:
    if encoding.input_range is not None:
        low, high = encoding.input_range
        x = low + (high - low) * np.clip((x - ranges["low"]) / ranges["span"], 0, 1)
    return encoding.values(x)


def measure(requests: Sequence[Request], lessons: Sequence[Lesson], venue: Venue) -> list[Array]:
    """One request for each lesson, with shots from that lesson's seed."""
    return venue.executor(
        [
            replace(request, sampling=venue.sampling, rng=stream(lesson.seed, "training shots"))
            for request, lesson in zip(requests, lessons, strict=True)
        ]
    )


def choose(scores: Array, rng: np.random.Generator) -> Array:
    """The class of highest score along the last axis; a tie favours none."""
    tied = scores >= scores.max(axis=-1, keepdims=True) - 1e-12
    if tied.sum() == tied[..., 0].size:
        return tied.argmax(axis=-1)
    return (tied * (1 + rng.random(scores.shape))).argmax(axis=-1)


class Model(ABC):
    """Holds settings and circuits only. What is fitted is a dictionary of arrays."""

    question: Question | None

    def __init__(self, settings: Any, encoding: Any, training: Training, classes: int) -> None:
        self.settings, self.encoding = settings, encoding
        self.training, self.classes = training, classes

    def importance(self, y: Array) -> Array:
        """Each row's weight, 1 on average."""
        if self.training.class_weight == "none":
            return np.ones(len(y))
        return (len(y) / self.classes / np.bincount(y, minlength=self.classes).clip(1))[y]

    def values(self, fit: Arrays, x: Array) -> Array:
        return circuit_values(self.encoding, fit, x)

    @abstractmethod
    def fit(self, lessons: Sequence[Lesson], venue: Venue) -> list[Arrays]: ...

    @abstractmethod
    def ask(self, fit: Arrays, x: Array) -> Request | None:
        """What must be measured to classify these rows; nothing, for a baseline."""

    @abstractmethod
    def decode(self, fit: Arrays, answer: Array, shots: int | None) -> tuple[Array, Array]:
        """The scores that pick each row's class, and its class probabilities.

        A baseline's answer is the rows themselves.
        """

    @abstractmethod
    def held_out(
        self,
        lessons: Sequence[Lesson],
        folds: Sequence[Folds],
        variants: Sequence[Any],
        venue: Venue,
    ) -> list[Array]:
        """For each lesson, every row's class scores, from `venue`, when its fold is left out.

        `variants` are settings that differ from this model's only after the circuits have run, and
        make the first axis.
        """

    def predict(self, fit: Arrays, x: Array) -> tuple[Array, Array]:
        """`decode` of the ideal, exact answer."""
        request = self.ask(fit, x)
        return self.decode(fit, x if request is None else ideal.answer(request), None)
