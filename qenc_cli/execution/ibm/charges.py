"""What IBM has charged for a study's jobs, and what it says that further ones would cost."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from qenc_cli.errors import RunError
from qenc_cli.execution.billing import Load, Usage
from qenc_cli.execution.chip_facts import USUAL_REP_DELAY
from qenc_cli.execution.ibm.account import Account
from qenc_cli.execution.ibm.pacing import SUBMISSION_PAUSES, polls, with_retries
from qenc_cli.execution.ibm.packing import Job
from qenc_cli.store.ledger import Event, Ledger, copies_of

ENDED = ("DONE", "ERROR", "CANCELLED")
# How long IBM is given to state a price, in seconds.
PRICE_TIMEOUT = 120


def charge_of(job: Any) -> Event:
    """The final `seconds` and resource `units`; until those are known, `provisional` seconds."""
    usage = job.metrics().get("usage") or {}
    seconds = usage.get("qpu_charge_time_seconds")
    if usage.get("status", "pending") == "pending":
        return {"seconds": None, "units": None, "provisional": seconds}
    return {"seconds": seconds, "units": usage.get("value")}


def is_final(charge: Event) -> bool:
    return charge.get("seconds") is not None or charge.get("units") is not None


def usage_of(job: Event, seconds: float = USUAL_REP_DELAY) -> Usage:
    """Of a job in the ledger, if each execution takes so many `seconds`."""
    loads: Counter[Load] = Counter()
    for part in job["parts"]:
        copies = copies_of(part)
        shots = sum(copy["shots"] for copy in copies) if "copies" in part else job["shots"]
        load = Load(shots, seconds, len(copies[0]["qubits"]), copies=len(copies))
        loads[load] += len(part["keys"])
    return Usage(1, loads)


def seconds_of(job: Event) -> float:
    """What a job in the ledger was charged. Until IBM has said, no less than its estimate."""
    if job.get("seconds") is not None:
        return job["seconds"]
    if job.get("units") == 0:
        return 0.0
    return max(job.get("provisional") or 0, job.get("estimate") or usage_of(job).seconds)


def spent(ledger: Ledger) -> float:
    """The seconds of all jobs in the ledger, those that failed or still wait included."""
    return sum(map(seconds_of, [*ledger.ended.values(), *ledger.open.values()]))


def overrun(ledger: Ledger, tags: Collection[str]) -> float:
    """How many times their estimate these jobs were charged, beyond rounding to whole seconds."""
    jobs = [job for job in ledger.ended.values() if job["tag"] in tags and "counts" in job]
    estimated = sum(job["estimate"] for job in jobs)
    return sum(seconds_of(job) - 1 for job in jobs) / estimated if jobs else 1.0


def units_a_second(ledger: Ledger, backend: str) -> float | None:
    """The resource units that the latest job on this backend cost, for each estimated second."""
    for job in reversed(ledger.ended.values()):
        if job["backend"] == backend and job.get("units") and "counts" in job:
            return job["units"] / (job.get("estimate") or seconds_of(job))
    return None


def quote(
    jobs: Sequence[Job], account: Account, backend: str, say: Callable[[str], None]
) -> Event | None:
    """The `seconds` and `units` of IBM's dry run, on the plans that offer one."""
    from qiskit_ibm_runtime import SamplerV2

    def submit(job: Job) -> Any:
        options = job.options | {"environment": {"job_tags": ["qenc"]}}
        sampler = SamplerV2(account.backend(backend), options)
        with account.calling("price a job"):
            return account.pace.submit(
                lambda: sampler.run(job.pubs, shots=job.executions, dry_run=True), say
            )

    if not account.offers_dry_runs(backend):
        return None
    say("Asking IBM for its price, in a dry run that takes no QPU time.")
    with suppress(RunError):
        sent = [with_retries(partial(submit, job), SUBMISSION_PAUSES) for job in jobs]
        for _ in polls(PRICE_TIMEOUT):
            with account.calling("price a job"):
                if any(job.status() not in ENDED for job in sent):
                    continue
                if failed := next((job for job in sent if not job.done()), None):
                    say(f"IBM's dry run failed: {account.why_ended(failed)}")
                    break
                charges = [charge_of(job) for job in sent]
            if all(map(is_final, charges)):
                return {
                    name: sum(charge[name] or 0 for charge in charges)
                    for name in ("seconds", "units")
                }
    say("IBM gave no price, so the bill is by its formula.")
    return None
