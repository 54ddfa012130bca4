"""Fitting trials: a pure function from a table, settings and seeds to records."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from qenc_cli.arrays import Arrays, stream
from qenc_cli.config.recipe import Recipe
from qenc_cli.datasets.preparation import Prepared
from qenc_cli.datasets.table import Table
from qenc_cli.execution.backends.base import Backend
from qenc_cli.models.base import Model, TrainingSet
from qenc_cli.models.limits import baseline_rows
from qenc_cli.models.registry import build_model
from qenc_cli.models.tuning import tune
from qenc_cli.results.stored_model import written
from qenc_cli.store.records import Record, digest
from qenc_cli.study.plan.sources import DataSetup
from qenc_cli.study.plan.trials import TrialGroup


def training_set(table: Table, setup: DataSetup, seed: int, most: int | None = None) -> TrainingSet:
    prepared = setup.prepared(table, seed)
    y = prepared.y["train"]
    whole = TrainingSet(prepared.x["train"], y, seed, prepared.groups, setup.scaling.keeps_scale)
    return whole.subset(setup.task.subsample(y, most, stream(seed, "fewer rows"), least=2))


def fit(
    table: Table, group: TrialGroup, seeds: Sequence[int], backend: Backend
) -> dict[str, Record]:
    """Each seed's fit, and the preparation that it rests on, by their keys."""
    setup = group.setup
    most = None if group.recipe.encoding else baseline_rows(setup.features)
    # A rare category can leave one seed with fewer features than the others.
    by_width: dict[int, list[TrainingSet]] = defaultdict(list)
    for seed in seeds:
        train = training_set(table, setup, seed, most)
        by_width[train.X.shape[1]].append(train)
    records = {}
    for width, training_sets in by_width.items():
        choices: list[Any] = [({}, None)] * len(training_sets)
        if group.tune:
            choices = tune(group.recipe, group.candidates, training_sets, setup.task, group.tune)
        alike: dict[Recipe, list[int]] = defaultdict(list)
        for index, (candidate, _) in enumerate(choices):
            alike[group.recipe.changed(candidate)].append(index)
        for recipe, indexes in alike.items():
            model = build_model(recipe, width, setup.task)
            fits = model.fit([training_sets[index] for index in indexes], backend)
            for index, arrays in zip(indexes, fits, strict=True):
                seed = training_sets[index].seed
                prepared = setup.prepared(table, seed)
                key = digest("preparation", setup.key, seed if setup.varies else None)
                records[key] = Record({"schema": table.schema.to_json()}, prepared.fitted)
                facts = {
                    "tuned": choices[index][0],
                    "validation_accuracy": choices[index][1],
                    "features": width,
                    "classes": prepared.classes,
                    "preparation": key,
                    "seed": seed,
                    "recipe": written(group.recipe),
                    "epochs": _epochs(model, arrays, prepared, seed),
                }
                records[group.fit_key(seed)] = Record(facts, arrays)
    return records


def _epochs(model: Model[Any], arrays: Arrays, prepared: Prepared, seed: int) -> dict[str, Any]:
    """Ideal and exact wherever the training ran: watching it must cost no QPU time."""
    by_split = {}
    for split, X in prepared.x.items():
        if decisions := model.by_epoch(arrays, X):
            scores, probabilities = decisions
            predicted = model.task.predict(scores, stream(seed, "ties"))
            metrics = model.task.epoch_metrics(prepared.y[split], predicted, probabilities)
            by_split[split] = {name: values.tolist() for name, values in metrics.items()}
    return by_split
