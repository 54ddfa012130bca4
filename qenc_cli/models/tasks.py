"""What is to be learned. A task owns the labels, the splits, the loss and the metrics."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from qenc_cli.arrays import Array, Arrays, class_by_class
from qenc_cli.config.data import Data
from qenc_cli.config.models import Training
from qenc_cli.datasets import grouping, splits
from qenc_cli.datasets.table import Table
from qenc_cli.errors import InputError
from qenc_cli.models import metrics
from qenc_cli.models.heads import Affine, Linear, as_decision

# For each fold, the rows to fit on and the rows left out.
Folds = Sequence[tuple[Array, Array]]
_LEAST_PROBABILITY = 0.01


class LearningTask(ABC):
    """A model's `scores` are (…, rows, `n_outputs`), and its `probabilities` one for each class."""

    # What a model's module calls its model for this task.
    builder: ClassVar[str]
    # The metric that stands for the others, by its column.
    score_name: ClassVar[str]
    # What no prediction can score less than, or else what a useless one is given.
    least_score: ClassVar[float]
    # Holds a row's number, its label and its prediction.
    dtype: ClassVar[type]

    @property
    @abstractmethod
    def n_outputs(self) -> int: ...

    @staticmethod
    @abstractmethod
    def split(table: Table, settings: Data, seed: int) -> splits.Split:
        """The training and test rows."""

    @abstractmethod
    def folds(self, y: Array, groups: Array | None, count: int, seed: int) -> Folds:
        """Of the training rows, for tuning. They are the same for every model."""

    @abstractmethod
    def subsample(self, y: Array, count: int | None, rng: np.random.Generator, least: int) -> Array:
        """Positions of at most `count` rows that stand for all of them."""

    @abstractmethod
    def sample_weight(self, y: Array, class_weight: str) -> Array:
        """Each row's weight, 1 on average."""

    @abstractmethod
    def strata(self, y: Array) -> Array:
        """Classes from 0, for measures that need them."""

    @abstractmethod
    def targets(self, y: Array) -> Array:
        """The scores of a perfect model, (rows, `n_outputs`)."""

    @abstractmethod
    def decision(self, estimates: Array) -> tuple[Array, Array]:
        """Scores and probabilities, from estimates of the `targets`."""

    @abstractmethod
    def head(self, training: Training, n_inputs: int) -> Linear:
        """The trained readout of so many measured values."""

    @abstractmethod
    def losses(self, kind: str, outputs: Array, floor: float) -> Array:
        """Each row's loss, from what its circuit gave. Outputs under `floor` cannot be resolved."""

    @abstractmethod
    def slopes(self, kind: str, outputs: Array, floor: float) -> Array:
        """The derivatives of `losses` in the outputs."""

    @abstractmethod
    def predict(self, scores: Array, rng: np.random.Generator) -> Array:
        """As `y` is written."""

    @abstractmethod
    def labels(self, y: Array, classes: Sequence[str]) -> Array:
        """As the user's data writes them."""

    @abstractmethod
    def validation_score(self, y: Array, predicted: Array) -> Array:
        """What tuning maximises, for any leading axes of `predicted`."""

    @staticmethod
    @abstractmethod
    def score_error(score: float, rows: int) -> float:
        """About the standard error of a `validation_score`."""

    @abstractmethod
    def changes(self, y: Array, predicted: Array, ideal: Array) -> float:
        """How far predictions are from the `ideal` ones: the column `changed`."""

    @abstractmethod
    def describe(self, label: float, classes: Sequence[str]) -> str:
        """One label, for a caption."""

    @abstractmethod
    def epoch_metrics(self, y: Array, predicted: Array, probabilities: Array) -> Arrays:
        """The columns of epochs.csv, for any leading axes."""

    @abstractmethod
    def metrics(self, y: Array, predicted: Array, probabilities: Array) -> dict[str, float | None]:
        """The columns of scores.csv."""


