"""What is still missing from the store, as tasks; and the storing of what they bring."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from qenc_cli.config.base import Named
from qenc_cli.store.records import Record
from qenc_cli.study import fitting, scoring
from qenc_cli.study.costs import Cost
from qenc_cli.study.grid import Cell, Group
from qenc_cli.study.progress import Failures, due_scores, unfitted
from qenc_cli.study.tasks import Failure, Task
from qenc_cli.study.workspace import Workspace

# A task is about this long, so that little is lost to a kill and workers finish together.
_TASK_SECONDS = 1.0
_TASK_BYTES = 3e8
_MOST_SEEDS = 64
Due = list[tuple[int, Cell]]


class Agenda:
    """All work but that on hardware."""

    def __init__(self, workspace: Workspace, groups: Sequence[Group], failures: Failures) -> None:
        self._workspace, self._groups, self._failures = workspace, groups, failures
        self._store, self._engine = workspace.store, workspace.config.general.engine

    def _executor(self, cell: Cell) -> Any:
        calibration = self._workspace.devices.calibration(cell.device)
        return fitting.simulator(cell, calibration, self._engine)

    def _unfitted(self, group: Group) -> list[int]:
        seeds = [] if group.venue.scenario.is_hardware else unfitted(self._store, group)
        return [seed for seed in seeds if group.fit_key(seed) not in self._failures]

    def _due(self, group: Group, seeds: Sequence[int]) -> Due:
        return [
            (seed, cell)
            for seed, cell in due_scores(self._store, group, seeds)
            if not cell.scenario.is_hardware and group.score_key(seed, cell) not in self._failures
        ]

    def _fitted(self, group: Group) -> list[int]:
        return [seed for seed in group.seeds if group.fit_key(seed) in self._store]

    def _fit_task(self, group: Group, seeds: list[int]) -> Task:
        seconds = len(seeds) * Cost(group, self._engine).fit_seconds
        arguments = (group, seeds, self._executor(group.venue))
        return Task(fitting.fit, group.setup.table, arguments, seconds, seeds)

    def _score_task(self, group: Group, due: Due, fits: dict[int, Record]) -> Task:
        cost, cells = Cost(group, self._engine), dict.fromkeys(cell for _, cell in due)
        each = {cell: cost.score_seconds(cell) for cell in cells}
        own = {seed: fits[seed] for seed, _ in due}
        arguments = (group, own, due, {cell.key: self._executor(cell) for cell in cells})
        return Task(scoring.score, group.setup.table, arguments, sum(each[c] for _, c in due), due)

    def _size(self, cost: Cost, seconds: float) -> int:
        return max(1, min(_MOST_SEEDS, int(_TASK_SECONDS / seconds), int(_TASK_BYTES / cost.bytes)))

    def _score_tasks(self, group: Group, fits: dict[int, Record]) -> Iterator[Task]:
        """Cells on one device go together, since they share the simulation of their rows."""
        cost = Cost(group, self._engine)
        by_device: dict[tuple[Named | None, str | None], Due] = defaultdict(list)
        for seed, cell in self._due(group, list(fits)):
            by_device[cell.device, cell.sequence].append((seed, cell))
        for due in by_device.values():
            step = self._size(cost, cost.score_seconds(due[0][1])) * len({c for _, c in due})
            for start in range(0, len(due), step):
                yield self._score_task(group, due[start : start + step], fits)

    def _tasks(self, plan: list[tuple[Group, list[int]]]) -> Iterator[Task]:
        for group, seeds in plan:
            waiting = set(seeds)
            stored = [seed for seed in self._fitted(group) if seed not in waiting]
            ready = list(dict.fromkeys(seed for seed, _ in self._due(group, stored)))
            for start in range(0, len(ready), _MOST_SEEDS):
                found = {
                    s: self._store.get(group.fit_key(s)) for s in ready[start : start + _MOST_SEEDS]
                }
                yield from self._score_tasks(
                    group, {seed: fit for seed, fit in found.items() if fit}
                )
            cost = Cost(group, self._engine)
            step = self._size(cost, cost.fit_seconds)
            # Evenly, and no smaller than pays for the Python overhead of each training step.
            step = -(-len(seeds) // max(1, len(seeds) // step)) or 1
            for start in range(0, len(seeds), step):
                yield self._fit_task(group, seeds[start : start + step])

    def work(self, stored: Callable[[], None]) -> None:
        workspace, plan, seconds = self._workspace, [], 0.0
        for group in self._groups:
            seeds = self._unfitted(group)
            due = self._due(group, sorted({*seeds, *self._fitted(group)}))
            if seeds or due:
                plan.append((group, seeds))
                seconds += Cost(group, self._engine).seconds(seeds, due)
                workspace.watcher.expect("Training", len(seeds))
                workspace.watcher.expect("Scoring", len(due))
        if not plan:
            return
        with workspace.workers() as workers:
            workers.expect(seconds)
            for task, result in workers.finished(self._tasks(plan)):
                for follower in self._take(task, result):
                    workers.add(follower, urgent=True)
                stored()

    def _take(self, task: Task, result: Any) -> Iterator[Task]:
        group, is_fit = task.arguments[0], task.function is fitting.fit
        if isinstance(result, Failure) and len(task.about) > 1:
            # Alone, so that only the one at fault fails.
            for one in task.about:
                yield (
                    self._fit_task(group, [one])
                    if is_fit
                    else self._score_task(group, [one], task.arguments[1])
                )
            return
        self._workspace.watcher.advance("Training" if is_fit else "Scoring", len(task.about))
        if isinstance(result, Failure):
            seed, cell = (task.about[0], None) if is_fit else task.about[0]
            self._failures.add(group, seed, cell, result.cause)
            return
        store_all(self._workspace, result)
        if is_fit:
            yield from self._score_tasks(group, {s: result[group.fit_key(s)] for s in task.about})


def store_all(workspace: Workspace, records: dict[str, Record]) -> None:
    for key, record in records.items():
        if key not in workspace.store:
            workspace.store.put(key, record)
