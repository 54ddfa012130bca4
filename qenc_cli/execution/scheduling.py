"""An experiment as a device runs it: transpiled, scheduled and, if asked, decoupled."""

from dataclasses import dataclass
from functools import lru_cache
from math import exp, pi, prod
from threading import Lock
from typing import Any

from qiskit.circuit import ClassicalRegister, QuantumCircuit
from qiskit.circuit.library import RZGate, XGate
from qiskit.transpiler import PassManager, Target, generate_preset_pass_manager, passes

from qenc_cli.execution.calibration import Calibration
from qenc_cli.execution.layout import Region, best_qubits, regions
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

    Its qubit i is the chip's qubit `physical[i]`. `seconds` is its length with the readout, and
    `gate_seconds` without.
    """

    circuit: QuantumCircuit
    measured: list[int]
    physical: tuple[int, ...]
    pulses: int
    seconds: float
    gate_seconds: float

    @property
    def measured_on_chip(self) -> list[int]:
        return [self.physical[qubit] for qubit in self.measured]


@lru_cache(256)
def _transpiler(calibration: Calibration, physical: Region) -> tuple[Target, Any]:
    target = calibration.target(physical)
    return target, generate_preset_pass_manager(2, target=target, seed_transpiler=0)


@lru_cache(1024)
def _routed(
    experiment: Experiment, calibration: Calibration, physical: Region
) -> tuple[QuantumCircuit, list[int]]:
    logical = experiment.circuit.copy()
    logical.global_phase = 0
    # With nothing to read, the state itself is wanted: all qubits count, and so do their phases.
    read = experiment.measured or range(logical.num_qubits)
    logical.add_register(ClassicalRegister(len(read)))
    logical.barrier()
    logical.measure(read, range(len(read)))
    with _TRANSPILING:
        routed = _transpiler(calibration, physical)[1].run(logical)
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


def schedule(
    experiment: Experiment, calibration: Calibration, sequence: str | None, copy: int = 0
) -> Scheduled:
    """On the chip's best qubits, or on those of a further `copy`, with that `sequence` of DD."""
    width = experiment.circuit.num_qubits
    physical = regions(calibration, width)[copy] if copy else best_qubits(calibration, width)
    return schedule_on(experiment, calibration, sequence, physical)


@lru_cache(1024)
def schedule_on(
    experiment: Experiment, calibration: Calibration, sequence: str | None, physical: Region
) -> Scheduled:
    target = _transpiler(calibration, physical)[0]
    routed, measured = _routed(experiment, calibration, physical)
    padded = PassManager(
        [passes.ALAPScheduleAnalysis(target=target), _padding(sequence, target)]
    ).run(routed)
    pulses = padded.count_ops().get("x", 0) - routed.count_ops().get("x", 0)
    readout = max((target["measure"][(qubit,)].duration for qubit in measured), default=0)
    gate_seconds = padded.estimate_duration(target)
    return Scheduled(padded, measured, physical, pulses, gate_seconds + readout, gate_seconds)


@lru_cache(1024)
def predicted_fidelity(scheduled: Scheduled, calibration: Calibration) -> float:
    """The product of the average fidelities of its gates, idle times and readouts."""
    circuit = scheduled.circuit
    factors = [1 - calibration.readout_error(qubit) for qubit in scheduled.measured_on_chip]
    awake: set[int] = set()
    for item in circuit.data:
        qubits = tuple(scheduled.physical[circuit.find_bit(qubit).index] for qubit in item.qubits)
        if item.name == "delay" and qubits[0] in awake:
            time = float(item.params[0]) * calibration.facts["timing"]["dt"]
            t1, t2 = calibration.coherence(qubits[0])
            factors.append((3 + exp(-time / t1) + 2 * exp(-time / t2)) / 6)
        elif item.name not in ("delay", "barrier", "rz"):
            awake.update(qubits)
            factors.append(1 - calibration.gates.get((item.name, qubits), (1.0, 0.0))[0])
    return prod(factors)
