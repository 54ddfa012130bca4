"""Choosing among candidates by cross-validation inside the training rows, with no noise."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from qenc_cli.arrays import Array, stream
from qenc_cli.config.models import Tune
from qenc_cli.config.recipe import Candidate, Recipe
from qenc_cli.execution.backends.base import with_shots
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.models.base import TrainingSet
from qenc_cli.models.registry import build_model
from qenc_cli.models.tasks import LearningTask

# Candidates that differ only in these share their circuits' answers.
_AFTER_THE_CIRCUITS = ("C", "gamma", "neighbors")


def validation_score(task: LearningTask, train: TrainingSet, scores: Array) -> Array:
    return task.validation_score(train.y, task.predict(scores, stream(train.seed, "ties")))


def tune(
    recipe: Recipe,
    candidates: Sequence[Candidate],
    training_sets: Sequence[TrainingSet],
    task: LearningTask,
    settings: Tune,
) -> list[tuple[Candidate, float]]:
    """Each training set's best candidate, and its score on the left-out rows."""
    alike: dict[object, list[int]] = defaultdict(list)
    for index, candidate in enumerate(candidates):
        circuits = tuple(
            value for key, value in candidate.items() if key not in _AFTER_THE_CIRCUITS
        )
        alike[circuits].append(index)
    folds = [task.folds(data.y, data.groups, settings.folds, data.seed) for data in training_sets]
    backend = with_shots(IDEAL, None if settings.shots == "exact" else settings.shots)
    scores = np.empty((len(training_sets), len(candidates)))
    for indexes in alike.values():
        recipes = [recipe.changed(candidates[index]) for index in indexes]
        model = build_model(recipes[0], training_sets[0].X.shape[1], task)
        variants = [variant.model for variant in recipes]
        left_out = model.cross_val_scores(training_sets, folds, variants, backend)
        for row, train, its_scores in zip(scores, training_sets, left_out, strict=True):
            row[indexes] = validation_score(task, train, its_scores)
    best = scores.round(12).argmax(axis=1)
    return [(candidates[index], float(row[index])) for index, row in zip(best, scores, strict=True)]
