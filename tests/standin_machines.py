"""The stand-in's machines, which run ISA circuits on Aer and charge by IBM's formula."""

import copy
import json
import zlib
from collections import defaultdict
from datetime import UTC, datetime
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from aer_reference import outcomes
from ibm_quantum_schemas.common import CompressedTensorModel
from ibm_quantum_schemas.executor.version_2_0 import ParamsModel, QuantumProgramResultModel
from qiskit_ibm_runtime import fake_provider
from qiskit_ibm_runtime.models import BackendProperties
from qiskit_ibm_runtime.utils.backend_converter import convert_to_target
from scipy.cluster.hierarchy import DisjointSet


@cache
def _snapshot(chip):
    name = f"Fake{chip.title()}"
    return (getattr(fake_provider, name, None) or getattr(fake_provider, f"{name}V2"))()


@cache
def _file(chip, kind):
    snapshot = _snapshot(chip)
    return json.loads(Path(snapshot.dirname, getattr(snapshot, f"{kind}_filename")).read_bytes())


class Calibration:
    """A chip from one moment on, with what `outcomes` needs of a backend."""

    def __init__(self, chip, stated):
        self._chip = chip
        self.stated = stated
        self.dt = _file(chip, "conf")["dt"] * 1e-9

    @cached_property
    def _properties(self):
        return BackendProperties.from_dict(self.stated)

    def properties(self):
        return self._properties

    @cached_property
    def target(self):
        return convert_to_target(_snapshot(self._chip).configuration(), self._properties)


@cache
def _first_calibration(chip):
    return Calibration(chip, _file(chip, "props"))


class Machine:
    def __init__(self, chip, queue=0):
        self._chip = chip
        self.queue = queue
        self._later = []

    @property
    def configuration(self):
        return _file(self._chip, "conf")

    def calibration(self, moment):
        begun = [calibration for start, calibration in self._later if start <= moment]
        return begun[-1] if begun else _first_calibration(self._chip)

    def recalibrate(self, moment, broken=(), misread=None):
        """From then on, gates between `broken` qubits fail, and a 0 is read as 1 so often."""
        stated = copy.deepcopy(self.calibration(moment).stated)
        stated["last_update_date"] = datetime.fromtimestamp(moment, UTC).isoformat()
        for gate in stated["gates"]:
            if len(gate["qubits"]) == 2 and set(gate["qubits"]) <= set(broken):
                for parameter in gate["parameters"]:
                    if parameter["name"] == "gate_error":
                        parameter["value"] = 1
        for index, qubit in enumerate(stated["qubits"] if misread else ()):
            for fact in qubit:
                if fact["name"] == "prob_meas1_prep0":
                    fact["value"] = misread(index)
        self._later.append((moment, Calibration(self._chip, stated)))


def instructions(circuit):
    return [(item, tuple(circuit.find_bit(q).index for q in item.qubits)) for item in circuit.data]


def islands(circuit):
    """The sets of qubits that two-qubit gates join."""
    joined = DisjointSet({qubit for _, qubits in instructions(circuit) for qubit in qubits})
    for item, qubits in instructions(circuit):
        if len(qubits) == 2 and item.name != "barrier":
            joined.merge(*qubits)
    return joined.subsets()


def finish_times(circuit, target):
    """When each qubit's last instruction ends, in seconds."""
    clocks = defaultdict(float)
    for item, qubits in instructions(circuit):
        if item.name == "delay":
            length = item.params[0] * target.dt
        else:
            length = 0 if item.name == "barrier" else target[item.name][qubits].duration
        clocks |= dict.fromkeys(qubits, max(clocks[qubit] for qubit in qubits) + length)
    return clocks


def _sampled(item, rng):
    """A samplex gives its template's values and the bits to flip back, for each randomisation."""
    if item.item_type != "samplex":
        return {"parameter_values": item.circuit_arguments.to_numpy()}
    samplex = item.samplex.to_samplex()
    samplex.finalize()
    randomizations, *sweep = item.shape
    arguments = {name: tensor.to_numpy() for name, tensor in item.samplex_arguments.items()}
    drawn = [
        samplex.sample(
            samplex.inputs().bind(**{name: rows[point] for name, rows in arguments.items()}),
            num_randomizations=randomizations,
            rng=rng,
        )
        for point in np.ndindex(*sweep)
    ]
    return {name: np.stack([point[name] for point in drawn], axis=1) for name in drawn[0]}


