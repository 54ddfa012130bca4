"""A worker process on this machine."""

import os
import signal
import threading
import time
from dataclasses import replace
from typing import Any

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from qenc_cli.garbage import collect_less_often
from qenc_cli.version import __version__
from qenc_cli.workers.tasks import SharedData, Task, attempt, start_worker

_shared: dict[str, Any] = {}


def _in_worker(task: Task, data: Any) -> Any:
    """None if the data is not here yet."""
    start_worker(__version__, task.function.__module__)
    if data is not None:
        _shared[task.shared] = data
    return attempt(task, _shared[task.shared]) if task.shared in _shared else None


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
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class WorkerProcess:
    """Shared data is sent once. A process that dies, as for lack of memory, is replaced."""

    def __init__(self, shared: SharedData, preload: str) -> None:
        self._preload = preload
        self._shared = shared
        # After Ctrl-C, loky's tracker cleans up, and would report that as a leak.
        os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
        self._start()

    def _start(self) -> None:
        self._process = ProcessPoolExecutor(1, initializer=_follow, initargs=(os.getpid(),))
        self.ready = self._process.submit(start_worker, __version__, self._preload)

    def __call__(self, task: Task) -> Any:
        task = replace(task, about=None)
        try:
            # Asked each time, since loky renews a process that has grown, without a word.
            if (result := self._process.submit(_in_worker, task, None).result()) is None:
                result = self._process.submit(_in_worker, task, self._shared(task.shared)).result()
        except BrokenProcessPool:
            self._start()
            raise
        return result

    def close(self) -> None:
        self._process.shutdown(kill_workers=True)
