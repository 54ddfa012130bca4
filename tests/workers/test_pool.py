import os
import time
from itertools import count

from qenc_cli.workers import pool
from qenc_cli.workers.tasks import Task


def test_tasks_leave_a_process_that_is_busy_storing_and_each_still_runs_once(monkeypatch):
    monkeypatch.setattr(pool, "WORTH_A_PROCESS", 0)
    monkeypatch.setattr(pool, "_MUCH_STORING", 0)
    workers = pool.Workers(lambda _: 0.01, 1, 2, None, print, lambda _: None)
    finished = []

    def where(pause):
        time.sleep(pause)
        return os.getpid()

    # The worker imports a task's module, and cannot find this one.
    where.__module__ = "os"

    def tasks():
        deadline = time.monotonic() + 60
        for number in count():
            if time.monotonic() > deadline or sum(pid != os.getpid() for _, pid in finished) > 3:
                return
            yield Task(where, "pause", (), 1, number)

    with workers.started():
        workers.expect(1e9)
        for task, pid in workers.finished({"": tasks()}):
            finished.append((task.about, pid))
    numbers, pids = zip(*finished, strict=True)
    assert numbers == tuple(range(len(finished)))
    assert pids[0] == os.getpid() != pids[-1]
    assert len(set(pids)) == 2