class Job:
    def __init__(self, name, posted, instance, machine, now):
        self.id = name
        self.posted = posted
        self.instance = instance
        self.machine = machine
        self.program = ParamsModel.model_validate(posted["params"]).quantum_program
        self.circuits = self.program.circuits.to_python()
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        self._outputs = [_sampled(item, rng) for item in self.program.items]
        self.values = [
            outputs["parameter_values"].reshape(-1, circuit.num_parameters).astype(float)
            if item.item_type == "samplex"
            else outputs["parameter_values"]
            for item, outputs, circuit in zip(
                self.program.items, self._outputs, self.circuits, strict=True
            )
        ]
        self.executions = sum(map(len, self.values)) * self.program.shots
        self.status = "Queued"
        self.created = now
        self.started = None
        self.ended = None
        self.charged = 0
        self.looks = 0
        self._reason = {}

    def fault(self):
        target = self.machine.calibration(self.created).target
        for circuit in self.circuits:
            for item, qubits in instructions(circuit):
                if item.name != "barrier" and not target.instruction_supported(item.name, qubits):
                    return f"The instruction {item.name} on qubits {qubits} is not supported"
                if item.name == "delay" and item.params[0] % target.pulse_alignment:
                    return "A delay breaks the pulse alignment"
        return "Too many executions" if self.executions > 10_000_000 else None

    @property
    def seconds(self):
        """<per sub-job overhead> + (rep_delay + <circuit length>) * <num executions>"""
        target = self.machine.calibration(self.created).target
        rep_delay = self.machine.configuration["default_rep_delay"] * 1e-6
        reset = (target["reset"][(0,)].duration or 0) if "reset" in target else 0
        lengths = [reset + max(finish_times(c, target).values()) for c in self.circuits]
        executions = [len(values) * self.program.shots for values in self.values]
        return 2 + (rep_delay + np.array(lengths)) @ executions

    def end(self, now, status, reason=None, code=None, charged=0):
        self.ended = now
        self.status = status
        self.charged = charged
        self._reason = {"reason": reason, "reason_code": code}

    def described(self):
        return {
            "id": self.id,
            "backend": self.posted["backend"],
            "program": {"id": self.posted["program_id"]},
            "tags": self.posted["tags"],
            "created": datetime.fromtimestamp(self.created, UTC).isoformat(),
            "state": {"status": self.status, **self._reason},
        }

    def _bits(self, circuit, values, rng):
        """Each island of qubits is simulated on its own, so there is no crosstalk."""
        calibration = self.machine.calibration(self.started)
        bits = np.zeros((len(values), self.program.shots, circuit.num_clbits), bool)
        for island in islands(circuit):
            part = circuit.copy_empty_like()
            for item, qubits in instructions(circuit):
                if item.name != "barrier" and qubits[0] in island:
                    part.append(item)
            read = sorted(part.find_bit(bit).index for item in part.data for bit in item.clbits)
            if not read:
                continue
            columns = [list(circuit.parameters).index(parameter) for parameter in part.parameters]
            distinct, which = np.unique(values[:, columns], axis=0, return_inverse=True)
            chances = outcomes(calibration, part, distinct).clip(0)[which]
            drawn = np.array([rng.choice(len(p), bits.shape[1], p=p / p.sum()) for p in chances])
            bits[..., read] = drawn[..., None] >> np.arange(len(read)) & 1
        return bits

    @cached_property
    def result(self):
        rng = np.random.default_rng(zlib.crc32(self.id.encode()))
        data = []
        for circuit, values, outputs in zip(self.circuits, self.values, self._outputs, strict=True):
            bits = self._bits(circuit, values, rng)
            arrays = {name: outputs[name] for name in outputs if name != "parameter_values"}
            shape = outputs["parameter_values"].shape[:-1]
            arrays[circuit.cregs[0].name] = bits.reshape(*shape, *bits.shape[1:])
            results = {name: CompressedTensorModel.from_numpy(arrays[name]) for name in arrays}
            data.append({"results": results, "metadata": {}})
        echoed = {key: getattr(self.program, key) for key in ("passthrough_data", "semantic_role")}
        return QuantumProgramResultModel(
            data=data, metadata={"chunk_timing": []}, **echoed
        ).model_dump(mode="json")
