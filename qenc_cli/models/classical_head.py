"""The control of `trainable: linear`: the same map and readout, with tanh for the circuit."""

from collections.abc import Sequence

import numpy as np
from qiskit.circuit import QuantumCircuit

from qenc_cli.arrays import Array, Arrays
from qenc_cli.config import models as schema
from qenc_cli.encodings.trainable import LinearMap
from qenc_cli.execution.backends.base import Backend
from qenc_cli.execution.layers import Backward, Layer
from qenc_cli.models.base import Decision, TrainingSet
from qenc_cli.models.network import HEAD_HISTORY, Network
from qenc_cli.models.trained import SECONDS_A_STEP, Refitted

# tanh bends later than a circuit does, so it is at its best with larger weights.
_PENALTY = 0.1


class _Tanh(Layer):
    def forward(self, left: Array, right: Array, used: Array) -> tuple[Array, Backward]:
        outputs = np.tanh(left)
        return outputs, lambda pull: (pull * (1 - outputs**2), right)


class ClassicalHead(Refitted[schema.ClassicalHead]):
    def _network(self, n_features: int) -> Network:
        angles = self.settings.angles
        penalty = self.settings.penalty
        linear = LinearMap(
            QuantumCircuit(),
            # Off centre, or the odd tanh could not start on a problem such as XOR.
            centre=np.resize([0.7, -0.7], angles),
            n_columns=n_features,
            penalty=penalty if penalty == "auto" else _PENALTY * penalty,
        )
        head = self.task.head(self.training, angles)
        return Network(linear, (1, 0), head, self.task, self.training)

    def fit(self, training_sets: Sequence[TrainingSet], backend: Backend) -> list[Arrays]:
        layer = _Tanh()
        return self._network(training_sets[0].X.shape[1]).fit(training_sets, layer, layer)

    def request(self, fit: Arrays, X: Array) -> None:
        return None

    def decode(self, fit: Arrays, answer: Array, shots: int | None) -> Decision:
        network = self._network(answer.shape[1])
        outputs = np.tanh(network.encoding.values(answer, fit))
        return network.head.decide(outputs, fit[HEAD_HISTORY][-1])

    def fit_seconds(self, n_train: int, n_sets: int) -> float:
        steps = self.training.epochs * n_train / self.training.batch(n_train)
        return steps * SECONDS_A_STEP / n_sets


build = ClassicalHead
build_regressor = ClassicalHead
