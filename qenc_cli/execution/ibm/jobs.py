"""Sending jobs, and finding them again. The ledger hears of each step before the next is taken."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qenc_cli.errors import RunError
from qenc_cli.execution.ibm.account import Account, ServiceError
from qenc_cli.store.ledger import Event, Ledger
from qenc_cli.store.records import digest

# Any other status is a kind of waiting, and ranks in between.
_RANKS = {"DONE": 0, "RUNNING": 1, "ERROR": 3, "CANCELLED": 3}
_ENDED = ("DONE", "ERROR", "CANCELLED")
_TRIES = 6
_LONGEST_PAUSE = 30


@dataclass
class Job:
    """`parts` has, for each of `pubs`, its circuits' keys, its qubits and their readout errors."""

    shots: int
    pubs: list[Any] = field(default_factory=list)
    parts: list[dict[str, Any]] = field(default_factory=list)

    @property
    def circuits(self) -> int:
        return sum(len(part["keys"]) for part in self.parts)


def patiently(call: Callable[[], Any]) -> Any:
    for attempt in range(_TRIES - 1):
        with suppress(ServiceError):
            return call()
        time.sleep(0.25 * 2**attempt)
    return call()


class Dispatcher:
    def __init__(self, account: Account, ledger: Ledger, say: Callable[[str], None]) -> None:
        self._account = account
        self._ledger = ledger
        self._say = say

    def send(self, jobs: Sequence[Job], backend: Any, limit: float | None) -> None:
        from qiskit_ibm_runtime import Batch

        def open_batch() -> Any:
            with self._account.calling("open a batch"):
                return Batch(backend)

        batch = patiently(open_batch) if len(jobs) > 1 else None
        try:
            for job in jobs:
                self._send(job, backend, batch or backend, limit)
        finally:
            with suppress(RunError), self._account.calling("close the batch"):
                if batch:
                    batch.close()

    def _send(self, job: Job, backend: Any, mode: Any, limit: float | None) -> None:
        from qiskit_ibm_runtime import SamplerV2

        ledger = self._ledger
        keys = [part["keys"] for part in job.parts]
        # The same work gets the same tag until it fails, so a straggler is known for a duplicate.
        tag = f"qenc-{digest(ledger.identity, keys, len(ledger.failures))}"
        ledger.append(
            "submission",
            tag=tag,
            backend=backend.name,
            instance=self._account.paying,
            calibration=backend.properties().last_update_date.isoformat(),
            shots=job.shots,
            parts=job.parts,
        )
        options = {"environment": {"job_tags": ["qenc", tag]}}
        sampler = SamplerV2(
            mode, options | ({"max_execution_time": int(limit) + 1} if limit else {})
        )

        def submit() -> None:
            # A submission that seemed to fail may have arrived.
            if self._find(ledger.open[tag]) is None:
                with self._account.calling("accept a job"):
                    sent = sampler.run(job.pubs, shots=job.shots)
                ledger.append("job", tag=tag, job=sent.job_id())

        patiently(submit)
        patiently(lambda: self._find(ledger.open[tag]))
        self._say(f"Sent job {ledger.open[tag]['job']} to {backend.name}.")

    def _find(self, submission: Event) -> Any:
        """The submission's most advanced job, if it has any; its duplicates are cancelled."""
        from qiskit_ibm_runtime import exceptions

        service = self._account.service
        tag = submission["tag"]
        with self._account.calling("look up a job"):
            found = service.jobs(limit=100, job_tags=[tag], instance=submission["instance"])
            if "job" in submission and submission["job"] not in [job.job_id() for job in found]:
                with suppress(exceptions.RuntimeJobNotFound):
                    found.append(service.job(submission["job"]))
            status = {job: job.status() for job in found}
            known = submission.get("job")
            found.sort(key=lambda job: (_RANKS.get(status[job], 2), job.job_id() != known))
            for duplicate in found[1:]:
                if status[duplicate] not in _ENDED:
                    with suppress(exceptions.RuntimeInvalidStateError):
                        duplicate.cancel()
                        self._say(f"Cancelled job {duplicate.job_id()}, a duplicate.")
        if found and submission.get("job") != found[0].job_id():
            self._ledger.append("job", tag=tag, job=found[0].job_id())
        return found[0] if found else None

    def settle(self, tag: str) -> bool:
        """Look once at an open submission, and record its end if that has come."""
        return patiently(lambda: self._settle(self._ledger.open[tag]))

    def _settle(self, submission: Event) -> bool:
        job = self._find(submission)
        ledger = self._ledger
        facts = {key: value for key, value in submission.items() if key not in ("event", "ledger")}
        if job is None and "job" in submission:
            ledger.append("failure", **facts, cause="IBM no longer has it")
            return True
        if job is None:
            ledger.append("unsent", tag=submission["tag"])
            return True
        with self._account.calling("return a result"):
            if (status := job.status()) not in _ENDED:
                return False
            if status == "DONE":
                keys = [key for part in submission["parts"] for key in part["keys"]]
                counts = [one for pub in job.result() for one in _counts(pub.join_data())]
                seconds = None
                # The counts must not be lost for want of their price.
                with suppress(RunError), self._account.calling("state a job's usage"):
                    seconds = job.usage(partial=True)
                end = {"counts": dict(zip(keys, counts, strict=True)), "seconds": seconds}
            else:
                end = {"cause": self._account.scrubbed(job.error_message() or "it was cancelled")}
        ledger.append("counts" if status == "DONE" else "failure", **facts, **end)
        return True

    def wait(self, tags: Sequence[str]) -> None:
        pause = 0.25
        if tags:
            self._say("Waiting for IBM. You may stop: the same command picks the jobs up again.")
        while tags := [tag for tag in tags if not self.settle(tag)]:
            time.sleep(pause)
            pause = min(_LONGEST_PAUSE, 1.5 * pause)


def _counts(bits: Any) -> list[dict[str, int]]:
    """For each circuit, how often each outcome came, as an integer with the first qubit lowest."""
    outcomes = bits.array.astype(np.int64) @ 256 ** np.arange(bits.array.shape[-1])[::-1]
    pairs = (np.unique(shots, return_counts=True) for shots in outcomes.reshape(-1, bits.num_shots))
    return [
        dict(zip(map(str, seen.tolist()), often.tolist(), strict=True)) for seen, often in pairs
    ]
