"""Timing, and the rows of the printed table."""

import subprocess
import sys
import time

import psutil


def best(work, budget=1.0):
    """The shortest of several calls, after one that warms up."""
    # Idle BLAS, OpenMP and XLA threads spin for a while, at the next contestant's cost.
    time.sleep(0.3)
    work()
    times, deadline = [], time.perf_counter() + budget
    while len(times) < 2 or time.perf_counter() < deadline:
        times.append(once(work))
    return min(times)


def once(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def command(*arguments, expect=0):
    """Seconds and peak megabytes of a whole qenc process, with its workers."""
    return python("-m", "qenc_cli", *arguments, expect=expect)


def python(*arguments, expect=0):
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while True:
        try:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
            status = process.wait(0.05)
            break
        except (psutil.TimeoutExpired, psutil.NoSuchProcess):
            continue
    if status != expect:
        raise SystemExit(f"python {' '.join(map(str, arguments))} exited with {status}")
    return time.perf_counter() - start, peak / 1e6


def shown(seconds):
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{seconds * 1e3:.3g} ms"


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def race(name, ours, peers, target):
    """Print one comparison, and return how many times faster than the fastest peer qenc is."""
    peer = min(peers, key=peers.get)
    ratio = peers[peer] / ours
    row(name, shown(ours), f"{peer} {shown(peers[peer])}", f"{ratio:.1f}×", target)
    return ratio
