"""A Dask cluster. It needs qenc installed, and no shared file system."""

import threading
import time
import warnings
from dataclasses import replace
from typing import Any

from qenc_cli.errors import InputError, RunError
from qenc_cli.version import __version__
from qenc_cli.workers.tasks import SharedData, Task, attempt, start_worker


def _same(data: Any) -> Any:
    return data


def _on_worker(version: str, task: Task, data: Any) -> Any:
    start_worker(version, task.function.__module__)
    return attempt(task, data)


class Cluster:
    def __init__(self, address: str, shared: SharedData) -> None:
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
        self._threads = 0
        self._counted = 0.0

    def places(self) -> int:
        """Two for each thread that it has now, so that a worker has its next task at hand."""
        if time.monotonic() - self._counted > 1:
            try:
                self._threads = sum(self._client.nthreads().values())
                self._counted = time.monotonic()
            except (OSError, AttributeError):
                raise RunError(
                    f"The Dask scheduler at {self._address} is gone. The same command resumes."
                ) from None
        return 2 * max(1, self._threads)

    def __call__(self, task: Task) -> Any:
        with self._sending:
            if task.shared not in self._sent:
                # As a task, not scattered: the scheduler can then restore it after workers die.
                data = self._shared(task.shared)
                self._sent[task.shared] = self._client.submit(_same, data, pure=False)
        arguments = (__version__, replace(task, about=None), self._sent[task.shared])
        return self._client.submit(_on_worker, *arguments, pure=False).result()

    def close(self) -> None:
        self._client.close()
