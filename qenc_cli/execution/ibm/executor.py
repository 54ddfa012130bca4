"""Answers from IBM: from the ledger where it has them, and from new jobs where it has not."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.errors import InputError, RunError
from qenc_cli.execution import outcomes
from qenc_cli.execution.calibration import Calibration, describe
from qenc_cli.execution.ibm import billing
from qenc_cli.execution.ibm.account import Account
from qenc_cli.execution.ibm.billing import Bill, Purse, Usage
from qenc_cli.execution.ibm.circuits import Sweep, on_backend, sweeps
from qenc_cli.execution.ibm.jobs import Dispatcher, Job, patiently
from qenc_cli.execution.noise import readout_confusions
from qenc_cli.execution.questions import Experiment, Request
from qenc_cli.execution.scheduling import schedule
from qenc_cli.store.ledger import Event, Ledger

MAX_CIRCUITS = 2_000_000
# For each number of shots and DD sequence, each experiment's circuits by key.
_Wanted = dict[tuple[int, str | None], dict[Experiment, dict[str, Array]]]


class JobFailed(RunError):
    pass


@dataclass(frozen=True)
class Measured:
    """`provenance` has the jobs, their calibration time, and this answer's share of seconds."""

    answer: Array
    provenance: dict[str, Any]


def _usage(wanted: _Wanted) -> Usage:
    sizes = ((sum(map(len, group.values())), shots) for (shots, _), group in wanted.items())
    return sum((Usage.of(*size) for size in sizes), Usage())


