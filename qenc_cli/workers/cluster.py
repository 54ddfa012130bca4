"""A Dask cluster. It needs qenc installed, and no shared file system."""

import threading
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from qenc_cli.errors import InputError, RunError
from qenc_cli.version import __version__
from qenc_cli.workers.tasks import SharedData, Task, attempt, start_worker

# Long enough for a nanny or an adaptive cluster to replace its workers.
PATIENCE_SECONDS = 120


def _same(data: Any) -> Any:
    return data


def _on_worker(version: str, task: Task, data: Any) -> Any:
    start_worker(version, task.function.__module__)
    return attempt(task, data)


class Cluster:
    def __init__(self, address: str, shared: SharedData, say: Callable[[str], None]) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError('`--scheduler` needs Dask: `pip install ".[cluster]"`.') from None
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError):
            raise InputError(
                f"No Dask scheduler answers at `{address}`. Check the address."
            ) from None
        self._address = address
        self._shared = shared
        self._sent: dict[str, Any] = {}
        self._sending = threading.Lock()
        self._say = say
        self.threads = 0
        self._had_workers = False
        self._empty_since: float | None = None
        self._counted = 0.0

    def places(self) -> int:
        """Two for each thread that it has now, so that a worker has its next task at hand."""
        if time.monotonic() - self._counted > 1:
            try:
                self.threads = sum(self._client.nthreads().values())
                self._counted = time.monotonic()
            except (OSError, AttributeError):
                raise RunError(
                    f"The Dask scheduler at {self._address} is gone. The same command resumes."
                ) from None
            self._watch_workers()
        return 2 * max(1, self.threads)

    def _saw_a_worker(self) -> None:
        self._had_workers = True
        self._empty_since = None

    def _watch_workers(self) -> None:
        """The first workers may wait in a batch queue for hours, so there is no limit on that."""
        if self.threads:
            self._saw_a_worker()
        elif self._empty_since is None:
            self._empty_since = time.monotonic()
            self._say(
                f"All Dask workers have gone. Waiting {PATIENCE_SECONDS} s for new ones."
                if self._had_workers
                else "The Dask cluster has no workers yet. Waiting for the first."
            )
        elif self._had_workers and time.monotonic() - self._empty_since > PATIENCE_SECONDS:
            raise RunError(
                f"The Dask cluster at {self._address} has no workers left. Finished work is kept, "
                "and the same command resumes."
            )

    def __call__(self, task: Task) -> Any:
        with self._sending:
            if task.shared not in self._sent:
                # As a task, not scattered: the scheduler can then restore it after workers die.
                data = self._shared(task.shared)
                self._sent[task.shared] = self._client.submit(_same, data, pure=False)
        arguments = (__version__, replace(task, about=None), self._sent[task.shared])
        result = self._client.submit(_on_worker, *arguments, pure=False).result()
        # It may have come and gone between two counts.
        self._saw_a_worker()
        return result

    def close(self) -> None:
        self._client.close()
