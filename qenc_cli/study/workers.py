"""Running pure tasks: in this process, in helpers once there is work enough, or on a Dask cluster.

Each place has a thread here that takes the next task, so all three share one queue.
"""

import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from queue import Empty, SimpleQueue
from typing import Any

from joblib import cpu_count

from qenc_cli.engine.machine import set_threads
from qenc_cli.errors import RunError
from qenc_cli.study.cluster import Cluster
from qenc_cli.study.helpers import Helper
from qenc_cli.study.tasks import Failure, Tables, Task, attempt, one_blas_thread

# Seconds of work left for which a helper's start, with its imports, pays off.
WORTH_HELPERS = 6.0


class Workers:
    def __init__(self, tables: Tables, jobs: int | None, scheduler: str | None) -> None:
        self._tables, self._scheduler = tables, scheduler
        self.jobs = jobs or cpu_count()
        self._waiting: deque[Task] = deque()
        self._done: SimpleQueue[tuple[Task, Any]] = SimpleQueue()
        self._wake = threading.Condition()
        self._closing = ExitStack()
        self._places = self._unfinished = 0
        self._left = self._guessed = self._took = 0.0
        self._is_open = True
        self._cluster: Cluster | None = None

    @contextmanager
    def started(self) -> Iterator["Workers"]:
        with self._closing, warnings.catch_warnings(), one_blas_thread():
            self._closing.callback(set_threads, None)
            if self._scheduler:
                self._cluster = Cluster(self._scheduler, self._tables)
                self._closing.callback(self._cluster.close)
            else:
                set_threads(self.jobs)
                self._add_place(self._serve, lambda task: attempt(task, self._tables(task.table)))
            try:
                yield self
            finally:
                with self._wake:
                    self._is_open = False
                    self._wake.notify_all()

    def expect(self, seconds: float) -> None:
        """Announce work that will be added later, so that helpers can start in time."""
        self._left += seconds

    def add(self, task: Task, urgent: bool = False) -> None:
        self._tables(task.table)
        with self._wake:
            (self._waiting.appendleft if urgent else self._waiting.append)(task)
            self._unfinished += 1
            self._wake.notify()

    def finished(self, more: Iterator[Task]) -> Iterator[tuple[Task, Any]]:
        """Tasks with their results, or a `Failure`. `more` is drawn on only as places come free."""
        since = time.monotonic()
        while True:
            while self._unfinished < 2 * self._places + 1 and (task := next(more, None)):
                self.add(task)
            if not self._unfinished:
                return
            self._grow(time.monotonic() - since)
            try:
                task, result = self._done.get(timeout=0.2)
            except Empty:
                continue
            self._unfinished, self._left = self._unfinished - 1, self._left - task.seconds
            self._guessed, self._took = (
                self._guessed + task.seconds,
                self._took + time.monotonic() - since,
            )
            since = time.monotonic()
            yield task, result

    def all(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Any]]:
        """`finished`, for work that is of no use unless all of it succeeds."""
        for task, result in self.finished(iter(tasks)):
            if isinstance(result, Failure):
                raise RunError(result.cause)
            yield task, result

    def _add_place(self, serve: Callable[..., None], *arguments: Any) -> None:
        self._places += 1
        threading.Thread(target=serve, args=arguments, daemon=True).start()

    def _grow(self, running_for: float) -> None:
        if self._cluster:
            for _ in range(self._cluster.places() - self._places):
                self._add_place(self._serve, self._cluster)
            return
        # The first seconds go to loading kernels and to PCA, and say little about the rest.
        spent = self._took + running_for
        slowness = max(1.0, (spent - WORTH_HELPERS / 2) / max(self._guessed, 0.5))
        if (
            self._places < self.jobs
            and self._waiting
            and self._left * slowness > WORTH_HELPERS * self._places
        ):
            helper = Helper(self._tables)
            self._closing.callback(helper.close)
            self._add_place(self._help, helper)

    def _serve(self, run: Callable[[Task], Any]) -> None:
        while True:
            with self._wake:
                self._wake.wait_for(lambda: self._waiting or not self._is_open)
                if not self._is_open:
                    return
                task = self._waiting.popleft()
            try:
                result = run(task)
            # A lost worker, or an encoding that cannot be sent to one, fails this task alone.
            except Exception as error:  # noqa: BLE001
                result = Failure(f"Its worker failed: {str(error).partition(chr(10))[0]}")
            self._done.put((task, result))

    def _help(self, helper: Helper) -> None:
        """A helper takes no task until it has started, so a short study never waits for one."""
        if helper.ready.exception() is None and self._is_open:
            set_threads(1)
            self._serve(helper)
