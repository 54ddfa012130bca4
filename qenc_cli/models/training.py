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


def _batches(
    learners: Sequence[Learner], orders: Sequence[Array], sizes: Sequence[int]
) -> Iterator[tuple[Array, Array]]:
    """Rows and shares of the loss. Smaller and fewer batches are padded with shares of zero."""
    steps = max(-(-len(order) // size) for order, size in zip(orders, sizes, strict=True))
    rows = np.zeros((steps, len(learners), max(sizes)), int)
    shares = np.zeros(rows.shape)
    for index, (learner, order, size) in enumerate(zip(learners, orders, sizes, strict=True)):
        step, place = np.divmod(np.arange(len(order)), size)
        rows[step, index, place] = learner.rows[order]
        # By the full size, so that a short last batch does not give its rows more say.
        shares[step, index, place] = learner.sample_weight[order] / size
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
        return optimizers.cobyla(loss, history, *next(_batches(learners, orders, counts)))
    sizes = sizes or [settings.batch(count) for count in counts]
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
        for rows, shares in _batches(learners, orders, sizes):
            current = optimizer.step(current, rows, shares, epoch)
        history[epoch] = current
    return history
