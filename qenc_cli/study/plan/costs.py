"""What a group of trials will take, known before it starts: circuits, time and memory.

Each model and backend knows its own share. Times are rough, for one core of an ordinary server.
They size tasks and start worker processes too.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from qenc_cli.config.recipe import Candidate, Recipe
from qenc_cli.execution.backends.ideal import MULTIPLY_ADD
from qenc_cli.execution.devices import Devices
from qenc_cli.models import tuning
from qenc_cli.models.base import SECONDS_A_CALL, Model
from qenc_cli.models.limits import baseline_rows
from qenc_cli.models.registry import build_model
from qenc_cli.study.plan.sources import DataSetup
from qenc_cli.study.plan.trials import Cell, TrialGroup

_LONGEST_PCA = 0.03


def data_bytes(setup: DataSetup) -> float:
    """Of the table and its preparation, which all trials in a worker share."""
    return 9 * setup.summary.pca_rows[setup.pca.fit_on] * setup.summary.features


@dataclass(frozen=True)
class Cost:
    """For one seed."""

    group: TrialGroup
    devices: Devices

    @cached_property
    def model(self) -> Model[Any]:
        """The largest that tuning may choose. Bandwidths and the like change no gate."""
        group = self.group
        largest = group.space.start if group.space else {}
        for axis in group.space.axes if group.space else ():
            largest |= max(axis, key=lambda move: self._size(largest | move))
        recipe = group.recipe.changed(largest)
        plain = Recipe(
            recipe.encoding and recipe.encoding.changed(scale=1.0),
            recipe.model.changed(C=1.0, gamma=1.0),
            recipe.training.changed(learning_rate=1.0),
        )
        return build_model(plain, group.setup.with_features(largest).features, group.setup.task)

    def _size(self, candidate: Candidate) -> tuple[int, ...]:
        features = self.group.setup.with_features(candidate).features
        encoding = self.group.recipe.changed(candidate).encoding
        qubits = encoding.n_qubits(features) if encoding else 0
        return qubits, features, candidate.get("layers", 0), candidate.get("reps", 0)

    @property
    def n_train(self) -> int:
        setup = self.group.setup
        rows = sum(setup.summary.train)
        return rows if self.group.recipe.encoding else min(rows, baseline_rows(setup.features))

    def _scored_rows(self, cell: Cell) -> int:
        summary = self.group.setup.summary
        sizes = [sum(getattr(summary, split)) for split in set(cell.scenario.splits)]
        return sum(min(size, cell.scenario.samples or size) for size in sizes)

    def scoring_circuits(self, cell: Cell) -> int:
        return self._scored_rows(cell) * self.model.circuits_a_row(self.n_train)

    def score_seconds(self, cell: Cell) -> float:
        backend = cell.backend(self.devices)
        rows = self._scored_rows(cell)
        return SECONDS_A_CALL + self.model.predict_seconds(rows, self.n_train, backend)

    @cached_property
    def fit_seconds(self) -> float:
        group = self.group
        rows = self.n_train
        a_fit = self.model.fit_seconds(rows, len(group.seeds))
        seconds = 2 * (SECONDS_A_CALL + a_fit)
        if group.space and group.tune:
            judge = tuning.judge(self.model, group.tune)
            a_candidate = (group.tune.folds - 1) * judge.fit_seconds(rows, len(group.seeds))
            seconds += group.space.size * a_candidate
        if group.setup.varies:
            columns = group.setup.summary.features
            seconds += min(_LONGEST_PCA, 16 * rows * columns * min(rows, columns) * MULTIPLY_ADD)
        backend = group.training_cell.backend(self.devices)
        if self.model.question and not backend.is_exact:
            circuits, passes = self.model.training_circuits(rows)
            seconds += passes * backend.seconds(self.model.question, rows, circuits // rows)
        return seconds

    def seconds(self, seeds: Sequence[int], due: Sequence[tuple[int, Cell]]) -> float:
        """Of fitting these seeds, and of these scores."""
        cells = Counter(cell for _, cell in due)
        scoring = sum(count * self.score_seconds(cell) for cell, count in cells.items())
        return scoring + (len(seeds) * self.fit_seconds if seeds else 0)

    @property
    def bytes(self) -> float:
        """Beyond the interpreter and the engine's fixed blocks."""
        setup = self.group.setup
        rows = sum(setup.summary.train) + sum(setup.summary.test)
        held = self.model.numbers_held(rows, self.n_train, len(self.group.cells))
        return 8 * (2 * rows * setup.features + held)
