"""Whether an encoding leaves a model something to learn from: spectra and gradients."""

from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.circuit.library import efficient_su2

from qenc_cli.analysis.geometry import contrasts
from qenc_cli.analysis.spectrum import spectrum
from qenc_cli.arrays import Array, Arrays, stream
from qenc_cli.config.models import Training
from qenc_cli.datasets.splits import subsample
from qenc_cli.encodings.base import Encoding
from qenc_cli.engine.program import Program, compiled
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.execution.observables import PauliZ, table
from qenc_cli.execution.questions import Overlap
from qenc_cli.models.alignment import align
from qenc_cli.models.base import TrainingSet
from qenc_cli.models.tasks import LearningTask
from qenc_cli.store.records import Record

_MOST_QUBITS = 12
_EIGENVALUES = 20
_MOST_EIGEN_ROWS = 600
_SPECTRUM_FEATURES = 16
_SPECTRUM_ROWS = 3
_BATCH = 16
_DRAWS = 40
_LAYERS = (1, 2, 4, 8)
_VQC_LAYERS = 2


def fitted_encoding(encoding: Encoding, train: TrainingSet, task: LearningTask) -> Arrays:
    """A learned encoding is described as it is after alignment, with the default training."""
    if encoding.weight_map is None:
        return encoding.fit(train.X, train.keep_scale)
    question = Overlap(encoding.circuit, None, "inverse")
    return align(encoding, question, [train], task, Training(), IDEAL)[0]


def kernel_spectrum(kernel: Array) -> tuple[float, float, Array]:
    """The mean and variance off the diagonal, and the leading eigenvalues' shares of the trace."""
    entries = kernel[~np.tri(len(kernel), dtype=bool)]
    stride = -(-len(kernel) // _MOST_EIGEN_ROWS)
    sample = kernel[::stride, ::stride]
    eigenvalues = np.linalg.eigvalsh(sample)[::-1][:_EIGENVALUES].clip(0) / len(sample)
    return float(entries.mean()), float(entries.var()), eigenvalues


def gradient_variance(
    states: Array, y: Array, ansatz: QuantumCircuit, rng: np.random.Generator, draws: int = _DRAWS
) -> float:
    """Over random weights, of the gradient of Σ⟨Z⟩: the first class's mean minus the rest's.

    It is averaged over the ansatz's weights. `states` are the encoded rows, (rows, 2**qubits).
    """
    program = Program(ansatz, trained=ansatz.num_parameters)
    total_z = table(PauliZ(), ansatz.num_qubits).sum(axis=0)
    weights = rng.uniform(0, 2 * np.pi, (draws, ansatz.num_parameters)).repeat(len(states), axis=0)
    final = program.states(weights, np.tile(states, (draws, 1)))
    gradients = program.gradients(weights, final, final * total_z).reshape(draws, len(states), -1)
    # Over a whole period, a derivative's mean is zero.
    return float(np.mean((contrasts(y)[0] @ gradients) ** 2))


def measures(encoding: Encoding, fitted: Arrays, train: TrainingSet, kernel: Array) -> Record:
    """Those that need dense states are left out for wide circuits."""
    mean, variance, eigenvalues = kernel_spectrum(kernel)
    facts: dict[str, Any] = {
        "kernel_mean": mean,
        "kernel_variance": variance,
        "top_eigenvalue": float(eigenvalues[0]),
    }
    arrays = {"eigenvalues": eigenvalues}
    qubits = encoding.circuit.num_qubits
    if qubits > _MOST_QUBITS:
        return Record(facts, arrays)
    X = train.X
    rng = stream(train.seed, "trainability")
    ends = np.array([X.min(axis=0), X.max(axis=0)])[:, :_SPECTRUM_FEATURES]
    frequencies, power = spectrum(encoding, fitted, rng.permutation(X)[:_SPECTRUM_ROWS], ends)
    if len(known := power[~np.isnan(power[:, 0])]):
        facts["rms_frequency"] = float(np.sqrt(known.mean(axis=0) @ frequencies**2))
        arrays |= {"frequencies": frequencies, "power": power.astype(np.float32)}
    rows = subsample(train.y, max(_BATCH, int(train.y.max()) + 1), rng, least=1)
    states = compiled(encoding.circuit).states(encoding.values(X[rows], fitted))
    variances = [
        gradient_variance(states, train.y[rows], efficient_su2(qubits, None, "linear", reps), rng)
        for reps in _LAYERS
    ]
    facts["gradient_variance"] = variances[_LAYERS.index(_VQC_LAYERS)]
    return Record(facts, arrays | {"gradient_variances": np.array([_LAYERS, variances])})
