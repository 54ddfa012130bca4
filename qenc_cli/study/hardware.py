"""A study's work on hardware: any training there, and then all its scores in one batch."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from qenc_cli.execution.backends.base import Backend, JobFailed
from qenc_cli.execution.billing import Usage
from qenc_cli.study.plan.costs import Cost
from qenc_cli.study.plan.pending import Failures, due_scores, unfitted
from qenc_cli.study.plan.trials import Cell, TrialGroup
from qenc_cli.study.trials import fitting, scoring
from qenc_cli.study.workspace import Workspace
from qenc_cli.workers.tasks import one_blas_thread


def _to_train(workspace: Workspace, group: TrialGroup) -> list[int]:
    return unfitted(workspace.store, group) if group.training_cell.scenario.is_hardware else []


def _to_score(workspace: Workspace, group: TrialGroup) -> list[tuple[int, Cell]]:
    due = due_scores(workspace.store, group, group.seeds)
    return [(seed, cell) for seed, cell in due if cell.scenario.is_hardware]


def _at_its_largest(workspace: Workspace, group: TrialGroup) -> TrialGroup:
    """Whole groups of rows make some seeds' splits larger than the first's."""
    setup = group.setup
    if not setup.summary.grouped:
        return group
    table = workspace.sources.table(setup.table)
    splits = [setup.split(table, seed) for seed in group.seeds]
    sizes: Any = {
        name: [max(len(getattr(split, name)) for split in splits)] for name in ("train", "test")
    }
    return replace(group, setup=replace(setup, summary=replace(setup.summary, **sizes)))


def forecast(workspace: Workspace, groups: Sequence[TrialGroup]) -> Usage:
    """The most that the missing work can ask for, known with no account and no training."""
    devices = workspace.devices
    usage = Usage()
    scored: Counter[Backend] = Counter()
    for group in groups:
        seeds = _to_train(workspace, group)
        due = _to_score(workspace, group)
        if not (seeds or due):
            continue
        cost = Cost(_at_its_largest(workspace, group), devices)
        if seeds:
            circuits, passes = cost.model.training_circuits(cost.n_train)
            # Seeds share their jobs, unless tuning gives them different circuits.
            apart = len(seeds) if group.space else 1
            step = group.training_cell.backend(devices).usage(circuits * len(seeds) // apart)
            usage += step * (passes * apart)
        for _, cell in due:
            scored[cell.backend(devices)] += cost.scoring_circuits(cell)
    return sum((backend.usage(circuits) for backend, circuits in scored.items()), usage)


def _backends(workspace: Workspace, groups: Sequence[TrialGroup]) -> dict[str, Backend]:
    cells = dict.fromkeys(cell for group in groups for cell in (group.training_cell, *group.cells))
    return {
        cell.key: cell.backend(workspace.devices) for cell in cells if cell.scenario.is_hardware
    }


def connect(workspace: Workspace, groups: Sequence[TrialGroup]) -> None:
    """Fail before any training, if circuits are to be sent and cannot be."""
    if forecast(workspace, groups).circuits:
        next(iter(_backends(workspace, groups).values())).connect()


def run(workspace: Workspace, groups: Sequence[TrialGroup], failures: Failures) -> None:
    store = workspace.store
    backends = _backends(workspace, groups)
    # Without training there is one request for everything, and so no need to guess.
    if any(_to_train(workspace, group) for group in groups):
        next(iter(backends.values())).reserve(forecast(workspace, groups))
    planned: list[scoring.Evaluation] = []
    with one_blas_thread():
        for group in groups:
            seeds = _to_train(workspace, group)
            unscored = _to_score(workspace, group)
            if not (seeds or unscored):
                continue
            table = workspace.sources.table(group.setup.table)
            try:
                if seeds:
                    backend = backends[group.training_cell.key]
                    store.put_missing(fitting.fit(table, group, seeds, backend))
            except JobFailed as failure:
                for seed in seeds:
                    failures.add(group, seed, None, str(failure))
            fits = {seed: fit for seed in group.seeds if (fit := store.get(group.fit_key(seed)))}
            due = [(seed, cell) for seed, cell in unscored if seed in fits]
            planned += scoring.evaluations(table, group, fits, due, backends)
        for evaluation, answers in zip(planned, scoring.answered(planned), strict=True):
            try:
                store.put_missing(evaluation.records(answers))
            except JobFailed as failure:
                failures.add(evaluation.group, evaluation.seed, evaluation.cell, str(failure))
