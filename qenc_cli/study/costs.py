"""What a group will take, known before it starts: time, memory and QPU use; or a refusal.

Times are rough, from the speed of one core of an ordinary server.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from qenc_cli.config.models import Trained
from qenc_cli.config.recipe import Recipe
from qenc_cli.config.scenarios import Chip
from qenc_cli.engine.machine import require_memory
from qenc_cli.engine.noisy import require_noisy_width
from qenc_cli.engine.program import require_width
from qenc_cli.errors import InputError
from qenc_cli.execution.layout import best_qubits
from qenc_cli.execution.objectives import untied
from qenc_cli.execution.questions import Bloch, Overlap, Readout
from qenc_cli.models.base import Model
from qenc_cli.models.recipes import make
from qenc_cli.models.shallow import KernelMachine
from qenc_cli.models.trained import TrainedModel
from qenc_cli.study.devices import Devices
from qenc_cli.study.grid import Cell, Group
from qenc_cli.study.limits import MAX_KERNEL_ROWS, baseline_rows

_AMPLITUDE_GATE = 0.6e-9
_PAULI_GATE = 0.5e-9
_MULTIPLY_ADD = 0.06e-9
_STEP = 1e-4
_SVM_PAIR = 2e-8


@lru_cache(1024)
def _model(recipe: Recipe, features: int, classes: int) -> Model:
    try:
        return make(recipe, features, classes)
    except InputError as error:
        raise InputError(
            f"`{recipe.encoding.title}` with `{recipe.model.title}`: {error}"
        ) from None


@dataclass(frozen=True)
class Cost:
    group: Group
    engine: str

    @property
    def model(self) -> Model:
        """Of the same shape as the group's; bandwidths and the like change no gate."""
        recipe, setup = self.group.recipe, self.group.setup
        plain = Recipe(
            recipe.encoding and recipe.encoding.changed(scale=1.0),
            recipe.model.changed(C=1.0, gamma=1.0),
            recipe.training.changed(learning_rate=1.0),
        )
        return _model(plain, setup.features, len(setup.summary.classes))

    @property
    def train_rows(self) -> int:
        setup = self.group.setup
        rows = sum(setup.summary.train)
        return rows if self.group.recipe.encoding else min(rows, baseline_rows(setup.features))

    def rows(self, cell: Cell) -> int:
        sizes = [
            sum(getattr(self.group.setup.summary, split)) for split in set(cell.scenario.splits)
        ]
        return sum(min(size, cell.scenario.samples or size) for size in sizes)

    @property
    def _circuits_a_row(self) -> int:
        """At most: which rows become support vectors is not known before the fit."""
        model = self.model
        if isinstance(model, KernelMachine):
            return self.train_rows
        return (
            3
            if isinstance(model.question, Bloch)
            else model.classes
            if isinstance(model.question, Overlap)
            else 1
        )

    def scoring_circuits(self, cell: Cell) -> int:
        return self.rows(cell) * self._circuits_a_row

    @property
    def training_circuits(self) -> tuple[int, int]:
        """On a device: the circuits of one pass over the rows, and how many passes."""
        model, rows, training = self.model, self.train_rows, self.group.recipe.training
        if not isinstance(model, TrainedModel):
            return (rows * (rows + 1) // 2 if isinstance(model, KernelMachine) else 3 * rows), 1
        layers = max((one.get("layers", 0) for one in self.group.candidates), default=0)
        growth = layers / model.settings.layers if layers else 1
        points = (
            2
            if training.optimizer == "spsa"
            else 2 * round(untied(model.question)[1].size * growth) + 1
        )
        return rows * points, training.epochs

    @property
    def _state(self) -> float:
        """Seconds for one row's state."""
        question = self.model.question
        if question is None:
            return self.group.setup.features * 1e-8
        blocks = question.trained if isinstance(question, Readout) else []
        gates = len(question.data.data) * max(1, len(blocks)) / 2 + sum(
            len(one.data) for one in blocks
        )
        return gates * (2e-8 + question.data_program.size * _AMPLITUDE_GATE)

    def _pairs(self, rows: int, columns: int, cell: Cell) -> float:
        question = self.model.question
        if question is None:
            return rows * self.train_rows * (1e-8 + self.group.setup.features * _MULTIPLY_ADD)
        pairs = (
            rows
            * columns
            * (1e-7 * bool(cell.shots) + 4 * question.data_program.size * _MULTIPLY_ADD)
        )
        if not cell.scenario.is_simulated_device:
            return rows * self._state + pairs
        size, gates = 4**self._noisy_width, 3 * len(question.data.data) + 8 * question.width
        leading = rows * (4**question.data.num_qubits / size)
        draws = (
            cell.device.draws if isinstance(cell.device, Chip) and cell.device.detuning_khz else 1
        )
        slow = 100 * rows * columns / (leading + columns) if self.engine == "aer" else 1
        return pairs + draws * slow * (leading + columns) * gates * size * _PAULI_GATE

    @property
    def _noisy_width(self) -> int:
        question = self.model.question
        assert question is not None
        return (
            question.data.num_qubits
            if isinstance(question, Overlap) and question.mixed
            else question.width
        )

    def score_seconds(self, cell: Cell) -> float:
        return 1e-3 + self._pairs(self.rows(cell), self._circuits_a_row, cell)

    def seconds(self, seeds: Sequence[int], due: Sequence[tuple[int, Cell]]) -> float:
        cells = Counter(cell for _, cell in due)
        return len(seeds) * self.fit_seconds + sum(
            n * self.score_seconds(c) for c, n in cells.items()
        )

    @property
    def fit_seconds(self) -> float:
        """For one seed."""
        group, model, rows = self.group, self.model, self.train_rows
        training, columns = group.recipe.training, group.setup.summary.features
        preparing = group.setup.varies * min(0.03, rows * columns * min(rows, columns) * 1e-9)
        if isinstance(group.recipe.model, Trained):
            steps = rows / training.batch(rows)
            passes = (
                4
                if training.optimizer in ("adam", "sgd")
                else 2 * getattr(model, "weight_count", 0)
            )
            each = self._state if isinstance(model.question, Readout) else self._state / 20
            once = training.epochs * (
                steps * _STEP * passes / 4 / len(group.seeds) + rows * (passes + 2) * each
            )
        else:
            forest = getattr(group.recipe.model, "trees", 0) * (1e-3 + rows * 2e-6)
            once = (
                1e-3 + forest + rows**2 * _SVM_PAIR * (group.recipe.model.name in ("svm", "qsvm"))
            )
            once += rows * self._state
        device = 0.0
        if group.venue.scenario.is_simulated_device or group.venue.shots:
            circuits, passes = self.training_circuits
            device = passes * self._pairs(rows, circuits // rows, group.venue)
        return (
            preparing
            + device
            + 2e-3
            + once * (2 + len(group.candidates) * (group.tune.folds - 1 if group.tune else 0))
        )

    @property
    def bytes(self) -> float:
        """For one seed, beyond the interpreter and the engine's fixed blocks."""
        summary, question = self.group.setup.summary, self.model.question
        rows = sum(summary.train) + sum(summary.test)
        answers = 8 * rows * self._circuits_a_row * (4 + len(self.group.cells)) if question else 0
        epochs = 40 * rows * len(summary.classes) * (self.group.recipe.training.epochs + 1)
        state = 16 * question.data_program.size * 8 if question else 0
        return (
            16 * rows * self.group.setup.features
            + answers
            + state
            + epochs * isinstance(self.model, TrainedModel)
        )

    def check(self, devices: Devices) -> None:
        group, model = self.group, self.model
        if (question := model.question) is None:
            return
        try:
            require_width(
                question.data.num_qubits if isinstance(question, Overlap) else question.width
            )
            for cell in (group.venue, *group.cells):
                if cell.scenario.is_simulated_device:
                    require_noisy_width(self._noisy_width)
                if calibration := devices.calibration(cell.device):
                    best_qubits(
                        calibration,
                        question.width if cell.scenario.is_hardware else self._noisy_width,
                    )
            if isinstance(model, KernelMachine) and self.train_rows > MAX_KERNEL_ROWS:
                raise InputError(
                    f"A kernel must have at most {MAX_KERNEL_ROWS:,} training rows, but has "
                    f"{self.train_rows:,}. Set `train_size`."
                )
            require_memory(self.bytes, "One trial")
        except InputError as error:
            names = f"`{group.columns['encoding']}` with `{group.columns['model']}`"
            raise InputError(f"{names} on {group.setup.features} features: {error}") from None
