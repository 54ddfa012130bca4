"""Sending jobs, and finding them again. The ledger hears of each step before the next is taken."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.errors import RunError
from qenc_cli.execution.budget import Refused
from qenc_cli.execution.calibration import qubit_facts
from qenc_cli.execution.ibm.account import Account
from qenc_cli.execution.ibm.charges import ENDED, PRICE_TIMEOUT, charge_of, is_final
from qenc_cli.execution.ibm.pacing import SUBMISSION_PAUSES, polls, with_retries
from qenc_cli.execution.ibm.packing import Job
from qenc_cli.execution.outcomes import confusion
from qenc_cli.store.ledger import Event, Ledger, copies_of, keys_of
from qenc_cli.store.records import digest

# Any other status is a kind of waiting, and ranks in between.
_RANKS = {"DONE": 0, "RUNNING": 1, "ERROR": 3, "CANCELLED": 3}
# Left unset, a batch on the free plan ends after ten minutes, and fails the jobs that still wait.
_BATCH_SECONDS = 8 * 3600
_LOST = "IBM no longer has it"


class Dispatcher:
    def __init__(self, account: Account, ledger: Ledger, say: Callable[[str], None]) -> None:
        self._account = account
        self._ledger = ledger
        self._say = say

    def send(self, jobs: Sequence[Job], caps: Sequence[int | None], backend: Any) -> list[str]:
        """Returns their tags. IBM stops a job that runs for as many seconds as its cap."""
        from qiskit_ibm_runtime import Batch

        lifetime = max(_BATCH_SECONDS, int(2 * sum(job.usage.seconds for job in jobs)))

        def open_batch() -> Any:
            with self._account.calling("open a batch"):
                return Batch(backend, max_time=lifetime)

        batch = with_retries(open_batch) if len(jobs) > 1 else None
        try:
            pairs = zip(jobs, caps, strict=True)
            return [self._send(job, cap, backend, batch or backend) for job, cap in pairs]
        finally:
            with suppress(RunError), self._account.calling("close the batch"):
                if batch:
                    batch.close()

    def _send(self, job: Job, cap: int | None, backend: Any, mode: Any) -> str:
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
            shots=job.executions,
            estimate=job.usage.seconds,
            cap=cap,
            parts=job.parts,
        )
        options = job.options | {"environment": {"job_tags": ["qenc", tag]}}
        sampler = SamplerV2(mode, options | ({"max_execution_time": cap} if cap else {}))

        def submit() -> None:
            # A submission that seemed to fail may have arrived.
            if self._find(ledger.open[tag]) is None:
                with self._account.calling("accept a job"):
                    sent = self._account.pace.submit(
                        lambda: sampler.run(job.pubs, shots=job.executions), self._say
                    )
                ledger.append("job", tag=tag, job=sent.job_id())

        try:
            with_retries(submit, SUBMISSION_PAUSES)
        except Refused:
            self.settle(tag)
            raise
        with_retries(lambda: self._find(ledger.open[tag]))
        self._say(f"Sent job {ledger.open[tag]['job']} to {backend.name}.")
        return tag

    def _find(self, submission: Event) -> Any:
        """The submission's most advanced job, if it has any; its duplicates are cancelled."""
        from qiskit_ibm_runtime import exceptions

        service = self._account.service
        tag = submission["tag"]
        known = submission.get("job")
        with self._account.calling("look up a job"):
            jobs = service.jobs(limit=100, job_tags=[tag], instance=submission["instance"])
            if known and known not in [job.job_id() for job in jobs]:
                with suppress(exceptions.RuntimeJobNotFound):
                    jobs.append(service.job(known))
            status = {job: job.status() for job in jobs}
            jobs.sort(key=lambda job: (_RANKS.get(status[job], 2), job.job_id() != known))
            for duplicate in jobs[1:]:
                if status[duplicate] not in ENDED:
                    with suppress(exceptions.RuntimeInvalidStateError):
                        duplicate.cancel()
                        self._say(f"Cancelled job {duplicate.job_id()}, a duplicate.")
                self._keep_duplicate(submission, duplicate.job_id(), status[duplicate] in ENDED)
        if jobs and known != jobs[0].job_id():
            self._ledger.append("job", tag=tag, job=jobs[0].job_id())
        return jobs[0] if jobs else None

    def _keep_duplicate(self, submission: Event, job: str, has_ended: bool) -> None:
        """Whatever IBM charges for it counts against the study's limit."""
        if job not in self._ledger.ended:
            self._ledger.append("duplicate", **_facts(submission) | {"job": job, "seconds": None})
            if has_ended:
                self._say(f"Job {job}, a duplicate, ended before it could be cancelled.")

    def settle(self, tag: str) -> bool:
        """Look once at an open submission, and record its end if that has come."""
        return with_retries(lambda: self._settle(self._ledger.open[tag]))

    def _settle(self, submission: Event) -> bool:
        job = self._find(submission)
        ledger = self._ledger
        facts = _facts(submission)
        if job is None and "job" in submission:
            ledger.append("failure", **facts, cause=_LOST)
            return True
        if job is None:
            ledger.append("unsent", tag=submission["tag"])
            return True
        with self._account.calling("return a result"):
            if (status := job.status()) not in ENDED:
                return False
            if status == "DONE":
                facts["counts"] = _counts(submission, job.result())
            else:
                facts["cause"] = self._account.why_ended(job)
        facts["seconds"] = None
        # The counts must not be lost for want of their price.
        with suppress(RunError), self._account.calling("state a job's usage"):
            facts |= charge_of(job)
        if status == "DONE":
            facts |= self._as_it_ran(job, submission)
        ledger.append("counts" if status == "DONE" else "failure", **facts)
        return True

    def _as_it_ran(self, job: Any, submission: Event) -> Event:
        """The calibration's date and readout errors when the job started, if IBM has them."""

        def fetch() -> Any:
            with self._account.calling("describe a job's calibration"):
                return job.properties()

        with suppress(RunError):
            # A submission in an earlier format does not say which qubits it measures.
            if "copies" in submission["parts"][0] and (properties := with_retries(fetch)):
                parts = [
                    part | {"copies": [_read_out(copy, properties) for copy in part["copies"]]}
                    for part in submission["parts"]
                ]
                return {"calibration": properties.last_update_date.isoformat(), "parts": parts}
        self._say(f"Job {job.job_id()} keeps the calibration under which it was sent.")
        return {}

    def ask_charges(self, jobs: Iterable[Event]) -> bool:
        """Look once for the price of these ended jobs. Returns whether all are final."""
        # A lost job will never have one.
        pending = [job for job in jobs if not is_final(job) and job.get("cause") != _LOST]
        for job in pending:
            with suppress(RunError), self._account.calling("state a job's usage"):
                if is_final(charge := charge_of(self._account.service.job(job["job"]))):
                    self._ledger.append("charge", job=job["job"], **charge)
        return all(map(is_final, pending))

    def wait(self, tags: Sequence[str]) -> None:
        """Until these submissions have ended, and for a while longer until they have a price."""
        ledger = self._ledger
        if tags:
            self._say("Waiting for IBM. You may stop: the same command picks the jobs up again.")
        for _ in polls():
            if all([tag not in ledger.open or self.settle(tag) for tag in tags]):  # noqa: C419
                break
        ended = [job for job in ledger.ended.values() if job["tag"] in tags]
        if not any(self.ask_charges(ended) for _ in polls(PRICE_TIMEOUT)):
            self._say("IBM has not stated its final charge yet, so `qpu_seconds` is left empty.")


