"""A study's work on hardware: any training there, and then all its scores in one batch."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from qenc_cli.config.scenarios import Chip
from qenc_cli.datasets.splits import split
from qenc_cli.execution.ibm.billing import Purse, Usage
from qenc_cli.execution.ibm.executor import Hardware, JobFailed, Measured
from qenc_cli.study import fitting, scoring
from qenc_cli.study.agenda import store_all
from qenc_cli.study.costs import Cost
from qenc_cli.study.exhibits import exhibit
from qenc_cli.study.grid import Cell, Group
from qenc_cli.study.progress import Failures, due_scores, unfitted
from qenc_cli.study.tasks import one_blas_thread
from qenc_cli.study.workspace import Workspace


def _to_train(workspace: Workspace, group: Group) -> list[int]:
    return unfitted(workspace.store, group) if group.venue.scenario.is_hardware else []


def _to_score(workspace: Workspace, group: Group) -> list[tuple[int, Cell]]:
    due = due_scores(workspace.store, group, group.seeds)
    return [(seed, cell) for seed, cell in due if cell.scenario.is_hardware]


def _at_its_largest(workspace: Workspace, group: Group) -> Group:
    """Whole groups of rows make some seeds' splits larger than the first's."""
    setup = group.setup
    if getattr(setup.data, "groups", None) is None:
        return group
    splits = [split(workspace.sources.table(setup.table), setup.data, seed) for seed in group.seeds]
    sizes: Any = {
        name: [max(len(getattr(one, name)) for one in splits)] for name in ("train", "test")
    }
    return replace(group, setup=replace(setup, summary=replace(setup.summary, **sizes)))


def forecast(workspace: Workspace, groups: Sequence[Group]) -> Usage:
    """The most that the missing work can ask for, known with no account and no training."""
    usage = Usage()
    scored: Counter[tuple[int, str | None]] = Counter()
    for group in groups:
        seeds, due = _to_train(workspace, group), _to_score(workspace, group)
        if not (seeds or due):
            continue
        cost = Cost(_at_its_largest(workspace, group), "auto")
        if seeds:
            circuits, passes = cost.training_circuits
            # Seeds share their jobs, unless tuning gives them different circuits.
            apart = len(seeds) if group.candidates else 1
            usage += Usage.of(circuits * len(seeds) // apart, group.venue.shots or 0) * (
                passes * apart
            )
        for _, cell in due:
            scored[cell.shots or 0, cell.sequence] += cost.scoring_circuits(cell)
    return sum((Usage.of(circuits, shots) for (shots, _), circuits in scored.items()), usage)


def check_account(workspace: Workspace) -> None:
    """Fail before any training, unless counts are stored: those can be scored with no account."""
    devices = workspace.devices
    if not devices.ledger.counts:
        devices.account.backend(devices.backend)


def run(workspace: Workspace, groups: Sequence[Group], failures: Failures) -> None:
    devices, store, watcher = workspace.devices, workspace.store, workspace.watcher
    calibration = devices.calibration(devices.named(Chip(name="backend")))
    assert calibration is not None
    trains = any(_to_train(workspace, group) for group in groups)
    # Without training there is one request for everything, and so no need to guess.
    foreseen = forecast(workspace, groups) if trains else Usage()
    purse = Purse(watcher.confirm, workspace.config.general.max_qpu_seconds, foreseen)
    hardware = Hardware(devices.account, devices.ledger, calibration, purse, watcher.say)
    exams = []
    with one_blas_thread():
        for group in groups:
            seeds, unscored = _to_train(workspace, group), _to_score(workspace, group)
            if not (seeds or unscored):
                continue
            table = workspace.sources.table(group.setup.table)
            try:
                if seeds:
                    store_all(workspace, fitting.fit(table, group, seeds, hardware))
            except JobFailed as failure:
                for seed in seeds:
                    failures.add(group, seed, None, str(failure))
            fits = {seed: fit for seed in group.seeds if (fit := store.get(group.fit_key(seed)))}
            due = [(seed, cell) for seed, cell in unscored if seed in fits]
            for (seed, cell), exam in zip(due, scoring.exams(table, group, fits, due), strict=True):
                exams.append((group, seed, exam, exam.requests()))
                if seed == group.exhibitor(cell):
                    shown = exhibit(table, group, seed, fits[seed], cell, calibration, None)
                    store.put(group.exhibit_key(seed, cell), shown)
        results = iter(hardware.measure([one for *_, requests in exams for one in requests]))
        for group, seed, exam, requests in exams:
            own = [next(results) for _ in requests]
            measured = [one for one in own if isinstance(one, Measured)]
            if len(measured) < len(own):
                cause = next(one for one in own if isinstance(one, JobFailed))
                failures.add(group, seed, exam.cell, str(cause))
            else:
                answers, provenance = [m.answer for m in measured], [m.provenance for m in measured]
                store.put(exam.key, exam.record(answers, provenance))
