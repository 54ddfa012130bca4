"""What a study would do, without doing or writing any of it."""

from dataclasses import dataclass

from qenc_cli.config.scenarios import Chip
from qenc_cli.config.study import Config
from qenc_cli.engine.memory import PROCESS_BYTES
from qenc_cli.engine.pace import slowness
from qenc_cli.execution.budget import Bill
from qenc_cli.study.estimate import LONG_SECONDS
from qenc_cli.study.runner import unfinished
from qenc_cli.study.workspace import Options, Workspace

_START_SECONDS = 4
_CHIP_SECONDS = 1.5


@dataclass(frozen=True)
class Preview:
    """`axes` has the values along each column of the grid."""

    axes: dict[str, list[object]]
    trials: tuple[int, int]
    scores: tuple[int, int]
    seconds: float
    bytes: float
    workers: int
    advice: str
    bill: Bill | None


def preview(config: Config, options: Options) -> Preview:
    workspace = Workspace(config, options, offline=True)
    grid = workspace.grid()
    # As in a run, Qiskit is loaded only after the data is read, which is the peak of memory.
    from qenc_cli.study.hardware import forecast_bill
    from qenc_cli.study.plan.costs import reading_seconds
    from qenc_cli.study.plan.workload import estimate, workloads

    store = workspace.store
    workspace.announce()
    axes: dict[str, dict[object, None]] = {}
    trials = [group.columns for group in grid.groups if group.recipe.encoding]
    for columns in trials + [cell.columns for cell in grid.cells]:
        for name, value in columns.items():
            axes.setdefault(name, {}).update({} if value is None else {value: None})
    axes["seed"] = dict.fromkeys(config.seeds)
    groups = unfinished(workspace, grid)
    loads = workloads(store, groups, workspace.devices)
    work = estimate(loads)
    workers = work.workers(workspace.cores)
    has_spare = work.most_processes(workspace.cores) > workspace.cores
    reading = {group.setup.table: reading_seconds(group.setup) for group in groups}
    cells = (cell for group in groups for cell in (group.training_cell, *group.cells))
    loads_a_chip = any(isinstance(cell.device, Chip) for cell in cells)
    start = _START_SECONDS * bool(groups) + _CHIP_SECONDS * loads_a_chip + sum(reading.values())
    all_trials = sum(len(group.seeds) for group in grid.groups)
    all_scores = sum(len(group.cells_of(seed)) for group in grid.groups for seed in group.seeds)
    return Preview(
        {name: list(values) for name, values in axes.items() if values},
        (all_trials - sum(len(load.seeds) for load in loads), all_trials),
        (all_scores - sum(len(load.due) for load in loads), all_scores),
        slowness() * start + work.seconds_here(workers),
        (workers + has_spare) * (PROCESS_BYTES + work.bytes),
        workers,
        work.advice if work.seconds_here(workers) > LONG_SECONDS else "",
        forecast_bill(workspace, groups),
    )