def _facts(submission: Event) -> Event:
    return {key: value for key, value in submission.items() if key not in ("event", "ledger")}


def _read_out(copy: Event, properties: Any) -> Event:
    readout = []
    for qubit, before in zip(copy["measured"], copy["readout"], strict=True):
        facts = qubit_facts(properties, qubit)
        errors = (facts["zero_as_one"], facts["one_as_zero"])
        # An error of 1 means that the calibration failed, and not that every bit flips.
        readout.append(confusion(*errors).tolist() if max(errors) < 1 else before)
    return copy | {"readout": readout}


def _counts(submission: Event, result: Any) -> dict[str, list[dict[str, int]]]:
    """For each circuit's key, each copy's counts."""
    counts = []
    for part, pub in zip(submission["parts"], result, strict=True):
        data = pub.join_data()
        octets = data.array.reshape(len(part["keys"]), data.num_shots, -1)[..., ::-1]
        copies = copies_of(part)
        width = data.num_bits // len(copies)
        for circuit in octets:
            bits = np.unpackbits(circuit, axis=1, bitorder="little")
            counts.append(
                [
                    _tally(bits[: copy.get("shots"), index * width : (index + 1) * width])
                    for index, copy in enumerate(copies)
                ]
            )
    return dict(zip(keys_of(submission), counts, strict=True))


def _tally(bits: Array) -> dict[str, int]:
    """How often each outcome came, as an integer with the first qubit lowest."""
    octets = np.ascontiguousarray(np.packbits(bits, axis=1, bitorder="little"))
    seen, times = np.unique(octets.view(f"V{octets.shape[1]}"), return_counts=True)
    pairs = zip(seen.tolist(), times.tolist(), strict=True)
    return {str(int.from_bytes(outcome, "little")): count for outcome, count in pairs}
