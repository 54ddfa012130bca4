"""Models with no trained circuit: a classical learner on what is measured of the encoded rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qenc_cli.arrays import Array, Arrays, stream
from qenc_cli.config.models import Qsvm, Training
from qenc_cli.encodings.base import Encoding
from qenc_cli.execution.objectives import Venue
from qenc_cli.execution.outcomes import estimate_fidelity
from qenc_cli.execution.questions import Bloch, Overlap, Request
from qenc_cli.models import svm
from qenc_cli.models.base import Folds, Lesson, Model, measure, unit_range
from qenc_cli.models.heads import HEADS, Examples


class KernelMachine(Model):
    """An SVM on the overlaps of encoded rows. Only support vectors are measured against."""

    question: Overlap

    def __init__(
        self, settings: Qsvm, encoding: Encoding, training: Training, classes: int
    ) -> None:
        super().__init__(settings, encoding, training, classes)
        mixed = settings.kernel == "hilbert_schmidt"
        self.question = Overlap(
            encoding.circuit, None, "swap" if mixed else settings.overlap, mixed
        )

    def grams(self, lessons: Sequence[Lesson], venue: Venue) -> list[Array]:
        sides = [self.values(unit_range(lesson.x), lesson.x) for lesson in lessons]
        requests = [Request(self.question, values, values, symmetric=True) for values in sides]
        measured = [answer[..., 0] for answer in measure(requests, lessons, venue)]
        return measured if venue.is_exact else list(map(svm.positive_semidefinite, measured))

    def fit(self, lessons: Sequence[Lesson], venue: Venue) -> list[Arrays]:
        fits = []
        for lesson, gram in zip(lessons, self.grams(lessons, venue), strict=True):
            ranges = unit_range(lesson.x)
            machine = svm.fit(gram, lesson.y, self.importance(lesson.y), self.settings.C, True)
            vectors = self.values(ranges, lesson.x[machine["support"]])
            fits.append(ranges | machine | {"vectors": vectors})
        return fits

    def ask(self, fit: Arrays, x: Array) -> Request:
        return Request(self.question, self.values(fit, x), fit["vectors"])

    def decode(self, fit: Arrays, answer: Array, shots: int | None) -> tuple[Array, Array]:
        return svm.decide(fit, answer[..., 0])

    def held_out(
        self,
        lessons: Sequence[Lesson],
        folds: Sequence[Folds],
        variants: Sequence[Any],
        venue: Venue,
    ) -> list[Array]:
        out = []
        for lesson, own in zip(lessons, folds, strict=True):
            gram, rng = self.grams([lesson], Venue())[0], stream(lesson.seed, "validation shots")
            sampled = estimate_fidelity(venue.sampling.shots, rng, gram, self.question.method)
            out.append(self.held_out_on(gram, sampled[..., 0], lesson.y, own, variants))
        return out

    def held_out_on(
        self,
        gram: Array,
        measured: Array,
        y: Array,
        folds: Folds,
        variants: Sequence[Any],
    ) -> Array:
        """Fitted on `gram`; the left-out rows are classified by the `measured` kernel."""
        scores = np.empty((len(variants), len(y), self.classes))
        for kept, left_out in folds:
            inner, outer = gram[kept][:, kept], measured[left_out][:, kept]
            for at, variant in enumerate(variants):
                machine = svm.fit(inner, y[kept], self.importance(y[kept]), variant.C, False)
                scores[at, left_out] = svm.decide(machine, outer[:, machine["support"]])[0]
        return scores


class OnFeatures(Model):
    """A classical learner on each qubit's Bloch vector or, with no encoding, on the features."""

    def __init__(
        self, settings: Any, encoding: Encoding | None, training: Training, classes: int
    ) -> None:
        super().__init__(settings, encoding, training, classes)
        self.question = Bloch(encoding.circuit) if encoding else None
        self._head = HEADS[settings.name]

    def _features(self, lessons: Sequence[Lesson], venue: Venue) -> list[Array]:
        requests = [self.ask(unit_range(lesson.x), lesson.x) for lesson in lessons]
        if asked := [request for request in requests if request]:
            return [_flat(answer) for answer in measure(asked, lessons, venue)]
        return [lesson.x for lesson in lessons]

    def fit(self, lessons: Sequence[Lesson], venue: Venue) -> list[Arrays]:
        return [
            unit_range(one.x)
            | self._head.fit(self.settings, Examples(x, one.y, self.importance(one.y), one.seed))
            for one, x in zip(lessons, self._features(lessons, venue), strict=True)
        ]

    def ask(self, fit: Arrays, x: Array) -> Request | None:
        return Request(self.question, self.values(fit, x)) if self.question else None

    def decode(self, fit: Arrays, answer: Array, shots: int | None) -> tuple[Array, Array]:
        return self._head.decide(fit, _flat(answer) if self.question else answer)

    def held_out(
        self,
        lessons: Sequence[Lesson],
        folds: Sequence[Folds],
        variants: Sequence[Any],
        venue: Venue,
    ) -> list[Array]:
        out = []
        both = (self._features(lessons, Venue()), self._features(lessons, venue))
        for lesson, own, x, measured in zip(lessons, folds, *both, strict=True):
            out.append(np.empty((len(variants), len(x), self.classes)))
            for kept, left_out in own:
                y = lesson.y[kept]
                given = Examples(x[kept], y, self.importance(y), lesson.seed, calibrate=False)
                for at, variant in enumerate(variants):
                    fit = self._head.fit(variant, given)
                    out[-1][at, left_out] = self._head.decide(fit, measured[left_out])[0]
        return out


def _flat(answer: Array) -> Array:
    # Rounded, or a tree would split on the rounding noise of an expectation that is zero.
    return answer[:, 0].round(12)
