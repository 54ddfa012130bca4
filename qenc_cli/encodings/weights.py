"""An encoding's trained weights, and how they move its circuit's parameters."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.errors import InputError, suggest

# In a fit: the weights before training and after each epoch, (epochs + 1, weights).
HISTORY = "encoding_history"
# A circuit's named weight may be a factor, which at zero would hide its feature.
NAMED_START = 1.0


@dataclass(frozen=True, eq=False)
class WeightMap:
    """Weight k adds its value times the input `sources[k]` to the parameter `targets[k]`.

    Zero weights therefore leave the untrained encoding. Training draws each weight's start with
    its `spread`, and pulls it towards zero by its `penalty`. Both are (priors, weights): a row is
    one prior that training may try, and the first is the likeliest.
    """

    n_inputs: int
    n_parameters: int
    sources: Array
    targets: Array
    spread: Array
    penalty: Array

    @property
    def size(self) -> int:
        return len(self.sources)

    def shifts(self, inputs: Array, weights: Array) -> Array:
        """(…, rows, parameters), from inputs (…, rows, inputs) and weights (…, weights)."""
        matrix = np.zeros((*weights.shape[:-1], self.n_inputs, self.n_parameters))
        matrix[..., self.sources, self.targets] = weights
        return inputs @ matrix

    def pull_back(self, inputs: Array, slopes: Array) -> Array:
        """The gradient in the weights, from that in each row's parameters."""
        return (inputs.swapaxes(-1, -2) @ slopes)[..., self.sources, self.targets]


def offsets(n_parameters: int, targets: Sequence[int]) -> WeightMap:
    """Weights that are parameters of the circuit themselves. The only input is the constant 1."""
    small = np.full((1, len(targets)), 0.1)
    return WeightMap(1, n_parameters, np.zeros(len(targets), int), np.array(targets), small, small)


def side_by_side(blocks: Sequence[tuple[WeightMap | None, int]]) -> WeightMap | None:
    """One map from those of several circuits, each given with its number of parameters."""
    n_priors = max((len(block.penalty) for block, _ in blocks if block), default=0)
    parts = []
    n_inputs = n_parameters = 0
    for block, count in blocks:
        if block is not None:
            places = (block.sources + n_inputs, block.targets + n_parameters)
            shape = (n_priors, block.size)
            priors = [np.broadcast_to(part, shape) for part in (block.spread, block.penalty)]
            parts.append((*places, *priors))
            n_inputs += block.n_inputs
        n_parameters += count
    if not parts:
        return None
    return WeightMap(n_inputs, n_parameters, *map(np.hstack, zip(*parts, strict=True)))


def positions(wanted: Sequence[str], names: Sequence[str], owner: object) -> list[int]:
    """Which of a circuit's inputs are meant. `w` stands for `w[0]`, `w0` and Qiskit's `_w_0_`."""
    chosen: set[str] = set()
    for name in wanted:
        element = re.compile(rf"_?{re.escape(name)}(\[\d+\]|_*\d+_?)")
        matches = [name] if name in names else list(filter(element.fullmatch, names))
        if not matches:
            raise InputError(
                f"`weights` must name inputs of {owner}, but it has no `{name}`. "
                f"{suggest(name, names)}"
            )
        chosen.update(matches)
    if len(chosen) == len(names):
        raise InputError(f"`weights` must leave {owner} an input for a feature, but names all.")
    return [index for index, name in enumerate(names) if name in chosen]
