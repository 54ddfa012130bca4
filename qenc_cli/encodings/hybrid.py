"""Blocks of features, each under its own encoding, on qubits side by side."""

from functools import partial

import numpy as np

from qenc_cli import encodings
from qenc_cli.arrays import Array
from qenc_cli.config.encodings import Block, Hybrid
from qenc_cli.encodings.base import UNIT, Encoding, blank
from qenc_cli.errors import InputError


def build(settings: Hybrid, features: int) -> Encoding:
    default = [Block(encoding="angle", features=max(1, features // 2)), Block(encoding="amplitude")]
    parts: list[tuple[list[int], Encoding]] = []
    unused = list(range(features))
    for block in settings.blocks or default[:features]:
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
        renamed = circuit.assign_parameters(x[parameter : parameter + circuit.num_parameters])
        whole.compose(renamed, range(qubit, qubit + circuit.num_qubits), inplace=True)
        qubit, parameter = qubit + circuit.num_qubits, parameter + circuit.num_parameters
    return Encoding(whole, partial(_values, parts), UNIT)


def _values(parts: list[tuple[list[int], Encoding]], x: Array) -> Array:
    return np.hstack([encoding.values(x[:, columns]) for columns, encoding in parts])
