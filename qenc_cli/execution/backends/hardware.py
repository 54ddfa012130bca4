"""Answers from IBM: from the ledger where it has them, and from new jobs where it has not."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from qenc_cli.arrays import Arrays
from qenc_cli.config.scenarios import Chip
from qenc_cli.errors import InputError, RunError
from qenc_cli.execution.backends.base import Answer, Backend, has_rows
from qenc_cli.execution.backends.replay import replay
from qenc_cli.execution.billing import Load, Usage
from qenc_cli.execution.budget import Bill, Budget, Quota, Refused
from qenc_cli.execution.calibration import Calibration, likeness
from qenc_cli.execution.devices import Devices
from qenc_cli.execution.ibm import answers, charges
from qenc_cli.execution.ibm.circuits import Sweep, Template, Wanted, sweeps, templates
from qenc_cli.execution.ibm.excerpts import excerpts
from qenc_cli.execution.ibm.jobs import Dispatcher
from qenc_cli.execution.ibm.packing import Job, load_of, packed
from qenc_cli.execution.ibm.placement import Placement
from qenc_cli.execution.layout import best_qubits
from qenc_cli.execution.questions import Question, Request
from qenc_cli.execution.shapes import Shape
from qenc_cli.store.ledger import Ledger, keys_of

MAX_CIRCUITS = 2_000_000
_SECONDS_TO_KEY_A_CIRCUIT = 2e-5


class IbmHardware(Backend):
    """Circuits are laid out by the pinned calibration, as those of the noisy scenarios are."""

    def __init__(self, device: Chip, devices: Devices) -> None:
        self._devices = devices
        self._account = devices.account
        self._name = device.name
        self._calibration = devices.calibration(device)
        self._say = devices.user.say
        self._sent: set[str] = set()
        # The numbers of copies that `auto` stands for, by their names among the ledger's pins.
        self._auto: dict[str, int] = {}
        self._told: set[str] = set()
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
    def _offline(self) -> Placement:
        """With no account. A snapshot stands in for what the folder does not know of the chip."""
        pinned = self._calibration or likeness(self._name)
        if "between_shots" in pinned.facts:
            return Placement(pinned, pinned)
        between = {"between_shots": likeness(self._name).between_shots}
        return Placement(pinned, Calibration(pinned.key, pinned.facts | between))

    def _online(self) -> Placement:
        return Placement(self._offline.pinned, self._account.calibration(self._name))

    @property
    def _placement(self) -> Placement:
        return self._online() if self._account.is_open else self._offline

    def require_fits(self, question: Question) -> None:
        if self._calibration:
            best_qubits(self._calibration, question.width)

    def seconds(self, question: Question, rows: int, columns: int) -> float:
        return rows * columns * _SECONDS_TO_KEY_A_CIRCUIT

    def good_copies(self, shape: Shape) -> int:
        """Once any are paid for, as many as then: another number would buy them all again."""
        # A pin that names no pairs holds for every shape of its width.
        of_width = f"copies of {shape.width} qubits on {self._name}"
        name = f"{of_width} with pairs {list(map(list, shape.pairs))}"
        if pin := self._ledger.pins.get(name) or self._ledger.pins.get(of_width):
            return pin["copies"]
        if name not in self._auto:
            self._auto[name] = self._placement.good_copies(shape)
        return self._auto[name]

    def usage(self, requests: Sequence[Request]) -> Usage:
        known = self._sweeps([request for request in requests if has_rows(request)])
        circuits = _sizes(_wanted(known, self._bought()))
        for request in requests:
            if not has_rows(request) and not request.copy.index:
                circuits.update(dict.fromkeys(templates(request), len(request.left)))
        return _usage(circuits, partial(load_of, placement=self._placement))

    def bill(self, usage: Usage) -> Bill:
        bill = Bill(
            self._name,
            usage,
            limit=self._devices.max_qpu_seconds,
            spent=charges.spent(self._ledger),
            with_paid=self._with_paid,
            with_auto_copies=self._with_auto_copies,
        )
        if self._calibration:
            return bill
        return replace(bill, basis=f"{bill.basis} for {self._offline.pinned.facts['name']}")

    def connect(self, requests: Sequence[Request]) -> None:
        """Stored counts can be scored with no account."""
        known = [request for request in requests if has_rows(request)]
        if _wanted(self._sweeps(known), self._ledger.counts) or not self._ledger.counts:
            self._account.backend(self._name)
        elif len(known) < len(requests):
            # Whether the ledger has the circuits of a model shows only once that is trained.
            if self._account.exists():
                self._account.backend(self._name)
            else:
                self._say("There is no IBM account, so only stored counts can be scored.")
        # Today's calibration may leave room for fewer than the pinned one did.
        self._auto.clear()

    def reserve(self, usage: Usage) -> None:
        self._budget = Budget(self._devices.user.confirm, usage)

    def execute(self, requests: Sequence[Request]) -> list[Answer]:
        asked = self._sweeps(requests)
        wanted = _wanted(asked, ())
        self._budget.note(_usage(_sizes(wanted), _untimed))
        needed = {key for circuits in wanted.values() for key in circuits}
        needed -= self._ledger.counts.keys()
        awaited = self._open(needed)
        for tag in awaited:
            self._dispatcher.settle(tag)
        refusal = None
        if unsent := _wanted(asked, self._bought()):
            try:
                self._buy(unsent)
            except Refused as error:
                refusal = str(error)
        self._dispatcher.wait(list(dict.fromkeys(awaited + self._open(needed))))
        pairs = zip(requests, asked, strict=True)
        return [self._answer(request, its_sweeps, refusal) for request, its_sweeps in pairs]

    def replayed(self, copies: Sequence[Request]) -> Arrays:
        look_up = partial(excerpts, copies, self._name, self._ledger)
        return replay(copies, self._offline.pinned, self._name, look_up)

    def _answer(self, request: Request, swept: Sequence[Sweep], refusal: str | None) -> Answer:
        ledger = self._ledger
        keys = [key for sweep in swept for key in sweep.keys]
        if missing := next((key for key in keys if key not in ledger.counts), None):
            return Answer(failure=answers.why_missing(missing, ledger, refusal))
        return Answer(answers.values(request, swept, ledger), answers.provenance(keys, ledger))

    def _sweeps(self, requests: Sequence[Request]) -> list[list[Sweep]]:
        count = sum(
            len(request.left) * len(request.right) * len(request.question.experiments)
            for request in requests
            if not request.copy.index
        )
        if count > MAX_CIRCUITS:
            raise InputError(
                f"Nothing was sent: a run must have at most {MAX_CIRCUITS:,} circuits on hardware, "
                f"but this has {count:,}. Narrow the scenario's `samples`, `seeds` or `splits`."
            )
        # The copies of a circuit have one key between them, which is worked out once.
        keyed: dict[object, list[Sweep]] = {}
        asked = []
        for request in requests:
            same = (*templates(request), id(request.left), id(request.right), request.symmetric)
            if same not in keyed:
                keyed[same] = sweeps(request, self._name)
            asked.append(keyed[same])
        return asked

    def _bought(self) -> set[str]:
        """The circuits that have counts, or a job that will bring them."""
        waiting = (key for job in self._ledger.open.values() for key in keys_of(job))
        return {*self._ledger.counts, *waiting}

    def _open(self, keys: set[str]) -> list[str]:
        return [tag for tag, job in self._ledger.open.items() if not keys.isdisjoint(keys_of(job))]

    def _buy(self, wanted: Wanted) -> None:
        ledger = self._ledger
        dispatcher = self._dispatcher
        if self._devices.max_qpu_seconds and ledger.open:
            self._say("Earlier jobs must end first, to show what is left of `max_qpu_seconds`.")
            dispatcher.wait(list(ledger.open))
        placement = self._online()
        backend = self._account.backend(self._name)
        jobs = packed(wanted, placement, backend)
        self._tell_of_broken_gates(wanted, placement)
        now = sum((job.usage for job in jobs), Usage())
        self._budget.approve(now, partial(self._live_bill, jobs))
        for name in self._auto.keys() - ledger.pins.keys():
            ledger.append("pin", asked=name, copies=self._auto[name])
        while jobs:
            # IBM may have settled an earlier job's charge only after the wait for it was over.
            dispatcher.ask_charges(ledger.ended.values())
            overrun = charges.overrun(ledger, self._sent)
            caps = self._budget.caps([job.usage for job in jobs], charges.spent(ledger), overrun)
            tags = dispatcher.send(jobs[: len(caps)], caps, backend)
            self._sent.update(tags)
            if jobs := jobs[len(caps) :]:
                dispatcher.wait(tags)

    def _tell_of_broken_gates(self, wanted: Iterable[Template], placement: Placement) -> None:
        for template in wanted:
            for region in placement.broken(template.shape, template.copies):
                if (qubits := " ".join(map(str, region))) not in self._told:
                    self._told.add(qubits)
                    self._say(
                        f"A gate or readout on qubits {qubits} of {self._name} has broken since "
                        "its calibration was pinned, so circuits are laid out again. The noisy "
                        "scenarios follow after `--refresh`."
                    )

    def _live_bill(self, jobs: Sequence[Job], usage: Usage) -> Bill:
        """For `usage`, of which `jobs` are the first, with all that the account can tell."""
        ledger = self._ledger
        for tag in list(ledger.open):
            # Jobs of earlier configs too: their counts are paid for, and their time is charged.
            with suppress(RunError):
                self._dispatcher.settle(tag)
        self._dispatcher.ask_charges(ledger.ended.values())
        bill = replace(self.bill(usage), units_a_second=charges.units_a_second(ledger, self._name))
        if quote := charges.quote(jobs, self._account, self._name, self._say):
            estimate = sum(job.usage.seconds for job in jobs)
            seconds = quote["seconds"] or estimate
            bill = replace(
                bill,
                basis="IBM's own dry run" if quote["seconds"] else bill.basis,
                factor=seconds / estimate,
                units_a_second=quote["units"] / seconds or None,
            )
        return replace(bill, quota=self._quota(bill.units_a_second))

    def _quota(self, units_a_second: float | None) -> Quota:
        quota = self._account.quota(self._name)
        paying = self._account.paying
        queued = [job for job in self._ledger.open.values() if job["instance"] == paying]
        if names := [job["job"] for job in queued if "job" in job]:
            self._say(f"Still queued from before, and taken off the quota: {' '.join(names)}.")
        seconds = sum(map(charges.seconds_of, queued))
        return replace(
            quota,
            seconds=quota.seconds and max(0.0, quota.seconds - seconds),
            units=quota.units and max(0.0, quota.units - seconds * (units_a_second or 0)),
        )

    def _with_paid(self, usage: Usage) -> Usage:
        seconds = max(load.seconds for load in usage.loads)
        for job in self._ledger.ended.values():
            if job["backend"] == self._name and "counts" in job:
                usage += charges.usage_of(job, seconds)
        return usage

    def _with_auto_copies(self, usage: Usage) -> Usage:
        shapes = {load.width: load.shape for load in usage.loads if load.shape}
        return usage.with_copies(
            lambda load: self.good_copies(
                load.shape or shapes.get(load.width) or Shape.chain(load.width)
            )
        )


build = IbmHardware


def _wanted(asked: Iterable[Sequence[Sweep]], bought: Container[str]) -> Wanted:
    wanted: Wanted = defaultdict(dict)
    seen = set()
    for sweep in dict.fromkeys(sweep for its_sweeps in asked for sweep in its_sweeps):
        for key, values in zip(sweep.keys, sweep.values, strict=True):
            if key not in bought and key not in seen:
                seen.add(key)
                wanted[sweep.template][key] = values
    return wanted


def _usage(circuits: Mapping[Template, int], load: Callable[[Template], Load]) -> Usage:
    loads: Counter[Load] = Counter()
    for template, count in circuits.items():
        loads[load(template)] += count
    return Usage.together(loads)


def _untimed(template: Template) -> Load:
    """Enough to tick circuits off a forecast. Stored counts need no place on the chip."""
    load = Load(template.shots, 0.0, template.width, template.sequence, template.copies)
    return replace(load, is_twirled=template.is_twirled)


def _sizes(wanted: Wanted) -> Counter[Template]:
    return Counter({template: len(circuits) for template, circuits in wanted.items()})
