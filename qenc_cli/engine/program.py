"""A parameterised circuit, compiled once and run on many rows."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import Parameter, QuantumCircuit

from qenc_cli.arrays import Array
from qenc_cli.engine import adjoint, kernels
from qenc_cli.engine.fusion import Fusion
from qenc_cli.engine.lanes import WIDE, workspace
from qenc_cli.engine.lowering import Lowered
from qenc_cli.engine.machine import chunks, require_memory, share
from qenc_cli.engine.stages import Stages
from qenc_cli.errors import InputError

MAX_QUBITS = 24
# Up to this width, dense states are so cheap that no structure is looked for.
NARROW_QUBITS = 14
# Past this, four states at once leave the cache and one at a time is faster, in stages.
_MAX_WIDE_QUBITS = 18
_FROM_ZERO = np.empty((0, 0), complex)


def require_width(qubits: int) -> None:
    if qubits > MAX_QUBITS:
        raise InputError(
            f"A dense state must have at most {MAX_QUBITS} qubits, but this one needs {qubits}. "
            "Use a narrower circuit; a built-in encoding narrows with fewer features (`pca`)."
        )


def require_real(values: ArrayLike, name: str) -> None:
    """NumPy would cast complex numbers to floats by dropping their imaginary parts."""
    array = np.asarray(values)
    if np.iscomplexobj(array) or (array.dtype == object and any(map(np.iscomplexobj, array.flat))):
        # scikit-learn's estimator checks look for the first four words.
        raise InputError(
            f"Complex data not supported: {name} must be real, but holds complex numbers. "
            "Give real and imaginary parts as separate columns."
        )


def real_array(values: ArrayLike, name: str) -> Array:
    """`values` as floats; `name` is what an error calls them."""
    if not (isinstance(values, np.ndarray) and values.dtype == float):
        require_real(values, name)
    return np.asarray(values, float)


def checked_values(values: ArrayLike, inputs: int) -> Array:
    rows = np.ascontiguousarray(real_array(values, "`values`"))
    if rows.ndim != 2 or rows.shape[1] != inputs:
        raise InputError(
            f"`values` must have shape (rows, {inputs}), one column for each parameter "
            f"of the circuit, but has shape {rows.shape}."
        )
    # Read-only arrays would make numba compile every kernel a second time.
    return rows if rows.flags.writeable else rows.copy()


class Program:
    """Columns of `values` follow `parameters`; gradients are in the last `trained` of them."""

    def __init__(
        self,
        circuit: QuantumCircuit,
        parameters: Sequence[Parameter] | None = None,
        trained: int = 0,
    ) -> None:
        require_width(circuit.num_qubits)
        order = list(circuit.parameters if parameters is None else parameters)
        self.qubits = circuit.num_qubits
        self.size = 1 << circuit.num_qubits
        self.inputs = len(order)
        self._fixed = self.inputs - trained
        lowered = Lowered(circuit, order)
        fusion = Fusion(lowered, self.qubits, (1 << self.inputs) - (1 << self._fixed))
        self._tables = fusion.tables()
        self._angles = lowered.tape.freeze(fusion.registers)
        self._home = self._angles.size + fusion.table_room
        self._first_trained = fusion.first_trained
        self._stages = Stages(lowered, self.qubits) if self.qubits > _MAX_WIDE_QUBITS else None

    @property
    def seconds_a_state(self) -> float:
        """Roughly, on one usual core (`engine.pace`)."""
        passes = len(self._tables[0])
        return 1e-9 * ((passes / 3 + 2) * self.size + 5 * passes + 20 * self._angles.size)

    def _spread(self, rows: int, copies: int, work: Callable[[Array, slice], None]) -> None:
        """Run `work` over the rows on several threads, each with room for `copies` states."""
        wide = rows > 1 and self.qubits <= _MAX_WIDE_QUBITS
        width = WIDE if wide else 1
        tiles = -(-rows // width)
        room = self._home + copies * (self.size + kernels.GAP)

        def part(index: int, parts: int) -> None:
            first, last = (tiles * edge // parts * width for edge in (index, index + 1))
            work(workspace(room, wide), slice(first, last))

        passes = len(self._tables[0]) * (copies - 1) ** 2
        share(part, tiles, rows * (self.size * passes + 30 * self._angles.size))

    def states(self, values: ArrayLike, start: Array | None = None) -> Array:
        """Each row's final state, from |0…0⟩ or from its row of `start`."""
        rows = checked_values(values, self.inputs)
        require_memory(16 * self.size * (len(rows) + 4), f"The states of {len(rows):,} rows")
        if self._stages:
            return self._stages.states(rows, start)
        angles = self._angles(rows)
        out = np.empty((len(rows), self.size), complex)

        def run(work: Array, part: slice) -> None:
            begin = _FROM_ZERO if start is None else start[part]
            kernels.forward(work, *self._tables, self._home, angles[part], begin, out[part])

        self._spread(len(rows), 2, run)
        return out

    def chunked(self, values: ArrayLike) -> Iterator[tuple[slice, Array]]:
        """The states of a few rows at a time, for results smaller than all the states."""
        rows = checked_values(values, self.inputs)
        for part in chunks(len(rows), 16 * self.size):
            yield part, self.states(rows[part])

    def gradients(self, values: Array, states: Array, duals: Array) -> Array:
        """Each row's gradient of a loss that ignores the global phase.

        `states` are the rows' final states, and `duals` the loss's derivative in their conjugates:
        O·state for the expectation of O.
        """
        rows = checked_values(values, self.inputs)
        angles = self._angles(rows)
        slopes = np.zeros(angles.shape)
        passes, *constants = self._tables
        tables = (passes[max(self._first_trained, 0) :], *constants, self._home)

        def run(work: Array, part: slice) -> None:
            adjoint.backward(work, *tables, angles[part], states[part], duals[part], slopes[part])

        self._spread(len(rows), 3, run)
        return self._angles.pull_back(rows, slopes)[:, self._fixed :]


_recent: list[tuple[tuple[object, ...], Program]] = []


def compiled(circuit: QuantumCircuit) -> Program:
    """The circuit's program; that of a recent, identical circuit is reused."""
    contents = (circuit.qubits[:], circuit.global_phase, circuit.data[:])
    for known, program in _recent:
        if known == contents:
            return program
    program = Program(circuit)
    # Other gates can be edited in place, and compare equal when merely close.
    if all(item.is_standard_gate() or item.is_directive() for item in circuit.data):
        _recent[:] = [(contents, program), *_recent[:7]]
    return program
