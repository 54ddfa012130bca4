"""Running a study: do what the store lacks, and keep the CSV files up to date meanwhile."""

import warnings
from os import PathLike
from typing import Any

from qenc_cli.config import loading
from qenc_cli.config.reference import read_reference
from qenc_cli.config.scenarios import Scenario
from qenc_cli.config.study import Config
from qenc_cli.errors import RunError
from qenc_cli.results.provenance import convergence_note
from qenc_cli.results.snapshot import Results
from qenc_cli.study import export
from qenc_cli.study.plan.grid import Grid
from qenc_cli.study.plan.pending import Failures, is_finished
from qenc_cli.study.plan.trials import Cell, TrialGroup
from qenc_cli.study.progress import Progress
from qenc_cli.study.workspace import Options, Workspace

_MOST_LISTED = 20


class Unfinished(RunError):
    """Some of the study is missing; `results` has the rest."""

    def __init__(self, message: str, results: Results) -> None:
        super().__init__(message)
        self.results = results


def run(
    config: loading.Source,
    out: str | PathLike[str] | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    yes: bool = False,
    refresh: bool = False,
) -> Results:
    """Run a study, as `qenc run` does. Fits and scores that the folder already holds are reused.

    Args:
        config: A config file's path, a bundled config's name, or a dictionary. A dictionary's
            encodings may be `Encoding` objects or Qiskit circuits.
        out: The study's folder. By default it is `results/` and the config's name.
        jobs: How many cores to use. By default it uses all.
        scheduler: The address of a Dask scheduler, whose workers then do the work.
        yes: Whether jobs may be sent to IBM. Without it, nothing is sent.
        refresh: Whether to choose the backend and fetch its calibration again.

    Returns:
        The study's `Results`, with the tables as data frames and the fitted models.

    Raises:
        InputError: If the config or the data cannot be used.
        RunError: If some fits or scores fail. Its `results` holds the others.

    Example:
        >>> import qenc_cli
        >>> config = {"dataset": "iris", "encoding": "angle", "model": "qsvm", "seeds": 1}
        >>> scores = qenc_cli.run(config, out="results/iris").scores
        >>> scores.query("model == 'qsvm' and split == 'test'").accuracy.item() > 0.9
        True
    """
    results = run_study(loading.load(config), Options(out, jobs, scheduler, refresh, Progress(yes)))
    if note := convergence_note(results.manifest["study"]):
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn(note, ConvergenceWarning, stacklevel=2)
    return results


def unfinished(workspace: Workspace, grid: Grid) -> list[TrialGroup]:
    """The groups with work to do, each checked for whether that work can be done at all."""
    groups = [group for group in grid.groups if not is_finished(workspace.store, group)]
    if groups:
        from qenc_cli.study.plan import preflight

        is_local = not workspace.options.scheduler
        for group in groups:
            preflight.check(group, workspace.devices, workspace.config.source, is_local)
    return groups


def run_study(config: Config, options: Options) -> Results:
    if config.general.reference:
        read_reference(config.general.reference)
    with Workspace(config, options).opened(*export.FILES, "config.yaml") as workspace:
        grid = workspace.grid()
        failures = Failures()
        workspace.announce()
        if (
            not any(
                cell.device for group in grid.groups for cell in (group.training_cell, *group.cells)
            )
            and config.names_a_device
        ):
            workspace.progress.say("`device` is unused: add `noisy` to `scenario` to simulate it.")
        is_sealed = export.is_sealed(workspace, grid)
        groups = [] if is_sealed else unfinished(workspace, grid)
        if groups:
            from qenc_cli.study.plan.workload import estimate, workloads

            workspace.foresee(estimate(workloads(workspace.store, groups, workspace.devices)))
        if any(group.uses_hardware for group in groups):
            from qenc_cli.study import hardware

            hardware.connect(workspace, groups)
        workspace.begin("study", **_described(workspace, grid), failures=[])
        stop: RunError | None = None
        if not is_sealed and (exporter := export.Exporter(workspace, grid)).export():
            try:
                _work(workspace, grid, failures, exporter)
            except RunError as error:
                stop = error
            finally:
                workspace.amend("study", failures=failures.listed())
            exporter.export()
        workspace.warn_of_convergence("study")
        results = Results(workspace.folder.path)
    if stop or failures:
        raise Unfinished(_what_failed(failures, stop), results)
    return results


def _what_failed(failures: Failures, stop: RunError | None) -> str:
    lines = failures.listed()
    if (hidden := len(lines) - _MOST_LISTED) > 0:
        lines[_MOST_LISTED:] = [f"… and {hidden} more, in manifest.json."]
    if failures:
        lines.insert(0, f"{len(failures):,} of the fits and scores failed:")
    return "\n".join([*lines, str(stop)] if stop else lines)


def _work(workspace: Workspace, grid: Grid, failures: Failures, exporter: export.Exporter) -> None:
    from qenc_cli.study import hardware
    from qenc_cli.study.scheduler import Scheduler

    groups = [group for group in grid.groups if not is_finished(workspace.store, group)]
    scheduler = Scheduler(workspace, groups, failures)
    scheduler.work(exporter.keep_up)
    if any(group.uses_hardware for group in groups):
        exporter.export()
        hardware.run(workspace, groups, failures)
        scheduler.work(exporter.keep_up)


def _cell_facts(cell: Cell) -> dict[str, Any]:
    device = cell.device and {"name": cell.device.name, **cell.device.options()}
    options = cell.scenario.options().items()
    # How its circuits run, apart from which rows and seeds it scores.
    method = {key: value for key, value in options if key not in Scenario.model_fields}
    return {"columns": cell.columns, "kind": cell.scenario.name, "device": device, "method": method}


def _described(workspace: Workspace, grid: Grid) -> dict[str, Any]:
    """What a report needs to know beyond the CSV files."""
    config = workspace.config
    groups = grid.groups
    splits = sum(
        len(set(c.scenario.splits)) for g in groups for s in g.seeds for c in g.cells_of(s)
    )
    return {
        "sweeps": grid.swept,
        "encodings": list(dict.fromkeys(settings.title for settings in config.encoding)),
        "models": list(dict.fromkeys(g.columns["model"] for g in groups if g.recipe.encoding)),
        "cells": list(map(_cell_facts, grid.cells)),
        "training": [settings.model_dump() for settings in config.training],
        "tune": config.tune and config.tune.model_dump(exclude_none=True),
        "seeds": len(config.seeds),
        "rows_expected": splits,
        "has_reference": config.general.reference is not None,
        "from_python": [
            settings.title for settings in config.encoding if settings.name == "python"
        ],
    }
