"""An experiment as a device runs it: transpiled, scheduled and, if asked, decoupled."""

from dataclasses import dataclass
from functools import lru_cache
from math import pi
from threading import Lock
from typing import Any

from qiskit.circuit import ClassicalRegister, QuantumCircuit
from qiskit.circuit.library import RZGate, XGate
from qiskit.transpiler import PassManager, Target, generate_preset_pass_manager, passes

from qenc_cli.execution.calibration import Calibration
from qenc_cli.execution.layout import best_qubits
from qenc_cli.execution.questions import Experiment

# The axis of each π pulse, as an angle from X.
_SEQUENCES: dict[str, list[float]] = {
    "XX": [0, 0],
    "XpXm": [0, pi],
    "XY4": [0, pi / 2, pi, -pi / 2],
}

# A pass manager keeps state while it runs, and a Dask worker may have several threads.
_TRANSPILING = Lock()


@dataclass(frozen=True, eq=False)
class Scheduled:
    """`circuit` has every idle time as a delay, and ends where `measured` are read together.

    Its qubit i is the chip's qubit `physical[i]`.
    """

    circuit: QuantumCircuit
    measured: list[int]
    physical: tuple[int, ...]
    pulses: int
    seconds: float


@lru_cache(64)
def _transpiler(calibration: Calibration, width: int) -> tuple[Target, Any]:
    target = calibration.target(best_qubits(calibration, width))
    return target, generate_preset_pass_manager(2, target=target, seed_transpiler=0)


@lru_cache(256)
def _routed(experiment: Experiment, calibration: Calibration) -> tuple[QuantumCircuit, list[int]]:
    logical = experiment.circuit.copy()
    logical.global_phase = 0
    # With nothing to read, the state itself is wanted: all qubits count, and so do their phases.
    read = experiment.measured or range(logical.num_qubits)
    logical.add_register(ClassicalRegister(len(read)))
    logical.barrier()
    logical.measure(read, range(len(read)))
    with _TRANSPILING:
        routed = _transpiler(calibration, logical.num_qubits)[1].run(logical)
    bare = QuantumCircuit(routed.num_qubits)
    places = {}
    for item in routed.data:
        qubits = [routed.find_bit(qubit).index for qubit in item.qubits]
        if item.name == "measure":
            places[routed.find_bit(item.clbits[0]).index] = qubits[0]
        else:
            bare.append(item.operation, qubits)
    return bare, [places[bit] for bit in range(len(experiment.measured))]


def _padding(sequence: str | None, target: Target) -> Any:
    if sequence is None:
        return passes.PadDelay(target=target)
    if sequence == "staggered":
        return passes.ContextAwareDynamicalDecoupling(target, min_duration=0)
    axes = _SEQUENCES[sequence]
    gates = []
    spacing = []
    for index, axis in enumerate(axes):
        pulse = [RZGate(axis), XGate(), RZGate(-axis)] if axis else [XGate()]
        gates += pulse
        spacing += [(1 if index else 0.5) / len(axes), *[0.0] * (len(pulse) - 1)]
    spacing.append(0.5 / len(axes))
    return passes.PadDynamicalDecoupling(target=target, dd_sequence=gates, spacing=spacing)


@lru_cache(256)
def schedule(experiment: Experiment, calibration: Calibration, sequence: str | None) -> Scheduled:
    width = experiment.circuit.num_qubits
    target = _transpiler(calibration, width)[0]
    physical = best_qubits(calibration, width)
    routed, measured = _routed(experiment, calibration)
    padded = PassManager(
        [passes.ALAPScheduleAnalysis(target=target), _padding(sequence, target)]
    ).run(routed)
    pulses = padded.count_ops().get("x", 0) - routed.count_ops().get("x", 0)
    readout = max((target["measure"][(qubit,)].duration for qubit in measured), default=0)
    return Scheduled(padded, measured, physical, pulses, padded.estimate_duration(target) + readout)
