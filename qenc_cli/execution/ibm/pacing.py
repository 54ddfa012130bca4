"""All waiting for IBM: between tries, between submissions, and between polls of a job."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from math import inf
from typing import TypeVar

from qenc_cli.errors import RunError

T = TypeVar("T")
# IBM takes so many submissions a minute. The extra second allows for its clock.
_SUBMISSIONS = 5
_MINUTE = 61
_PAUSES = (0.25, 0.5, 1, 2, 4)
# Another program may have used up this minute's submissions.
SUBMISSION_PAUSES = (*_PAUSES, _MINUTE, _MINUTE)
_LONGEST_PAUSE = 30


class ServiceError(RunError):
    """A call failed in a way that may pass: too many requests, a server's error, no network."""


def now() -> float:
    return time.monotonic()


def with_retries(call: Callable[[], T], pauses: Sequence[float] = _PAUSES) -> T:
    """Try again after each of the pauses, while the call raises a `ServiceError`."""
    for pause in pauses:
        with suppress(ServiceError):
            return call()
        time.sleep(pause)
    return call()


def polls(seconds: float = inf) -> Iterator[None]:
    """Yields at once, and then after ever longer pauses, for so many seconds."""
    deadline = now() + seconds
    pause = _PAUSES[0]
    yield
    while now() < deadline:
        time.sleep(pause)
        pause = min(_LONGEST_PAUSE, 1.5 * pause)
        yield


class Pace:
    """Keeps submissions under IBM's rate limit."""

    def __init__(self) -> None:
        self._sent: deque[float] = deque([-inf] * _SUBMISSIONS, _SUBMISSIONS)

    def submit(self, call: Callable[[], T], say: Callable[[str], None]) -> T:
        if (pause := self._sent[0] + _MINUTE - now()) > 0:
            say(f"IBM takes {_SUBMISSIONS} jobs a minute, so the next goes in {pause:.0f} s.")
            time.sleep(pause)
        job = call()
        self._sent.append(now())
        return job
