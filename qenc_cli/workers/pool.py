"""Running pure tasks: in this process, in others once there is work enough, or on a Dask cluster.

Each place has a thread here that takes the next task, so all three share one queue.
"""

import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from queue import Empty, SimpleQueue
from typing import Any

from qenc_cli.engine.machine import set_threads
from qenc_cli.errors import RunError
from qenc_cli.workers.backlog import Backlog
from qenc_cli.workers.cluster import Cluster
from qenc_cli.workers.forecast import Forecast
from qenc_cli.workers.process import WorkerProcess
from qenc_cli.workers.tasks import Failure, SharedData, Task, attempt, one_blas_thread

# Seconds of work left for which a process's start, with its imports, pays off.
WORTH_A_PROCESS = 6.0
# Storing results waits for the interpreter that a task in this process holds, and every other
# place then waits for its next task. Past this share of a core, that costs more than a process.
_MUCH_STORING = 0.2


class Workers:
    """On this machine it uses at most `cores` threads, and at most `most_processes` processes."""

    def __init__(
        self,
        shared: SharedData,
        cores: int,
        most_processes: int,
        scheduler: str | None,
        say: Callable[[str], None],
        tell_time_left: Callable[[float | None], None],
    ) -> None:
        self._shared = shared
        self._scheduler = scheduler
        self._say = say
        self._tell_time_left = tell_time_left
        self._cores = cores
        self._most_workers = min(cores, most_processes)
        self._may_move_out = most_processes > cores
        self._first_place: Callable[[Task], Any] = self._attempt_here
        self._storing_since = time.thread_time()
        self._backlog = Backlog()
        self._done: SimpleQueue[tuple[Task, Any]] = SimpleQueue()
        self._wake = threading.Condition()
        self._closing = ExitStack()
        self._places = 0
        self._forecast = Forecast()
        self._is_open = True
        self._cluster: Cluster | None = None

    @contextmanager
    def started(self) -> Iterator["Workers"]:
        with self._closing, warnings.catch_warnings(), one_blas_thread():
            self._closing.callback(set_threads, None)
            if self._scheduler:
                self._cluster = Cluster(self._scheduler, self._shared, self._say)
                self._closing.callback(self._cluster.close)
            else:
                set_threads(self._cores)
                self._add_place(self._serve, self._at_first_place)
            try:
                yield self
            finally:
                with self._wake:
                    self._is_open = False
                    self._wake.notify_all()

    def expect(self, seconds: float) -> None:
        """Announce work that will be added later, so that processes can start in time."""
        self._forecast.left += seconds

    def add(self, task: Task, urgent: bool = False) -> None:
        self._shared(task.shared)
        with self._wake:
            self._backlog.add(task, urgent)
            self._wake.notify()

    def finished(self, by_topic: Mapping[str, Iterator[Task]]) -> Iterator[tuple[Task, Any]]:
        """Tasks with their results, or a `Failure`. They are drawn only as places come free."""
        coming = dict(by_topic)
        while True:
            for task in self._backlog.wanted(coming, max(1, self._places)):
                self.add(task)
            if not self._backlog.unfinished:
                return
            self._grow()
            self._tell_time_left(self._seconds_left())
            try:
                task, result = self._done.get(timeout=0.2)
            except Empty:
                continue
            self._backlog.finish(task)
            self._forecast.finish(task.seconds)
            yield task, result

    def all(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Any]]:
        """`finished`, for work that is of no use unless all of it succeeds."""
        for task, result in self.finished({"": iter(tasks)}):
            if isinstance(result, Failure):
                raise RunError(result.cause)
            yield task, result

    def _seconds_left(self) -> float | None:
        workers = self._cluster.threads if self._cluster else self._most_workers
        return self._forecast.seconds_left(workers) if workers else None

    def _attempt_here(self, task: Task) -> Any:
        return attempt(task, self._shared(task.shared))

    def _at_first_place(self, task: Task) -> Any:
        return self._first_place(task)

    def _add_place(self, serve: Callable[..., None], *arguments: Any) -> None:
        self._places += 1
        threading.Thread(target=serve, args=arguments, daemon=True).start()

    def _grow(self) -> None:
        if self._cluster:
            for _ in range(self._cluster.places() - self._places):
                self._add_place(self._serve, self._cluster)
            return
        # The first seconds go to loading kernels and to PCA, and say little about the rest.
        forecast = self._forecast
        slowness = max(1.0, (forecast.elapsed - WORTH_A_PROCESS / 2) / max(forecast.done, 0.5))
        if not (waiting := self._backlog.waiting.copy()):
            return
        if self._places < self._most_workers:
            if forecast.left * slowness > WORTH_A_PROCESS * self._places:
                self._add_place(self._serve_when_ready, self._new_process(waiting[0]))
        elif self._should_move_out():
            self._may_move_out = False
            process = self._new_process(waiting[0])
            process.ready.add_done_callback(lambda _: self._move_out(process))

    def _new_process(self, first: Task) -> WorkerProcess:
        process = WorkerProcess(self._shared, preload=first.function.__module__)
        self._closing.callback(process.close)
        return process

    def _should_move_out(self) -> bool:
        """Whether the tasks that run in this process had better run in one of their own."""
        elapsed = self._forecast.elapsed
        return (
            self._may_move_out
            and elapsed > WORTH_A_PROCESS / 2
            and time.thread_time() - self._storing_since > _MUCH_STORING * elapsed
            and (self._seconds_left() or 0) > 2 * WORTH_A_PROCESS
        )

    def _move_out(self, process: WorkerProcess) -> None:
        if not process.ready.cancelled() and process.ready.exception() is None:
            self._first_place = process

    def _serve(self, run: Callable[[Task], Any]) -> None:
        while True:
            with self._wake:
                self._wake.wait_for(lambda: self._backlog.waiting or not self._is_open)
                if not self._is_open:
                    return
                task = self._backlog.take(run)
            try:
                result = run(task)
            # A lost worker, or an encoding that cannot be sent to one, fails this task alone.
            except Exception as error:  # noqa: BLE001
                result = Failure(f"Its worker failed: {str(error).partition(chr(10))[0]}")
            self._done.put((task, result))

    def _serve_when_ready(self, process: WorkerProcess) -> None:
        """A process takes no task until it has started, so a short study never waits for one."""
        error = process.ready.exception()
        if not self._is_open:
            return
        if error is not None:
            cause = str(error).partition("\n")[0]
            self._say(f"A worker process failed to start, so the run has one core less: {cause}")
            return
        set_threads(1)
        self._serve(process)
