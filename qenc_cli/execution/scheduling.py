"""An experiment as a device runs it: transpiled, scheduled and, if asked, decoupled."""

from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from math import exp, pi, prod
from typing import Any

from qiskit.circuit import QuantumCircuit
from qiskit.circuit.library import RZGate, SwapGate, XGate
from qiskit.transpiler import PassManager, Target, passes

from qenc_cli.execution.calibration import Calibration
from qenc_cli.execution.layout import Region, best_region, regions
from qenc_cli.execution.questions import Experiment
from qenc_cli.execution.routing import routed, target_of
from qenc_cli.execution.shapes import shape_of

# The axis of each π pulse, as an angle from X.
_SEQUENCES: dict[str, list[float]] = {
    "XX": [0, 0],
    "XpXm": [0, pi],
    "XY4": [0, pi / 2, pi, -pi / 2],
}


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


def _connected(target: Target) -> Target:
    """Qiskit's staggering fails if two qubits have no path between them, as a shape's parts may.

    An imaginary qubit that is coupled to all gives them one, and makes no two of them neighbours.
    """
    if target.build_coupling_map().is_connected():
        return target
    hub = target.num_qubits
    joined = deepcopy(target)
    joined.add_instruction(SwapGate(), {(qubit, hub): None for qubit in range(hub)})
    return joined


def _padding(sequence: str | None, target: Target) -> Any:
    if sequence is None:
        return passes.PadDelay(target=target)
    if sequence == "staggered":
        return passes.ContextAwareDynamicalDecoupling(_connected(target), min_duration=0)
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
    experiment: Experiment, calibration: Calibration, sequence: str | None, layout: int = 0
) -> Scheduled:
    """On the chip's best qubits, or on a later `layout` of its `regions`, with that DD."""
    shape = shape_of(experiment)
    physical = (
        regions(calibration, shape, layout + 1)[layout]
        if layout
        else best_region(calibration, shape)
    )
    return schedule_on(experiment, calibration, sequence, physical)


@lru_cache(1024)
def schedule_on(
    experiment: Experiment, calibration: Calibration, sequence: str | None, physical: Region
) -> Scheduled:
    target = target_of(calibration, physical)
    circuit, measured = routed(experiment, calibration, physical)
    padded = PassManager(
        [passes.ALAPScheduleAnalysis(target=target), _padding(sequence, target)]
    ).run(circuit)
    pulses = padded.count_ops().get("x", 0) - circuit.count_ops().get("x", 0)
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
