"""What work on a QPU will cost, and the approval without which nothing is sent."""

from collections.abc import Callable
from dataclasses import dataclass

from qenc_cli.errors import InputError, RunError

# IBM's documented limit for a job, and its rule of thumb for usage.
MAX_EXECUTIONS = 10_000_000
_SECONDS_A_JOB = 2.0
_SECONDS_AN_EXECUTION = 0.35e-3


@dataclass(frozen=True)
class Usage:
    """An execution is one shot of one circuit."""

    jobs: int = 0
    circuits: int = 0
    executions: int = 0

    @classmethod
    def of(cls, circuits: int, shots: int) -> "Usage":
        """Of circuits that can share their jobs."""
        if shots > MAX_EXECUTIONS:
            raise InputError(
                f"On hardware `shots` must be at most {MAX_EXECUTIONS:,}, but is {shots:,}."
            )
        return cls(-(-circuits // (MAX_EXECUTIONS // shots)), circuits, circuits * shots)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.jobs + other.jobs,
            self.circuits + other.circuits,
            self.executions + other.executions,
        )

    def __mul__(self, times: int) -> "Usage":
        return Usage(self.jobs * times, self.circuits * times, self.executions * times)

    def beyond(self, other: "Usage") -> "Usage":
        left = self + other * -1
        return (
            Usage(max(1, left.jobs), left.circuits, left.executions)
            if left.circuits > 0
            else Usage()
        )

    @property
    def seconds(self) -> float:
        return self.jobs * _SECONDS_A_JOB + self.executions * _SECONDS_AN_EXECUTION

    def what_fits(self, seconds: float) -> str:
        share = (seconds - self.jobs * _SECONDS_A_JOB) / (self.executions * _SECONDS_AN_EXECUTION)
        if (shots := int(share * self.executions / self.circuits)) < 1:
            return f"Not even one shot a circuit would fit in {self.jobs:,} jobs."
        return (
            f"{shots:,} `shots` a circuit would fit, or {share:.0%} of the rows (`samples`) or "
            "`seeds`."
        )


@dataclass(frozen=True)
class Bill:
    backend: str
    usage: Usage
    instance: str | None = None
    quota: float | None = None

    def lines(self) -> dict[str, str]:
        usage = self.usage
        lines = {
            "Backend": self.backend,
            "Jobs": f"{usage.jobs:,}",
            "Circuits": f"{usage.circuits:,}",
            "Shots": (
                f"{usage.executions:,} in all, {usage.executions / usage.circuits:,.0f} a circuit"
            ),
            "Estimated QPU time": f"{usage.seconds:,.0f} s",
        }
        if self.instance:
            quota = "no limit stated" if self.quota is None else f"{self.quota:,.0f} s"
            lines |= {"Instance": self.instance, "Remaining quota": quota}
        return lines

    def require_within(self, limit: float | None) -> None:
        limits = {"`max_qpu_seconds`": limit, "the remaining quota": self.quota}
        known = {name: seconds for name, seconds in limits.items() if seconds is not None}
        if known and self.usage.seconds > known[name := min(known, key=known.__getitem__)]:
            raise InputError(
                f"Nothing was sent: the {self.usage.circuits:,} circuits would take about "
                f"{self.usage.seconds:,.0f} s on {self.backend}, but {name} is "
                f"{known[name]:,.0f} s. {self.usage.what_fits(known[name])}"
            )


class Declined(RunError):
    pass


class Budget:
    """Asks once for a whole run. `foreseen` is all that the run may request, paid for or not."""

    def __init__(
        self, confirm: Callable[[Bill], bool], limit: float | None, foreseen: Usage
    ) -> None:
        self._confirm = confirm
        self.limit = limit
        self._foreseen = foreseen
        self._requested = Usage()
        self._approved = 0
        self._spent = 0.0

    def note(self, requested: Usage) -> None:
        self._requested += requested

    def spend(self, now: Usage, bill: Callable[[Usage], Bill]) -> None:
        if now.executions > self._approved:
            whole = bill(now + self._foreseen.beyond(self._requested))
            whole.require_within(self.limit and max(0.0, self.limit - self._spent))
            if not self._confirm(whole):
                raise Declined(
                    "Nothing was sent to IBM. To send it, answer yes at a terminal or pass `--yes`."
                )
            self._approved = whole.usage.executions
        self._approved -= now.executions
        self._spent += now.seconds
