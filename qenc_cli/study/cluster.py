"""A Dask cluster. It needs qenc installed, and no shared file system."""

import threading
import time
import warnings
from dataclasses import replace
from typing import Any

from qenc_cli.datasets.table import Table
from qenc_cli.errors import InputError, RunError
from qenc_cli.study.tasks import VERSIONS, Tables, Task, attempt, settle_in


def _same(table: Table) -> Table:
    return table


def _on_worker(versions: tuple[str, int], task: Task, table: Table) -> Any:
    settle_in(versions)
    return attempt(task, table)


class Cluster:
    def __init__(self, address: str, tables: Tables) -> None:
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
        self._address, self._tables = address, tables
        self._sent: dict[str, Any] = {}
        self._sending = threading.Lock()
        self._threads, self._counted = 0, 0.0

    def places(self) -> int:
        """Two for each thread that it has now, so that a worker has its next task at hand."""
        if time.monotonic() - self._counted > 1:
            try:
                self._threads, self._counted = (
                    sum(self._client.nthreads().values()),
                    time.monotonic(),
                )
            except (OSError, AttributeError):
                raise RunError(
                    f"The Dask scheduler at {self._address} is gone. The same command resumes."
                ) from None
        return 2 * max(1, self._threads)

    def __call__(self, task: Task) -> Any:
        with self._sending:
            if task.table not in self._sent:
                # As a task, not scattered: the scheduler can then restore it after workers die.
                table = self._tables(task.table)
                self._sent[task.table] = self._client.submit(_same, table, pure=False)
        arguments = (VERSIONS, replace(task, about=None), self._sent[task.table])
        return self._client.submit(_on_worker, *arguments, pure=False).result()

    def close(self) -> None:
        self._client.close()
