"""The CSV files, made from the store: always exactly the finished part of the current grid."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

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
from qenc_cli.store.records import Record, digest
from qenc_cli.study.plan.grid import Grid
from qenc_cli.study.plan.pending import is_finished
from qenc_cli.study.plan.trials import Cell, TrialGroup
from qenc_cli.study.workspace import Workspace
from qenc_cli.version import __version__

FILES = ("scores.csv", "epochs.csv", "resources.csv")
_SEAL = "store/seal"
_LEAST_PAUSE_SECONDS = 2


class _Lines(NamedTuple):
    """A trial's or a group's text for each of the `FILES`, and how many records it lacks."""

    texts: tuple[str, str, str] = ("", "", "")
    missing: int = 0
    # The qubits of each score, in the cells that spread their seeds over several layouts.
    layouts: Sequence[tuple[Cell, str]] = ()


def _seal(workspace: Workspace, grid: Grid) -> bytes:
    paths = [workspace.folder.path / name for name in FILES]
    files = [path.exists() and (path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    groups = [
        (group.key, group.fingerprints, group.columns, [cell.key for cell in group.cells])
        for group in grid.groups
    ]
    cells = [
        (cell.columns, cell.placement, cell.seeds and sorted(cell.seeds)) for cell in grid.cells
    ]
    config = workspace.config
    return digest(
        __version__,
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


def _columns(workspace: Workspace, grid: Grid) -> tuple[list[str], list[str], list[str]]:
    """Of each of the `FILES`."""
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
    return (
        [*scores, "trial", "record"],
        [*TRIAL, "seed", *of_trials, "epoch", "split", *of_task.metrics],
        [*TRIAL, *swept, "scenario", "device", *RESOURCES],
    )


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


class Exporter:
    """For one run. It reads each finished trial once, however often the files are rewritten."""

    def __init__(self, workspace: Workspace, grid: Grid) -> None:
        self._workspace = workspace
        self._grid = grid
        self._store = workspace.store
        self._columns = _columns(workspace, grid)
        self._provenance = Provenance(workspace.folder.manifest())
        self._sound_preparations: set[str] = set()
        self._finished: dict[object, _Lines] = {}
        self._next_export = 0.0

    def export(self) -> int:
        """Returns how many records are missing. Damaged ones are removed, and count too."""
        start = time.monotonic()
        folder = self._workspace.folder
        parts = []
        for group in self._grid.groups:
            trials = [self._trial(group, seed) for seed in group.seeds]
            # The last trial may add a layout to its group's resources.
            version = (group, "resources", sum(trial.missing for trial in trials))
            parts += [*trials, self._once(version, partial(self._resources, group, trials))]
        for index, name in enumerate(FILES):
            tables.write_lines(
                folder, name, self._columns[index], (part.texts[index] for part in parts)
            )
        self._workspace.amend("study", **self._provenance.facts)
        missing = sum(part.missing for part in parts)
        # A record may have been removed since it was read.
        if not missing and all(is_finished(self._store, group) for group in self._grid.groups):
            folder.write(_SEAL, _seal(self._workspace, self._grid))
        # However large the files grow, rewriting them takes a fiftieth of the time.
        end = time.monotonic()
        self._next_export = end + max(_LEAST_PAUSE_SECONDS, 50 * (end - start))
        return missing

    def keep_up(self, group: TrialGroup, seeds: Iterable[int]) -> None:
        """These seeds have new scores. Reading them now leaves little to do when workers stop."""
        for seed in seeds:
            if all(group.score_key(seed, cell) in self._store for cell in group.cells_of(seed)):
                self._trial(group, seed)
        if time.monotonic() > self._next_export:
            self.export()

    def _once(self, name: object, read: Callable[[], _Lines]) -> _Lines:
        lines = self._finished.get(name) or read()
        if not lines.missing:
            self._finished[name] = lines
        return lines

    def _trial(self, group: TrialGroup, seed: int) -> _Lines:
        return self._once((group, seed), partial(self._read_trial, group, seed))

    def _sound_fit(self, key: str) -> Record | None:
        fit = self._store.sound(key, only=UNCONVERGED)
        if fit and (preparation := fit.facts["preparation"]) not in self._sound_preparations:
            if not self._store.sound(preparation):
                # Only fitting makes a preparation again.
                self._store.remove(key)
                return None
            self._sound_preparations.add(preparation)
        return fit

    def _read_trial(self, group: TrialGroup, seed: int) -> _Lines:
        key = group.fit_key(seed)
        fit = self._sound_fit(key)
        score_keys = {cell: group.score_key(seed, cell) for cell in group.cells_of(seed)}
        records = {cell: self._store.sound(score_key) for cell, score_key in score_keys.items()}
        missing = sum(record is None for record in records.values())
        if fit is None:
            return _Lines(missing=1 + missing)
        self._provenance.add_fit(fit, group.columns)
        score_columns, epoch_columns, _ = self._columns
        trial: dict[str, Any] = {**group.columns, "seed": seed, "trial": key}
        by_split = fit.facts["epochs"]
        epochs = tables.series_lines(epoch_columns, trial, _by_epoch(by_split)) if by_split else ""
        validation = task_columns(self._workspace.sources.is_regression).validation
        trial["tuned"] = tables.tuned_text(fit.facts["tuned"])
        trial["n_features"] = fit.facts["features"]
        trial["variance_kept"] = fit.facts.get("variance_kept")
        trial[validation] = fit.facts[validation]
        rows = []
        layouts = []
        for cell, record in records.items():
            for split, facts in self._provenance.add(record).facts.items() if record else ():
                if cell.has_several_layouts:
                    layouts.append((cell, facts["physical_qubits"]))
                rows.append(
                    {**trial, **cell.columns, "split": split, **facts, "record": score_keys[cell]}
                )
            if cell.scenario.is_hardware:
                missing += self._store.sound(replay_key(score_keys[cell])) is None
        return _Lines((tables.lines(score_columns, rows), epochs, ""), missing, layouts)

    def _resources(self, group: TrialGroup, trials: Iterable[_Lines]) -> _Lines:
        layouts = defaultdict(list)
        for cell, qubits in chain.from_iterable(trial.layouts for trial in trials):
            layouts[cell].append(qubits)
        missing = 0
        rows = {}
        for cell in group.cells:
            if (seed := group.illustrated_seed(cell)) is None:
                continue
            key = group.illustration_key(seed, cell)
            record = self._store.sound(key)
            missing += record is None
            # The number of shots changes no circuit.
            if record and (cell.scenario, cell.device) not in rows:
                self._provenance.add(record)
                used = "; ".join(dict.fromkeys(layouts[cell]))
                rows[cell.scenario, cell.device] = {
                    **group.columns,
                    **cell.columns,
                    **record.facts,
                    **record.facts["resources"],
                    **({"physical_qubits": used} if used else {}),
                    "record": key,
                }
        return _Lines(("", "", tables.lines(self._columns[2], rows.values())), missing)
