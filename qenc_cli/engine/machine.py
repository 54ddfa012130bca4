"""What the engine may take of this machine: threads and memory."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from numba import config

from qenc_cli.engine.memory import PROCESS_BYTES, memory_limit, usable_memory
from qenc_cli.errors import InputError

CHUNK_BYTES = 1 << 26
# Amplitude updates below which waking a thread costs more than it saves.
_WORTH_A_THREAD = 600_000
_threads: int = config.NUMBA_NUM_THREADS


def set_threads(count: int | None) -> None:
    """Use `count` threads from now on, or with None as many as `NUMBA_NUM_THREADS` allows."""
    global _threads
    _threads = count or config.NUMBA_NUM_THREADS


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process: a forked child inherits none of its parent's threads."""
    return ThreadPoolExecutor(config.NUMBA_NUM_THREADS)


def share(work: Callable[[int, int], None], units: int, cost: float) -> None:
    """Call `work(part, parts)` for each part, on as many threads as `cost` is worth."""
    parts = max(1, min(_threads, units, int(2 * cost / _WORTH_A_THREAD)))
    others = [_pool(os.getpid()).submit(work, part, parts) for part in range(1, parts)]
    work(0, parts)
    for other in others:
        other.result()


def chunks(rows: int, bytes_a_row: int, budget: int = CHUNK_BYTES) -> Iterator[slice]:
    step = max(1, budget // max(1, bytes_a_row))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def require_memory(size: float, what: str) -> None:
    """Refuse `what` if its `size` in bytes does not fit beside Python and its libraries."""
    if size > CHUNK_BYTES and PROCESS_BYTES + size > usable_memory():
        raise InputError(
            f"{what} must fit in memory with some to spare, but would take "
            f"{(PROCESS_BYTES + size) / 1e9:,.1f} GB of the {memory_limit() / 1e9:.1f} GB that "
            "qenc may use here. Use fewer rows or qubits."
        )
