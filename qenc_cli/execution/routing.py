"""An experiment in a chip's own gates, on the qubits of one region."""

from functools import lru_cache
from threading import Lock
from typing import Any

from qiskit.circuit import ClassicalRegister, QuantumCircuit
from qiskit.transpiler import Target, generate_preset_pass_manager

from qenc_cli.execution.calibration import Calibration
from qenc_cli.execution.layout import Region, fits
from qenc_cli.execution.questions import Experiment
from qenc_cli.execution.reordering import reordered
from qenc_cli.execution.shapes import elementary, is_two_qubit_gate, shape_of

# A circuit that needs SWAPs is routed with so many seeds, in each order of its gates.
_SEEDS = 3

# A pass manager keeps state while it runs, and a Dask worker may have several threads.
_TRANSPILING = Lock()


@lru_cache(256)
def target_of(calibration: Calibration, region: Region) -> Target:
    return calibration.target(region)


@lru_cache(1024)
def _transpiler(calibration: Calibration, region: Region, seed: int | None) -> Any:
    """Without a `seed`, every qubit stays where it is."""
    target = target_of(calibration, region)
    if seed is not None:
        return generate_preset_pass_manager(2, target=target, seed_transpiler=seed)
    places = list(range(len(region)))
    return generate_preset_pass_manager(
        2, target=target, initial_layout=places, routing_method="none", seed_transpiler=0
    )


def _with_readout(circuit: QuantumCircuit, qubits: list[int]) -> QuantumCircuit:
    circuit = circuit.copy()
    circuit.add_register(ClassicalRegister(len(qubits)))
    circuit.barrier()
    circuit.measure(qubits, range(len(qubits)))
    return circuit


@lru_cache(256)
def _orders(experiment: Experiment) -> list[QuantumCircuit]:
    """The circuit with its readout: as written, and then in a shallower order if it has one."""
    circuit, wires = elementary(experiment)
    # With nothing to read, the state itself is wanted: all qubits count, and so do their phases.
    read = [wires[qubit] for qubit in experiment.measured or range(circuit.num_qubits)]
    shallower = reordered(circuit)
    orders = [circuit] if shallower is circuit else [circuit, shallower]
    return [_with_readout(order, read) for order in orders]


@lru_cache(1024)
def routed(
    experiment: Experiment, calibration: Calibration, region: Region
) -> tuple[QuantumCircuit, list[int]]:
    """The transpiled circuit without its readout, and the qubits of it that are then measured."""
    orders = _orders(experiment)
    if fits(calibration, shape_of(experiment), region):
        attempts: list[tuple[QuantumCircuit, int | None]] = [(orders[-1], None)]
    else:
        attempts = [(order, seed) for seed in range(_SEEDS) for order in orders]
    with _TRANSPILING:
        routings = [_transpiler(calibration, region, seed).run(order) for order, seed in attempts]
    best = min(routings, key=lambda routing: routing.size(is_two_qubit_gate))
    bare = QuantumCircuit(best.num_qubits)
    places = {}
    for item in best.data:
        qubits = [best.find_bit(qubit).index for qubit in item.qubits]
        if item.name == "measure":
            places[best.find_bit(item.clbits[0]).index] = qubits[0]
        else:
            bare.append(item.operation, qubits)
    return bare, [places[bit] for bit in range(len(experiment.measured))]
