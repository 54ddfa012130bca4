"""What the store still lacks, as tasks for workers; and the storing of what they bring."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from qenc_cli.store.records import Record
from qenc_cli.study.plan.costs import MOST_SEEDS, Cost
from qenc_cli.study.plan.pending import Failures, due_scores, unfitted
from qenc_cli.study.plan.trials import Cell, TrialGroup
from qenc_cli.study.plan.workload import Workload, estimate
from qenc_cli.study.trials import fitting, scoring
from qenc_cli.study.workspace import Workspace
from qenc_cli.workers.tasks import Failure, Task


@dataclass(frozen=True)
class _Fits:
    """`items` are seeds, each with no cell."""

    stage: ClassVar[str] = "Training"
    cost: Cost
    items: Sequence[tuple[int, None]]

    def task(self) -> Task:
        seeds = [seed for seed, _ in self.items]
        arguments = (
            self.cost.group,
            seeds,
            self.cost.group.training_cell.backend(self.cost.devices),
        )
        seconds = self.cost.fit_seconds(len(seeds))
        setup = self.cost.group.setup
        return Task(fitting.fit, setup.table, arguments, seconds, self, setup.rows)

    def singly(self) -> list["_Fits"]:
        return [replace(self, items=[item]) for item in self.items]

    def new_fits(self, records: dict[str, Record]) -> dict[int, Record]:
        return {seed: records[self.cost.group.fit_key(seed)] for seed, _ in self.items}


@dataclass(frozen=True)
class _Scores:
    stage: ClassVar[str] = "Scoring"
    cost: Cost
    items: Sequence[tuple[int, Cell]]
    fits: dict[int, Record]

    def task(self) -> Task:
        fits = {seed: self.fits[seed] for seed, _ in self.items}
        cells = dict.fromkeys(cell for _, cell in self.items)
        backends = {cell.key: cell.backend(self.cost.devices) for cell in cells}
        arguments = (self.cost.group, fits, self.items, backends)
        seconds = self.cost.seconds([], self.items)
        setup = self.cost.group.setup
        return Task(scoring.score, setup.table, arguments, seconds, self, setup.rows)

    def singly(self) -> list["_Scores"]:
        return [replace(self, items=[item]) for item in self.items]

    def new_fits(self, records: dict[str, Record]) -> dict[int, Record]:
        return {}


class Scheduler:
    """All work but that on hardware."""

    def __init__(
        self, workspace: Workspace, groups: Sequence[TrialGroup], failures: Failures
    ) -> None:
        self._workspace = workspace
        self._groups = groups
        self._failures = failures
        self._store = workspace.store
        self._devices = workspace.devices

    def work(self, after_storing: Callable[[TrialGroup, set[int]], None]) -> None:
        """`after_storing` is told of the seeds of a group that have new scores."""
        progress = self._workspace.progress
        plan = []
        for group in self._groups:
            seeds = self._unfitted(group)
            due = self._due(group, sorted({*seeds, *self._fitted(group)}))
            if seeds or due:
                plan.append(Workload(Cost(group, self._devices), seeds, due))
                progress.expect(_Fits.stage, len(seeds))
                progress.expect(_Scores.stage, len(due))
        if not plan:
            return
        by_rows = defaultdict(list)
        for load in plan:
            by_rows[load.cost.group.setup.rows].append(load)
        tasks = {rows: self._tasks(loads) for rows, loads in by_rows.items()}
        with self._workspace.workers(estimate(plan)) as workers:
            for task, result in workers.finished(tasks):
                for batch in self._finish(task.about, result):
                    workers.add(batch.task(), urgent=True)
                done = task.about
                after_storing(done.cost.group, {seed for seed, cell in done.items if cell})

    def _unfitted(self, group: TrialGroup) -> list[int]:
        seeds = [] if group.training_cell.scenario.is_hardware else unfitted(self._store, group)
        return [seed for seed in seeds if group.fit_key(seed) not in self._failures]

    def _fitted(self, group: TrialGroup) -> list[int]:
        return [seed for seed in group.seeds if group.fit_key(seed) in self._store]

    def _due(self, group: TrialGroup, seeds: Sequence[int]) -> list[tuple[int, Cell]]:
        return [
            (seed, cell)
            for seed, cell in due_scores(self._store, group, seeds)
            if not cell.scenario.is_hardware and group.score_key(seed, cell) not in self._failures
        ]

    def _tasks(self, plan: Sequence[Workload]) -> Iterator[Task]:
        return (batch.task() for batch in self._batches(plan))

    def _batches(self, plan: Sequence[Workload]) -> Iterator[_Fits | _Scores]:
        for load in plan:
            group = load.cost.group
            seeds = load.seeds
            waiting = set(seeds)
            stored = [seed for seed in self._fitted(group) if seed not in waiting]
            ready = list(dict.fromkeys(seed for seed, _ in self._due(group, stored)))
            for start in range(0, len(ready), MOST_SEEDS):
                some = ready[start : start + MOST_SEEDS]
                fits = {seed: fit for seed in some if (fit := self._store.get(group.fit_key(seed)))}
                yield from self._score_batches(load.cost, fits)
            for batch in load.cost.fit_batches(seeds) if seeds else ():
                yield _Fits(load.cost, [(seed, None) for seed in batch])

    def _score_batches(self, cost: Cost, fits: dict[int, Record]) -> Iterator[_Scores]:
        """Cells with the same circuits go together, to share the simulation of their rows."""
        alike: dict[object, list[tuple[int, Cell]]] = defaultdict(list)
        for seed, cell in self._due(cost.group, list(fits)):
            alike[cell.device, getattr(cell.scenario, "sequence", None)].append((seed, cell))
        for due in alike.values():
            cells = len({cell for _, cell in due})
            size = cost.score_batch_size(due[0][1]) * cells
            for start in range(0, len(due), size):
                yield _Scores(cost, due[start : start + size], fits)

    def _finish(
        self, batch: _Fits | _Scores, result: dict[str, Record] | Failure
    ) -> Iterator[_Fits | _Scores]:
        """Store a batch's records, and yield the work that follows from it."""
        if isinstance(result, Failure) and len(batch.items) > 1:
            # So that only the one at fault fails.
            yield from batch.singly()
            return
        self._workspace.progress.advance(batch.stage, len(batch.items))
        if isinstance(result, Failure):
            seed, cell = batch.items[0]
            self._failures.add(batch.cost.group, seed, cell, result.cause)
            return
        self._store.put_missing(result)
        yield from self._score_batches(batch.cost, batch.new_fits(result))
