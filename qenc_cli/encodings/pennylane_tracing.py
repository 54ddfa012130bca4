"""Running a PennyLane function, and recording its gates under Qiskit's names."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pennylane as qml

from qenc_cli.arrays import Array
from qenc_cli.encodings.amplitude_tree import tree_angles
from qenc_cli.engine.program import real_array
from qenc_cli.errors import InputError

AMPLITUDES = "amplitudes"
GLOBAL_PHASE = "global_phase"
# These have the same matrix, with its phase, in both libraries. PennyLane decomposes the others.
_QISKIT_NAMES = {
    "Hadamard": "h",
    "PauliX": "x",
    "PauliY": "y",
    "PauliZ": "z",
    "S": "s",
    "T": "t",
    "SX": "sx",
    "RX": "rx",
    "RY": "ry",
    "RZ": "rz",
    "PhaseShift": "p",
    "CNOT": "cx",
    "CY": "cy",
    "CZ": "cz",
    "SWAP": "swap",
    "CRX": "crx",
    "CRY": "cry",
    "CRZ": "crz",
    "ControlledPhaseShift": "cp",
    "IsingXX": "rxx",
    "IsingYY": "ryy",
    "IsingZZ": "rzz",
    "Toffoli": "ccx",
}


class Gate(NamedTuple):
    name: str
    wires: tuple[Hashable, ...]


class Trace(NamedTuple):
    """Each of the `angles` is a number, or has one for each row. `wires` go by their first use."""

    gates: list[Gate]
    angles: list[Array]
    wires: list[Hashable]


class Rows(np.ndarray[Any, Any]):
    """Many rows, (rows, features), that pass for one: `x[0]` is the first feature of them all.

    PennyLane's templates take that shape as a batch, and so both styles of function can broadcast.
    """

    def __getitem__(self, index: Any) -> Any:
        part = np.asarray(self)[..., index]
        return part.view(Rows) if part.ndim > 1 else part

    def __len__(self) -> int:
        return self.shape[-1]

    def __iter__(self) -> Iterator[Any]:
        return iter(np.asarray(self).T)

    def transpose(self, *axes: Any) -> Any:
        return np.asarray(self).transpose(*axes)


def trace(function: Callable[[Array], object], x: Array, transposed: bool = False) -> Trace:
    """Of one row, (features,), or of all rows at once, (rows, features).

    The function gets those as `Rows`, or else `transposed`, which suits one that asks for a shape.
    """
    # A copy, since the function may write to its argument.
    argument = x.T.copy() if transposed or x.ndim == 1 else x.copy().view(Rows)
    with np.errstate(all="ignore"):
        script = qml.tape.make_qscript(function)(argument)
        recorded = Trace([], [], list(script.wires))
        with qml.QueuingManager.stop_recording():
            for operation in script.operations:
                _record(operation, recorded, ~np.asarray(x.any(axis=-1, keepdims=True)))
    return recorded


def _record(operation: Any, recorded: Trace, is_zero_row: Array) -> None:
    wires = tuple(operation.wires)
    if operation.name in _QISKIT_NAMES or isinstance(operation, qml.GlobalPhase):
        recorded.gates.append(Gate(_QISKIT_NAMES.get(operation.name, GLOBAL_PHASE), wires))
        for value in operation.data:
            recorded.angles.append(real_array(qml.math.toarray(value), "an angle"))
    elif (amplitudes := _real_amplitudes(operation, recorded, is_zero_row)) is not None:
        # PennyLane's own decomposition leaves out the gates whose angles happen to be zero.
        angles = tree_angles(len(wires), np.atleast_2d(amplitudes))
        recorded.gates.append(Gate(AMPLITUDES, wires))
        recorded.angles.extend(angles.T if amplitudes.ndim > 1 else angles[0])
    elif (parts := _parts(operation)) is not None:
        for part in parts:
            _record(part, recorded, is_zero_row)
    else:
        raise InputError(
            f"An encoding must be made of unitary gates, but PennyLane has none for "
            f"`{operation.name}`. Remove it; noise and measurements come from the study."
        )


def _parts(operation: Any) -> list[Any] | None:
    if isinstance(operation, qml.ops.Controlled) and len(operation.control_wires) > 1:
        rotation = operation.base
        # PennyLane decomposes these from their matrices, and so only for one row at a time.
        if rotation.name in ("RX", "RY", "RZ"):
            pauli = qml.Z if rotation.name == "RX" else qml.X
            flip = qml.ctrl(
                pauli(rotation.wires), operation.control_wires, operation.control_values
            )
            turn = partial(getattr(qml, rotation.name), wires=rotation.wires)
            return [turn(rotation.data[0] / 2), flip, turn(-rotation.data[0] / 2), flip]
    return operation.decomposition() if operation.has_decomposition else None


def _real_amplitudes(operation: Any, recorded: Trace, is_zero_row: Array) -> Array | None:
    """Those that the operation prepares on unused wires, if it does."""
    if not isinstance(operation, qml.StatePrep | qml.MottonenStatePreparation):
        return None
    if any(wire in operation.wires for gate in recorded.gates for wire in gate.wires):
        return None
    amplitudes = np.asarray(qml.math.toarray(operation.data[0]))
    if np.isnan(amplitudes).any():
        # A row of zeros has no norm. As in `amplitude`, it becomes |0…0⟩.
        amplitudes = np.where(is_zero_row & np.isnan(amplitudes), 0, amplitudes)
    return None if np.nan_to_num(amplitudes.imag).any() else amplitudes.real
