"""The process: exit statuses, messages instead of tracebacks, and a Ctrl-C that acts at once."""

import gc
import os
import sys
import threading
import traceback
from contextlib import suppress
from queue import Empty, SimpleQueue

from qenc_cli.errors import InputError, RunError
from qenc_cli.garbage import collect_less_often
from qenc_cli.report.words import printable

_SHOW_CURSOR = "\x1b[?25h"


def _run() -> int:
    from qenc_cli.cli.commands import app

    try:
        app(prog_name="qenc")
    except SystemExit as end:
        return int(end.code or 0)
    except InputError as error:
        return _fail(2, str(error))
    except RunError as error:
        return _fail(1, str(error))
    except OSError as error:
        return _fail(
            1, f"{error.filename or 'A file'}: {error.strerror or error}. Finished work is kept."
        )
    except Exception as error:
        if os.environ.get("QENC_TRACEBACK"):
            raise
        return _fail(1, f"{type(error).__name__}: {error} (QENC_TRACEBACK=1 shows where).")
    return 0


def _fail(status: int, message: str) -> int:
    print(f"Error: {printable(message)}", file=sys.stderr)
    return status


def main() -> None:
    os.environ.setdefault("MPLBACKEND", "agg")
    collect_less_often()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    status: SimpleQueue[int] = SimpleQueue()

    def work() -> None:
        try:
            status.put(_run())
        except BaseException:  # noqa: BLE001
            traceback.print_exc()
            status.put(1)
        # Qiskit crashes if it is used, or even freed, once the thread that imported it has ended.
        threading.Event().wait()

    # Python hears signals only between the steps of its main thread, so that thread does no work.
    threading.Thread(target=work, daemon=True).start()
    try:
        while True:
            with suppress(Empty):
                code = status.get(timeout=0.2)
                # Or Python would search all of its objects for cycles, only to free them.
                gc.freeze()
                sys.exit(code)
    except KeyboardInterrupt:
        note = "\nStopped. Finished work is kept, and the same command resumes.\n"
        with suppress(OSError):
            os.write(2, (_SHOW_CURSOR * os.isatty(2) + note).encode())
        # Every write is atomic, so there is nothing to wait for.
        os._exit(130)
