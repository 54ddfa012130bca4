"""The one description of a noisy experiment that both engines are given."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import product
from math import pi, prod
from statistics import NormalDist
from typing import Any

import numpy as np
from qiskit.circuit import CircuitInstruction, Parameter, ParameterVector, QuantumCircuit
from qiskit.circuit.library import RZGate, UnitaryGate
from qiskit.quantum_info import Operator

from qenc_cli.arrays import Array, stream
from qenc_cli.config.scenarios import Chip, PauliChannel, Textbook
from qenc_cli.engine.lowering import Channel
from qenc_cli.execution import assumed, channels
from qenc_cli.execution.calibration import Calibration
from qenc_cli.execution.idling import Event, Idle, twirled_phases, zz_phases
from qenc_cli.execution.outcomes import confusion, twirled_readout
from qenc_cli.execution.questions import ENCODED, Experiment
from qenc_cli.execution.scheduling import Scheduled


@dataclass(frozen=True, eq=False)
class Noisy:
    """A circuit with channels. Results are averaged over the `draws` of the `shared` values.

    `draws` takes a seed, and gives (draws, shared values).
    """

    circuit: QuantumCircuit
    measured: list[int]
    confusions: list[Array]
    shared: list[Parameter] = field(default_factory=list)
    draws: Callable[[int], Array] = lambda _: np.empty((1, 0))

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


def _steps(experiment: Experiment, after: str) -> Iterator[tuple[Any, list[int], bool]]:
    """Each gate, or None at a mere place, with its qubits and whether the channel follows."""
    for item in unrolled(experiment.circuit).data:
        qubits = [experiment.circuit.find_bit(qubit).index for qubit in item.qubits]
        if item.name not in ("barrier", "delay"):
            yield item.operation, qubits, after == "gate"
        elif item.label == ENCODED:
            yield None, qubits, after == "encoding"
    yield None, list(range(experiment.circuit.num_qubits)), after == "circuit"


def _on_each_qubit(device: Textbook, is_twirled: bool) -> Array:
    if isinstance(device, PauliChannel):
        return channels.pauli(device.probabilities)
    transfer = channels.textbook(device.name, device.p)
    return channels.twirled(transfer) if is_twirled else transfer


def with_textbook_noise(
    experiment: Experiment,
    device: Textbook,
    is_twirled: bool = False,
    erased: Iterator[bool] | None = None,
) -> Noisy:
    """With `erased`, each depolarising channel strikes wholly or not at all."""
    circuit = QuantumCircuit(experiment.circuit.num_qubits)
    for gate, qubits, is_struck in _steps(experiment, device.after):
        if gate is not None:
            circuit.append(gate, qubits)
        if not is_struck:
            continue
        if erased is not None:
            for qubit in qubits if next(erased) else ():
                circuit.append(Channel(channels.depolarizing(1.0, 1)), [qubit])
        elif device.name == "depolarizing":
            circuit.append(Channel(channels.depolarizing(device.p, len(qubits))), qubits)
        elif device.name != "readout":
            for qubit in qubits:
                circuit.append(Channel(_on_each_qubit(device, is_twirled)), [qubit])
    flip = device.p if device.name == "readout" else 0.0
    measured = list(experiment.measured)
    return Noisy(circuit, measured, [confusion(flip, flip)] * len(measured))


def textbook_mixture(
    experiment: Experiment, device: Textbook, is_twirled: bool = False
) -> list[tuple[float, Noisy]]:
    """The same noise as circuits with no channel on more than two qubits, and their chances."""
    if device.name != "depolarizing" or device.after == "gate":
        return [(1.0, with_textbook_noise(experiment, device, is_twirled))]
    places = sum(is_struck for _, _, is_struck in _steps(experiment, device.after))
    return [
        (
            prod(device.p if strikes else 1 - device.p for strikes in erased),
            with_textbook_noise(experiment, device, erased=iter(erased)),
        )
        for erased in product((False, True), repeat=places)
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


def with_chip_noise(
    scheduled: Scheduled, calibration: Calibration, device: Chip, twirled_for: int | None = None
) -> Noisy:
    """`twirled_for` is a seed: twirling makes its detunings channels, which take no parameter."""
    physical = scheduled.physical
    is_twirled = twirled_for is not None
    is_detuned = device.detuning_khz and not is_twirled
    offsets = list(ParameterVector("offset", len(physical))) if is_detuned else []
    events, idles = _timeline(scheduled, calibration, device, offsets, is_twirled)
    edges = [
        (physical.index(a), physical.index(b), device.noise_scale * hertz)
        for a, b, hertz in assumed.static_zz(calibration.facts, device)
        if a in physical and b in physical
    ]
    draws = partial(_detunings, physical, device)
    confusions = readout_confusions(scheduled, calibration, device.noise_scale)
    if twirled_for is None:
        events += zz_phases(idles, edges)
    else:
        events += twirled_phases(idles, edges, draws(twirled_for))
        confusions = list(map(twirled_readout, confusions))
    circuit = QuantumCircuit(len(physical))
    wires = list(circuit.qubits)
    # In the order of their times; the circuit's own order settles ties.
    for _, operation, qubits in sorted(events, key=lambda event: event[0]):
        # Qiskit's documented fast path: checking each append would take longer than simulating.
        circuit._append(CircuitInstruction(operation, [wires[qubit] for qubit in qubits]))
    if not offsets:
        return Noisy(circuit, scheduled.measured, confusions)
    return Noisy(circuit, scheduled.measured, confusions, offsets, draws)


def _timeline(
    scheduled: Scheduled,
    calibration: Calibration,
    device: Chip,
    offsets: list[Parameter],
    is_twirled: bool,
) -> tuple[list[Event], list[list[Idle]]]:
    """The gates and delays with their errors, and each qubit's delays once it has left |0⟩."""
    physical = scheduled.physical
    scale = device.noise_scale
    clock = [0.0] * len(physical)
    windows = [0] * len(physical)
    signs = [1] * len(physical)
    idles: list[list[Idle]] = [[] for _ in physical]
    awake: set[int] = set()
    events: list[Event] = []

    def relaxation(qubit: int, time: float) -> Array:
        return channels.relaxation(scale * time, *calibration.coherence(physical[qubit]))

    def framed(transfer: Array) -> Channel:
        return Channel(channels.twirled(transfer) if is_twirled else transfer)

    @cache
    def idle_noise(qubit: int, time: float) -> Channel:
        return framed(relaxation(qubit, time))

    @cache
    def gate_noise(name: str, *qubits: int) -> Channel:
        error, time = calibration.gates[name, tuple(physical[qubit] for qubit in qubits)]
        relaxations = [relaxation(qubit, time) for qubit in qubits]
        noise = channels.gate_noise(name, scale * error, relaxations, device.coherent)
        # The frames are themselves one-qubit gates, whose errors therefore stay.
        return framed(noise) if qubits[1:] else Channel(noise)

    wires = {wire: index for index, wire in enumerate(scheduled.circuit.qubits)}
    for item in scheduled.circuit.data:
        qubits = [wires[wire] for wire in item.qubits]
        first = qubits[0]
        start = max(clock[qubit] for qubit in qubits)
        time = 0.0
        if item.name == "delay":
            time = float(item.params[0]) * calibration.facts["timing"]["dt"]
            # Nothing here moves a qubit that is still in |0⟩.
            if first in awake:
                idles[first].append(Idle(start, start + time, windows[first], signs[first]))
                events.append((start, idle_noise(first, time), qubits))
                if offsets:
                    events.append((start, RZGate(2 * pi * time * offsets[first]), qubits))
        elif item.name != "barrier":
            error, time = calibration.gates[item.name, tuple(physical[qubit] for qubit in qubits)]
            events.append((start, item.operation, qubits))
            if time or error:
                awake.update(qubits)
                events.append((start, gate_noise(item.name, *qubits), qubits))
            if item.name == "x":
                signs[first] *= -1
            elif item.name != "rz":
                for qubit in qubits:
                    windows[qubit] += 1
        for qubit in qubits:
            clock[qubit] = start + time
    return events, idles


def _detunings(physical: tuple[int, ...], device: Chip, seed: int) -> Array:
    """(draws, qubits), in hertz."""
    if device.detuning_khz == "typical":
        hertz = assumed.static_detunings(max(physical) + 1, seed)
        return device.noise_scale * hertz[None, list(physical)]
    # A Latin hypercube of Gaussian offsets, which converges faster than plain draws.
    quantiles = np.array(
        [NormalDist().inv_cdf((i + 0.5) / device.draws) for i in range(device.draws)]
    )
    hertz = 1e3 * device.detuning_khz * device.noise_scale * quantiles / quantiles.std()
    return np.column_stack([stream(qubit, "detuning").permutation(hertz) for qubit in physical])
