"""The bill that the user is shown, and the limits and approval without which nothing is sent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil, floor

from qenc_cli.errors import InputError, RunError
from qenc_cli.execution.billing import SECONDS_A_JOB, Usage

# Jobs queue side by side only if the limit lets each take this much longer than estimated.
_HEADROOM = 1.25
# Advice fills only this much of a limit, since a job that meets its cap returns nothing.
_ADVISED_SHARE = 0.9


class Declined(RunError):
    """The user did not approve the bill."""


class Refused(RunError):
    """No more is sent, and asking again would not help. What was sent before is still wanted."""


@dataclass(frozen=True)
class Quota:
    """What is left on an `instance`, in seconds or resource units, as far as IBM states it."""

    instance: str
    seconds: float | None = None
    units: float | None = None

    def __str__(self) -> str:
        amounts = [] if self.seconds is None else [f"{self.seconds:,.0f} s"]
        amounts += [] if self.units is None else [f"{self.units:,.2f} resource units"]
        return ", or ".join(amounts) or "no limit stated"


@dataclass(frozen=True)
class Bill:
    """`usage` is by IBM's formula. IBM's own figures, if any, set `factor` and `units_a_second`.

    `spent` is what the study's earlier jobs took of `limit`. `with_paid` adds their circuits, which
    other `shots` or `copies` would buy again. `with_auto_copies` applies `copies: auto`.
    """

    backend: str
    usage: Usage
    basis: str = "IBM's formula"
    limit: float | None = None
    spent: float = 0.0
    quota: Quota | None = None
    factor: float = 1.0
    units_a_second: float | None = None
    with_paid: Callable[[Usage], Usage] | None = None
    with_auto_copies: Callable[[Usage], Usage] | None = None

    @property
    def seconds(self) -> float:
        return self.factor * self.usage.seconds

    def lines(self) -> dict[str, str]:
        usage = self.usage
        lines = {
            "Backend": self.backend,
            "Jobs": f"{usage.jobs:,}",
            "Circuits": f"{usage.circuits:,}",
            "Shots": f"{usage.shots:,} in all, {usage.shots / usage.circuits:,.0f} a circuit",
            **self._copies(),
            "Estimated QPU time": f"{self.seconds:,.0f} s, by {self.basis}",
        }
        if self.units_a_second:
            lines["Resource units"] = f"about {self.units_a_second * self.seconds:,.2f}"
        if self.limit:
            lines["Limit"] = f"{self.limit:,g} s, of which {self.spent:,.0f} s are spent"
        if self.quota:
            lines |= {"Instance": self.quota.instance, "Remaining quota": str(self.quota)}
        return lines

    def _copies(self) -> dict[str, str]:
        usage = self.usage
        counts = sorted({load.copies for load in usage.loads})
        if counts == [1]:
            return {}
        placed = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
        alone = self.factor * usage.with_copies(lambda _: 1).seconds
        mean = usage.total(lambda load: load.fidelity) / usage.circuits
        best = usage.total(lambda load: load.best_fidelity) / usage.circuits
        return {
            "Copies": f"{placed} side by side, which saves {alone - self.seconds:,.0f} s of "
            f"{alone:,.0f} s",
            "Predicted fidelity": f"{mean:.3f} over the copies, {best:.3f} without them",
        }

    def _bounds(self) -> list[tuple[float, str]]:
        """The seconds that each limit leaves, and that limit in words."""
        bounds: list[tuple[float, str]] = []
        if self.limit:
            spent = f", of which {self.spent:,.0f} s are spent" if self.spent else ""
            # IBM caps a job in whole seconds.
            left = max(0, int(self.limit - self.spent))
            bounds.append((left, f"`max_qpu_seconds` is {self.limit:,g} s{spent}"))
        if quota := self.quota:
            words = f"the remaining quota is {quota}"
            if quota.seconds is not None:
                bounds.append((quota.seconds, words))
            if quota.units is not None and (self.units_a_second or not quota.units):
                bounds.append((quota.units / (self.units_a_second or 1), words))
        return bounds

    def fault(self) -> str | None:
        """Why this may not be sent, and what could be instead."""
        if not (bounds := self._bounds()):
            if self.quota and self.quota.units is not None:
                return (
                    f"the remaining quota is {self.quota}, and IBM gives no rate from those to the "
                    f"{self.seconds:,.0f} s that this would take. Check in IBM's console that it "
                    "fits, and set `max_qpu_seconds` to what you are willing to spend."
                )
            return None
        room, words = min(bounds)
        if self.seconds <= room:
            return None
        return (
            f"the {self.usage.circuits:,} circuits would take about {self.seconds:,.0f} s on "
            f"{self.backend}, but {words}. {self._what_fits(room)}"
        )

    def _seconds_for_executions(self, jobs: int, room: float) -> float:
        # Each job's charge may be rounded up to a whole second.
        return _ADVISED_SHARE * ((room - jobs) / self.factor - jobs * SECONDS_A_JOB)

    def _share_that_fits(self, usage: Usage, room: float) -> float:
        needed = usage.seconds - usage.jobs * SECONDS_A_JOB
        return self._seconds_for_executions(usage.jobs, room) / needed

    def _shots_that_fit(self, usage: Usage, room: float) -> int:
        # The first shot takes a whole execution, and further ones are shared among the copies.
        first = usage.total(lambda load: load.seconds)
        further = usage.total(lambda load: load.seconds / load.copies)
        return 1 + floor((self._seconds_for_executions(usage.jobs, room) - first) / further)

    def _what_fits(self, room: float) -> str:
        whole = self.with_paid(self.usage) if self.with_paid else self.usage
        shots = self._shots_that_fit(whole, room)
        percent = int(100 * self._share_that_fits(self.usage, room))
        rows = f"{percent}% of the rows (`samples`) or `seeds`"
        if shots > 0:
            advice = f"{shots:,} `shots` a circuit would fit{f', or {rows}' * (percent > 0)}."
        elif percent > 0:
            advice = f"{rows} would fit."
        else:
            advice = "Not even one shot a circuit would fit."
        copied = self.with_auto_copies and self.with_auto_copies(whole)
        if copied and self._share_that_fits(copied, room) >= 1:
            advice += (
                " With `copies: auto` on the hardware scenarios, and on any training there, all of "
                f"it would fit, in about {self.factor * copied.seconds:,.0f} s."
            )
        return advice

    def require_within(self) -> None:
        if fault := self.fault():
            raise InputError(f"Nothing was sent: {fault}")


class Budget:
    """Asks once for a whole run. `foreseen` is all that the run may request."""

    def __init__(self, confirm: Callable[[Bill], bool], foreseen: Usage) -> None:
        self._confirm = confirm
        self._foreseen = foreseen
        self._requested = Usage()
        self._approved = 0
        self._bill: Bill | None = None

    def note(self, requested: Usage) -> None:
        self._requested += requested

    def _with_the_rest(self, now: Usage) -> Usage:
        return now + self._foreseen.beyond(self._requested)

    def approve(self, now: Usage, make_bill: Callable[[Usage], Bill]) -> None:
        """Unless an earlier answer covers `now`, ask about it and all that is still to come."""
        if now.shots > self._approved:
            bill = make_bill(self._with_the_rest(now))
            if self._bill is None:
                bill.require_within()
            elif fault := bill.fault():
                raise Refused(f"No more was sent: {fault}")
            if not self._confirm(bill):
                opening = "Nothing was sent" if self._bill is None else "No more was sent"
                raise Declined(
                    f"{opening} to IBM. To send it, answer yes at a terminal or pass `--yes`."
                )
            self._approved = bill.usage.shots
            self._bill = bill
        self._approved -= now.shots

    def caps(self, jobs: Sequence[Usage], spent: float, overrun: float) -> list[int | None]:
        """The most seconds for each of the first few approved jobs: those that may queue now.

        Together they cannot exceed the limit. `spent` is what IBM has charged so far, and `overrun`
        how many times the formula's seconds that has been in this run.
        """
        assert self._bill is not None
        if not self._bill.limit:
            return [None] * len(jobs)
        now = sum(jobs, Usage())
        factor = max(self._bill.factor, overrun)
        whole = self._with_the_rest(now)
        bill = replace(self._bill, usage=whole, spent=spent, quota=None, factor=factor)
        if fault := bill.fault():
            raise Refused(f"No more was sent: {fault}")
        left = int(self._bill.limit - spent)
        wanted = [ceil(_HEADROOM * factor * job.seconds) for job in jobs]
        if sum(wanted) > left:
            # One at a time, so that a job that runs long cannot take the others' results with it.
            return [left]
        return [seconds * left // sum(wanted) for seconds in wanted]
