"""A helper process on this machine."""

import os
import signal
import threading
import time
from dataclasses import replace
from typing import Any

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from qenc_cli.datasets.table import Table
from qenc_cli.study.tasks import VERSIONS, Tables, Task, attempt, settle_in

_tables: dict[str, Table] = {}


def _in_helper(task: Task, table: Table | None) -> Any:
    """None if the table is not here yet."""
    settle_in(VERSIONS)
    if table:
        _tables[task.table] = table
    return attempt(task, _tables[task.table]) if task.table in _tables else None


def _follow(parent: int) -> None:
    """A helper leaves Ctrl-C to its parent, and ends with it, even after `kill -9`."""
    import psutil

    def watch() -> None:
        try:
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class Helper:
    """Each table is sent once. A helper that dies, as for lack of memory, is replaced."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        # After Ctrl-C, loky's tracker cleans up, and would report that as a leak.
        os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
        self._start()

    def _start(self) -> None:
        self._process = ProcessPoolExecutor(1, initializer=_follow, initargs=(os.getpid(),))
        self.ready = self._process.submit(settle_in, VERSIONS)

    def __call__(self, task: Task) -> Any:
        task = replace(task, about=None)
        try:
            # Asked each time, since loky renews a process that has grown, without a word.
            if (result := self._process.submit(_in_helper, task, None).result()) is None:
                result = self._process.submit(_in_helper, task, self._tables(task.table)).result()
        except BrokenProcessPool:
            self._start()
            raise
        return result

    def close(self) -> None:
        self._process.shutdown(kill_workers=True)
