"""The CSV files, streamed from the store: always exactly the finished part of the current grid."""

from collections import defaultdict
from itertools import chain
from typing import Any

from qenc_cli.config.keys import PLACEMENT
from qenc_cli.results import tables
from qenc_cli.results.columns import (
    CELL,
    CIRCUIT,
    COPIES,
    FEATURES,
    HARDWARE,
    RESOURCES,
    SIMULATION,
    TRIAL,
    task_columns,
)
from qenc_cli.results.provenance import UNCONVERGED, Provenance
from qenc_cli.results.replays import replay_key
from qenc_cli.store.records import digest
from qenc_cli.study.plan.grid import Grid
from qenc_cli.study.plan.trials import Cell, TrialGroup
from qenc_cli.study.workspace import Workspace
from qenc_cli.version import __version__

FILES = ("scores.csv", "epochs.csv", "resources.csv")
_SEAL = "store/seal"
# The qubits of each score, in the cells that spread their seeds over several layouts.
_Layouts = dict[Cell, list[str]]


def _seal(workspace: Workspace, grid: Grid) -> bytes:
    paths = [workspace.folder.path / name for name in FILES]
    files = [path.exists() and (path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    groups = [
        (group.key, group.fingerprints, group.columns, [cell.key for cell in group.cells])
        for group in grid.groups
    ]
    cells = [(cell.columns, cell.seeds and sorted(cell.seeds)) for cell in grid.cells]
    config = workspace.config
    return digest(
        __version__,
        PLACEMENT,
        config.seeds,
        bool(config.tune),
        groups,
        cells,
        files,
        workspace.store.outline(),
    ).encode()


def is_sealed(workspace: Workspace, grid: Grid) -> bool:
    """Whether this very grid was exported whole, and no file has been touched since."""
    path = workspace.folder.path / _SEAL
    # Only an export can tell a lost manifest the versions again.
    has_versions = bool(workspace.section("study").get("versions"))
    return has_versions and path.exists() and path.read_bytes() == _seal(workspace, grid)


def _has_wide_noise(workspace: Workspace, grid: Grid) -> bool:
    if not any(cell.scenario.is_simulated_device for cell in grid.cells):
        return False
    # It imports Qiskit.
    from qenc_cli.study.plan.wide import wide_costs

    return any(wide_costs(grid.groups, workspace.devices))


def export(workspace: Workspace, grid: Grid) -> int:
    """Returns how many records are missing. Damaged ones are removed, and count too."""
    folder = workspace.folder
    swept = list(grid.swept)
    of_trials = [name for name in swept if grid.swept[name] != "scenario"]
    of_task = task_columns(workspace.sources.is_regression)
    scores = [*TRIAL, "seed", *swept, *CELL, *of_task.scores]
    scores += ["tuned", of_task.validation] if workspace.config.tune else []
    scores += FEATURES if workspace.config.has_own_features else []
    scores += CIRCUIT if workspace.config.has_own_features or workspace.config.tune else []
    scores += SIMULATION if _has_wide_noise(workspace, grid) else []
    scores += HARDWARE if any(cell.scenario.is_hardware for cell in grid.cells) else []
    scores += COPIES if any(getattr(cell.scenario, "copies", 1) != 1 for cell in grid.cells) else []
    scores += ["physical_qubits"] if any(cell.has_several_layouts for cell in grid.cells) else []
    provenance = Provenance(folder.manifest())
    with (
        tables.writer(folder, FILES[0], [*scores, "trial", "record"]) as score_table,
        tables.writer(
            folder, FILES[1], [*TRIAL, "seed", *of_trials, "epoch", "split", *of_task.metrics]
        ) as epoch_table,
        tables.writer(
            folder, FILES[2], [*TRIAL, *swept, "scenario", "device", *RESOURCES]
        ) as cost_table,
    ):
        sound: set[str] = set()
        missing = 0
        for group in grid.groups:
            layouts: _Layouts = defaultdict(list)
            missing += sum(
                _trial(workspace, group, seed, sound, layouts, provenance, score_table, epoch_table)
                for seed in group.seeds
            )
            missing += _resources(workspace, group, layouts, provenance, cost_table)
    workspace.amend("study", **provenance.facts)
    if not missing:
        folder.write(_SEAL, _seal(workspace, grid))
    return missing


def _by_epoch(by_split: dict[str, dict[str, list[float]]]) -> dict[str, list[Any]]:
    """The columns of a fit's lines, where each epoch has one for each split."""
    series: dict[str, list[Any]] = {
        name: list(chain.from_iterable(zip(*(its[name] for its in by_split.values()), strict=True)))
        for name in by_split["train"]
    }
    epochs = range(len(next(iter(by_split["train"].values()))))
    series["epoch"] = [epoch for epoch in epochs for _ in by_split]
    series["split"] = list(by_split) * len(epochs)
    return series


def _trial(
    workspace: Workspace,
    group: TrialGroup,
    seed: int,
    sound: set[str],
    layouts: _Layouts,
    provenance: Provenance,
    score_table: tables.Writer,
    epoch_table: tables.Writer,
) -> int:
    store = workspace.store
    key = group.fit_key(seed)
    cells = group.cells_of(seed)
    fit = store.sound(key, only=UNCONVERGED)
    if fit and fit.facts["preparation"] not in sound:
        if store.sound(fit.facts["preparation"]):
            sound.add(fit.facts["preparation"])
        else:
            # Only fitting makes a preparation again.
            store.remove(key)
            fit = None
    trial: dict[str, Any] = {**group.columns, "seed": seed, "trial": key}
    records = {cell: store.sound(group.score_key(seed, cell)) for cell in cells}
    if fit is None:
        return 1 + sum(record is None for record in records.values())
    provenance.add_fit(fit, group.columns)
    if epochs := fit.facts["epochs"]:
        epoch_table.add_series(trial, _by_epoch(epochs))
    of_task = task_columns(workspace.sources.is_regression)
    trial["tuned"] = tables.tuned_text(fit.facts["tuned"])
    trial["n_features"] = fit.facts["features"]
    trial["variance_kept"] = fit.facts.get("variance_kept")
    trial[of_task.validation] = fit.facts[of_task.validation]
    for cell, record in records.items():
        for split, facts in provenance.add(record).facts.items() if record else ():
            if cell.has_several_layouts:
                layouts[cell].append(facts["physical_qubits"])
            score_table.add(
                {
                    **trial,
                    **cell.columns,
                    "split": split,
                    **facts,
                    "record": group.score_key(seed, cell),
                }
            )
    on_hardware = (group.score_key(seed, cell) for cell in cells if cell.scenario.is_hardware)
    replays = [store.sound(replay_key(score_key)) for score_key in on_hardware]
    return sum(record is None for record in (*records.values(), *replays))


def _resources(
    workspace: Workspace,
    group: TrialGroup,
    layouts: _Layouts,
    provenance: Provenance,
    table: tables.Writer,
) -> int:
    missing = 0
    seen = set()
    for cell in group.cells:
        if (seed := group.illustrated_seed(cell)) is None:
            continue
        key = group.illustration_key(seed, cell)
        record = workspace.store.sound(key)
        missing += record is None
        # The number of shots changes no circuit.
        if record and (cell.scenario, cell.device) not in seen:
            provenance.add(record)
            seen.add((cell.scenario, cell.device))
            used = "; ".join(dict.fromkeys(layouts[cell]))
            table.add(
                {
                    **group.columns,
                    **cell.columns,
                    **record.facts,
                    **record.facts["resources"],
                    **({"physical_qubits": used} if used else {}),
                    "record": key,
                }
            )
    return missing
