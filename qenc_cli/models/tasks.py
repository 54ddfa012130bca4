"""What is to be learned. A task owns the labels, the splits, the loss and the metrics."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qenc_cli.arrays import Array, Arrays
from qenc_cli.config.data import Data
from qenc_cli.datasets import splits
from qenc_cli.datasets.table import Table
from qenc_cli.errors import InputError
from qenc_cli.models import metrics

# For each fold, the rows to fit on and the rows left out.
Folds = Sequence[tuple[Array, Array]]


class LearningTask(ABC):
    """A model's `scores` and `probabilities` have the shape (…, rows, `n_outputs`)."""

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
    def losses(self, kind: str, outputs: Array, floor: float) -> Array:
        """Each row's loss, from what its circuit gave. Outputs under `floor` cannot be resolved."""

    @abstractmethod
    def slopes(self, kind: str, outputs: Array, floor: float) -> Array:
        """The derivatives of `losses` in the outputs."""

    @abstractmethod
    def predict(self, scores: Array, rng: np.random.Generator) -> Array:
        """As `y` is written."""

    @abstractmethod
    def labels(self, y: Array) -> Array:
        """As the user's data writes them."""

    @abstractmethod
    def validation_score(self, y: Array, predicted: Array) -> Array:
        """What tuning maximises, for any leading axes of `predicted`."""

    @abstractmethod
    def epoch_metrics(self, y: Array, predicted: Array, probabilities: Array) -> Arrays:
        """The columns of epochs.csv, for any leading axes."""

    @abstractmethod
    def metrics(self, y: Array, predicted: Array, probabilities: Array) -> dict[str, float | None]:
        """The columns of scores.csv."""


@dataclass(frozen=True)
class Classification(LearningTask):
    """`y` holds positions in `classes`."""

    classes: tuple[str, ...]

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    split = staticmethod(splits.split)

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

    def losses(self, kind: str, outputs: Array, floor: float) -> Array:
        """−log or 1 − of the probability of the right class."""
        return -np.log(np.maximum(outputs, floor or 1e-12)) if kind == "log" else 1 - outputs

    def slopes(self, kind: str, outputs: Array, floor: float) -> Array:
        return -1 / np.maximum(outputs, floor or 1e-12) if kind == "log" else -np.ones_like(outputs)

    def predict(self, scores: Array, rng: np.random.Generator) -> Array:
        """The class of highest score; a tie favours none."""
        tied = scores >= scores.max(axis=-1, keepdims=True) - 1e-12
        if tied.sum() == tied[..., 0].size:
            return tied.argmax(axis=-1)
        return (tied * (1 + rng.random(scores.shape))).argmax(axis=-1)

    def labels(self, y: Array) -> Array:
        return np.array(self.classes)[y]

    def validation_score(self, y: Array, predicted: Array) -> Array:
        return metrics.balanced_accuracy(y, predicted)

    def epoch_metrics(self, y: Array, predicted: Array, probabilities: Array) -> Arrays:
        return metrics.basic(y, predicted, probabilities)

    def metrics(self, y: Array, predicted: Array, probabilities: Array) -> dict[str, float | None]:
        return metrics.full(y, predicted, probabilities)
