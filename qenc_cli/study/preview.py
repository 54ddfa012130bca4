"""What a study would do, without doing or writing any of it."""

from dataclasses import dataclass

from joblib import cpu_count

from qenc_cli.config.study import Config
from qenc_cli.execution.budget import Bill
from qenc_cli.study.hardware import forecast_bill
from qenc_cli.study.plan.costs import Cost
from qenc_cli.study.plan.pending import due_scores, unfitted
from qenc_cli.study.runner import unfinished
from qenc_cli.study.workspace import Options, Workspace

_START_SECONDS = 4
_PROCESS_BYTES = 4e8


@dataclass(frozen=True)
class Preview:
    """`axes` has the values along each column of the grid."""

    axes: dict[str, list[object]]
    trials: tuple[int, int]
    scores: tuple[int, int]
    seconds: float
    bytes: float
    workers: int
    bill: Bill | None


def preview(config: Config, options: Options) -> Preview:
    workspace = Workspace(config, options, offline=True)
    grid = workspace.grid()
    store = workspace.store
    workspace.announce()
    axes: dict[str, dict[object, None]] = {}
    trials = [group.columns for group in grid.groups if group.recipe.encoding]
    for columns in trials + [cell.columns for cell in grid.cells]:
        for name, value in columns.items():
            axes.setdefault(name, {}).update({} if value is None else {value: None})
    axes["seed"] = dict.fromkeys(config.seeds)
    groups = unfinished(workspace, grid)
    fits = 0
    scores = 0
    seconds = 0.0
    memory = 0.0
    for group in groups:
        cost = Cost(group, workspace.devices)
        summary = group.setup.summary
        seeds = unfitted(store, group)
        due = due_scores(store, group, group.seeds)
        fits = fits + len(seeds)
        scores = scores + len(due)
        seconds = seconds + cost.seconds(seeds, due)
        memory = max(
            memory, cost.bytes + 9 * summary.pca_rows[group.setup.pca.fit_on] * summary.features
        )
    workers = max(1, min(options.jobs or cpu_count(), int(seconds / 6) + 1))
    all_trials = sum(len(group.seeds) for group in grid.groups)
    all_scores = sum(len(group.cells_of(seed)) for group in grid.groups for seed in group.seeds)
    return Preview(
        {name: list(values) for name, values in axes.items() if values},
        (all_trials - fits, all_trials),
        (all_scores - scores, all_scores),
        _START_SECONDS * bool(groups) + seconds / workers,
        workers * (_PROCESS_BYTES + memory),
        workers,
        forecast_bill(workspace, groups),
    )