class Hardware:
    """An executor. Circuits are laid out by `calibration`, as those of the noisy scenarios are."""

    def __init__(
        self,
        account: Account,
        ledger: Ledger,
        calibration: Calibration,
        purse: Purse,
        say: Callable[[str], None],
    ) -> None:
        self._account, self._ledger, self._purse = account, ledger, purse
        self._calibration, self._name = calibration, calibration.facts["name"]
        self._dispatcher, self._say = Dispatcher(account, ledger, say), say

    @cached_property
    def _backend(self) -> Any:
        return patiently(lambda: self._account.backend(self._name))

    def __call__(self, requests: Sequence[Request]) -> list[Array]:
        answers = []
        for result in self.measure(requests):
            if isinstance(result, JobFailed):
                raise result
            answers.append(result.answer)
        return answers

    def measure(self, requests: Sequence[Request]) -> list[Measured | JobFailed]:
        count = sum(
            len(one.left) * len(one.right) * len(one.question.experiments) for one in requests
        )
        if count > MAX_CIRCUITS:
            raise InputError(
                f"Nothing was sent: a run must have at most {MAX_CIRCUITS:,} circuits on "
                "hardware, but "
                f"this has {count:,}. Narrow the scenario's `samples`, `seeds` or `splits`."
            )
        asked = [(request, sweeps(request, self._name)) for request in requests]
        needed = {key for _, own in asked for sweep in own for key in sweep.keys}
        self._purse.note(_usage(self._wanted(asked, needed)))
        needed -= self._ledger.counts.keys()
        for tag in self._open(needed):
            self._dispatcher.settle(tag)
        unsent = needed - self._ledger.counts.keys()
        unsent -= {key for tag in self._open(needed) for key in _keys(self._ledger.open[tag])}
        if unsent:
            wanted = self._wanted(asked, unsent)
            jobs = self._jobs(wanted)
            self._purse.spend(_usage(wanted), self._bill)
            self._dispatcher.send(jobs, self._backend, self._purse.limit)
        self._dispatcher.wait(self._open(needed))
        return [self._read(request, own) for request, own in asked]

    def _open(self, keys: set[str]) -> list[str]:
        return [
            tag for tag, event in self._ledger.open.items() if not keys.isdisjoint(_keys(event))
        ]

    def _bill(self, usage: Usage) -> Bill:
        for tag in list(self._ledger.open):
            # Jobs of earlier configs too: their counts are paid for, and their time is charged.
            with suppress(RunError):
                self._dispatcher.settle(tag)
        instance, quota = patiently(lambda: self._account.standing(self._name))
        pending = [
            one for one in self._ledger.open.values() if one["instance"] == self._account.paying
        ]
        if jobs := [one["job"] for one in pending if "job" in one]:
            self._say(f"Still queued from before, and taken off the quota: {' '.join(jobs)}.")
        queued = [Usage.of(len(_keys(one)), one["shots"]) for one in pending]
        left = quota and max(0.0, quota - sum(queued, Usage()).seconds)
        return Bill(self._name, usage, instance, left)

    @staticmethod
    def _wanted(asked: list[tuple[Request, list[Sweep]]], keys: set[str]) -> _Wanted:
        wanted: _Wanted = defaultdict(lambda: defaultdict(dict))
        left = set(keys)
        for request, own in asked:
            kind = (request.sampling.shots or 0, request.sampling.sequence)
            for sweep in own:
                for key, values in zip(sweep.keys, sweep.values, strict=True):
                    if key in left:
                        left.remove(key)
                        wanted[kind][sweep.experiment][key] = values
        return wanted

    def _jobs(self, wanted: _Wanted) -> list[Job]:
        today, jobs = Calibration("", describe(self._backend)), []
        for (shots, sequence), group in wanted.items():
            capacity = billing.MAX_EXECUTIONS // shots
            jobs.append(Job(shots))
            for experiment, circuits in group.items():
                scheduled = schedule(experiment, self._calibration, sequence)
                circuit = on_backend(scheduled, self._backend)
                column = {one: at for at, one in enumerate([*experiment.left, *experiment.right])}
                order = [column[parameter] for parameter in circuit.parameters]
                about = {
                    "qubits": list(scheduled.physical),
                    "readout": np.array(readout_confusions(scheduled, today, 1.0)).tolist(),
                }
                keys = list(circuits)
                while keys:
                    if jobs[-1].circuits == capacity:
                        jobs.append(Job(shots))
                    room = capacity - jobs[-1].circuits
                    taken, keys = keys[:room], keys[room:]
                    jobs[-1].pubs.append(
                        (circuit, np.array([circuits[key][order] for key in taken]))
                    )
                    jobs[-1].parts.append({"keys": taken, **about})
        return jobs

    def _read(self, request: Request, own: list[Sweep]) -> Measured | JobFailed:
        ledger, blocks = self._ledger, []
        events: dict[str, Event] = {}
        used: Counter[str] = Counter()
        for sweep in own:
            observables = sweep.experiment.observables
            block = np.zeros((len(request.left), len(request.right), len(observables)))
            corrected: dict[str, Array] = {}
            for key, row, column in zip(sweep.keys, sweep.rows, sweep.columns, strict=True):
                if key not in ledger.counts:
                    return self._failure(key)
                counts, event = ledger.counts[key]
                job = event["job"]
                events[job], used[job] = event, used[job] + 1
                if request.sampling.mitigate and job not in corrected:
                    part = next(part for part in event["parts"] if key in part["keys"])
                    corrected[job] = outcomes.mitigated(
                        observables, list(np.array(part["readout"]))
                    )
                seen = corrected.get(job, observables)[:, list(map(int, counts))]
                block[row, column] = seen @ list(counts.values()) / sum(counts.values())
            blocks.append(block)
        shares = [(e["seconds"] or 0) * used[job] / len(e["counts"]) for job, e in events.items()]
        provenance = {
            "job_ids": " ".join(events),
            "calibration": max(event["calibration"] for event in events.values()),
            "qpu_seconds": sum(shares) or None,
        }
        return Measured(outcomes.mirrored(request, np.concatenate(blocks, axis=2)), provenance)

    def _failure(self, key: str) -> JobFailed:
        failed = next((one for one in self._ledger.failures[::-1] if key in _keys(one)), None)
        cause = f"IBM job {failed['job']} failed: {failed['cause']}" if failed else "A job was lost"
        return JobFailed(f"{cause.rstrip('.')}. The same command offers to send it again.")


def _keys(submission: Event) -> list[str]:
    return [key for part in submission["parts"] for key in part["keys"]]
