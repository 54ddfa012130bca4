"""The training loop. Learners step side by side, each on its own random streams."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import pi

import numpy as np

from qenc_cli.arrays import Array, stream
from qenc_cli.config.models import Training
from qenc_cli.models import optimizers


@dataclass(frozen=True, eq=False)
class Learner:
    """One vector of weights, the `index`-th of its seed, and the rows that it learns from."""

    rows: Array
    sample_weight: Array
    seed: int
    index: int


class _Batches:
    """Rows and shares of the loss. Smaller and fewer batches are padded with shares of zero."""

    def __init__(self, learners: Sequence[Learner], sizes: Sequence[int]) -> None:
        counts = [len(learner.rows) for learner in learners]
        owner = np.repeat(np.arange(len(learners)), counts)
        size = np.take(sizes, owner)
        self._first = (np.cumsum(counts) - counts)[owner]
        step, place = np.divmod(np.arange(len(owner)) - self._first, size)
        self._shape = (step.max() + 1, len(learners), max(sizes))
        self._places = np.ravel_multi_index((step, owner, place), self._shape)
        self._rows = np.concatenate([learner.rows for learner in learners])
        # By the full size, so that a short last batch does not give its rows more say.
        self._shares = np.concatenate([learner.sample_weight for learner in learners]) / size

    def __call__(self, orders: Sequence[Array]) -> Iterator[tuple[Array, Array]]:
        """Of one epoch, in which each learner takes its rows in its order."""
        order = self._first + np.concatenate(orders)
        rows = np.zeros(self._shape, int)
        shares = np.zeros(self._shape)
        rows.put(self._places, self._rows[order])
        shares.put(self._places, self._shares[order])
        return zip(rows, shares, strict=True)


def random_angles(learners: Sequence[Learner], count: int) -> Array:
    streams = [stream(learner.seed, "weights", learner.index) for learner in learners]
    return np.array([rng.uniform(0, 2 * pi, count) for rng in streams])


def train(
    loss: optimizers.Loss,
    learners: Sequence[Learner],
    start: Array,
    settings: Training,
    anneal: bool = False,
    sizes: Sequence[int] | None = None,
) -> Array:
    """The weights at the `start` and after each epoch: (epochs + 1, learners, weights).

    With `anneal`, the learning rate falls linearly, so that the last batches leave little noise.
    `sizes` are the learners' rows a batch, if not those of the `settings`.
    """
    history = np.empty((settings.epochs + 1, *start.shape))
    history[0] = start
    shuffles = [stream(learner.seed, "order", learner.index) for learner in learners]
    orders = [np.arange(len(learner.rows)) for learner in learners]
    counts = [len(learner.rows) for learner in learners]
    if settings.optimizer == "cobyla":
        return optimizers.cobyla(loss, history, *next(_Batches(learners, counts)(orders)))
    batches = _Batches(learners, sizes or [settings.batch(count) for count in counts])
    streams = [stream(learner.seed, "optimizer", learner.index) for learner in learners]
    optimizer = optimizers.OPTIMIZERS[settings.optimizer](loss, settings.learning_rate, streams)
    current = history[0].copy()
    for epoch in range(1, settings.epochs + 1):
        if anneal:
            optimizer.rate = settings.learning_rate * (1 - (epoch - 1) / settings.epochs)
        # QuClassi's own update takes the rows in file order.
        if settings.optimizer != "original":
            orders = [
                rng.permutation(len(order)) for rng, order in zip(shuffles, orders, strict=True)
            ]
        for rows, shares in batches(orders):
            current = optimizer.step(current, rows, shares, epoch)
        history[epoch] = current
    return history
