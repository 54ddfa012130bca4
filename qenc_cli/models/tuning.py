"""Choosing among candidates by cross-validation inside the training rows, with no noise."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import inf
from typing import Any, Protocol

from qenc_cli.arrays import Array, stream
from qenc_cli.config.candidates import SearchSpace
from qenc_cli.config.models import Qsvm, Tune
from qenc_cli.config.recipe import Candidate, Recipe
from qenc_cli.execution.backends.base import with_shots
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.models.base import Model, TrainingSet
from qenc_cli.models.registry import build_model, builder
from qenc_cli.models.tasks import Folds, LearningTask

# Candidates that differ only in these share their circuits' answers.
_AFTER_THE_CIRCUITS = ("C", "gamma", "neighbors")
_PASSES = 2


class TuningData(Protocol):
    def parts(self, seed: int, candidate: Candidate) -> list[tuple[TrainingSet, Folds]]:
        """The seed's training rows with the candidate's features, and the folds that use them.

        There is one part, or one for each fold if the features depend on the labels.
        """


@dataclass
class Choice:
    """The best candidate so far, with its score on the left-out rows."""

    candidate: Candidate
    score: float = -inf
    tried: list[Candidate] = field(default_factory=list)


def validation_score(task: LearningTask, train: TrainingSet, scores: Array) -> Array:
    return task.validation_score(train.y, task.predict(scores, stream(train.seed, "ties")))


@lru_cache(256)
def judge(model: Model[Any], settings: Tune) -> Model[Any]:
    """What is cross-validated to choose among the model's candidates."""
    if model.encoding and settings.uses_proxy(model.settings):
        proxy = builder("class_means", model.task)
        return proxy(Qsvm(name="qsvm"), model.encoding, model.training, model.task)
    return model


def tune(
    recipe: Recipe,
    space: SearchSpace,
    seeds: Sequence[int],
    data: TuningData,
    task: LearningTask,
    settings: Tune,
) -> dict[int, Choice]:
    """Each seed tries all moves of one axis from its best candidate, then those of the next."""
    choices = {seed: Choice(space.start) for seed in seeds}
    for axis in space.axes * _PASSES:
        wanted = {}
        for seed, choice in choices.items():
            new: list[Candidate] = []
            for candidate in (choice.candidate | move for move in axis):
                if candidate not in choice.tried and candidate not in new:
                    new.append(candidate)
            wanted[seed] = new[: space.budget - len(choice.tried)]
        scores = _cross_validate(recipe, wanted, data, task, settings)
        for seed, choice in choices.items():
            choice.tried += wanted[seed]
            for index, candidate in enumerate(wanted[seed]):
                if round(scores[seed, index], 12) > round(choice.score, 12):
                    choice.candidate = candidate
                    choice.score = scores[seed, index]
    return choices


def _cross_validate(
    recipe: Recipe,
    wanted: dict[int, list[Candidate]],
    data: TuningData,
    task: LearningTask,
    settings: Tune,
) -> dict[tuple[int, int], float]:
    """Each seed's candidates' scores. Seeds that ask for the same model are fitted together."""
    together = defaultdict(list)
    for seed, candidates in wanted.items():
        alike: dict[object, list[int]] = defaultdict(list)
        for index, candidate in enumerate(candidates):
            shared = (item for item in candidate.items() if item[0] not in _AFTER_THE_CIRCUITS)
            alike[tuple(shared)].append(index)
        for indexes in alike.values():
            parts = data.parts(seed, candidates[indexes[0]])
            recipes = tuple(recipe.changed(candidates[index]) for index in indexes)
            together[recipes, parts[0][0].X.shape[1]].append((seed, indexes, parts))
    backend = with_shots(IDEAL, None if settings.shots == "exact" else settings.shots)
    scores = {}
    for (recipes, width), jobs in together.items():
        training_sets, folds = zip(*(part for *_, parts in jobs for part in parts), strict=True)
        variants = [variant.model for variant in recipes]
        model = judge(build_model(recipes[0], width, task), settings)
        left_out = iter(model.cross_val_scores(training_sets, folds, variants, backend))
        for seed, indexes, parts in jobs:
            whole = sum((next(left_out) for _ in parts[1:]), next(left_out))
            for index, score in zip(
                indexes, validation_score(task, parts[0][0], whole), strict=True
            ):
                scores[seed, index] = float(score)
    return scores
