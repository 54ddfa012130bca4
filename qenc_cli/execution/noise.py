"""The one description of a noisy experiment that both engines are given."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from math import pi, prod
from statistics import NormalDist
from typing import Any

import numpy as np
from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit
from qiskit.circuit.library import CPhaseGate, RZGate, UnitaryGate
from qiskit.quantum_info import Operator

from qenc_cli.arrays import Array, stream
from qenc_cli.config.scenarios import Chip, Textbook
from qenc_cli.engine.lowering import Channel
from qenc_cli.execution import channels
from qenc_cli.execution.calibration import Calibration
from qenc_cli.execution.outcomes import confusion
from qenc_cli.execution.questions import ENCODED, Experiment
from qenc_cli.execution.scheduling import Scheduled


@dataclass(frozen=True, eq=False)
class Noisy:
    """A circuit with channels. Results are averaged over `draws` of the `shared` values."""

    circuit: QuantumCircuit
    measured: list[int]
    confusions: list[Array]
    shared: list[Parameter] = field(default_factory=list)
    draws: Array = field(default_factory=lambda: np.empty((1, 0)))

    def __post_init__(self) -> None:
        for qubit, matrix in zip(self.measured, self.confusions, strict=True):
            self.circuit.append(Channel(channels.misreading(matrix)), [qubit])


def unrolled(circuit: QuantumCircuit) -> QuantumCircuit:
    """In one-qubit gates and CX, with no optimisation."""
    while composite := {
        item.name
        for item in circuit.data
        if item.name not in ("cx", "barrier", "delay")
        and not (item.is_standard_gate() and len(item.qubits) == 1)
    }:
        simpler = circuit.decompose(list(composite))
        if simpler.data[:] == circuit.data[:]:
            # What is left has only a matrix.
            for index, item in enumerate(circuit.data):
                if item.name in composite:
                    matrix = UnitaryGate(Operator(item.operation))
                    simpler.data[index] = item.replace(operation=matrix)
        circuit = simpler
    return circuit


def with_textbook_noise(
    experiment: Experiment, device: Textbook, erased: Iterator[bool] | None = None
) -> Noisy:
    """With `erased`, each depolarising channel after the encoding strikes wholly or not at all."""
    circuit = QuantumCircuit(experiment.circuit.num_qubits)
    for item in unrolled(experiment.circuit).data:
        qubits = [experiment.circuit.find_bit(qubit).index for qubit in item.qubits]
        is_gate = item.name not in ("barrier", "delay")
        if is_gate:
            circuit.append(item.operation, qubits)
        if not (is_gate if device.after == "gate" else item.label == ENCODED):
            continue
        if erased is not None:
            for qubit in qubits if next(erased) else ():
                circuit.append(Channel(channels.depolarizing(1.0, 1)), [qubit])
        elif device.name == "depolarizing":
            circuit.append(Channel(channels.depolarizing(device.p, len(qubits))), qubits)
        elif device.name != "readout":
            for qubit in qubits:
                circuit.append(Channel(channels.textbook(device.name, device.p)), [qubit])
    flip = device.p if device.name == "readout" else 0.0
    measured = list(experiment.measured)
    return Noisy(circuit, measured, [confusion(flip, flip)] * len(measured))


def textbook_mixture(experiment: Experiment, device: Textbook) -> list[tuple[float, Noisy]]:
    """The same noise as circuits with no channel on more than two qubits, and their chances."""
    if device.name != "depolarizing" or device.after == "gate":
        return [(1.0, with_textbook_noise(experiment, device))]
    loads = sum(item.label == ENCODED for item in experiment.circuit.data)
    return [
        (
            prod(device.p if strikes else 1 - device.p for strikes in erased),
            with_textbook_noise(experiment, device, iter(erased)),
        )
        for erased in product((False, True), repeat=loads)
    ]


def readout_confusions(scheduled: Scheduled, calibration: Calibration, scale: float) -> list[Array]:
    known = [calibration.facts["qubits"][scheduled.physical[q]] for q in scheduled.measured]
    # However far it is scaled, a readout gets no worse than a coin toss.
    return [
        confusion(
            *(
                min(scale * qubit[key], max(qubit[key], 0.5))
                for key in ("zero_as_one", "one_as_zero")
            )
        )
        for qubit in known
    ]


def with_chip_noise(scheduled: Scheduled, calibration: Calibration, device: Chip) -> Noisy:
    physical = scheduled.physical
    scale = device.noise_scale
    offsets = list(ParameterVector("offset", len(physical))) if device.detuning_khz else []
    clock = [0.0] * len(physical)
    idles: list[list[tuple[float, float]]] = [[] for _ in physical]
    awake: set[int] = set()
    # In the order of their times; the circuit's own order settles ties.
    events: list[tuple[float, Any, list[int]]] = []

    def relaxation(qubit: int, time: float) -> Array:
        return channels.relaxation(scale * time, *calibration.coherence(physical[qubit]))

    for item in scheduled.circuit.data:
        qubits = [scheduled.circuit.find_bit(qubit).index for qubit in item.qubits]
        start = max(clock[qubit] for qubit in qubits)
        time = 0.0
        if item.name == "delay":
            time = float(item.params[0]) * calibration.facts["timing"]["dt"]
            # Nothing here moves a qubit that is still in |0⟩.
            if qubits[0] in awake:
                idles[qubits[0]].append((start, start + time))
                events.append((start, Channel(relaxation(qubits[0], time)), qubits))
                if offsets:
                    events.append((start, RZGate(2 * pi * time * offsets[qubits[0]]), qubits))
        elif item.name != "barrier":
            error, time = calibration.gates[item.name, tuple(physical[qubit] for qubit in qubits)]
            events.append((start, item.operation, qubits))
            if time or error:
                awake.update(qubits)
                noise = channels.gate_noise(scale * error, [relaxation(q, time) for q in qubits])
                events.append((start, Channel(noise), qubits))
        for qubit in qubits:
            clock[qubit] = start + time
    for a, b, hertz in calibration.facts["zz"] if device.zz else ():
        if hertz and a in physical and b in physical:
            pair = [physical.index(a), physical.index(b)]
            for start, end in _both_idle(idles[pair[0]], idles[pair[1]]):
                phase = CPhaseGate(2 * pi * scale * hertz * (end - start))
                events.append(((start + end) / 2, phase, pair))
    circuit = QuantumCircuit(len(physical))
    for _, operation, qubits in sorted(events, key=lambda event: event[0]):
        circuit.append(operation, qubits, copy=False)
    confusions = readout_confusions(scheduled, calibration, scale)
    draws = _detunings(physical, device) if offsets else np.empty((1, 0))
    return Noisy(circuit, scheduled.measured, confusions, offsets, draws)


def _both_idle(
    first: list[tuple[float, float]], second: list[tuple[float, float]]
) -> list[tuple[float, float]]:
    shared = ((max(a, c), min(b, d)) for a, b in first for c, d in second if a < d and c < b)
    return [(start, end) for start, end in shared if end - start > 1e-13]


def _detunings(physical: tuple[int, ...], device: Chip) -> Array:
    """A Latin hypercube of Gaussian offsets in hertz, which converges faster than plain draws."""
    quantiles = np.array(
        [NormalDist().inv_cdf((i + 0.5) / device.draws) for i in range(device.draws)]
    )
    hertz = 1e3 * device.detuning_khz * device.noise_scale * quantiles / quantiles.std()
    return np.column_stack([stream(qubit, "detuning").permutation(hertz) for qubit in physical])
