"""What work on a QPU will cost, by IBM's formula."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from qenc_cli.errors import InputError
from qenc_cli.execution.chip_facts import USUAL_REP_DELAY

if TYPE_CHECKING:
    from qenc_cli.execution.shapes import Shape

# IBM's documented limit for a job, and the overhead of one.
MAX_EXECUTIONS = 10_000_000
SECONDS_A_JOB = 2.0
# The random frames that a twirled circuit gets, over all its copies: the client's usual number.
FRAMES = 32


def qpu_seconds(circuits: int, shots: int, duration: float) -> float:
    """The QPU time of circuits that are sent together to a chip with the usual repetition delay.

    Args:
        circuits: How many there are.
        shots: Of each.
        duration: Of one circuit with its readout, in seconds: `schedule(…).seconds`.

    Example:
        >>> round(qpu_seconds(1000, 400, 5e-6))
        104
    """
    return Usage.together({Load(shots, USUAL_REP_DELAY + duration): circuits}).seconds


class JobKind(NamedTuple):
    """Circuits that agree in this can share a job. `randomizations` is 0 without twirling."""

    executions: int
    sequence: str | None
    randomizations: int


@dataclass(frozen=True)
class Load:
    """A kind of circuit, whose `shots` are shared among `copies` that run side by side.

    `seconds` is the time from one execution to the next. `fidelity` is the predicted mean over the
    copies, and `best_fidelity` that of the first copy alone. The ledger keeps no `shape`.
    """

    shots: int
    seconds: float
    width: int = 1
    sequence: str | None = None
    copies: int = 1
    fidelity: float = 1.0
    best_fidelity: float = 1.0
    shape: "Shape | None" = None
    is_twirled: bool = False

    @property
    def executions(self) -> int:
        return self.job_kind.executions

    @property
    def job_kind(self) -> JobKind:
        needed = -(-self.shots // self.copies)
        if not self.is_twirled:
            return JobKind(needed, self.sequence, 0)
        # Each randomisation has equally many executions, so a few more are paid for than needed.
        # Left to itself, the client gives each at least 64: one frame, for a copy with few shots.
        frames = -(-FRAMES // self.copies)
        per_frame = -(-needed // frames)
        randomizations = -(-needed // per_frame)
        return JobKind(randomizations * per_frame, self.sequence, randomizations)

    @property
    def work(self) -> tuple[int, int, str | None, bool]:
        """What a forecast and the circuits that then run agree in."""
        return self.width, self.shots, self.sequence, self.is_twirled


def job_capacity(executions: int) -> int:
    """How many circuits a job holds, if each is executed so often."""
    if executions > MAX_EXECUTIONS:
        raise InputError(
            f"On hardware `shots` must be at most {MAX_EXECUTIONS:,} a copy, but is {executions:,}."
        )
    return MAX_EXECUTIONS // executions


@dataclass(frozen=True)
class Usage:
    """So many `jobs`, which hold so many circuits of each of the `loads`."""

    jobs: int = 0
    loads: Counter[Load] = field(default_factory=Counter)

    @classmethod
    def together(cls, loads: Mapping[Load, int]) -> "Usage":
        """Of circuits that are sent at once, and so share their jobs."""
        kinds: Counter[JobKind] = Counter()
        for load, circuits in loads.items():
            kinds[load.job_kind] += circuits
        jobs = sum(-(-count // job_capacity(kind.executions)) for kind, count in kinds.items())
        return cls(jobs, +Counter(loads))

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.jobs + other.jobs, self.loads + other.loads)

    def __mul__(self, times: int) -> "Usage":
        loads = Counter({load: circuits * times for load, circuits in self.loads.items()})
        return Usage(self.jobs * times, +loads)

    def beyond(self, done: "Usage") -> "Usage":
        """What is left of a forecast, whose circuits may differ in length from those that ran."""
        unmatched: Counter[object] = Counter()
        for load, circuits in done.loads.items():
            unmatched[load.work] += circuits
        left: Counter[Load] = Counter()
        for load, circuits in self.loads.items():
            matched = min(circuits, unmatched[load.work])
            unmatched[load.work] -= matched
            left[load] = circuits - matched
        return Usage(max(1, self.jobs - done.jobs), +left) if +left else Usage()

    def with_copies(self, copies: Callable[[Load], int]) -> "Usage":
        """The same work, if each kind of circuit had so many copies."""
        loads: Counter[Load] = Counter()
        for load, circuits in self.loads.items():
            loads[replace(load, copies=copies(load))] += circuits
        return Usage(self.jobs, loads)

    def total(self, of: Callable[[Load], float]) -> float:
        return sum(of(load) * circuits for load, circuits in self.loads.items())

    @property
    def circuits(self) -> int:
        return self.loads.total()

    @property
    def shots(self) -> int:
        return int(self.total(lambda load: load.shots))

    @property
    def seconds(self) -> float:
        return self.jobs * SECONDS_A_JOB + self.total(lambda load: load.executions * load.seconds)
