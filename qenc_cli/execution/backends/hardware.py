"""Answers from IBM: from the ledger where it has them, and from new jobs where it has not."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.config.scenarios import Chip
from qenc_cli.errors import InputError, RunError
from qenc_cli.execution import billing, outcomes
from qenc_cli.execution.backends.base import Answer, Backend
from qenc_cli.execution.billing import Bill, Budget, Usage
from qenc_cli.execution.calibration import Calibration, describe
from qenc_cli.execution.devices import Devices
from qenc_cli.execution.ibm.circuits import Sweep, on_backend, sweeps
from qenc_cli.execution.ibm.jobs import Dispatcher, Job, patiently
from qenc_cli.execution.layout import best_qubits
from qenc_cli.execution.noise import readout_confusions
from qenc_cli.execution.observables import table
from qenc_cli.execution.questions import Experiment, Question, Request
from qenc_cli.execution.scheduling import schedule
from qenc_cli.store.ledger import Event, Ledger

MAX_CIRCUITS = 2_000_000
_SECONDS_TO_KEY_A_CIRCUIT = 2e-5
# For each number of shots and DD sequence, each experiment's circuits by key.
_Wanted = dict[tuple[int, str | None], dict[Experiment, dict[str, Array]]]


def _usage(wanted: _Wanted) -> Usage:
    sizes = ((sum(map(len, group.values())), shots) for (shots, _), group in wanted.items())
    return sum((Usage.of(*size) for size in sizes), Usage())


class IbmHardware(Backend):
    """Circuits are laid out by the pinned calibration, as those of the noisy scenarios are."""

    def __init__(self, device: Chip, devices: Devices) -> None:
        self._devices = devices
        self._account = devices.account
        self._name = device.name
        self._calibration = devices.calibration(device)
        self._say = devices.user.say
        self.reserve(Usage())

    @property
    def calibration(self) -> Calibration | None:
        """Unknown in a dry run, until a run has pinned it."""
        return self._calibration

    @property
    def _ledger(self) -> Ledger:
        return self._devices.ledger

    @property
    def _dispatcher(self) -> Dispatcher:
        return Dispatcher(self._account, self._ledger, self._say)

    @cached_property
    def _backend(self) -> Any:
        return patiently(lambda: self._account.backend(self._name))

    def require_fits(self, question: Question) -> None:
        if self._calibration:
            best_qubits(self._calibration, question.width)

    def seconds(self, question: Question, rows: int, columns: int) -> float:
        return rows * columns * _SECONDS_TO_KEY_A_CIRCUIT

    def usage(self, circuits: int, shots: int | None = None) -> Usage:
        return Usage.of(circuits, shots or 1)

    def connect(self) -> None:
        """Unless counts are stored: those can be scored with no account."""
        if not self._ledger.counts:
            self._account.backend(self._name)

    def reserve(self, usage: Usage) -> None:
        devices = self._devices
        self._budget = Budget(devices.user.confirm, devices.max_qpu_seconds, usage)

    def execute(self, requests: Sequence[Request]) -> list[Answer]:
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
        self._budget.note(_usage(self._wanted(asked, needed)))
        needed -= self._ledger.counts.keys()
        for tag in self._open(needed):
            self._dispatcher.settle(tag)
        unsent = needed - self._ledger.counts.keys()
        unsent -= {key for tag in self._open(needed) for key in _keys(self._ledger.open[tag])}
        if unsent:
            wanted = self._wanted(asked, unsent)
            jobs = self._jobs(wanted)
            self._budget.spend(_usage(wanted), self._bill)
            self._dispatcher.send(jobs, self._backend, self._budget.limit)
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
            kind = (request.shots or 0, request.sequence)
            for sweep in own:
                for key, values in zip(sweep.keys, sweep.values, strict=True):
                    if key in left:
                        left.remove(key)
                        wanted[kind][sweep.experiment][key] = values
        return wanted

    def _jobs(self, wanted: _Wanted) -> list[Job]:
        assert self._calibration is not None
        today = Calibration("", describe(self._backend))
        jobs = []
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
                    taken = keys[:room]
                    keys = keys[room:]
                    jobs[-1].pubs.append(
                        (circuit, np.array([circuits[key][order] for key in taken]))
                    )
                    jobs[-1].parts.append({"keys": taken, **about})
        return jobs

    def _read(self, request: Request, own: list[Sweep]) -> Answer:
        ledger = self._ledger
        blocks = []
        events: dict[str, Event] = {}
        used: Counter[str] = Counter()
        for sweep in own:
            observables = table(sweep.experiment.observables, len(sweep.experiment.measured))
            block = np.zeros((len(request.left), len(request.right), len(observables)))
            corrected: dict[str, Array] = {}
            for key, row, column in zip(sweep.keys, sweep.rows, sweep.columns, strict=True):
                if key not in ledger.counts:
                    return self._failure(key)
                counts, event = ledger.counts[key]
                job = event["job"]
                events[job] = event
                used[job] = used[job] + 1
                if request.correction and job not in corrected:
                    part = next(part for part in event["parts"] if key in part["keys"])
                    corrected[job] = request.correction(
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
        return Answer(outcomes.mirrored(request, np.concatenate(blocks, axis=2)), provenance)

    def _failure(self, key: str) -> Answer:
        failed = next((one for one in self._ledger.failures[::-1] if key in _keys(one)), None)
        cause = f"IBM job {failed['job']} failed: {failed['cause']}" if failed else "A job was lost"
        return Answer(failure=f"{cause.rstrip('.')}. The same command offers to send it again.")


build = IbmHardware


def _keys(submission: Event) -> list[str]:
    return [key for part in submission["parts"] for key in part["keys"]]
