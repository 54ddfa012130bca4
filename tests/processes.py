"""Runs the `qenc` command as a process of its own.

Where the system can, it is forked from a server that has imported `preloaded`, which saves
seconds a run.
"""

import itertools
import multiprocessing
import os
import signal
import sys
import time
from pathlib import Path

import yaml

_can_fork = "forkserver" in multiprocessing.get_all_start_methods()
_context = multiprocessing.get_context("forkserver" if _can_fork else "spawn")
if _can_fork:
    _context.set_forkserver_preload(["preloaded"])
_numbers = itertools.count()


def _child(arguments, folder, environment, logs, before):
    from qenc_cli.cli.main import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, log in enumerate(logs, 1):
        os.dup2(os.open(log, os.O_WRONLY), descriptor)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv = ["qenc", *arguments]
    if before:
        before()
    main()


class Qenc:
    """`before` is called in the process first."""

    def __init__(self, *arguments, env=None, before=None):
        number = next(_numbers)
        self._logs = [Path(f"{stream}-{number}.log").resolve() for stream in ("out", "err")]
        for log in self._logs:
            log.touch()
        given = (
            list(map(str, arguments)),
            Path.cwd(),
            os.environ | (env or {}),
            self._logs,
            before,
        )
        self.process = _context.Process(target=_child, args=given)
        self.process.start()

    def wait(self, seconds=240):
        self.process.join(seconds)
        if self.process.is_alive():
            self.process.kill()
            raise TimeoutError(self.err)
        assert "Traceback" not in self.err, self.err
        return self

    def wait_for(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not condition():
            assert self.process.is_alive() or condition(), self.err
            assert time.monotonic() < deadline, self.err
            time.sleep(0.02)
        return self

    def kill(self):
        self.process.kill()
        return self.wait()

    @property
    def status(self):
        return self.process.exitcode

    @property
    def out(self):
        return self._logs[0].read_text("utf-8")

    @property
    def err(self):
        return self._logs[1].read_text("utf-8")


def qenc(*arguments, status=0, **options):
    done = Qenc(*arguments, **options).wait()
    assert done.status == status, done.err
    return done


def config_file(name="study", **keys):
    path = Path(f"{name}.yaml")
    path.write_text(yaml.safe_dump(keys, sort_keys=False))
    return path


def csvs(folder):
    return {path.name: path.read_bytes() for path in sorted(Path(folder).glob("*.csv"))}
