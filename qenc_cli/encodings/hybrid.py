"""Blocks of features, each under its own encoding, on qubits side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qenc_cli import encodings
from qenc_cli.arrays import Array, Arrays, prefixed, unprefixed
from qenc_cli.config.encodings import Hybrid
from qenc_cli.encodings.base import UNIT, Encoding, blank
from qenc_cli.encodings.circuit_files import with_parameters
from qenc_cli.encodings.weights import WeightMap, side_by_side
from qenc_cli.engine.program import real_array
from qenc_cli.errors import InputError


def build(settings: Hybrid, features: int) -> Encoding:
    parts: list[tuple[list[int], Encoding]] = []
    unused = list(range(features))
    for block in settings.blocks_for(features):
        wanted = block.features
        columns = list(wanted) if isinstance(wanted, tuple) else unused[:wanted]
        if (
            not columns
            or max(columns) >= features
            or (isinstance(wanted, int) and wanted > len(unused))
        ):
            raise InputError(
                f"The blocks of `{settings.title}` must stay within the {features} features "
                f"(numbered from 0), but `{block.encoding.title}` asks for more."
            )
        unused = [column for column in unused if column not in columns]
        inner = block.encoding.changed(scale=getattr(block.encoding, "scale", 1) * settings.scale)
        parts.append((columns, encodings.build(inner, len(columns))))
    if unused:
        raise InputError(
            f"The blocks of `{settings.title}` must use all {features} features, but leave out "
            f"{unused}. A last block without `features` takes the rest."
        )
    circuits = [encoding.circuit for _, encoding in parts]
    whole, x = blank(sum(c.num_qubits for c in circuits), sum(c.num_parameters for c in circuits))
    qubit = parameter = 0
    for circuit in circuits:
        renamed = with_parameters(
            circuit, dict(zip(circuit.parameters, x[parameter:], strict=False))
        )
        whole.compose(renamed, range(qubit, qubit + circuit.num_qubits), inplace=True)
        qubit += circuit.num_qubits
        parameter += circuit.num_parameters
    return _SideBySide(whole, input_range=UNIT, blocks=parts)


@dataclass(frozen=True, eq=False, repr=False)
class _SideBySide(Encoding):
    """Each block, with the positions of its features, fits and maps them as it would alone."""

    blocks: Sequence[tuple[list[int], Encoding]] = ()

    @cached_property
    def weight_map(self) -> WeightMap | None:
        blocks = [block for _, block in self.blocks]
        return side_by_side([(block.weight_map, block.circuit.num_parameters) for block in blocks])

    def fit(self, X: Array, keep_scale: bool = False) -> Arrays:
        fitted = {} if keep_scale else super().fit(X)
        X = self._in_range(X, fitted)
        for index, (columns, block) in enumerate(self.blocks):
            fitted |= prefixed(f"block{index}.", block.fit(X[:, columns], keep_scale))
        return fitted

    def _parts(self, features: Array, fitted: Arrays) -> Iterator[tuple[Encoding, Array, Arrays]]:
        X = self._in_range(real_array(features, "`X`"), fitted)
        for index, (columns, block) in enumerate(self.blocks):
            yield block, X[:, columns], unprefixed(f"block{index}.", fitted)

    def untrained_values(self, features: Array, fitted: Arrays) -> Array:
        return np.hstack([block.values(X, fit) for block, X, fit in self._parts(features, fitted)])

    def inputs(self, features: Array, fitted: Arrays) -> Array:
        return np.hstack([block.inputs(X, fit) for block, X, fit in self._parts(features, fitted)])
