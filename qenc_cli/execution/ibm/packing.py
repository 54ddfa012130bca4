"""Circuits as the machine takes them, packed into as few jobs as will hold them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import lcm
from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit

from qenc_cli.errors import InputError
from qenc_cli.execution.billing import JobKind, Load, Usage, job_capacity
from qenc_cli.execution.ibm.circuits import Template, Wanted
from qenc_cli.execution.ibm.placement import Placement
from qenc_cli.execution.noise import readout_confusions
from qenc_cli.execution.outcomes import shares
from qenc_cli.execution.scheduling import Scheduled
from qenc_cli.execution.shapes import is_two_qubit_gate


@dataclass
class Job:
    """`parts` describes the `pubs` for the ledger."""

    kind: JobKind
    pubs: list[Any] = field(default_factory=list)
    parts: list[dict[str, Any]] = field(default_factory=list)
    loads: Counter[Load] = field(default_factory=Counter)

    @property
    def usage(self) -> Usage:
        return Usage(1, self.loads)

    @property
    def executions(self) -> int:
        """Of each circuit."""
        return self.kind.executions

    @property
    def options(self) -> dict[str, Any]:
        """For the sampler. It rebuilds a circuit to twirl it, and so must also add the pulses."""
        executions, sequence, randomizations = self.kind
        if not randomizations:
            return {}
        twirling = {
            "enable_gates": True,
            "enable_measure": True,
            "num_randomizations": randomizations,
            "shots_per_randomization": executions // randomizations,
        }
        if sequence is None:
            return {"twirling": twirling}
        pulses = {"enable": True, "sequence_type": sequence, "skip_reset_qubits": True}
        return {"twirling": twirling, "dynamical_decoupling": pulses}


def load_of(template: Template, placement: Placement) -> Load:
    """With the time of any frames: two SX before each layer of gates, and before the readout."""
    load = placement.load(template)
    if not template.is_twirled:
        return load
    copy = placement.scheduled(template)[0]
    layers = copy.circuit.depth(is_two_qubit_gate)
    sx_seconds = placement.today.gates["sx", copy.physical[:1]][1]
    return replace(load, seconds=load.seconds + 2 * (layers + 1) * sx_seconds, is_twirled=True)


def _to_twirl(circuit: QuantumCircuit) -> QuantumCircuit:
    """Without the delays, which would not fit the layers that twirling makes."""
    bare = circuit.copy_empty_like()
    for item in circuit.data:
        if item.name not in ("delay", "barrier", "measure"):
            bare.append(item)
    readouts = [item for item in circuit.data if item.name == "measure"]
    # All copies are then read together, after the last layer.
    bare.barrier([item.qubits[0] for item in readouts])
    for item in readouts:
        bare.append(item)
    return bare


def on_backend(copies: Sequence[Scheduled], backend: Any) -> QuantumCircuit:
    """The simulated circuits, on the chip's own qubit numbers. Only those get delays and pulses.

    The copies share their parameters, and their bits follow one another.
    """
    target = backend.target
    width = len(copies[0].measured)
    circuit = QuantumCircuit(backend.num_qubits, len(copies) * width)
    step = lcm(target.granularity, target.pulse_alignment, target.acquire_alignment)
    longest = max(copy.gate_seconds for copy in copies)
    for index, copy in enumerate(copies):
        # A shorter copy starts later. Waiting for the others' readout would cost it fidelity.
        lead = round((longest - copy.gate_seconds) / target.dt) // step * step
        if lead >= target.min_length:
            circuit.delay(lead, copy.physical)
        circuit.compose(copy.circuit, copy.physical, inplace=True)
        circuit.measure(copy.measured_on_chip, range(index * width, (index + 1) * width))
    circuit.global_phase = 0
    for item in circuit.data:
        qubits = tuple(circuit.find_bit(qubit).index for qubit in item.qubits)
        # The client would post a circuit that the machine cannot run.
        if item.name != "barrier" and not target.instruction_supported(item.name, qubits):
            raise InputError(
                f"{backend.name} no longer offers `{item.name}` on qubits {qubits}. Nothing was "
                "sent; `--refresh` takes today's calibration."
            )
    return circuit


def packed(wanted: Wanted, placement: Placement, backend: Any) -> list[Job]:
    by_kind: dict[JobKind, list[Job]] = {}
    for template, circuits in wanted.items():
        load = load_of(template, placement)
        unpadded = replace(template, sequence=None)
        copies = placement.scheduled(unpadded if template.is_twirled else template)
        circuit = on_backend(copies, backend)
        if template.is_twirled:
            circuit = _to_twirl(circuit)
        parameters = [*template.experiment.left, *template.experiment.right]
        columns = {parameter: column for column, parameter in enumerate(parameters)}
        order = [columns[parameter] for parameter in circuit.parameters]
        described = [
            {
                "qubits": list(copy.physical),
                "measured": copy.measured_on_chip,
                "readout": np.array(readout_confusions(copy, placement.today, 1.0)).tolist(),
                "shots": shots,
            }
            for copy, shots in zip(copies, shares(load.shots, load.copies), strict=True)
        ]
        capacity = job_capacity(load.executions)
        jobs = by_kind.setdefault(load.job_kind, [Job(load.job_kind)])
        keys = list(circuits)
        while keys:
            if jobs[-1].usage.circuits == capacity:
                jobs.append(Job(load.job_kind))
            job = jobs[-1]
            taken = keys[: capacity - job.usage.circuits]
            keys = keys[len(taken) :]
            job.pubs.append((circuit, np.array([circuits[key][order] for key in taken])))
            job.parts.append({"keys": taken, "copies": described})
            job.loads[load] += len(taken)
    return [job for jobs in by_kind.values() for job in jobs]
