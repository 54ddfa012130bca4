"""Scoring fitted trials: state the requests, have the backends run them together, decode."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from qenc_cli.arrays import Array, prefixed, stream
from qenc_cli.config.keys import identity
from qenc_cli.datasets.labels import in_label_units
from qenc_cli.datasets.table import Table
from qenc_cli.engine.machine import chunks
from qenc_cli.execution import resources
from qenc_cli.execution.backends.base import Answer, Backend, JobFailed, execute_together
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.execution.questions import Request
from qenc_cli.models.limits import MOST_ANSWERS
from qenc_cli.results.stored_model import model_of
from qenc_cli.store.records import Record, digest
from qenc_cli.study.plan.trials import Cell, TrialGroup
from qenc_cli.study.trials.illustrations import illustration


class _Block(NamedTuple):
    """What is kept of the answer about some rows."""

    scores: Array
    probabilities: Array
    ideal_scores: Array
    means: dict[str, float]
    provenance: dict[str, Any]


class SplitScorer:
    """One trial on some rows of one split. Several cells may share it."""

    def __init__(
        self,
        table: Table,
        group: TrialGroup,
        seed: int,
        fit: Record,
        split: str,
        samples: int | None,
    ) -> None:
        self._recipe = group.recipe
        self._seed = seed
        self.split = split
        self._model = model_of(group.recipe, fit)
        self._fit = fit.arrays
        prepared = group.setup_of(fit).prepared(table, seed)
        chosen: Array | slice = slice(None)
        if samples:
            # Every seed gets the same sample of a fixed set of rows.
            rng = stream(0 if group.setup.summary.fixed_test else seed, "samples", split)
            chosen = self._model.task.subsample(prepared.y[split], samples, rng, least=1)
        self._rows = prepared.rows[split][chosen]
        self._groups = None if table.groups is None else table.groups[self._rows]
        self._X = prepared.x[split][chosen]
        self._y = prepared.labels[split][chosen]
        self._preparation = prepared.fitted
        self._request = self._model.request(self._fit, self._X)

    def request(self, cell: Cell, backend: Backend) -> Request | None:
        recipe = self._recipe
        if self._request is None or recipe.encoding is None:
            return None
        # Each cell has its own shot noise; a device with no noise is the ideal cell, shots and all.
        is_ideal = cell.device is None or cell.device.is_silent
        where = None if is_ideal else [identity(cell.device), backend.sequence]
        if where and getattr(cell.scenario, "twirling", False):
            where.append("twirled")
        purpose = digest(recipe.encoding.name, recipe.model.name, where, cell.shots)
        return replace(self._request, rng=stream(self._seed, self.split, purpose))

    def _predict(self, scores: Sequence[Array]) -> Array:
        predicted = self._model.task.predict(np.concatenate(scores), stream(self._seed, "ties"))
        return in_label_units(self._preparation, predicted)

    def _ideal(self, rows: slice) -> tuple[Array, Array]:
        """The exact answer about these rows, and the scores that follow from it."""
        assert self._request is not None
        values = IDEAL.run([replace(self._request, left=self._request.left[rows])])[0]
        return values, self._model.decode(self._fit, values, None)[0]

    @cached_property
    def _whole_ideal(self) -> tuple[Array, Array]:
        return self._ideal(slice(None))

    def _decoded(self, backend: Backend, answers: Iterable[Answer]) -> Iterator[_Block]:
        assert self._request is not None
        rows = slice(0, 0)
        for answer in answers:
            if answer.failure:
                raise JobFailed(answer.failure)
            values = answer.values
            rows = slice(rows.stop, rows.stop + len(values))
            scores, probabilities = self._model.decode(self._fit, values, backend.shots)
            if backend.is_exact:
                exact, ideal_scores = values, scores
            else:
                is_whole = len(values) == len(self._y)
                exact, ideal_scores = self._whole_ideal if is_whole else self._ideal(rows)
            deviations = values - exact
            means = {"deviation": float(np.abs(deviations, out=deviations).mean())}
            means |= self._request.question.summary(values)
            yield _Block(scores, probabilities, ideal_scores, means, answer.provenance)

    def _circuit_facts(
        self, backend: Backend, blocks: Sequence[_Block], predicted: Array
    ) -> dict[str, Any]:
        assert self._request is not None
        ideal = self._predict([block.ideal_scores for block in blocks])
        facts: dict[str, Any] = {"changed": self._model.task.changes(self._y, predicted, ideal)}
        for name in blocks[0].means:
            facts[name] = sum(len(b.scores) / len(self._y) * b.means[name] for b in blocks)
        facts |= max(
            (block.provenance for block in blocks), key=lambda p: p.get("simulation_error", 0)
        )
        return facts | resources.of_a_row(self._request, backend, self._seed)

    def score(self, backend: Backend, answers: Iterable[Answer]) -> Record:
        """`answers` are about one block of rows after another. A baseline has none."""
        if self._request is None:
            scores, probabilities = self._model.decode(self._fit, self._X, backend.shots)
            predicted = self._predict([scores])
            of_circuits = {}
        else:
            blocks = list(self._decoded(backend, answers))
            probabilities = np.concatenate([block.probabilities for block in blocks])
            predicted = self._predict([block.scores for block in blocks])
            of_circuits = self._circuit_facts(backend, blocks, predicted)
        facts: dict[str, Any] = {"samples": len(self._y)}
        facts |= self._model.task.metrics(self._y, predicted, probabilities) | of_circuits
        arrays = {
            "rows": np.column_stack([self._rows, self._y, predicted]).astype(
                self._model.task.dtype
            ),
            "probabilities": probabilities.astype(np.float32),
        }
        if self._groups is not None:
            arrays["groups"] = self._groups.astype(np.int32)
        return Record(facts, arrays)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A trial in a cell. `illustration` is there for the one seed that is shown."""

    group: TrialGroup
    seed: int
    cell: Cell
    backend: Backend
    scorers: list[SplitScorer]
    illustration: Record | None

    @cached_property
    def requests(self) -> list[Request]:
        asked = (scorer.request(self.cell, self.backend) for scorer in self.scorers)
        return [request for request in asked if request]

    def records(self, answers: Sequence[Answer]) -> dict[str, Record]:
        return self._records([[answer] for answer in answers])

    def records_in_blocks(self) -> dict[str, Record]:
        """Runs its own requests, and holds the answer about only a few rows at a time."""
        return self._records([self._answers(request) for request in self.requests])

    def _answers(self, request: Request) -> Iterator[Answer]:
        for rows in _blocks(request):
            yield self.backend.execute([replace(request, left=request.left[rows])])[0]

    def _records(self, answers: Sequence[Iterable[Answer]]) -> dict[str, Record]:
        record = Record({})
        for index, scorer in enumerate(self.scorers):
            scored = scorer.score(self.backend, answers[index] if answers else ())
            record.facts[scorer.split] = scored.facts
            record.arrays.update(prefixed(f"{scorer.split}_", scored.arrays))
        records = {self.group.score_key(self.seed, self.cell): record}
        if self.illustration:
            records[self.group.illustration_key(self.seed, self.cell)] = self.illustration
        return records


