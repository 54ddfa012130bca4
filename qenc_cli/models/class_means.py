"""A quick stand-in for trained models in tuning: each row goes to the nearest mean state."""

from collections.abc import Sequence

import numpy as np

from qenc_cli.arrays import Array, stream
from qenc_cli.config.models import Qsvm
from qenc_cli.execution.backends.base import Backend
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.models.base import TrainingSet
from qenc_cli.models.qsvm import KernelMachine, KernelRidge
from qenc_cli.models.tasks import Folds

# Training finds a class's state only roughly, so overlaps closer than this tell it nothing.
_BLUR = 0.05


class ClassMeans(KernelMachine):
    """Like a shallow circuit, and unlike an SVM, it needs each class to lie in one cluster."""

    def cross_val_scores(
        self,
        training_sets: Sequence[TrainingSet],
        folds: Sequence[Folds],
        variants: Sequence[Qsvm],
        backend: Backend,
    ) -> list[Array]:
        return [self._left_out(*pair)[None] for pair in zip(training_sets, folds, strict=True)]

    def _left_out(self, train: TrainingSet, folds: Folds) -> Array:
        gram = self.grams([train], IDEAL)[0]
        scores = np.zeros((len(train.y), self.task.n_outputs))
        blur = stream(train.seed, "validation shots").normal(0, _BLUR, scores.shape)
        for kept, left_out in folds:
            shares = np.zeros(scores.shape)
            shares[kept, train.y[kept]] = 1
            shares /= shares.sum(axis=0).clip(1)
            overlaps = gram @ shares
            lengths = np.sqrt((shares * overlaps).sum(axis=0))
            scores[left_out] = (overlaps / lengths + blur)[left_out]
        return scores


class StiffRidge(KernelRidge):
    """For numbers. A readout is linear in the state, and training finds only its main terms."""

    def cross_val_scores(
        self,
        training_sets: Sequence[TrainingSet],
        folds: Sequence[Folds],
        variants: Sequence[Qsvm],
        backend: Backend,
    ) -> list[Array]:
        return super().cross_val_scores(training_sets, folds, [self.settings], IDEAL)


build = ClassMeans
build_regressor = StiffRidge
