"""The time that is left, from the guessed seconds of tasks and the pace of those that are done."""

import time
from collections.abc import Callable

# The guesses are trusted as much as this many seconds of finished work.
_PRIOR_SECONDS = 5.0


class Forecast:
    """`left` and `done` are guessed seconds of one core."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._started = self._last_finish = clock()
        self.left = 0.0
        self.done = 0.0

    @property
    def elapsed(self) -> float:
        return self._clock() - self._started

    def finish(self, seconds: float) -> None:
        self.left -= seconds
        self.done += seconds
        self._last_finish = self._clock()

    def seconds_left(self, workers: int) -> float | None:
        """None once the work has outlasted its forecast, as nothing is then known."""
        took = self._last_finish - self._started
        pace = (took + _PRIOR_SECONDS / workers) / (self.done + _PRIOR_SECONDS)
        seconds = pace * self.left - (self._clock() - self._last_finish)
        return seconds if seconds > 0 else None
