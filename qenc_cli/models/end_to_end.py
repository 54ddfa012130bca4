"""An encoding's weights, a circuit's and a head's, trained as one vector in that order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qenc_cli.arrays import Array, Arrays, stream
from qenc_cli.encodings.base import Encoding
from qenc_cli.encodings.weights import WeightMap
from qenc_cli.engine.machine import chunks
from qenc_cli.execution.layers import Layer
from qenc_cli.execution.objectives import Slope
from qenc_cli.models.base import TrainingSet
from qenc_cli.models.heads import Head

_BLOCK_BYTES = 1 << 23


@dataclass(frozen=True, eq=False)
class EncodedRows:
    """The rows of all training sets, one set after another, as functions of the weights."""

    weight_map: WeightMap | None
    untrained: Array
    inputs: Array

    @classmethod
    def of(
        cls, encoding: Encoding, fits: Sequence[Arrays], training_sets: Sequence[TrainingSet]
    ) -> "EncodedRows":
        pairs = [(data.X, fit) for data, fit in zip(training_sets, fits, strict=True)]
        untrained = np.concatenate([encoding.untrained_values(*pair) for pair in pairs])
        inputs = np.concatenate([encoding.inputs(*pair) for pair in pairs])
        return cls(encoding.weight_map, untrained, inputs)

    @property
    def penalty(self) -> Array:
        """(priors, weights)."""
        return self.weight_map.penalty if self.weight_map else np.empty((1, 0))

    def start(self, seed: int, prior: int) -> Array:
        spread = self.weight_map.spread if self.weight_map else np.empty((1, 0))
        return stream(seed, "encoding weights").normal(0, spread)[prior]

    def values(self, weights: Array, rows: Array) -> Array:
        """(…, rows, parameters), for `weights` (…, weights) and `rows` (…, rows)."""
        if self.weight_map is None:
            return np.broadcast_to(
                self.untrained[rows], (*weights.shape[:-1], rows.shape[-1], self.untrained.shape[1])
            )
        return self.untrained[rows] + self.weight_map.shifts(self.inputs[rows], weights)

    def pull_back(self, rows: Array, slopes: Array) -> Array:
        if self.weight_map is None:
            return np.empty((len(rows), 0))
        return self.weight_map.pull_back(self.inputs[rows], slopes)


@dataclass(frozen=True, eq=False)
class EndToEnd:
    """How each row comes out, as the head judges it, and the gradient of a loss of that.

    The circuit's weights are `shape`: one vector, or one for each class.
    """

    encoded: EncodedRows
    layer: Layer
    shape: tuple[int, int]
    head: Head
    y: Array

    def of(self, learner: int) -> "EndToEnd":
        return replace(self, layer=self.layer.of(learner))

    def split(self, weights: Array) -> tuple[Array, Array, Array]:
        first = self.encoded.penalty.shape[1]
        last = weights.shape[-1] - self.head.size
        circuit = weights[..., first:last].reshape(*weights.shape[:-1], *self.shape)
        return weights[..., :first], circuit, weights[..., last:]

    def _blocks(self, rows: Array) -> list[tuple[slice, slice]]:
        """Small enough for memory. How a batch is cut never depends on the other learners."""
        if not (size := self.layer.row_bytes):
            return [(slice(None), slice(None))]
        return [
            (learners, batch)
            for batch in chunks(rows.shape[1], size, _BLOCK_BYTES)
            for learners in chunks(len(rows), size * (batch.stop - batch.start), _BLOCK_BYTES // 4)
        ]

    def probabilities(self, weights: Array, rows: Array, shares: Array) -> Array:
        """For several weight vectors a learner: (learners, vectors, rows)."""
        out = np.empty((*weights.shape[:2], rows.shape[1]))
        for learners, batch in self._blocks(rows):
            encoding, circuit, head = self.split(weights[learners])
            chosen = rows[learners, None, batch]
            values = self.encoded.values(encoding, chosen)
            outputs = self.layer.answers(values, circuit, shares[learners, batch] > 0)
            predicted = self.head.predict(outputs, head)
            out[learners, :, batch] = self.head.against(predicted, self.y[chosen])
        return out

    def gradient(self, weights: Array, rows: Array, shares: Array, slope: Slope) -> Array:
        total = np.zeros(weights.shape)
        for block in self._blocks(rows):
            encoding, circuit, head = self.split(weights[block[0]])
            values = self.encoded.values(encoding, rows[block])
            outputs, backward = self.layer.forward(values, circuit, shares[block] > 0)
            predicted = self.head.predict(outputs, head)
            y = self.y[rows[block]]
            pull = shares[block] * slope(self.head.against(predicted, y))
            pull = self.head.in_scores(predicted, y, pull)
            in_outputs, in_head = self.head.pull_back(outputs, head, pull)
            in_values, in_circuit = backward(in_outputs)
            in_encoding = self.encoded.pull_back(rows[block], in_values)
            parts = [in_encoding, in_circuit.reshape(len(head), -1), in_head]
            total[block[0]] += np.concatenate(parts, axis=1)
        return total

    def information(
        self, weights: Array, rows: Array, sample_weight: Array, rng: np.random.Generator
    ) -> Array:
        """An estimate of the Fisher information in each of one learner's encoding weights."""
        encoding, circuit, head = self.split(weights[None])
        squared = replace(self.encoded, inputs=self.encoded.inputs**2)
        total = np.zeros(encoding.shape[1])
        for _, batch in self._blocks(rows[None]):
            chosen = rows[None, batch]
            values = self.encoded.values(encoding, chosen)
            outputs, backward = self.layer.forward(values, circuit, chosen >= 0)
            probe = self.head.probe(self.head.predict(outputs, head), rng)
            in_values = backward(self.head.pull_back(outputs, head, probe)[0])[0]
            total += squared.pull_back(chosen, sample_weight[batch, None] * in_values**2)[0]
        return total
