"""A shallow model on a learned encoding, whose weights are trained first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from qenc_cli.arrays import Array, Arrays, stream
from qenc_cli.encodings.base import Encoding
from qenc_cli.encodings.weights import HISTORY
from qenc_cli.execution.backends.base import Backend
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.execution.layers import require_dense
from qenc_cli.execution.questions import Overlap, Request
from qenc_cli.execution.shift_rule import shift_points
from qenc_cli.models.alignment import align, batch_rows
from qenc_cli.models.base import SECONDS_A_CALL, Decision, Model, S, TrainingSet
from qenc_cli.models.network import at_epoch
from qenc_cli.models.tasks import Folds
from qenc_cli.models.trained import SECONDS_A_STEP

# The ridge regression that stands for the model in epochs.csv.
_PROBE_ROWS = 64
_SECONDS_A_PAIR = 5e-9
_PROBE_RIDGE = 0.3


class Aligned(Model[S]):
    """The features of the `shallow` model are the circuit's parameters."""

    encoding: Encoding

    def __init__(self, shallow: Model[S], encoding: Encoding) -> None:
        super().__init__(shallow.settings, encoding, shallow.training, shallow.task)
        self.shallow = shallow
        self.question = shallow.question
        fidelity = Overlap(encoding.circuit, None, "inverse")
        self._kernel = self.question if isinstance(self.question, Overlap) else fidelity

    def _align(self, training_sets: Sequence[TrainingSet], backend: Backend) -> list[Arrays]:
        return align(self.encoding, self._kernel, training_sets, self.task, self.training, backend)

    def _encoded(self, fit: Arrays, data: TrainingSet) -> TrainingSet:
        return replace(data, X=self.values(fit, data.X))

    def fit(self, training_sets: Sequence[TrainingSet], backend: Backend) -> list[Arrays]:
        fits = self._align(training_sets, backend)
        encoded = list(map(self._encoded, fits, training_sets))
        shallow = self.shallow.fit(encoded, backend)
        for fit, data, rest in zip(fits, training_sets, shallow, strict=True):
            count = max(_PROBE_ROWS, 8 * self.task.n_outputs)
            rows = self.task.subsample(data.y, count, stream(data.seed, "probe"), least=1)
            fit |= rest | {"probe_X": data.X[rows], "probe_y": data.y[rows]}
        return fits

    def request(self, fit: Arrays, X: Array) -> Request | None:
        return self.shallow.request(fit, self.values(fit, X))

    def decode(self, fit: Arrays, answer: Array, shots: int | None) -> Decision:
        return self.shallow.decode(fit, answer, shots)

    def cross_val_scores(
        self,
        training_sets: Sequence[TrainingSet],
        folds: Sequence[Folds],
        variants: Sequence[S],
        backend: Backend,
    ) -> list[Array]:
        """Each fold aligns the encoding anew, or it would have seen the left-out labels."""
        pairs = zip(training_sets, folds, strict=True)
        parts = [(data, fold) for data, its_folds in pairs for fold in its_folds]
        fits = self._align([data.subset(kept) for data, (kept, _) in parts], IDEAL)
        encoded = [self._encoded(fit, data) for fit, (data, _) in zip(fits, parts, strict=True)]
        single = [[fold] for _, fold in parts]
        scores = iter(self.shallow.cross_val_scores(encoded, single, variants, backend))
        return [np.sum([next(scores) for _ in its_folds], axis=0) for its_folds in folds]

    def by_epoch(self, fit: Arrays, X: Array) -> Iterator[Decision]:
        """Of ridge regression on the kernel, since fitting the model each epoch would be slow."""
        y = fit["probe_y"]
        targets = self.task.targets(y)
        mean = np.average(targets, axis=0, weights=self.sample_weight(y))
        ridge = np.diag(_PROBE_RIDGE / self.sample_weight(y))
        rows = np.vstack([fit["probe_X"], X])
        for epoch in range(len(fit[HISTORY])):
            values = self.values(at_epoch(fit, epoch), rows)
            gram = IDEAL.run([Request(self._kernel, values, values[: len(y)])])[0][..., 0]
            duals = np.linalg.solve(gram[: len(y)] + ridge, targets - mean)
            yield self.task.decision((gram[len(y) :] @ duals + mean)[None])

    def require_trainable(self, n_train: int) -> None:
        require_dense(self._kernel)
        self.shallow.require_trainable(n_train)

    def right_rows(self, n_train: int) -> int:
        return self.shallow.right_rows(n_train)

    def training_circuits(self, n_train: int) -> tuple[int, int]:
        """The model's own pass follows the epochs, and is spread over them here."""
        batch = batch_rows(self.training, n_train)
        is_spsa = self.training.optimizer == "spsa"
        a_row = batch * (2 if is_spsa else shift_points(self._kernel, True))
        epochs = self.training.epochs
        total = epochs * n_train * a_row + self.shallow.training_circuits(n_train)[0]
        return -(-total // (epochs + 1)), epochs + 1

    def requests_a_pass(self, n_train: int) -> int:
        return -(-n_train // batch_rows(self.training, n_train))

    def fit_seconds(self, n_train: int, n_sets: int) -> float:
        batch = batch_rows(self.training, n_train)
        epoch = n_train / batch * SECONDS_A_STEP + 5 * IDEAL.seconds(self._kernel, n_train, batch)
        return self.training.epochs * epoch + self.shallow.fit_seconds(n_train, n_sets)

    def watch_seconds(self, rows: int) -> float:
        probes = min(rows, _PROBE_ROWS)
        an_epoch = SECONDS_A_CALL + IDEAL.seconds(self._kernel, probes + rows, probes)
        return (self.training.epochs + 1) * (an_epoch + rows * probes * _SECONDS_A_PAIR)

    def predict_seconds(self, rows: int, n_train: int, backend: Backend) -> float:
        return self.shallow.predict_seconds(rows, n_train, backend)

    def numbers_held(self, rows: int, n_train: int, n_answers: int) -> float:
        batch = batch_rows(self.training, n_train)
        step = batch * (6 * batch + 6 * 2**self._kernel.state_width)
        return step + self.shallow.numbers_held(rows, n_train, n_answers)
