"""The time and memory that some work will take, and what to tell the user before it starts."""

from dataclasses import dataclass
from math import ceil

from qenc_cli.engine.memory import PROCESS_BYTES, memory_limit, usable_memory
from qenc_cli.engine.pace import slowness
from qenc_cli.errors import InputError
from qenc_cli.study.progress import duration

# A run that takes longer says so first.
LONG_SECONDS = 60
_SECONDS_A_WORKER = 6
_SECONDS_FOR_A_SPARE = 20


@dataclass(frozen=True)
class Estimate:
    """`seconds` are one usual core's, and `bytes` the most that one worker's task and data take.

    The work cannot be shared among more than `parts` workers. `advice` says what would shorten it.
    """

    seconds: float
    bytes: float
    parts: int
    advice: str = ""

    def workers_in_memory(self) -> int:
        return max(1, int(usable_memory() // (PROCESS_BYTES + self.bytes)))

    def workers(self, cores: int) -> int:
        """How many of these cores it will keep busy."""
        worthwhile = int(self.seconds / _SECONDS_A_WORKER) + 1
        return max(1, min(cores, self.parts, worthwhile, self.workers_in_memory()))

    def most_processes(self, cores: int) -> int:
        """A long run may have one more than cores, which leaves the first to store results."""
        has_spare = (
            1 < cores == self.workers(cores) and self.seconds_here(cores) > _SECONDS_FOR_A_SPARE
        )
        return min(cores + has_spare, self.workers_in_memory())

    def seconds_here(self, workers: int) -> float:
        """By the clock, on this machine."""
        return slowness() * self.seconds / workers

    def notices(self, cores: int | None) -> list[str]:
        """What to say first. `cores` is None on a cluster, whose size may change at any time."""
        workers = self.workers(cores or 1)
        notices = []
        if self.seconds_here(workers) > LONG_SECONDS:
            notices.append(f"This will take about {self._time(workers)}. {self.advice}".strip())
        if cores and workers == self.workers_in_memory() < min(cores, self.parts):
            notices.append(
                f"Using {workers} of {cores} cores, as a worker may take "
                f"{(PROCESS_BYTES + self.bytes) / 1e9:.1f} GB and qenc may use "
                f"{memory_limit() / 1e9:.1f} GB here."
            )
        return notices

    def require_within(self, max_hours: float | None, cores: int) -> None:
        workers = self.workers(cores)
        hours = self.seconds_here(workers) / 3600
        if max_hours is not None and hours > max_hours:
            raise InputError(
                f"A run must be expected to take at most {max_hours:g} h (`max_hours`), but this "
                f"one would take about {self._time(workers)}. {self.advice} To start it as it is, "
                f"use --set max_hours={ceil(1.1 * hours)}."
            )

    def _time(self, workers: int) -> str:
        return f"{duration(self.seconds_here(workers))} on {workers} core{'s' * (workers > 1)}"
