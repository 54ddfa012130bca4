"""The reference engine: the same noisy circuits, as density matrices on Qiskit Aer."""

from collections.abc import Sequence

import numpy as np
from qiskit.circuit import Instruction, Parameter, QuantumCircuit
from qiskit.quantum_info import PTM, SuperOp
from qiskit_aer import AerSimulator

from qenc_cli.arrays import Array
from qenc_cli.engine.machine import chunks, require_memory
from qenc_cli.engine.noisy import joined, require_noisy_width


class AerProgram:
    """Stands in for `NoisyProgram`."""

    def __init__(
        self,
        circuit: QuantumCircuit,
        measured: Sequence[int],
        left: Sequence[Parameter],
        right: Sequence[Parameter],
        shared: Sequence[Parameter],
    ) -> None:
        require_noisy_width(circuit.num_qubits)
        self._parameters = [*left, *right, *shared]
        self._circuit = circuit.copy_empty_like()
        for item in circuit.data:
            operation = item.operation
            if item.name == "channel":
                require_memory(64 * 16 ** len(item.qubits), "Aer's matrix for this channel")
                matrix = operation.transfer
                superop = SuperOp(PTM(np.diag(matrix) if matrix.ndim == 1 else matrix)).data
                operation = Instruction("superop", len(item.qubits), 0, [superop])
            self._circuit.append(operation, item.qubits)
        if measured:
            self._circuit.save_probabilities(measured, label="result")
        else:
            self._circuit.save_density_matrix(label="result")
        # Aer's fusion rounds away weak channels.
        self._simulator = AerSimulator(
            method="density_matrix", fusion_enable=False, zero_threshold=0.0
        )

    def _run(self, values: Array) -> Array:
        used = set(self._circuit.parameters)
        results = []
        for part in chunks(len(values), 1, 500):
            binds = {p: values[part, i] for i, p in enumerate(self._parameters) if p in used}
            job = self._simulator.run(
                self._circuit, parameter_binds=[binds] if used else None, shots=1
            )
            saved = [np.asarray(run.data.result) for run in job.result().results]
            results += saved if used else saved * len(values[part])
        return np.array(results)

    def expectations(self, left: Array, right: Array, observables: Array, shared: Array) -> Array:
        outcomes = self._run(joined(left, right, shared))
        return (outcomes @ observables.T).reshape(len(left), len(right), -1)

    def state_vectors(self, left: Array, shared: Array) -> Array:
        matrices = self._run(joined(left, np.empty((1, 0)), shared))
        return matrices.reshape(len(left), -1).view(float)
