"""A circuit's fitness, from the training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from qenc_cli.arrays import Array, stream
from qenc_cli.config.models import Qsvm, Training
from qenc_cli.datasets.table import Table
from qenc_cli.execution.backends.base import Backend
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.execution.questions import Request
from qenc_cli.execution.scheduling import schedule
from qenc_cli.models.base import TrainingSet
from qenc_cli.models.qsvm import KernelMachine
from qenc_cli.models.registry import builder
from qenc_cli.models.tasks import Folds
from qenc_cli.models.tuning import validation_score
from qenc_cli.search.genome import Design, as_encoding, gate_counts
from qenc_cli.study.plan.sources import DataSetup
from qenc_cli.study.trials.fitting import training_set

FOLDS = 3


class Fitness(NamedTuple):
    score: float
    local_gates: int
    cnots: int


@dataclass(frozen=True)
class FitnessSetup:
    """As in a study, the model is fitted on the ideal kernel; left-out rows run on `backend`."""

    data: DataSetup
    seed: int
    model: Qsvm
    backend: Backend


@lru_cache(8)
def _training_folds(table: Table, data: DataSetup, seed: int) -> tuple[TrainingSet, Folds]:
    train = training_set(table, data, seed)
    return train, data.task.folds(train.y, train.groups, FOLDS, seed)


def fitnesses(table: Table, setup: FitnessSetup, designs: Sequence[Design]) -> list[Fitness]:
    train, folds = _training_folds(table, setup.data, setup.seed)
    return [_fitness(setup, train, folds, design) for design in designs]


def _fitness(setup: FitnessSetup, train: TrainingSet, folds: Folds, design: Design) -> Fitness:
    counts = gate_counts(design)
    if not any(gate.features for gate in design):
        return Fitness(setup.data.task.least_score, *counts)
    encoding = as_encoding(design, train.X.shape[1])
    task = setup.data.task
    model = builder("qsvm", task)(setup.model, encoding, Training(), task)
    assert isinstance(model, KernelMachine)
    values = encoding.values(train.X)
    request = Request(model.question, values, values, symmetric=True)
    gram: Array = IDEAL.run([request])[0][..., 0]
    measured = gram
    if not setup.backend.is_exact:
        measured = setup.backend.run([replace(request, rng=stream(setup.seed, design))])[0][..., 0]
    if calibration := setup.backend.calibration:
        gates = schedule(model.question.preparation, calibration, None).circuit.data
        widths = [len(item.qubits) for item in gates if item.name not in ("delay", "barrier")]
        counts = widths.count(1), widths.count(2)
    scores = model.cross_val_on(gram, measured, train.y, folds, [setup.model])[0]
    return Fitness(round(float(validation_score(model.task, train, scores)), 12), *counts)