def _blocks(request: Request) -> list[slice]:
    return list(chunks(len(request.left), len(request.right), MOST_ANSWERS))


def evaluations(
    table: Table,
    group: TrialGroup,
    fits: Mapping[int, Record],
    due: Sequence[tuple[int, Cell]],
    backends: Mapping[str, Backend],
) -> list[Evaluation]:
    """`backends` has one for each cell's key."""
    scorers: dict[object, SplitScorer] = {}
    planned = []
    for seed, cell in due:
        wanted = [(split, cell.scenario.samples) for split in dict.fromkeys(cell.scenario.splits)]
        for rows in wanted:
            if (seed, rows) not in scorers:
                scorers[seed, rows] = SplitScorer(table, group, seed, fits[seed], *rows)
        backend = backends[cell.key]
        shown = None
        if seed == group.illustrated_seed(cell):
            shown = illustration(table, group, seed, fits[seed], cell, backend)
        its_scorers = [scorers[seed, rows] for rows in wanted]
        planned.append(Evaluation(group, seed, cell, backend, its_scorers, shown))
    return planned


def answered(planned: Sequence[Evaluation]) -> list[list[Answer]]:
    """Each evaluation's answers. All their circuits run together."""
    jobs = [(each.backend, request) for each in planned for request in each.requests]
    answers = iter(execute_together(jobs))
    return [[next(answers) for _ in evaluation.requests] for evaluation in planned]


def score(
    table: Table,
    group: TrialGroup,
    fits: Mapping[int, Record],
    due: Sequence[tuple[int, Cell]],
    backends: Mapping[str, Backend],
) -> dict[str, Record]:
    planned = evaluations(table, group, fits, due, backends)
    records: dict[str, Record] = {}
    small = []
    for evaluation in planned:
        if any(len(_blocks(request)) > 1 for request in evaluation.requests):
            records |= evaluation.records_in_blocks()
        else:
            small.append(evaluation)
    for evaluation, answers in zip(small, answered(small), strict=True):
        records |= evaluation.records(answers)
    return records