@dataclass(frozen=True)
class Classification(LearningTask):
    """`y` counts classes from 0. Their names are left out, so that data sets can share a model."""

    n_classes: int

    builder = "build"
    score_name = "accuracy"
    least_score = 0.0
    dtype = np.int32

    @property
    def n_outputs(self) -> int:
        return self.n_classes

    split = staticmethod(splits.split)
    score_error = staticmethod(metrics.accuracy_error)

    def folds(self, y: Array, groups: Array | None, count: int, seed: int) -> Folds:
        """Stratified, and keeping groups whole if there are enough of them."""
        from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

        units = np.arange(len(y)) if groups is None else groups
        fewest = min(len(np.unique(units[y == label])) for label in range(self.n_outputs))
        if fewest > 1:
            kind = StratifiedKFold if groups is None else StratifiedGroupKFold
            splitter = kind(min(count, fewest), shuffle=True, random_state=seed)
            with warnings.catch_warnings(action="ignore"):
                folds = list(splitter.split(y, y, groups))
            if all(len(set(y[kept])) == self.n_outputs and len(rest) for kept, rest in folds):
                return folds
        if groups is not None:
            # These folds only choose among candidates, so no test score gains by it.
            return self.folds(y, None, count, seed)
        raise InputError(
            "Cross-validation must find every class in every fold, but a class has too few "
            "training rows. Leave it out with `classes`, or turn `tune` off."
        )

    def subsample(self, y: Array, count: int | None, rng: np.random.Generator, least: int) -> Array:
        return splits.subsample(y, count, rng, least)

    def sample_weight(self, y: Array, class_weight: str) -> Array:
        if class_weight == "none":
            return np.ones(len(y))
        return (len(y) / self.n_outputs / np.bincount(y, minlength=self.n_outputs).clip(1))[y]

    def strata(self, y: Array) -> Array:
        return y

    def targets(self, y: Array) -> Array:
        return np.eye(self.n_outputs)[y]

    def decision(self, estimates: Array) -> tuple[Array, Array]:
        clipped = estimates.clip(_LEAST_PROBABILITY)
        return estimates, clipped / clipped.sum(axis=-1, keepdims=True)

    def head(self, training: Training, n_inputs: int) -> Linear:
        return Linear.trained_by(training, n_inputs, self.n_outputs)

    def losses(self, kind: str, outputs: Array, floor: float) -> Array:
        """−log or 1 − of the probability of the right class."""
        return -np.log(np.maximum(outputs, floor or 1e-12)) if kind == "log" else 1 - outputs

    def slopes(self, kind: str, outputs: Array, floor: float) -> Array:
        return -1 / np.maximum(outputs, floor or 1e-12) if kind == "log" else -np.ones_like(outputs)

    def predict(self, scores: Array, rng: np.random.Generator) -> Array:
        """The class of highest score; a tie favours none."""
        by_class = class_by_class(scores)
        tied = by_class >= by_class.max(axis=0) - 1e-12
        if np.count_nonzero(tied) == tied[0].size:
            # Quicker than `argmax`, which takes the rows one by one.
            return np.einsum("c...,c->...", tied, np.arange(len(tied)))
        return (np.moveaxis(tied, 0, -1) * (1 + rng.random(scores.shape))).argmax(axis=-1)

    def labels(self, y: Array, classes: Sequence[str]) -> Array:
        return np.array(classes)[y]

    def validation_score(self, y: Array, predicted: Array) -> Array:
        return metrics.balanced_accuracy(y, predicted)

    def changes(self, y: Array, predicted: Array, ideal: Array) -> float:
        return float(np.mean(predicted != ideal))

    def describe(self, label: float, classes: Sequence[str]) -> str:
        return classes[int(label)]

    def epoch_metrics(self, y: Array, predicted: Array, probabilities: Array) -> Arrays:
        return metrics.basic(y, predicted, probabilities)

    def metrics(self, y: Array, predicted: Array, probabilities: Array) -> dict[str, float | None]:
        return metrics.full(y, predicted, probabilities)


@dataclass(frozen=True)
class Regression(LearningTask):
    """`y` holds numbers. Models get them standardised, and metrics in the label's units."""

    builder = "build_regressor"
    score_name = "r2"
    least_score = -1e9
    dtype = np.float64

    @property
    def n_outputs(self) -> int:
        return 1

    split = staticmethod(splits.split_numbers)
    score_error = staticmethod(metrics.r2_error)

    def folds(self, y: Array, groups: Array | None, count: int, seed: int) -> Folds:
        """As if all rows were of one class."""
        return Classification(1).folds(np.zeros(len(y), int), groups, count, seed)

    def subsample(self, y: Array, count: int | None, rng: np.random.Generator, least: int) -> Array:
        return splits.subsample(np.zeros(len(y), int), count, rng, least)

    def sample_weight(self, y: Array, class_weight: str) -> Array:
        return np.ones(len(y))

    def strata(self, y: Array) -> Array:
        return grouping.halves(y)

    def targets(self, y: Array) -> Array:
        return y[:, None]

    def decision(self, estimates: Array) -> tuple[Array, Array]:
        return as_decision(estimates)

    def head(self, training: Training, n_inputs: int) -> Linear:
        return Affine.trained_by(training, n_inputs, 1)

    def losses(self, kind: str, outputs: Array, floor: float) -> Array:
        """The square of the residual, whatever the `kind`."""
        return outputs**2

    def slopes(self, kind: str, outputs: Array, floor: float) -> Array:
        return 2 * outputs

    def predict(self, scores: Array, rng: np.random.Generator) -> Array:
        return scores[..., 0]

    def labels(self, y: Array, classes: Sequence[str]) -> Array:
        return y

    def validation_score(self, y: Array, predicted: Array) -> Array:
        return metrics.r2(y, predicted)

    def changes(self, y: Array, predicted: Array, ideal: Array) -> float:
        """The root of the mean squared shift, as a share of the labels' standard deviation."""
        return float(np.sqrt(np.mean((predicted - ideal) ** 2)) / y.std()) if np.ptp(y) else 0.0

    def describe(self, label: float, classes: Sequence[str]) -> str:
        return f"{label:.6g}"

    def epoch_metrics(self, y: Array, predicted: Array, probabilities: Array) -> Arrays:
        return metrics.of_numbers(y, predicted)

    def metrics(self, y: Array, predicted: Array, probabilities: Array) -> dict[str, float | None]:
        scores = {name: float(value) for name, value in metrics.of_numbers(y, predicted).items()}
        return {**scores, "r2": scores["r2"] if np.ptp(y) else None}


def task_of(classes: Sequence[str]) -> LearningTask:
    """A label that has no classes is a number."""
    return Classification(len(classes)) if classes else Regression()
