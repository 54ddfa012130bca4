"""Copies of a circuit side by side on a chip, which share its shots."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.errors import InputError
from qenc_cli.execution.backends.base import Answer, Wrapper
from qenc_cli.execution.layout import regions
from qenc_cli.execution.outcomes import shares
from qenc_cli.execution.questions import Copy, Question, Request
from qenc_cli.execution.shapes import Shape, shape_of


@dataclass(frozen=True)
class Copies(Wrapper):
    """Asks once for each copy, and pools the answers. Hardware runs them all in one circuit."""

    asked: int | Literal["auto"]

    def _shape(self, question: Question) -> Shape:
        return shape_of(self.experiments(question)[0])

    def _count(self, question: Question) -> int:
        return self.good_copies(self._shape(question)) if self.asked == "auto" else self.asked

    def layout(self, question: Question, seed: int) -> int:
        return self.inner.layout(question, seed) if self._count(question) == 1 else 0

    def require_fits(self, question: Question) -> None:
        self.inner.require_fits(question)
        if self.calibration and self.asked != "auto":
            shape = self._shape(question)
            if self.asked > (room := len(regions(self.calibration, shape, self.asked))):
                raise InputError(
                    f"`copies` must be at most {room} for a circuit of {shape.width} qubits on "
                    f"`{self.calibration.facts['name']}`, but is {self.asked}. `auto` takes the "
                    "good places."
                )

    def seconds(self, question: Question, rows: int, columns: int) -> float:
        return self._count(question) * self.inner.seconds(question, rows, columns)

    def expand(self, request: Request) -> list[Request]:
        shots = request.shots
        count = self._count(request.question)
        count = min(count, shots or count)
        if count == 1:
            return [request]
        portions = shares(shots, count) if shots else [None] * count
        streams = request.rng.spawn(count) if request.rng else [None] * count
        return [
            replace(request, shots=portion, rng=rng, copy=Copy(index, count, shots))
            for index, (portion, rng) in enumerate(zip(portions, streams, strict=True))
        ]

    def combine(self, request: Request, answers: Sequence[Answer]) -> Answer:
        by_copy = np.array([answer.values for answer in answers])
        weights = shares(request.shots, len(answers)) if request.shots else None
        facts = {"copies_placed": len(answers), **spread(by_copy, bool(request.shots))}
        if "simulation_error" in answers[0].provenance:
            facts["simulation_error"] = max(a.provenance["simulation_error"] for a in answers)
        # The copies ran in the same jobs, so the first one's provenance is that of all.
        return Answer(np.average(by_copy, axis=0, weights=weights), answers[0].provenance | facts)


def spread(by_copy: Array, is_sampled: bool) -> dict[str, float]:
    """How far the copies' answers lie apart, and how far chance alone would put them.

    Args:
        by_copy: (copies, left rows, right rows, observables).
        is_sampled: Whether they have shot noise.

    Returns:
        `copy_spread`, the standard deviation between the copies' means over the left rows, as a
        root mean square over the other axes. `copy_spread_by_chance` is the standard error of those
        means, from what neither the copy nor the row explains.
    """
    copies, rows = by_copy.shape[:2]
    if copies < 2:
        return {}
    offsets = by_copy - by_copy.mean(axis=0)
    means = offsets.mean(axis=1, keepdims=True)
    facts = {"copy_spread": float(np.sqrt((means**2).sum(axis=0).mean() / (copies - 1)))}
    if is_sampled and rows > 1:
        residual = ((offsets - means) ** 2).sum(axis=(0, 1)).mean() / (copies - 1) / (rows - 1)
        facts["copy_spread_by_chance"] = float(np.sqrt(residual / rows))
    return facts
