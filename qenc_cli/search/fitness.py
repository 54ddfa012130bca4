"""A circuit's fitness, from the training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from qenc_cli.arrays import Array, stream
from qenc_cli.config.models import Qsvm, Training
from qenc_cli.datasets.table import Table
from qenc_cli.execution import ideal
from qenc_cli.execution.outcomes import Executor
from qenc_cli.execution.questions import Request, Sampling
from qenc_cli.execution.scheduling import schedule
from qenc_cli.models.base import Folds, Lesson
from qenc_cli.models.shallow import KernelMachine
from qenc_cli.models.tuning import folds_of, validation_score
from qenc_cli.search.genome import Design, as_encoding, gate_counts
from qenc_cli.study.fitting import lesson_of
from qenc_cli.study.sources import Setup

FOLDS = 3


class Fitness(NamedTuple):
    accuracy: float
    local_gates: int
    cnots: int


@dataclass(frozen=True)
class Judge:
    """As in a study, the SVM is fitted on the ideal kernel; left-out rows meet the `executor`."""

    setup: Setup
    seed: int
    model: Qsvm
    executor: Executor
    sampling: Sampling


@lru_cache(8)
def _lesson(table: Table, setup: Setup, seed: int) -> tuple[Lesson, Folds]:
    lesson = lesson_of(setup.prepared(table, seed), seed)
    return lesson, folds_of(lesson, FOLDS)


def fitnesses(table: Table, judge: Judge, designs: Sequence[Design]) -> list[Fitness]:
    lesson, folds = _lesson(table, judge.setup, judge.seed)
    return [_fitness(judge, lesson, folds, design) for design in designs]


def _fitness(judge: Judge, lesson: Lesson, folds: Folds, design: Design) -> Fitness:
    classes = int(lesson.y.max()) + 1
    if not any(gate.features for gate in design):
        return Fitness(0.0, *gate_counts(design))
    encoding = as_encoding(design, lesson.x.shape[1])
    model, values = (
        KernelMachine(judge.model, encoding, Training(), classes),
        encoding.values(lesson.x),
    )
    request, counts = Request(model.question, values, values, symmetric=True), gate_counts(design)
    gram: Array = ideal.answer(request)[..., 0]
    measured = gram
    if judge.executor is not ideal.run:
        sampled = replace(request, sampling=judge.sampling, rng=stream(judge.seed, design))
        measured = judge.executor([sampled])[0][..., 0]
    if calibration := getattr(judge.executor, "calibration", None):
        gates = schedule(model.question.preparation, calibration, None).circuit.data
        widths = [len(item.qubits) for item in gates if item.name not in ("delay", "barrier")]
        counts = widths.count(1), widths.count(2)
    scores = model.held_out_on(gram, measured, lesson.y, folds, [judge.model])[0]
    return Fitness(round(float(validation_score(lesson, scores)), 12), *counts)
