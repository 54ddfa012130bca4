"""What every backend does, and how one backend wraps another."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from qenc_cli.arrays import Array, Arrays
from qenc_cli.errors import InputError, RunError
from qenc_cli.execution.billing import Usage
from qenc_cli.execution.budget import Bill
from qenc_cli.execution.calibration import Calibration
from qenc_cli.execution.layout import good_regions
from qenc_cli.execution.questions import Experiment, Question, Request
from qenc_cli.execution.shapes import Shape

_SECONDS_A_DRAW = 1e-7


class JobFailed(RunError):
    """Some circuits came back without counts. Others may have them."""


@dataclass(frozen=True, eq=False)
class Answer:
    """`values` is (left rows, right rows, observables), unless there is a `failure`.

    `provenance` holds what scores.csv says of where they came from.
    """

    values: Array = field(default_factory=lambda: np.empty(0))
    provenance: dict[str, Any] = field(default_factory=dict)
    failure: str | None = None


class Backend(ABC):
    """Answers requests. One that is not hardware is sent to workers, and so must pickle."""

    @abstractmethod
    def execute(self, requests: Sequence[Request]) -> list[Answer]:
        """An answer for each request, drawing any shots from that request's `rng`."""

    @abstractmethod
    def require_fits(self, question: Question) -> None:
        """Raise an `InputError` if its circuits are too wide for this backend."""

    @abstractmethod
    def seconds(self, question: Question, rows: int, columns: int) -> float:
        """Roughly how long one core of this machine works on so many left and right rows."""

    def expecting(self, sequence: str) -> "Backend":
        """This backend, with the `require_fits` and `seconds` of circuits that have that DD."""
        return self

    @property
    def calibration(self) -> Calibration | None:
        """Of the chip that circuits are laid out on, if there is one."""
        return None

    @property
    def shots(self) -> int | None:
        return None

    @property
    def sequence(self) -> str | None:
        """Of dynamical decoupling."""
        return None

    @property
    def is_exact(self) -> bool:
        """Whether answers have no noise of any kind, so that training may use adjoint gradients."""
        return False

    def experiments(self, question: Question) -> list[Experiment]:
        """The circuits that stand for the question here."""
        return question.experiments

    def good_copies(self, shape: Shape) -> int:
        """How many circuits of this shape fit side by side on the chip's good qubits."""
        return len(good_regions(self.calibration, shape)) if self.calibration else 1

    def layout(self, question: Question, seed: int) -> int:
        """Which of the chip's `regions` a trial with that seed runs on."""
        return 0

    def usage(self, requests: Sequence[Request]) -> Usage:
        """What is still to pay for these, if they are sent together. Some may be placeholders."""
        return Usage()

    def bill(self, usage: Usage) -> Bill | None:
        """For that usage, as far as it is known with no account."""
        return None

    def connect(self, requests: Sequence[Request]) -> None:  # noqa: B027
        """Fail now if these could not be sent. Some may be placeholders."""

    def reserve(self, usage: Usage) -> None:  # noqa: B027
        """Announce all that a run may request, so that the user is asked only once."""

    def replayed(self, copies: Sequence[Request]) -> Arrays:
        """What hardware measured for one request, beside a simulation of the same circuits."""
        raise InputError("Their backend keeps no counts.")

    def run(self, requests: Sequence[Request]) -> list[Array]:
        """The answers' values, for work that needs all of them."""
        answers = self.execute(requests)
        if failure := next((answer.failure for answer in answers if answer.failure), None):
            raise JobFailed(failure)
        return [answer.values for answer in answers]


