"""Choosing among candidates by cross-validation inside the training rows, with no noise."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qenc_cli.arrays import Array, stream
from qenc_cli.config.models import Tune
from qenc_cli.config.recipe import Candidate, Recipe
from qenc_cli.errors import InputError
from qenc_cli.execution.objectives import Venue
from qenc_cli.execution.questions import Sampling
from qenc_cli.models.base import Folds, Lesson, choose
from qenc_cli.models.metrics import balanced_accuracy
from qenc_cli.models.recipes import make

# Candidates that differ only in these share their circuits' answers.
_AFTER_THE_CIRCUITS = ("C", "gamma", "neighbors")


def folds_of(lesson: Lesson, count: int) -> Folds:
    """Stratified, the same for every model, and keeping groups whole if there are enough."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    classes = np.bincount(lesson.y)
    kind, most = StratifiedKFold, classes.min()
    if lesson.groups is not None:
        spread = [len(set(lesson.groups[lesson.y == label])) for label in range(len(classes))]
        kind, most = StratifiedGroupKFold, min(spread)
    if most > 1:
        splitter = kind(min(count, most), shuffle=True, random_state=lesson.seed)
        with warnings.catch_warnings(action="ignore"):
            folds = list(splitter.split(lesson.x, lesson.y, lesson.groups))
        if all(len(set(lesson.y[kept])) == len(classes) and len(rest) for kept, rest in folds):
            return folds
    if lesson.groups is not None:
        # These folds only choose among candidates, so no test score gains by it.
        return folds_of(replace(lesson, groups=None), count)
    raise InputError(
        "Cross-validation must find every class in every fold, but a class has too few training "
        "rows. Leave it out with `classes`, or turn `tune` off."
    )


def validation_score(lesson: Lesson, scores: Array) -> Array:
    return balanced_accuracy(lesson.y, choose(scores, stream(lesson.seed, "ties")))


def tune(
    recipe: Recipe, candidates: Sequence[Candidate], lessons: Sequence[Lesson], settings: Tune
) -> list[tuple[Candidate, float]]:
    """Each lesson's best candidate, and its balanced accuracy on the left-out rows."""
    alike: dict[object, list[int]] = defaultdict(list)
    for index, one in enumerate(candidates):
        alike[tuple(one[key] for key in one if key not in _AFTER_THE_CIRCUITS)].append(index)
    all_folds = [folds_of(lesson, settings.folds) for lesson in lessons]
    venue = Venue(sampling=Sampling(None if settings.shots == "exact" else settings.shots))
    scores = np.empty((len(lessons), len(candidates)))
    for indexes in alike.values():
        recipes = [recipe.changed(candidates[index]) for index in indexes]
        model = make(recipes[0], lessons[0].x.shape[1], int(lessons[0].y.max()) + 1)
        held_out = model.held_out(lessons, all_folds, [one.model for one in recipes], venue)
        for row, lesson, found in zip(scores, lessons, held_out, strict=True):
            row[indexes] = validation_score(lesson, found)
    best = scores.round(12).argmax(axis=1)
    return [(candidates[at], float(row[at])) for at, row in zip(best, scores, strict=True)]
