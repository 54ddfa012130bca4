"""What a group of trials will take, known before it starts: circuits, time and memory.

Times are rough, for one core of an ordinary server. They size tasks and start helpers too.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from qenc_cli.config.recipe import Recipe
from qenc_cli.config.scenarios import Chip
from qenc_cli.execution.objectives import untied
from qenc_cli.execution.questions import Bloch, Overlap, Readout
from qenc_cli.models.base import Model
from qenc_cli.models.recipes import make
from qenc_cli.models.shallow import KernelMachine
from qenc_cli.models.trained import TrainedModel
from qenc_cli.study.grid import Cell, Group
from qenc_cli.study.limits import baseline_rows

# In seconds.
_CALL = 1e-3
_GATE = 2e-8
_GATE_AN_AMPLITUDE = 0.6e-9
_GATE_A_PAULI = 0.5e-9
_MULTIPLY_ADD = 0.06e-9
_SAMPLE = 1e-7
_STEP = 1e-4
_SVM_PAIR = 2e-8
_TREE_ROW = 2e-6
_LONGEST_PCA = 0.03
# Aer simulates each pair on its own, and each this many times slower.
_AER = 100


@dataclass(frozen=True)
class Cost:
    """For one seed."""

    group: Group
    engine: str

    @cached_property
    def model(self) -> Model:
        """Of the same shape as the group's; bandwidths and the like change no gate."""
        recipe, setup = self.group.recipe, self.group.setup
        plain = Recipe(
            recipe.encoding and recipe.encoding.changed(scale=1.0),
            recipe.model.changed(C=1.0, gamma=1.0),
            recipe.training.changed(learning_rate=1.0),
        )
        return make(plain, setup.features, len(setup.summary.classes))

    @property
    def train_rows(self) -> int:
        setup = self.group.setup
        rows = sum(setup.summary.train)
        return rows if self.group.recipe.encoding else min(rows, baseline_rows(setup.features))

    def _scored_rows(self, cell: Cell) -> int:
        summary = self.group.setup.summary
        sizes = [sum(getattr(summary, split)) for split in set(cell.scenario.splits)]
        return sum(min(size, cell.scenario.samples or size) for size in sizes)

    @property
    def noisy_width(self) -> int:
        question = self.model.question
        assert question is not None
        is_mixed = isinstance(question, Overlap) and question.mixed
        return question.data.num_qubits if is_mixed else question.width

    @property
    def _circuits_a_row(self) -> int:
        """At most: which rows become support vectors is not known before the fit."""
        model = self.model
        if isinstance(model, KernelMachine):
            return self.train_rows
        if isinstance(model.question, Overlap):
            return model.classes
        return 3 if isinstance(model.question, Bloch) else 1

    def scoring_circuits(self, cell: Cell) -> int:
        return self._scored_rows(cell) * self._circuits_a_row

    @property
    def training_circuits(self) -> tuple[int, int]:
        """On a device: the circuits of one pass over the rows, and how many passes."""
        model, rows, training = self.model, self.train_rows, self.group.recipe.training
        if isinstance(model, KernelMachine):
            return rows * (rows + 1) // 2, 1
        if not isinstance(model, TrainedModel):
            return rows * self._circuits_a_row, 1
        if training.optimizer == "spsa":
            return 2 * rows, training.epochs
        rotations = untied(model.question)[1].size
        if deepest := max((one.get("layers", 0) for one in self.group.candidates), default=0):
            rotations = round(rotations * deepest / model.settings.layers)
        return (2 * rotations + 1) * rows, training.epochs

    @cached_property
    def _state_seconds(self) -> float:
        if (question := self.model.question) is None:
            return 0.0
        blocks = question.trained if isinstance(question, Readout) else []
        # Fusion about halves an encoding's gates.
        gates = len(question.data.data) * max(1, len(blocks)) / 2
        gates += sum(len(block.data) for block in blocks)
        return gates * (_GATE + question.data_program.size * _GATE_AN_AMPLITUDE)

    def _answer_seconds(self, rows: int, columns: int, cell: Cell) -> float:
        if (question := self.model.question) is None:
            return (
                rows * self.train_rows * (_SVM_PAIR + self.group.setup.features * _MULTIPLY_ADD) / 2
            )
        a_pair = 4 * question.data_program.size * _MULTIPLY_ADD + (_SAMPLE if cell.shots else 0)
        if not cell.scenario.is_simulated_device:
            return rows * (self._state_seconds + columns * a_pair)
        head, whole = 4**question.data.num_qubits, 4**self.noisy_width
        paulis = rows * head + columns * whole
        if self.engine == "aer":
            paulis = _AER * rows * columns * whole
        if isinstance(cell.device, Chip) and cell.device.detuning_khz:
            paulis *= cell.device.draws
        transpiled = 3 * len(question.data.data) + 8 * question.width
        return rows * columns * a_pair + paulis * transpiled * _GATE_A_PAULI

    def score_seconds(self, cell: Cell) -> float:
        return _CALL + self._answer_seconds(self._scored_rows(cell), self._circuits_a_row, cell)

    @property
    def _learning_seconds(self) -> float:
        """Of one ideal fit."""
        model, rows, training = self.model, self.train_rows, self.group.recipe.training
        if not isinstance(model, TrainedModel):
            forest = getattr(model.settings, "trees", 0) * (_CALL + rows * _TREE_ROW)
            svm = rows**2 * _SVM_PAIR if model.settings.name in ("svm", "qsvm") else 0
            return _CALL + forest + svm + rows * self._state_seconds
        passes = 4 if training.optimizer in ("adam", "sgd") else 2 * model.weight_count
        # Seeds share each step's overhead, and QuClassi takes only an inner product a row.
        overhead = rows / training.batch(rows) * _STEP * passes / 4 / len(self.group.seeds)
        a_row = self._state_seconds / (1 if isinstance(model.question, Readout) else 20)
        return training.epochs * (overhead + rows * (passes + 2) * a_row)

    @property
    def fit_seconds(self) -> float:
        group, rows, columns = self.group, self.train_rows, self.group.setup.summary.features
        fits = 2 + (len(group.candidates) * (group.tune.folds - 1) if group.tune else 0)
        seconds = 2 * _CALL + fits * self._learning_seconds
        if group.setup.varies:
            seconds += min(_LONGEST_PCA, 16 * rows * columns * min(rows, columns) * _MULTIPLY_ADD)
        if group.venue.device or group.venue.shots:
            circuits, passes = self.training_circuits
            seconds += passes * self._answer_seconds(rows, circuits // rows, group.venue)
        return seconds

    def seconds(self, seeds: Sequence[int], due: Sequence[tuple[int, Cell]]) -> float:
        """Of fitting these seeds, and of these scores."""
        cells = Counter(cell for _, cell in due)
        scoring = sum(count * self.score_seconds(cell) for cell, count in cells.items())
        return len(seeds) * self.fit_seconds + scoring

    @property
    def bytes(self) -> float:
        """Beyond the interpreter and the engine's fixed blocks."""
        group, model = self.group, self.model
        rows = sum(group.setup.summary.train) + sum(group.setup.summary.test)
        numbers = 2 * rows * group.setup.features
        if model.question:
            numbers += rows * self._circuits_a_row * (4 + len(group.cells))
            numbers += 16 * model.question.data_program.size
        if isinstance(model, TrainedModel):
            numbers += 5 * rows * model.classes * (group.recipe.training.epochs + 1)
        return 8 * numbers
