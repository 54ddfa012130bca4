"""A worker process on this machine."""

import math
import os
import signal
import threading
import time
from dataclasses import replace
from typing import Any

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor, process_executor

from qenc_cli.garbage import collect_less_often
from qenc_cli.version import __version__
from qenc_cli.workers.tasks import SharedData, Task, attempt, start_worker

_shared: dict[str, Any] = {}


def _in_worker(task: Task, data: Any) -> Any:
    """`data` comes with the first task that needs it."""
    if data is not None:
        _shared[task.shared] = data
    return attempt(task, _shared[task.shared])


def _follow(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and ends with it, even after `kill -9`."""
    import psutil

    def watch() -> None:
        try:
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        finally:
            os._exit(1)

    collect_less_often()
    # loky would take the data and the caches for a leak, and start a new process without them.
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def new_process() -> ProcessPoolExecutor:
    # After Ctrl-C, loky's tracker cleans up, and would report that as a leak.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    return ProcessPoolExecutor(1, initializer=_follow, initargs=(os.getpid(),))


class WorkerProcess:
    """Shared data is sent once. A process that dies, as for lack of memory, is replaced."""

    def __init__(self, shared: SharedData, preload: str) -> None:
        self._preload = preload
        self._shared = shared
        self._start()

    def _start(self) -> None:
        self._sent: set[str] = set()
        self._process = new_process()
        self.ready = self._process.submit(start_worker, __version__, self._preload)

    def __call__(self, task: Task) -> Any:
        data = None if task.shared in self._sent else self._shared(task.shared)
        try:
            result = self._process.submit(_in_worker, replace(task, about=None), data).result()
        except BrokenProcessPool:
            self._start()
            raise
        self._sent.add(task.shared)
        return result

    def close(self) -> None:
        self._process.shutdown(kill_workers=True)
