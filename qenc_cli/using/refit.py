"""A trial fitted again on all rows, with its tuned values held fixed."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from qenc_cli.arrays import stream
from qenc_cli.datasets.splits import Split
from qenc_cli.datasets.table import Table
from qenc_cli.engine.machine import require_memory
from qenc_cli.errors import InputError
from qenc_cli.models.limits import MAX_KERNEL_ROWS, baseline_rows
from qenc_cli.results.snapshot import Results
from qenc_cli.store.records import Record, digest
from qenc_cli.study.plan.costs import Cost
from qenc_cli.study.plan.sources import DataSetup
from qenc_cli.study.plan.trials import TrialGroup
from qenc_cli.study.trials import fitting
from qenc_cli.study.workspace import Workspace
from qenc_cli.using.stored_study import planned
from qenc_cli.workers.tasks import one_blas_thread


@dataclass(frozen=True, eq=False)
class _AllRows(DataSetup):
    """Trains on the rows of every split. A separate test set stays unseen, and so can be scored."""

    most: int | None = None

    def split(self, table: Table, seed: int) -> Split:
        studied = super().split(table, seed)
        rows = np.arange(table.test_from or len(table.y))
        rows = np.setdiff1d(rows, np.r_[studied.other_classes, studied.past_first])
        rows = rows[self.task.subsample(studied.y[rows], self.most, stream(seed, "refit"), least=2)]
        # Fitting watches a test set, though nothing depends on it and no score of it is kept.
        return replace(studied, train=rows, test=studied.test[:1])


def _on_rows(group: TrialGroup, trial: Record, count: int) -> TrialGroup:
    studied = group.setup_of(trial)
    changed = {
        "rows": digest(studied.rows, "refit", count),
        "summary": replace(studied.summary, train=[count], test=[1]),
    }
    setup = _AllRows(**{key: getattr(studied, key) for key in DataSetup.__dataclass_fields__})
    return replace(
        group,
        setup=replace(setup, most=count, **changed),  # type: ignore[arg-type]
        recipe=group.recipe.changed(trial.facts["tuned"]),
        space=None,
        tune=None,
        seeds=[trial.facts["seed"]],
    )


def _largest(workspace: Workspace, group: TrialGroup, trial: Record) -> tuple[Cost, str]:
    """The refit on as many rows as the model takes, and a note if those are not all."""
    whole = group.setup.summary.drawn_from
    studied = sum(group.setup.summary.train)
    cost = Cost(_on_rows(group, trial, whole), workspace.devices)
    limit = ""
    if not group.recipe.encoding and whole > baseline_rows(cost.group.setup.features):
        limit = "which is the most that a baseline takes"
    try:
        cost.model.require_trainable(whole)
    except InputError:
        cost = Cost(_on_rows(group, trial, MAX_KERNEL_ROWS), workspace.devices)
        limit = "which is the most that a kernel takes"
    while cost.n_train > studied and not _fits_in_memory(cost):
        fewer = max(studied, cost.n_train * 3 // 4)
        cost = Cost(_on_rows(group, trial, fewer), workspace.devices)
        limit = "as more would not fit in this machine's memory"
    if limit:
        return cost, f"a sample of {cost.n_train:,} of the {whole:,} rows, {limit}"
    if group.setup.summary.fixed_test:
        return cost, f"all {whole:,} rows outside the separate test set"
    return cost, f"all {whole:,} rows"


def _fits_in_memory(cost: Cost) -> bool:
    try:
        require_memory(cost.bytes, "A refit")
    except InputError:
        return False
    return True


def refit(
    results: Results, trial: str, say: Callable[[str], None], most_seconds: float | None = None
) -> Record | None:
    """The refit of the trial with this key: from the store, or else made and stored.

    Its fact `refitted_on` names its rows. It is None if it would take over `most_seconds` to make.
    """
    store = results.folder.store
    key = digest("refit", trial)
    if (stored := store.get(key)) and store.get(stored.facts["preparation"]):
        return stored
    workspace, group = planned(results, trial)
    if group.training_cell.scenario.is_hardware:
        raise InputError(
            "A refit must cost no QPU time, but this model was trained on hardware. Pick a stored "
            "trial, with `--where seed=…` too."
        )
    original = results.record(trial)
    cost, rows = _largest(workspace, group, original)
    if most_seconds is not None and cost.fit_seconds(1) > most_seconds:
        return None
    if cost.fit_seconds(1) > 10:
        say(f"Refitting on {rows}. This is done once.")
    group = cost.group
    table = workspace.sources.table(group.setup.table)
    backend = group.training_cell.backend(workspace.devices)
    with one_blas_thread():
        records = fitting.fit(table, group, group.seeds, backend)
        fit = records.pop(group.fit_key(group.seeds[0]))
        facts = {"tuned": original.facts["tuned"], "epochs": {}, "refitted_on": rows}
        records[key] = replace(fit, facts=fit.facts | facts)
        for name, record in records.items():
            store.put(name, record)
    return records[key]