@dataclass(frozen=True)
class Wrapper(Backend):
    """A backend that has another one run its requests, changed or multiplied."""

    inner: Backend

    @abstractmethod
    def expand(self, request: Request) -> list[Request]:
        """What the inner backend is to run in its place."""

    def combine(self, request: Request, answers: Sequence[Answer]) -> Answer:
        """The request's answer, from those to what it was expanded into."""
        return answers[0]

    def execute(self, requests: Sequence[Request]) -> list[Answer]:
        return execute_together([(self, request) for request in requests])

    def require_fits(self, question: Question) -> None:
        self.inner.require_fits(question)

    def seconds(self, question: Question, rows: int, columns: int) -> float:
        return self.inner.seconds(question, rows, columns)

    def expecting(self, sequence: str) -> Backend:
        return replace(self, inner=self.inner.expecting(sequence))

    @property
    def calibration(self) -> Calibration | None:
        return self.inner.calibration

    @property
    def shots(self) -> int | None:
        return self.inner.shots

    @property
    def sequence(self) -> str | None:
        return self.inner.sequence

    def experiments(self, question: Question) -> list[Experiment]:
        return self.inner.experiments(question)

    def good_copies(self, shape: Shape) -> int:
        return self.inner.good_copies(shape)

    def layout(self, question: Question, seed: int) -> int:
        return self.inner.layout(question, seed)

    def usage(self, requests: Sequence[Request]) -> Usage:
        return self.inner.usage([part for request in requests for part in self.expand(request)])

    def bill(self, usage: Usage) -> Bill | None:
        return self.inner.bill(usage)

    def connect(self, requests: Sequence[Request]) -> None:
        self.inner.connect([part for request in requests for part in self.expand(request)])

    def reserve(self, usage: Usage) -> None:
        self.inner.reserve(usage)

    def replayed(self, copies: Sequence[Request]) -> Arrays:
        return self.inner.replayed([part for request in copies for part in self.expand(request)])


@dataclass(frozen=True)
class Sampled(Wrapper):
    count: int

    def expand(self, request: Request) -> list[Request]:
        return [replace(request, shots=self.count)]

    @property
    def shots(self) -> int:
        return self.count

    def seconds(self, question: Question, rows: int, columns: int) -> float:
        return self.inner.seconds(question, rows, columns) + rows * columns * _SECONDS_A_DRAW


def with_shots(backend: Backend, shots: int | None) -> Backend:
    return backend if shots is None else Sampled(backend, shots)


def placeholder(question: Question, pairs: int) -> Request:
    """Stands in a forecast for a request about so many pairs of rows, which are not known yet."""
    return Request(question, np.empty((pairs, 0)))


def has_rows(request: Request) -> bool:
    """Whether it is no placeholder."""
    return request.left.shape[1] > 0


def unwrapped(jobs: Sequence[tuple[Backend, Request]]) -> dict[Backend, list[Request]]:
    """What each innermost backend would be asked, if these ran together."""
    asked: dict[Backend, list[Request]] = defaultdict(list)
    for backend, request in jobs:
        requests = [request]
        while isinstance(backend, Wrapper):
            requests = [part for whole in requests for part in backend.expand(whole)]
            backend = backend.inner
        asked[backend] += requests
    return asked


def execute_together(jobs: Sequence[tuple[Backend, Request]]) -> list[Answer]:
    """Whatever wraps it, each innermost backend is called once: hardware then queues once."""
    if not any(isinstance(backend, Wrapper) for backend, _ in jobs):
        by_backend = unwrapped(jobs)
        answers = {backend: iter(backend.execute(batch)) for backend, batch in by_backend.items()}
        return [next(answers[backend]) for backend, _ in jobs]
    expanded = [
        [(backend.inner, part) for part in backend.expand(request)]
        if isinstance(backend, Wrapper)
        else [(backend, request)]
        for backend, request in jobs
    ]
    inner = iter(execute_together([job for parts in expanded for job in parts]))
    combined = []
    for (backend, request), parts in zip(jobs, expanded, strict=True):
        received = [next(inner) for _ in parts]
        failed = [answer for answer in received if answer.failure]
        if isinstance(backend, Wrapper) and not failed:
            combined.append(backend.combine(request, received))
        else:
            combined.append((failed or received)[0])
    return combined
