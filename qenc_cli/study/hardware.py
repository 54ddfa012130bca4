"""A study's work on hardware: any training there, and then all its scores in one batch."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qenc_cli.errors import InputError
from qenc_cli.execution.backends.base import Backend, JobFailed, placeholder, unwrapped
from qenc_cli.execution.billing import Usage
from qenc_cli.execution.budget import Bill
from qenc_cli.execution.questions import Request
from qenc_cli.results.replays import replay_key
from qenc_cli.store.records import Record
from qenc_cli.study.plan.costs import Cost
from qenc_cli.study.plan.pending import Failures, due_scores, unfitted, unreplayed
from qenc_cli.study.plan.trials import Cell, TrialGroup
from qenc_cli.study.trials import fitting, scoring
from qenc_cli.study.workspace import Workspace
from qenc_cli.workers.tasks import one_blas_thread

# Requests that are sent together, each with its backend.
_Round = list[tuple[Backend, Request]]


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


def _evaluations(
    workspace: Workspace, group: TrialGroup, wanted: Sequence[tuple[int, Cell]]
) -> list[scoring.Evaluation]:
    """Of the wanted seeds that are fitted."""
    seeds = dict.fromkeys(seed for seed, _ in wanted)
    fits = {seed: fit for seed in seeds if (fit := workspace.store.get(group.fit_key(seed)))}
    if not fits:
        return []
    due = [(seed, cell) for seed, cell in wanted if seed in fits]
    table = workspace.sources.table(group.setup.table)
    return scoring.evaluations(table, group, fits, due, _backends(workspace, [group]))


def _rounds(workspace: Workspace, groups: Sequence[TrialGroup]) -> list[tuple[_Round, int]]:
    """What the missing work will send, and how often. Without a fit, that is an upper bound."""
    devices = workspace.devices
    rounds: list[tuple[_Round, int]] = []
    scored: _Round = []
    for group in groups:
        for evaluation in _evaluations(workspace, group, _to_score(workspace, group)):
            scored += [(evaluation.backend, request) for request in evaluation.requests]
        if not (group.uses_hardware and (seeds := unfitted(workspace.store, group))):
            continue
        cost = Cost(_at_its_largest(workspace, group), devices)
        question = cost.model.question
        assert question is not None
        experiments = len(question.experiments)
        if group.training_cell.scenario.is_hardware:
            circuits, passes = cost.model.training_circuits(cost.n_train)
            # Seeds share their jobs, unless tuning gives them different circuits.
            apart = len(seeds) if group.space else 1
            step = placeholder(question, circuits * len(seeds) // apart // experiments)
            rounds.append(([(group.training_cell.backend(devices), step)], passes * apart))
        # Readout mitigation is arithmetic on the same counts.
        cells = {
            (seed, cell.scenario.changed(readout_mitigation=False, label=None), cell.shots): cell
            for seed, cell in _to_score(workspace, group)
            if seed in seeds
        }
        for cell in cells.values():
            pairs = cost.scoring_circuits(cell) // experiments
            scored.append((cell.backend(devices), placeholder(question, pairs)))
    return [*rounds, (scored, 1)]


def forecast(workspace: Workspace, groups: Sequence[TrialGroup]) -> Usage:
    """The most that the missing work can ask for, known with no account and no training."""
    usage = Usage()
    for jobs, times in _rounds(workspace, groups):
        for backend, requests in unwrapped(jobs).items():
            usage += backend.usage(requests) * times
    return usage


def forecast_bill(workspace: Workspace, groups: Sequence[TrialGroup]) -> Bill | None:
    """The bill for `forecast`, if anything is to be sent."""
    usage = forecast(workspace, groups)
    bill = next(iter(_backends(workspace, groups).values())).bill(usage) if usage.jobs else None
    # A forecast of training has all its steps, those that are paid for too.
    is_training = any(_to_train(workspace, group) for group in groups)
    return replace(bill, spent=0.0) if bill and is_training else bill


def _backends(workspace: Workspace, groups: Sequence[TrialGroup]) -> dict[str, Backend]:
    cells = dict.fromkeys(cell for group in groups for cell in (group.training_cell, *group.cells))
    return {
        cell.key: cell.backend(workspace.devices) for cell in cells if cell.scenario.is_hardware
    }


def connect(workspace: Workspace, groups: Sequence[TrialGroup]) -> None:
    """Fail before any training, if circuits are to be sent and cannot be."""
    jobs = [job for its_jobs, _ in _rounds(workspace, groups) for job in its_jobs]
    for backend, requests in unwrapped(jobs).items():
        backend.connect(requests)


def run(workspace: Workspace, groups: Sequence[TrialGroup], failures: Failures) -> None:
    store = workspace.store
    backends = _backends(workspace, groups)
    # Without training there is one request for everything, and so no need to guess.
    if any(_to_train(workspace, group) for group in groups):
        next(iter(backends.values())).reserve(forecast(workspace, groups))
    planned: list[scoring.Evaluation] = []
    with one_blas_thread():
        for group in groups:
            try:
                if seeds := _to_train(workspace, group):
                    table = workspace.sources.table(group.setup.table)
                    backend = backends[group.training_cell.key]
                    store.put_missing(fitting.fit(table, group, seeds, backend))
            except JobFailed as failure:
                for seed in seeds:
                    failures.add(group, seed, None, str(failure))
            planned += _evaluations(workspace, group, _to_score(workspace, group))
        for evaluation, answers in zip(planned, scoring.answered(planned), strict=True):
            try:
                store.put_missing(evaluation.records(answers))
            except JobFailed as failure:
                failures.add(evaluation.group, evaluation.seed, evaluation.cell, str(failure))
        for group in groups:
            for evaluation in _evaluations(workspace, group, unreplayed(store, group)):
                if (key := group.score_key(evaluation.seed, evaluation.cell)) in store:
                    store.put(replay_key(key), _replayed(evaluation))


def _replayed(evaluation: scoring.Evaluation) -> Record:
    backend = evaluation.backend
    assert backend.calibration
    try:
        splits = [backend.replayed([request]) for request in evaluation.requests]
    except InputError as error:
        return Record({"reason": str(error)})
    arrays = {key: np.concatenate([split[key] for split in splits]).ravel() for key in splits[0]}
    return Record({"calibration": backend.calibration.facts["date"]}, arrays)
