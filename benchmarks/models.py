"""Noisy simulation, kernels, training and the search, against Aer and qiskit-machine-learning."""

import numpy as np
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from qiskit.primitives import StatevectorSampler
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_aer.noise.device import basic_device_gate_errors
from qiskit_machine_learning.algorithms import VQC
from qiskit_machine_learning.kernels import FidelityStatevectorKernel
from qiskit_machine_learning.optimizers import ADAM
from qiskit_machine_learning.primitives import QMLSampler
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from benchmarks.timing import best, header, once, race
from qenc_cli import FidelityKernel, VariationalClassifier, encodings
from qenc_cli.config.encodings import ENCODING
from qenc_cli.config.loading import load
from qenc_cli.config.models import Qsvm
from qenc_cli.config.scenarios import Chip
from qenc_cli.execution.backends.ideal import IDEAL
from qenc_cli.execution.backends.simulated import SimulatedDevice
from qenc_cli.execution.calibration import Calibration, snapshot
from qenc_cli.execution.questions import Overlap, Request
from qenc_cli.execution.scheduling import schedule
from qenc_cli.models.quclassi import learned_state
from qenc_cli.search.fitness import FitnessSetup, fitnesses
from qenc_cli.search.genome import Genome, as_encoding
from qenc_cli.study.workspace import Options, Workspace

RNG = np.random.default_rng(0)


def swap_test():
    encoding = encodings.build(ENCODING.single("rotation"), 4)
    return Overlap(encoding.circuit, learned_state(2, "dual", 1), "swap")


def noisy():
    """Aer gets the easier job: the five active qubits, with no idle or readout noise."""
    from qiskit.providers import QubitProperties

    calibration = Calibration("torino", snapshot("fake_torino"))
    request = Request(swap_test(), 3 * RNG.random((187, 4)), 6 * RNG.random((2, 6)))
    backend = SimulatedDevice(Chip(name="fake_torino"), calibration)
    scheduled = schedule(request.question.experiments[0], calibration, None)
    target = calibration.target(scheduled.physical)
    target.qubit_properties = [
        QubitProperties(*calibration.coherence(q)) for q in scheduled.physical
    ]
    model = NoiseModel(["cz", "rz", "sx", "x"])
    for name, qubits, error in basic_device_gate_errors(target=target):
        if name != "delay":
            model.add_quantum_error(error, name, qubits)
    circuit = scheduled.circuit.copy_empty_like()
    circuit.data = [
        item for item in scheduled.circuit.data if item.name not in ("delay", "barrier")
    ]
    circuit.save_probabilities(scheduled.measured)
    values = np.array([[*row, *weights] for row in request.left for weights in request.right])
    binds = [dict(zip(circuit.parameters, values.T, strict=True))]
    times = []
    for options in ({}, {"max_parallel_experiments": 0}, {"runtime_parameter_bind_enable": True}):
        simulator = AerSimulator(method="density_matrix", noise_model=model, **options)
        times.append(
            best(lambda s=simulator: s.run(circuit, parameter_binds=binds, shots=1).result())
        )
    race(
        "374 noisy swap tests on Torino",
        best(lambda: backend.run([request])),
        {"Aer": min(times)},
        "20×",
    )


def kernel():
    circuit, x = zz_feature_map(4, entanglement="linear"), RNG.random((1000, 4))
    theirs = once(lambda: FidelityStatevectorKernel(feature_map=circuit).evaluate(x))
    ours = best(lambda: FidelityKernel(feature_map=circuit).evaluate(x))
    race(
        "`FidelityKernel`, 1,000 rows, 4 qubits",
        ours,
        {"`FidelityStatevectorKernel`": theirs},
        "100×",
    )


def vqc():
    x, y = load_iris(return_X_y=True)
    x, y, steps = minmax_scale(x[50:]), y[50:], 5
    ansatz, times = real_amplitudes(4, reps=2, entanglement="linear"), []
    for sampler in (QMLSampler(), StatevectorSampler()):
        theirs = VQC(
            feature_map=zz_feature_map(4),
            ansatz=ansatz,
            optimizer=ADAM(steps, tol=0),
            sampler=sampler,
        )
        times.append(once(lambda model=theirs: model.fit(x, y)))
    # A circuit, unlike a name, is compiled anew in every fit.
    ours = VariationalClassifier(
        zz_feature_map(4), ansatz="real_amplitudes", epochs=steps, batch_size="full"
    )
    race(
        "`vqc` fit, 100 rows, 5 Adam steps",
        best(lambda: ours.fit(x, y)),
        {"`VQC`": min(times)},
        "100×",
    )


def candidates():
    config = load({"dataset": {"name": "breast_cancer", "train_size": 200}, "pca": 6})
    sources, genome = Workspace(config, Options()).sources, Genome(6, 2)
    setup = sources.setups()[0]
    table, judge = (
        sources.table(setup.table),
        FitnessSetup(setup, 0, Qsvm(name="qsvm"), IDEAL),
    )
    prepared, designs = (
        setup.prepared(table, 0),
        [genome.design(genome.random(RNG)) for _ in range(10)],
    )

    def theirs():
        for design in designs:
            encoding = as_encoding(design, 6)
            gram = FidelityStatevectorKernel(feature_map=encoding.circuit).evaluate(
                encoding.values(prepared.x["train"])
            )
            cross_val_score(SVC(kernel="precomputed"), gram, prepared.y["train"], cv=3)

    ours = best(lambda: fitnesses(table, judge, designs)) / len(designs)
    race(
        "A search candidate, 200 rows, 6 qubits",
        ours,
        {"`FidelityStatevectorKernel`": once(theirs) / len(designs)},
        "30×",
    )


def main():
    header("Work", "qenc", "Fastest peer", "Ratio", "Target")
    for benchmark in (noisy, kernel, vqc, candidates):
        benchmark()
