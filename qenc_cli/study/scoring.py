"""Scoring fitted trials: state the requests, have an executor run them together, decode."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from qenc_cli.arrays import Array, stream
from qenc_cli.datasets.splits import subsample
from qenc_cli.datasets.table import Table
from qenc_cli.execution import ideal
from qenc_cli.execution.outcomes import Executor
from qenc_cli.execution.questions import Overlap, Request
from qenc_cli.models import metrics
from qenc_cli.models.base import choose
from qenc_cli.store.records import Record, digest
from qenc_cli.study.exhibits import exhibit
from qenc_cli.study.fitting import model_of, sampling_of
from qenc_cli.study.grid import Cell, Group
from qenc_cli.study.identity import essence


class Sitting:
    """One trial facing some rows of one split. Several cells may share it."""

    def __init__(
        self, table: Table, group: Group, seed: int, fit: Record, split: str, samples: int | None
    ) -> None:
        self.group, self.seed, self.split = group, seed, split
        self.model, self._fit = model_of(group.recipe, fit), fit.arrays
        prepared = group.setup.prepared(table, seed)
        # Every seed gets the same sample of a fixed set of rows.
        drawn = stream(0 if group.setup.summary.fixed_test else seed, "samples", split)
        chosen = subsample(prepared.y[split], samples, drawn)
        self.rows, self.x, self.y = (
            part[split][chosen] for part in (prepared.rows, prepared.x, prepared.y)
        )
        self._asked = self.model.ask(self._fit, self.x)

    def request(self, cell: Cell) -> Request | None:
        if self._asked is None:
            return None
        sampling, recipe = sampling_of(cell), self.group.recipe
        # Each cell has its own shot noise; a device with no noise is the ideal cell, shots and all.
        is_ideal = cell.device is None or cell.device.is_silent
        where = None if is_ideal else [essence(cell.device), sampling.sequence]
        purpose = digest(recipe.encoding.name, recipe.model.name, where, cell.shots)
        return replace(self._asked, sampling=sampling, rng=stream(self.seed, self.split, purpose))

    def _classify(self, answer: Array, shots: int | None) -> tuple[Array, Array]:
        scores, probabilities = self.model.decode(self._fit, answer, shots)
        return choose(scores, stream(self.seed, "ties")), probabilities

    @cached_property
    def _ideal(self) -> tuple[Array, Array]:
        assert self._asked is not None
        answer = ideal.answer(self._asked)
        return answer, self._classify(answer, None)[0]

    def mark(self, cell: Cell, answer: Array | None) -> Record:
        predicted, probabilities = self._classify(self.x if answer is None else answer, cell.shots)
        facts: dict[str, Any] = {
            "samples": len(self.y),
            **metrics.full(self.y, predicted, probabilities),
        }
        if answer is not None:
            is_exact = cell.device is None and cell.shots is None
            exact, expected = (answer, predicted) if is_exact else self._ideal
            facts["changed"] = float(np.mean(predicted != expected))
            facts["deviation"] = float(abs(answer - exact).mean())
            if isinstance(question := self.model.question, Overlap):
                mean = float(answer.mean())
                facts["p_zero"] = (1 + mean) / 2 if question.method == "swap" else mean
        arrays = {
            "rows": np.column_stack([self.rows, self.y, predicted]).astype(np.int32),
            "probabilities": probabilities.astype(np.float32),
        }
        return Record(facts, arrays)


@dataclass(frozen=True, eq=False)
class Exam:
    """A trial in a cell."""

    key: str
    cell: Cell
    sittings: list[Sitting]

    def requests(self) -> list[Request]:
        return [request for one in self.sittings if (request := one.request(self.cell))]

    def record(self, answers: Sequence[Array], provenance: Sequence[dict[str, Any]] = ()) -> Record:
        record = Record({})
        for at, sitting in enumerate(self.sittings):
            marked = sitting.mark(self.cell, answers[at] if answers else None)
            record.facts[sitting.split] = marked.facts | (provenance[at] if provenance else {})
            record.arrays.update({f"{sitting.split}_{n}": a for n, a in marked.arrays.items()})
        return record


def exams(
    table: Table, group: Group, fits: Mapping[int, Record], due: Sequence[tuple[int, Cell]]
) -> list[Exam]:
    sittings: dict[object, Sitting] = {}
    found = []
    for seed, cell in due:
        wanted = [(split, cell.scenario.samples) for split in dict.fromkeys(cell.scenario.splits)]
        for rows in wanted:
            if (seed, rows) not in sittings:
                sittings[seed, rows] = Sitting(table, group, seed, fits[seed], *rows)
        found.append(
            Exam(group.score_key(seed, cell), cell, [sittings[seed, rows] for rows in wanted])
        )
    return found


def score(
    table: Table,
    group: Group,
    fits: Mapping[int, Record],
    due: Sequence[tuple[int, Cell]],
    executors: Mapping[str, Executor],
) -> dict[str, Record]:
    """`executors` has one for each cell's key."""
    together: dict[Executor, list[tuple[Exam, list[Request]]]] = defaultdict(list)
    records = {}
    for (seed, cell), exam in zip(due, exams(table, group, fits, due), strict=True):
        executor = executors[cell.key]
        together[executor].append((exam, exam.requests()))
        if seed == group.exhibitor(cell):
            calibration = getattr(executor, "calibration", None)
            shown = exhibit(table, group, seed, fits[seed], cell, calibration, executor)
            records[group.exhibit_key(seed, cell)] = shown
    for executor, sat in together.items():
        answers = iter(executor([request for _, requests in sat for request in requests]))
        records |= {
            exam.key: exam.record([next(answers) for _ in requests]) for exam, requests in sat
        }
    return records
