"""Ways to lower a loss. A learner whose shares of a batch are all zero does not move."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import pi
from threading import Lock

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.execution.objectives import Objective

# qiskit-machine-learning draws from one generator for the whole process.
_GLOBAL_SEED = Lock()


@dataclass(frozen=True)
class Loss:
    """−log or 1 − of each row's chance. Chances below `floor` cannot be told from zero."""

    objective: Objective
    kind: str
    floor: float

    def of(self, learner: int) -> "Loss":
        return replace(self, objective=self.objective.of(learner))

    def _floored(self, chances: Array) -> Array:
        return np.maximum(chances, self.floor or 1e-12)

    def __call__(self, weights: Array, rows: Array, shares: Array) -> Array:
        chances = self.objective.chances(weights, rows, shares)
        losses = -np.log(self._floored(chances)) if self.kind == "log" else 1 - chances
        # A running sum, on which padding has no effect, even in the last bit.
        return np.cumsum(losses * shares[:, None], axis=2)[..., -1]

    def _slope(self, chances: Array) -> Array:
        return -1 / self._floored(chances) if self.kind == "log" else -np.ones_like(chances)

    def gradient(self, weights: Array, rows: Array, shares: Array) -> Array:
        return self.objective.gradient(weights, rows, shares, self._slope)


class Descent:
    def __init__(self, loss: Loss, rate: float, streams: Sequence[np.random.Generator]) -> None:
        self.loss, self.rate, self.streams = loss, rate, streams
        self.steps = np.zeros((len(streams), 1))

    def step(self, weights: Array, rows: Array, shares: Array, epoch: int) -> Array:
        return weights - self.rate * self.loss.gradient(weights, rows, shares)


class Adam(Descent):
    mean: Array | float = 0.0
    square: Array | float = 0.0

    def step(self, weights: Array, rows: Array, shares: Array, epoch: int) -> Array:
        gradient, moving = self.loss.gradient(weights, rows, shares), shares[:, :1] > 0
        self.steps += moving
        self.mean = self.mean + 0.1 * moving * (gradient - self.mean)
        self.square = self.square + 0.001 * moving * (gradient**2 - self.square)
        spread = np.sqrt(self.square / (1 - 0.999**self.steps)) + 1e-8
        return weights - self.rate * moving * self.mean / (1 - 0.9**self.steps) / spread


class Original(Descent):
    """QuClassi's update: one weight after another, by a difference that narrows each epoch."""

    def step(self, weights: Array, rows: Array, shares: Array, epoch: int) -> Array:
        weights, shift = weights.copy(), pi / 2 / epoch**0.5
        for at in range(weights.shape[1]):
            pair = np.repeat(weights[:, None], 2, axis=1)
            pair[:, :, at] += [shift, -shift]
            up, down = self.loss(pair, rows, shares).T
            weights[:, at] -= self.rate * (up - down) / 2
        return weights


class Spsa(Descent):
    """qiskit-machine-learning's SPSA, one step at a time, with Spall's decay of both gains.

    It insists on calling the loss itself. So each step is taken twice from the same seed: once to
    learn its two points, and again with their losses, measured for all learners in one job.
    """

    def _step(self, learner: int, start: Array, seed: int, loss: Callable[[Array], float]) -> Array:
        from qiskit_machine_learning.optimizers import SPSA
        from qiskit_machine_learning.utils import algorithm_globals

        taken = float(self.steps[learner, 0])
        rate, shift = self.rate / (1 + taken / 100) ** 0.602, 0.2 / (1 + taken) ** 0.101
        with _GLOBAL_SEED:
            theirs, algorithm_globals.random_seed = algorithm_globals.random_seed, seed
            end = SPSA(maxiter=1, learning_rate=rate, perturbation=shift).minimize(loss, start).x
            algorithm_globals.random_seed = theirs
        return end

    def step(self, weights: Array, rows: Array, shares: Array, epoch: int) -> Array:
        weights, points = weights.copy(), np.repeat(weights[:, None], 2, axis=1)
        seeds = {
            one: int(self.streams[one].integers(1, 2**31))
            for one in np.flatnonzero(shares[:, 0]).tolist()
        }
        asked: list[Array] = []

        def note(point: Array) -> float:
            asked.append(point)
            return 0.0

        for one, seed in seeds.items():
            asked.clear()
            self._step(one, weights[one], seed, note)
            points[one] = asked[:2]
        losses = self.loss(points, rows, shares)
        for one, seed in seeds.items():
            weights[one] = self._step(one, weights[one], seed, _replaying(losses[one]))
            self.steps[one] += 1
        return weights


def _replaying(losses: Array) -> Callable[[Array], float]:
    """SPSA asks once more, for the loss where it ended; nothing uses that."""
    answers = iter(losses)
    return lambda _: next(answers, 0.0)


def cobyla(loss: Loss, history: Array, rows: Array, shares: Array) -> Array:
    """An epoch is as many evaluations on all rows as its simplex has points, and one more."""
    from qiskit_machine_learning.optimizers import COBYLA

    epochs, size = len(history) - 1, history.shape[2] + 2

    def walk(learner: int) -> list[Array]:
        own, tried = loss.of(learner), []

        def evaluate(point: Array) -> float:
            value = own(point[None, None], rows[[learner]], shares[[learner]]).item()
            tried.append((value, point.copy()))
            return value

        COBYLA(maxiter=epochs * size).minimize(evaluate, history[0, learner])
        ends = range(size, (epochs + 1) * size, size)
        return [min(tried[:end], key=lambda one: one[0])[1] for end in ends]

    for learner in range(history.shape[1] if epochs else 0):
        history[1:, learner] = walk(learner)
    return history


OPTIMIZERS: dict[str, type[Descent]] = {
    "adam": Adam,
    "sgd": Descent,
    "original": Original,
    "spsa": Spsa,
}
