"""Fitting trials: a pure function from a table, settings and seeds to records."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from qenc_cli.arrays import Arrays, stream
from qenc_cli.config.recipe import Recipe
from qenc_cli.datasets.preparation import Prepared
from qenc_cli.datasets.splits import subsample
from qenc_cli.datasets.table import Table
from qenc_cli.engine.program import statevectors
from qenc_cli.execution import ideal
from qenc_cli.execution.calibration import Calibration
from qenc_cli.execution.objectives import Venue
from qenc_cli.execution.outcomes import Executor
from qenc_cli.execution.questions import Sampling
from qenc_cli.execution.simulated import Simulated
from qenc_cli.models import metrics
from qenc_cli.models.base import Lesson, Model, choose, unit_range
from qenc_cli.models.recipes import make
from qenc_cli.models.trained import TrainedModel
from qenc_cli.models.tuning import tune
from qenc_cli.store.records import Record, digest
from qenc_cli.study.grid import Cell, Group
from qenc_cli.study.limits import baseline_rows
from qenc_cli.study.sources import Setup


def simulator(cell: Cell, calibration: Calibration | None, engine: str) -> Executor:
    return ideal.run if cell.device is None else Simulated(cell.device, calibration, engine)


def sampling_of(cell: Cell) -> Sampling:
    return Sampling(cell.shots, cell.sequence, getattr(cell.scenario, "readout_mitigation", False))


def lesson_of(prepared: Prepared, seed: int, most: int | None = None) -> Lesson:
    rows = subsample(prepared.y["train"], most, stream(seed, "fewer rows"), least=2)
    groups = None if prepared.groups is None else prepared.groups[rows]
    return Lesson(prepared.x["train"][rows], prepared.y["train"][rows], seed, groups)


def model_of(recipe: Recipe, fit: Record) -> Model:
    facts = fit.facts
    return make(recipe.changed(facts["tuned"]), facts["features"], len(facts["classes"]))


def fit(table: Table, group: Group, seeds: Sequence[int], executor: Executor) -> dict[str, Record]:
    prepared = {seed: group.setup.prepared(table, seed) for seed in seeds}
    most = None if group.recipe.encoding else baseline_rows(group.setup.features)
    # A rare category can leave one seed with fewer features than the others.
    by_width: dict[int, list[Lesson]] = defaultdict(list)
    for seed in seeds:
        by_width[prepared[seed].x["train"].shape[1]].append(lesson_of(prepared[seed], seed, most))
    records = {}
    for width, lessons in by_width.items():
        choices: list[Any] = [({}, None)] * len(lessons)
        if group.tune:
            choices = tune(group.recipe, group.candidates, lessons, group.tune)
        alike: dict[Recipe, list[int]] = defaultdict(list)
        for index, (candidate, _) in enumerate(choices):
            alike[group.recipe.changed(candidate)].append(index)
        for recipe, indexes in alike.items():
            model = make(recipe, width, len(group.setup.summary.classes))
            fits = model.fit(
                [lessons[at] for at in indexes], Venue(executor, sampling_of(group.venue))
            )
            for at, arrays in zip(indexes, fits, strict=True):
                seed, own = lessons[at].seed, prepared[lessons[at].seed]
                key = digest("preparation", group.setup.key, seed if group.setup.varies else None)
                records[key] = Record({"schema": table.schema.to_json()}, own.fitted)
                facts = {
                    "tuned": choices[at][0],
                    "validation_accuracy": choices[at][1],
                    "features": width,
                    "classes": own.classes,
                    "preparation": key,
                    "seed": seed,
                    "recipe": _written(group.recipe),
                    "epochs": _epochs(model, arrays, own, seed),
                }
                records[group.fit_key(seed)] = Record(facts, arrays)
    return records


@lru_cache(8)
def _written(recipe: Recipe) -> dict[str, Any]:
    """As in a config, but with each circuit file under the name of its copy in the study."""
    return {
        key: part and part.model_dump(mode="json", exclude_none=True, context="copied")
        for key, part in vars(recipe).items()
    }


def _epochs(model: Model, arrays: Arrays, prepared: Prepared, seed: int) -> dict[str, Any]:
    """Ideal and exact wherever the training ran: watching it must cost no QPU time."""
    if not isinstance(model, TrainedModel):
        return {}
    found = {}
    for split, x in prepared.x.items():
        scores, probabilities = model.by_epoch(arrays, x)
        scored = metrics.basic(
            prepared.y[split], choose(scores, stream(seed, "ties")), probabilities
        )
        found[split] = {name: values.tolist() for name, values in scored.items()}
    return found


def fingerprint(table: Table, setup: Setup, recipe: Recipe, seed: int) -> str:
    """Of an encoding from Python: its gates, and the values that it gives a seed's rows."""
    prepared = setup.prepared(table, seed)
    model = make(recipe, prepared.x["train"].shape[1], len(prepared.classes))
    values = model.values(unit_range(prepared.x["train"]), np.vstack(list(prepared.x.values())))
    circuit = model.encoding.circuit
    probe = stream(0, "probe").random((2, circuit.num_parameters))
    numbers = np.concatenate([values.ravel(), statevectors(circuit, probe).view(float).ravel()])
    gates = [
        [item.name, *(circuit.find_bit(q).index for q in item.qubits)] for item in circuit.data
    ]
    return digest(gates, hashlib.sha256(np.rint(numbers * 1e8).astype(np.int64)).hexdigest())
