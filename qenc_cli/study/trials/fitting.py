"""Fitting trials: a pure function from a table, settings and seeds to records."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from qenc_cli.arrays import Array, Arrays, stream
from qenc_cli.config.recipe import Candidate, Recipe
from qenc_cli.datasets.labels import in_label_units
from qenc_cli.datasets.preparation import Prepared
from qenc_cli.datasets.splits import Split
from qenc_cli.datasets.table import Table
from qenc_cli.execution.backends.base import Backend
from qenc_cli.models.base import Model, TrainingSet
from qenc_cli.models.limits import baseline_rows
from qenc_cli.models.registry import build_model
from qenc_cli.models.tasks import Folds, LearningTask
from qenc_cli.models.tuning import Choice, tune
from qenc_cli.results.stored_model import written
from qenc_cli.store.records import Record, digest
from qenc_cli.study.plan.sources import DataSetup
from qenc_cli.study.plan.trials import TrialGroup


def _at_most(task: LearningTask, split: Split, seed: int, most: int | None) -> Array:
    """Positions among the training rows."""
    if most and most < len(split.train):
        return task.subsample(split.y[split.train], most, stream(seed, "fewer rows"), least=2)
    return np.arange(len(split.train))


@lru_cache(64)
def _folds(
    table: Table, task: LearningTask, split: Split, seed: int, most: int | None, count: int
) -> Folds:
    """Kept, since every encoding has the same, and those that keep groups whole are slow."""
    rows = split.train[_at_most(task, split, seed, most)]
    groups = None if table.groups is None else table.groups[rows]
    return task.folds(split.y[rows], groups, count, seed)


def training_set(
    table: Table, setup: DataSetup, seed: int, most: int | None = None, fold: Array | None = None
) -> TrainingSet:
    """At most `most` rows. With `fold`, only those of them have a say in selecting columns."""
    rows = _at_most(setup.task, setup.split(table, seed), seed, most)
    prepared = setup.prepared(table, seed, None if fold is None else rows[fold])
    y = prepared.y["train"]
    whole = TrainingSet(prepared.x["train"], y, seed, prepared.groups, setup.scaling.keeps_scale)
    return whole.subset(rows)


class _TrainingData:
    """A group's training rows, for each seed and with any candidate's features."""

    def __init__(self, table: Table, group: TrialGroup) -> None:
        self._table = table
        self._group = group
        self._most = None if group.recipe.encoding else baseline_rows(group.setup.features)

    def training_set(
        self, seed: int, candidate: Candidate, fold: Array | None = None
    ) -> TrainingSet:
        setup = self._group.setup.with_features(candidate)
        return training_set(self._table, setup, seed, self._most, fold)

    def parts(self, seed: int, candidate: Candidate) -> list[tuple[TrainingSet, Folds]]:
        setup = self._group.setup
        assert self._group.tune is not None
        split = setup.split(self._table, seed)
        folds = _folds(self._table, setup.task, split, seed, self._most, self._group.tune.folds)
        if not setup.with_features(candidate).uses_labels:
            return [(self.training_set(seed, candidate), folds)]
        return [(self.training_set(seed, candidate, fold[0]), [fold]) for fold in folds]


@lru_cache(1)
def _written_schema(table: Table) -> dict[str, Any]:
    return table.schema.to_json()


def fit(
    table: Table, group: TrialGroup, seeds: Sequence[int], backend: Backend
) -> dict[str, Record]:
    """Each seed's fit, and the preparation that it rests on, by their keys."""
    task = group.setup.task
    data = _TrainingData(table, group)
    choices = {seed: Choice({}) for seed in seeds}
    if group.space and group.tune:
        choices = tune(group.recipe, group.space, seeds, data, task, group.tune)
    # A rare category can leave one seed with fewer features than the others.
    alike: dict[tuple[Recipe, int], list[TrainingSet]] = defaultdict(list)
    for seed, choice in choices.items():
        train = data.training_set(seed, choice.candidate)
        alike[group.recipe.changed(choice.candidate), train.X.shape[1]].append(train)
    records = {}
    schema = _written_schema(table)
    for (recipe, width), training_sets in alike.items():
        model = build_model(recipe, width, task)
        for train, arrays in zip(training_sets, model.fit(training_sets, backend), strict=True):
            seed = train.seed
            choice = choices[seed]
            setup = group.setup.with_features(choice.candidate)
            prepared = setup.prepared(table, seed)
            key = digest("preparation", setup.key, seed if setup.varies else None)
            records[key] = Record({"schema": schema}, prepared.fitted)
            facts = {
                "tuned": choice.candidate,
                f"validation_{task.score_name}": choice.score if choice.tried else None,
                "features": width,
                "variance_kept": float(prepared.fitted.get("variance", np.ones(1)).sum()),
                "classes": prepared.classes,
                "preparation": key,
                "seed": seed,
                "recipe": written(group.recipe),
                "epochs": _epochs(model, arrays, prepared, seed) if recipe.encoding else {},
            }
            records[group.fit_key(seed)] = Record(facts, arrays)
    return records


def _epochs(model: Model[Any], arrays: Arrays, prepared: Prepared, seed: int) -> dict[str, Any]:
    """Ideal and exact wherever the training ran: watching it must cost no QPU time."""
    by_split: dict[str, dict[str, list[float]]] = {}
    for split, X in prepared.x.items():
        ties = stream(seed, "ties")
        for scores, probabilities in model.by_epoch(arrays, X):
            predicted = in_label_units(prepared.fitted, model.task.predict(scores, ties))
            metrics = model.task.epoch_metrics(prepared.labels[split], predicted, probabilities)
            for name, values in metrics.items():
                by_split.setdefault(split, {}).setdefault(name, []).extend(values.tolist())
    return by_split
