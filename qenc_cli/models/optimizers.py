"""Ways to lower a loss. A learner whose shares of a batch are all zero does not move."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import pi
from typing import Protocol

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.execution.objectives import Objective
from qenc_cli.models.end_to_end import EndToEnd
from qenc_cli.models.tasks import LearningTask


class Loss(Protocol):
    """`rows` and their `shares` of the loss are (learners, rows)."""

    def of(self, learner: int) -> "Loss":
        """For one learner alone."""

    def __call__(self, weights: Array, rows: Array, shares: Array) -> Array:
        """(learners, vectors), for several vectors of weights a learner."""

    def gradient(self, weights: Array, rows: Array, shares: Array) -> Array:
        """(learners, weights), for one vector a learner."""


@dataclass(frozen=True, eq=False)
class Decayed:
    """A loss, plus half the sum of squared weights, each times its entry of `decay`."""

    loss: Loss
    decay: Array

    def of(self, learner: int) -> "Decayed":
        return Decayed(self.loss.of(learner), self.decay[[learner]])

    def __call__(self, weights: Array, rows: Array, shares: Array) -> Array:
        squares = (self.decay[:, None] * weights**2).sum(axis=2) / 2
        return self.loss(weights, rows, shares) + (shares[:, :1] > 0) * squares

    def gradient(self, weights: Array, rows: Array, shares: Array) -> Array:
        pull = (shares[:, :1] > 0) * self.decay * weights
        return self.loss.gradient(weights, rows, shares) + pull


@dataclass(frozen=True)
class TaskLoss:
    """The task's loss of what `objective` measures. Values under `floor` cannot be told from 0."""

    objective: Objective | EndToEnd
    task: LearningTask
    kind: str
    floor: float

    def of(self, learner: int) -> "TaskLoss":
        return replace(self, objective=self.objective.of(learner))

    def __call__(self, weights: Array, rows: Array, shares: Array) -> Array:
        outputs = self.objective.probabilities(weights, rows, shares)
        losses = self.task.losses(self.kind, outputs, self.floor)
        # A running sum, on which padding has no effect, even in the last bit.
        return np.cumsum(losses * shares[:, None], axis=2)[..., -1]

    def gradient(self, weights: Array, rows: Array, shares: Array) -> Array:
        slope = partial(self.task.slopes, self.kind, floor=self.floor)
        return self.objective.gradient(weights, rows, shares, slope)


class Descent:
    def __init__(self, loss: Loss, rate: float, streams: Sequence[np.random.Generator]) -> None:
        self.loss = loss
        self.rate = rate
        self.streams = streams
        self.steps = np.zeros((len(streams), 1))

    def step(self, weights: Array, rows: Array, shares: Array, epoch: int) -> Array:
        return weights - self.rate * self.loss.gradient(weights, rows, shares)


class Adam(Descent):
    mean: Array | float = 0.0
    square: Array | float = 0.0

    def step(self, weights: Array, rows: Array, shares: Array, epoch: int) -> Array:
        gradient = self.loss.gradient(weights, rows, shares)
        moving = shares[:, :1] > 0
        self.steps += moving
        self.mean = self.mean + 0.1 * moving * (gradient - self.mean)
        self.square = self.square + 0.001 * moving * (gradient**2 - self.square)
        spread = np.sqrt(self.square / (1 - 0.999**self.steps)) + 1e-8
        return weights - self.rate * moving * self.mean / (1 - 0.9**self.steps) / spread


class Original(Descent):
    """QuClassi's update: one weight after another, by a difference that narrows each epoch."""

    def step(self, weights: Array, rows: Array, shares: Array, epoch: int) -> Array:
        weights = weights.copy()
        shift = pi / 2 / epoch**0.5
        for index in range(weights.shape[1]):
            pair = np.repeat(weights[:, None], 2, axis=1)
            pair[:, :, index] += [shift, -shift]
            up, down = self.loss(pair, rows, shares).T
            weights[:, index] -= self.rate * (up - down) / 2
        return weights


class Spsa(Descent):
    """Spall's SPSA, with his decay of both gains. All learners' points are measured in one job."""

    def step(self, weights: Array, rows: Array, shares: Array, epoch: int) -> Array:
        directions = np.zeros(weights.shape)
        for learner in np.flatnonzero(shares[:, 0]).tolist():
            # Paid counts rest on these very draws: a seed for each step, and signs from that.
            rng = np.random.default_rng(int(self.streams[learner].integers(1, 2**31)))
            directions[learner] = 1 - 2 * rng.binomial(1, 0.5, weights.shape[1])
        rate = self.rate / (1 + self.steps / 100) ** 0.602
        shift = 0.2 / (1 + self.steps) ** 0.101
        points = np.stack([weights + shift * directions, weights - shift * directions], axis=1)
        up, down = self.loss(points, rows, shares).T
        self.steps += shares[:, :1] > 0
        return weights - rate * ((up - down)[:, None] / (2 * shift) * directions)


def cobyla(loss: Loss, history: Array, rows: Array, shares: Array) -> Array:
    """An epoch is as many evaluations on all rows as its simplex has points, and one more."""
    from qiskit_machine_learning.optimizers import COBYLA

    epochs = len(history) - 1
    size = history.shape[2] + 2

    def walk(learner: int) -> list[Array]:
        its_loss = loss.of(learner)
        tried = []

        def evaluate(point: Array) -> float:
            value = its_loss(point[None, None], rows[[learner]], shares[[learner]]).item()
            tried.append((value, point.copy()))
            return value

        COBYLA(maxiter=epochs * size).minimize(evaluate, history[0, learner])
        ends = range(size, (epochs + 1) * size, size)
        return [min(tried[:end], key=lambda pair: pair[0])[1] for end in ends]

    for learner in range(history.shape[1] if epochs else 0):
        history[1:, learner] = walk(learner)
    return history


OPTIMIZERS: dict[str, type[Descent]] = {
    "adam": Adam,
    "sgd": Descent,
    "original": Original,
    "spsa": Spsa,
}
