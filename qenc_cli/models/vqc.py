"""The variational model: the encoding, a trained ansatz, and a readout."""

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit
from qiskit.circuit.library import n_local

from qenc_cli.arrays import Array
from qenc_cli.config import models as schema
from qenc_cli.encodings.base import Encoding, pairs
from qenc_cli.encodings.circuit_files import read_circuit
from qenc_cli.encodings.rewriting import separable
from qenc_cli.errors import InputError
from qenc_cli.execution.observables import ClassIndicators, Correlations, Observables, PauliZ
from qenc_cli.execution.questions import Readout
from qenc_cli.models.base import S
from qenc_cli.models.tasks import LearningTask
from qenc_cli.models.trained import TrainedModel

_ROTATIONS = {"real_amplitudes": ["ry"], "efficient_su2": ["ry", "rz"]}
# Wider circuits have enough ⟨Z⟩ for many classes.
_MOST_PAIRED_QUBITS = 8


def _blocks(settings: schema.Vqc, qubits: int) -> list[QuantumCircuit]:
    """The trained circuits, each of which follows an upload of the data."""
    uploads = settings.reps if settings.reupload else 1
    if isinstance(settings.ansatz, schema.AnsatzFile):
        circuit = read_circuit(settings.ansatz.file)[0]
        if circuit.num_qubits < qubits or not circuit.num_parameters:
            raise InputError(
                f"The ansatz {settings.ansatz.file} must have inputs and at least {qubits} qubits, "
                f"but has {circuit.num_parameters} inputs and {circuit.num_qubits} qubits."
            )
        blocks = [circuit] * uploads
    else:
        layers = [pairs(settings.entanglement, qubits, layer) for layer in range(settings.reps)]
        blocks = [
            n_local(
                qubits,
                _ROTATIONS[settings.ansatz],
                ["cx"] if layers[0] else [],
                # With re-uploading, each block has one layer, which continues the count.
                layers[upload:].__getitem__ if layers[0] else "full",
                reps=settings.reps // uploads,
                skip_final_rotation_layer=upload < uploads - 1,
            )
            for upload in range(uploads)
        ]
    weights = iter(ParameterVector("w", sum(block.num_parameters for block in blocks)))
    return [block.assign_parameters([next(weights) for _ in block.parameters]) for block in blocks]


def _readout(readout: str, qubits: int, classes: int) -> tuple[ClassIndicators, int]:
    """With how many of the lowest qubits are measured."""
    if readout == "modulo" or (readout == "auto" and classes > 2):
        # With a power of two, the higher qubits do not matter, and are not measured.
        measured = qubits if classes & classes - 1 else classes.bit_length() - 1
        return ClassIndicators("modulo", classes), measured
    if classes > 2:
        raise InputError(
            f"`readout: {readout}` tells two classes apart, but the data has {classes}. "
            "Use `readout: modulo` or `linear`."
        )
    return ClassIndicators("parity", 2), 1 if readout == "first_qubit" else qubits


class Variational(TrainedModel[S]):
    """The encoding, trained blocks, and a measurement of the lowest qubits."""

    def read(self, blocks: list[QuantumCircuit], observables: Observables, measured: int) -> None:
        blocks = list(map(separable, blocks)) if self.settings.separable else blocks
        self.question = Readout(self.encoding.circuit, blocks, observables, measured)
        self.n_weights = sum(block.num_parameters for block in blocks)

    def read_linearly(self, blocks: list[QuantumCircuit], measured: int) -> None:
        """A trained scale and bias on each qubit's ⟨Z⟩, and past two classes on each ⟨ZZ⟩."""
        classes = self.task.n_outputs
        has_pairs = classes > 2 and blocks[0].num_qubits <= _MOST_PAIRED_QUBITS
        self.read(blocks, Correlations() if has_pairs else PauliZ(), measured)
        n_inputs = measured * (measured + 1) // 2 if has_pairs else measured
        self.head = self.task.head(self.training, n_inputs)

    def learners(self, y: Array) -> list[tuple[Array, Array]]:
        return [(np.arange(len(y)), self.sample_weight(y))]


class Vqc(Variational[schema.Vqc]):
    def __init__(
        self,
        settings: schema.Vqc,
        encoding: Encoding,
        training: schema.Training,
        task: LearningTask,
    ) -> None:
        super().__init__(settings, encoding, training, task)
        classes = task.n_outputs
        # A narrow encoding gets spare qubits, so that every class has an outcome.
        blocks = _blocks(settings, max(encoding.circuit.num_qubits, (classes - 1).bit_length()))
        if settings.readout == "linear":
            self.read_linearly(blocks, blocks[0].num_qubits)
        else:
            self.read_as_named(blocks)

    def read_as_named(self, blocks: list[QuantumCircuit]) -> None:
        qubits = blocks[0].num_qubits
        self.read(blocks, *_readout(self.settings.readout, qubits, self.task.n_outputs))


class VqcRegressor(Vqc):
    def read_as_named(self, blocks: list[QuantumCircuit]) -> None:
        if self.settings.readout != "first_qubit":
            raise InputError(
                "To predict a number, `readout` must be linear or first_qubit, but is "
                f"`{self.settings.readout}`, which names a class."
            )
        self.read_linearly(blocks, 1)


build = Vqc
build_regressor = VqcRegressor
