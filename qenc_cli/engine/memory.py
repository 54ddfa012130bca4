"""How much memory this process may use: the machine's, unless a cgroup or Slurm allows less.

Dask's `memory_limit` reads only the root cgroup, and so misses those of Slurm and systemd.
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

# The rest is left to the system, and to the errors of estimates.
_USABLE_SHARE = 0.85
# Python with qenc's libraries loaded.
PROCESS_BYTES = 4e8


def _cgroup_limits(root: Path) -> Iterator[int]:
    """Of the process's own cgroup and of each one above it, since all of them hold."""
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            mount = root / "sys/fs/cgroup"
            names = ["memory.max", "memory.high"]
        elif "memory" in controllers.split(","):
            mount = root / "sys/fs/cgroup/memory"
            names = ["memory.limit_in_bytes"]
        else:
            continue
        path = PurePosixPath(group.lstrip("/"))
        for file in (mount / level / name for level in (path, *path.parents) for name in names):
            # A container hides the levels above its own, and a level with no limit says "max".
            with suppress(OSError, ValueError):
                yield int(file.read_text())


def _slurm_limits() -> Iterator[int]:
    """A site that has no cgroups kills a job for passing these. To Slurm, zero means no limit."""

    def number(name: str) -> int:
        text = os.environ.get(f"SLURM_{name}", "")
        return int(text) if text.isdecimal() else 0

    if megabytes := number("MEM_PER_NODE") or number("MEM_PER_CPU") * number("CPUS_ON_NODE"):
        yield megabytes << 20


@cache
def memory_limit(root: Path = Path("/")) -> int:
    """The bytes that this process and its workers may use together. `root` holds /proc and /sys."""
    import psutil

    return min([psutil.virtual_memory().total, *_cgroup_limits(root), *_slurm_limits()])


def usable_memory() -> float:
    """The part of `memory_limit` that qenc plans to fill."""
    return _USABLE_SHARE * memory_limit()


def release_freed_memory() -> None:
    """Arrow and glibc keep freed memory for small arrays, where no large one can use it."""
    import pyarrow

    pyarrow.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
