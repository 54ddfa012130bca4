"""What every model does: fit, state its request, decode the answer, and know what that costs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from qenc_cli.arrays import Array, Arrays, stream
from qenc_cli.config.models import ModelSettings, Training
from qenc_cli.encodings.base import Encoding
from qenc_cli.engine.machine import CHUNK_BYTES
from qenc_cli.execution.backends.base import Backend
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.execution.questions import Question, Request
from qenc_cli.execution.solvers import state_size
from qenc_cli.models.limits import MOST_ANSWERS
from qenc_cli.models.tasks import Folds, LearningTask

S = TypeVar("S", bound=ModelSettings)
# The scores that pick each row's class or are its number, and its class probabilities.
Decision = tuple[Array, Array]
SECONDS_A_CALL = 1e-3


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """`y` counts classes from 0, and every class occurs; or it holds standardised numbers.

    With `keep_scale`, the user chose how `X` is scaled, and an encoding changes that only if it
    must.
    """

    X: Array
    y: Array
    seed: int
    groups: Array | None = None
    keep_scale: bool = False

    def subset(self, rows: Array) -> "TrainingSet":
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], groups=groups)


def measure(
    requests: Sequence[Request], training_sets: Sequence[TrainingSet], backend: Backend
) -> list[Array]:
    """One request for each training set, with shots from that set's seed."""
    pairs = zip(requests, training_sets, strict=True)
    return backend.run(
        [replace(request, rng=stream(train.seed, "training shots")) for request, train in pairs]
    )


class Model(ABC, Generic[S]):
    """Holds settings and circuits only. What is fitted is a dictionary of arrays, a `fit`.

    A classical baseline has neither an encoding nor a question.
    """

    question: Question | None = None

    def __init__(
        self, settings: S, encoding: Encoding | None, training: Training, task: LearningTask
    ) -> None:
        self.settings = settings
        self.encoding = encoding
        self.training = training
        self.task = task

    def sample_weight(self, y: Array) -> Array:
        return self.task.sample_weight(y, self.training.class_weight)

    def fit_encoding(self, train: TrainingSet) -> Arrays:
        return self.encoding.fit(train.X, train.keep_scale) if self.encoding else {}

    def values(self, fit: Arrays, X: Array) -> Array:
        """The encoding's circuit parameters for these rows."""
        assert self.encoding is not None
        return self.encoding.values(X, fit)

    @abstractmethod
    def fit(self, training_sets: Sequence[TrainingSet], backend: Backend) -> list[Arrays]:
        """A fit for each training set. They share calls to `backend`, and nothing else."""

    @abstractmethod
    def request(self, fit: Arrays, X: Array) -> Request | None:
        """What must be measured to predict these rows; nothing, for a baseline."""

    @abstractmethod
    def decode(self, fit: Arrays, answer: Array, shots: int | None) -> Decision:
        """A baseline's answer is the rows themselves."""

    @abstractmethod
    def cross_val_scores(
        self,
        training_sets: Sequence[TrainingSet],
        folds: Sequence[Folds],
        variants: Sequence[S],
        backend: Backend,
    ) -> list[Array]:
        """For each training set, (variants, rows, classes): the scores of rows when left out.

        Fits are ideal, and left-out rows are measured on `backend`. `variants` are settings that
        differ from this model's only after the circuits have run. Rows in no fold get zeros.
        """

    def predict(self, fit: Arrays, X: Array) -> Decision:
        """`decode` of the ideal, exact answer."""
        request = self.request(fit, X)
        return self.decode(fit, X if request is None else IDEAL.run([request])[0], None)

    def by_epoch(self, fit: Arrays, X: Array) -> Iterator[Decision]:
        """`predict` at the start and after each epoch, in blocks of (epochs, rows, classes)."""
        return iter(())

    def require_trainable(self, n_train: int) -> None:
        """Raise an `InputError` if these are more training rows than it can take."""

    def right_rows(self, n_train: int) -> int:
        """At most how many rows the right side of its requests has."""
        return 1

    def circuits_a_row(self, n_train: int) -> int:
        """At most how many circuits a device runs to predict one row."""
        return self.right_rows(n_train) * len(self.question.experiments) if self.question else 0

    def training_circuits(self, n_train: int) -> tuple[int, int]:
        """On a device: the circuits of one pass over the rows, and how many passes."""
        return n_train * self.circuits_a_row(n_train), 1

    def requests_a_pass(self, n_train: int) -> int:
        """How many requests share the circuits of one such pass."""
        return 1

    @abstractmethod
    def fit_seconds(self, n_train: int, n_sets: int) -> float:
        """Roughly how long one ideal fit takes on one core, when `n_sets` are fitted together."""

    def predict_seconds(self, rows: int, n_train: int, backend: Backend) -> float:
        if self.question is None:
            return 0.0
        return backend.seconds(self.question, rows, self.circuits_a_row(n_train))

    def watch_seconds(self, rows: int) -> float:
        """Of `by_epoch` on so many rows."""
        return 0.0

    def seconds_a_feature(self, rows: int, n_train: int) -> float:
        """What each feature adds to a baseline's fit and its prediction of so many rows."""
        return 0.0

    def numbers_held(self, rows: int, n_train: int, n_answers: int) -> float:
        """Roughly how many floats it holds for so many rows, with `n_answers` for each at once."""
        if self.question is None:
            return 0.0
        answers = rows * self.circuits_a_row(n_train)
        size = 2 * state_size(self.question)
        left = min(rows * size, 2 * CHUNK_BYTES // 8)
        right = min(self.right_rows(n_train) * size, CHUNK_BYTES)
        # Past the limit, answers come one block and one cell at a time.
        held = answers * (2 + n_answers) if answers <= 2 * MOST_ANSWERS else 5 * MOST_ANSWERS
        return held + left + right + 8 * size
