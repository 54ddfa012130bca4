"""What a group of trials will take, known before it starts: circuits, time and memory.

Each model and backend knows its own share. Times are rough, for one usual core (`engine.pace`).
They size tasks and start worker processes too.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from qenc_cli.config.data import FileData
from qenc_cli.config.recipe import Candidate, Recipe
from qenc_cli.config.scenarios import Chip
from qenc_cli.execution.backends.ideal import IDEAL, MULTIPLY_ADD
from qenc_cli.execution.devices import Devices
from qenc_cli.models import tuning
from qenc_cli.models.base import Model
from qenc_cli.models.limits import baseline_rows
from qenc_cli.models.registry import build_model
from qenc_cli.study.plan.sources import DataSetup
from qenc_cli.study.plan.trials import Cell, TrialGroup

# In seconds.
_A_RECORD = 1.2e-3
_A_REQUEST = 1.5e-3
_AN_EPOCHS_LINES = 5e-5
_A_SCORED_PROBABILITY = 2.5e-7
_A_DRAWN_QUBIT = 5e-3
_A_TRANSPILED_QUBIT = 0.02
# A task is about this long, so that little is lost to a kill and workers finish together.
_TASK_SECONDS = 1.0
_TASK_BYTES = 3e8
MOST_SEEDS = 64
# Row numbers, labels and their sorting, for splits and scores.
_BYTES_A_ROW = 120


def _all_rows(setup: DataSetup) -> int:
    summary = setup.summary
    return summary.drawn_from + summary.fixed_test * sum(summary.test)


def data_bytes(setup: DataSetup) -> float:
    """Of the table and its preparation, which all trials in a worker share."""
    summary = setup.summary
    a_cell = 1 if summary.pixels and not isinstance(setup.data, FileData) else 8
    table = _all_rows(setup) * (_BYTES_A_ROW + summary.features * a_cell)
    # The rows that are fitted on are copied, and then turned into floats.
    return table + (a_cell + 8) * summary.pca_rows[setup.pca.fit_on] * summary.features


def reading_seconds(setup: DataSetup) -> float:
    """Of the user's file. A built-in data set takes no time to speak of."""
    a_row = 2e-6 + 2.5e-7 * setup.summary.features
    return _all_rows(setup) * a_row if isinstance(setup.data, FileData) else 0.0


@dataclass(frozen=True)
class Cost:
    """For one seed, unless a method takes several."""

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

    @property
    def _rows(self) -> int:
        summary = self.group.setup.summary
        return sum(summary.train) + sum(summary.test)

    def score_seconds(self, cell: Cell) -> float:
        backend = cell.backend(self.devices)
        rows = self._scored_rows(cell)
        seconds = self.model.predict_seconds(rows, self.n_train, backend)
        if self.model.question and not backend.is_exact:
            # Every score is also set beside the ideal answer.
            seconds += self.model.predict_seconds(rows, self.n_train, IDEAL)
        return 2 * _A_RECORD + seconds + rows * self.model.task.n_outputs * _A_SCORED_PROBABILITY

    def _illustration_seconds(self, cell: Cell) -> float:
        if (question := self.model.question) is None:
            return 0.0
        is_on_chip = isinstance(cell.device, Chip)
        drawing = question.width * (_A_DRAWN_QUBIT + is_on_chip * _A_TRANSPILED_QUBIT)
        return drawing + IDEAL.seconds(question, self.n_train, 0)

    @property
    def _preparation_seconds(self) -> float:
        """Groups mostly find it done by another, unless it is too large to keep."""
        setup = self.group.setup
        columns = setup.summary.features
        fitted = setup.summary.pca_rows[setup.pca.fit_on]
        # Half of a covariance matrix, or with fewer rows than columns an SVD.
        products = fitted * columns * (columns / 2 if fitted >= columns else 4 * fitted)
        pca = products * MULTIPLY_ADD if isinstance(setup.pca.components, int) else 0.0
        seconds = pca + _all_rows(setup) * 5e-7 + self._rows * columns * 2e-8
        return seconds / 3 / (1 if setup.varies else len(self.group.seeds))

    def _training_seconds(self, n_sets: int) -> float:
        """Of one seed's ideal fits, tuning's included, if `n_sets` seeds are fitted together."""
        group = self.group
        seconds = self.model.fit_seconds(self.n_train, n_sets)
        if group.space and group.tune:
            folds = group.tune.folds
            judge = tuning.judge(self.model, group.tune)
            a_fold = judge.fit_seconds(self.n_train * (folds - 1) // folds, n_sets * folds)
            seconds += group.space.size * folds * a_fold
        return seconds

    @cached_property
    def _shared_seconds(self) -> float:
        """What a task of fits takes however few its seeds: the Python of each training step."""
        return max(0.0, 2 * (self._training_seconds(1) - self._training_seconds(2)))

    @cached_property
    def _seconds_a_seed(self) -> float:
        group = self.group
        model = self.model
        rows = self.n_train
        seconds = self._training_seconds(1) - self._shared_seconds + self._preparation_seconds
        seconds += 2 * _A_RECORD
        if watching := model.watch_seconds(self._rows):
            seconds += watching + model.training.epochs * _AN_EPOCHS_LINES
        if model.question is None:
            return seconds + group.setup.features * model.seconds_a_feature(self._rows, rows)
        backend = group.training_cell.backend(self.devices)
        if not backend.is_exact:
            circuits, passes = model.training_circuits(rows)
            requests = model.requests_a_pass(rows)
            a_request = backend.seconds(model.question, -(-rows // requests), circuits // rows)
            seconds += passes * requests * (_A_REQUEST + a_request)
        return seconds

    def _batch_size(self, wanted: float) -> int:
        return max(1, min(MOST_SEEDS, int(wanted), int(_TASK_BYTES / self.bytes)))

    def fit_batches(self, seeds: Sequence[int]) -> list[Sequence[int]]:
        """Of even sizes, and large enough that what their seeds share is not most of the work."""
        size = self._batch_size(max(_TASK_SECONDS, 2 * self._shared_seconds) / self._seconds_a_seed)
        size = -(-len(seeds) // max(1, len(seeds) // size)) or 1
        return [seeds[start : start + size] for start in range(0, len(seeds), size)]

    def score_batch_size(self, cell: Cell) -> int:
        """How many seeds one task scores in this cell."""
        return self._batch_size(_TASK_SECONDS / self.score_seconds(cell))

    def fit_seconds(self, n_seeds: int) -> float:
        """Of one task that fits so many seeds."""
        return self._shared_seconds + n_seeds * self._seconds_a_seed

    def seconds(self, seeds: Sequence[int], due: Sequence[tuple[int, Cell]]) -> float:
        """Of fitting these seeds, and of these scores."""
        cells = Counter(cell for _, cell in due)
        seconds = sum(count * self.score_seconds(cell) for cell, count in cells.items())
        shown = (cell for seed, cell in due if seed == self.group.illustrated_seed(cell))
        seconds += sum(map(self._illustration_seconds, shown))
        batches = self.fit_batches(seeds) if seeds else []
        return seconds + sum(self.fit_seconds(len(batch)) for batch in batches)

    @cached_property
    def bytes(self) -> float:
        """Beyond the interpreter and the data."""
        setup = self.group.setup
        held = self.model.numbers_held(self._rows, self.n_train, len(self.group.cells))
        return 8 * (self._rows * (3 * setup.features + 5 * setup.task.n_outputs) + held)
