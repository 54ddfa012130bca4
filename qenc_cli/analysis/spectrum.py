"""The frequencies that an encoding offers a model in each feature."""

import numpy as np
from scipy.signal.windows import blackmanharris

from qenc_cli.arrays import Array, Arrays
from qenc_cli.encodings.base import Encoding
from qenc_cli.engine.measures import fidelities
from qenc_cli.engine.program import compiled
from qenc_cli.execution.shift_rule import Side

_POINTS = 128
_PROBES = 5
# Room above the highest frequency, for the window's main lobe.
_HEADROOM = 1.25


def _line(
    encoding: Encoding, fitted: Arrays, row: Array, feature: int, ends: Array
) -> Array | None:
    """The circuit's parameters at the feature's two ends, if it moves them in a straight line."""
    rows = np.tile(row, (_PROBES, 1))
    rows[:, feature] = np.linspace(ends[0], ends[1], _PROBES)
    values = encoding.values(rows, fitted)
    steps = np.diff(values, axis=0)
    if not steps.any():
        return values[[0, -1]]
    is_steady = (steps @ steps.sum(axis=0) > 0).all()
    return values[[0, -1]] if is_steady and np.linalg.matrix_rank(steps, 1e-9) == 1 else None


def spectrum(encoding: Encoding, fitted: Arrays, rows: Array, ends: Array) -> tuple[Array, Array]:
    """The power of the density matrix's Fourier components, as one feature moves.

    The line that a feature's range traces among the circuit's parameters is followed far past its
    ends, since a fraction of a period resolves no frequency.

    Args:
        encoding: The encoding, with what it has `fitted`.
        rows: (rows, features). The other features stand at each of these in turn.
        ends: (2, count), the lowest and highest values of the first `count` features.

    Returns:
        The frequencies, in cycles over a feature's range, and the power at each, of shape
        (count, frequencies). A feature's power sums to 1, or is NaN if it traces no straight line.
    """
    circuit = encoding.circuit
    angles = Side(circuit, list(circuit.parameters), 0).angles
    lines = {}
    for feature, its_ends in enumerate(ends.T):
        traced = [_line(encoding, fitted, row, feature, its_ends) for row in rows]
        if all(line is not None for line in traced):
            lines[feature] = np.array(traced)
    # No frequency exceeds the sum of all the turns that the gates make.
    turns = [abs(np.diff(angles(line), axis=0)).sum() for its in lines.values() for line in its]
    step = np.pi / (_HEADROOM * max([*turns, 0.1]))
    window = blackmanharris(_POINTS, sym=False)
    waves = np.fft.rfft(np.diag(window))
    program = compiled(circuit)
    power = np.full((ends.shape[1], waves.shape[1]), np.nan)
    places = step * np.arange(_POINTS)[:, None]
    for feature, its in lines.items():
        kernel = sum(fidelities(program.states(low + places * (high - low))) for low, high in its)
        one_sided = (waves.conj() * (kernel @ waves)).sum(axis=0).real.clip(0)
        one_sided[1:-1] *= 2
        power[feature] = one_sided / one_sided.sum()
    return np.fft.rfftfreq(_POINTS, step), power
