"""What qenc knows of a chip: plain numbers, which are stored with the results."""

import warnings
from collections import Counter
from dataclasses import dataclass, field
from functools import cache, cached_property
from math import inf
from typing import Any

from qiskit.circuit import Delay, Measure, Parameter
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.transpiler import InstructionProperties, Target

from qenc_cli.errors import InputError, suggest

_GATES = ("rz", "sx", "x", "cz", "ecr", "cx")
# The oldest snapshots name the same pulses differently.
_OLD_NAMES = {"rz": "u1", "sx": "u2", "x": "u2"}
_TIMING = ("granularity", "min_length", "pulse_alignment", "acquire_alignment")


def describe(backend: Any) -> dict[str, Any]:
    """A backend's calibration as JSON, in seconds and hertz."""
    target = backend.target
    properties = backend.properties()
    gates: list[Any] = []
    for name in _GATES:
        source = name if name in target else _OLD_NAMES.get(name)
        for qubits, gate in sorted(target[source].items()) if source in target else ():
            if gate is not None and gate.duration is not None:
                gates.append([name, list(qubits), gate.error or 0.0, gate.duration])
    # The transpiler cannot mix kinds of two-qubit gate, as a few old chips do.
    kinds = Counter(name for name, on, _, _ in gates if len(on) == 2).most_common()
    gates = [gate for gate in gates if gate[0] not in dict(kinds[1:])]
    qubits = []
    for qubit in range(target.num_qubits):
        known = {key: value for key, (value, _) in properties.qubit_property(qubit).items()}
        error = known.get("readout_error", 1.0) if (qubit,) in target["measure"] else 1.0
        qubits.append(
            {
                "t1": known.get("T1"),
                "t2": known.get("T2"),
                "zero_as_one": known.get("prob_meas1_prep0", error) if error < 1 else 1.0,
                "one_as_zero": known.get("prob_meas0_prep1", error) if error < 1 else 1.0,
                "readout_time": known.get("readout_length", 0.0),
            }
        )
    # The two indexes of `zz_<a><b>` run together, so the names are built from the edges.
    general = {entry.name: entry.value for entry in properties.general}
    edges = sorted({(min(pair), max(pair)) for _, pair, _, _ in gates if len(pair) == 2})
    zz = [[a, b, 1e9 * general.get(f"zz_{a}{b}", general.get(f"zz_{b}{a}", 0))] for a, b in edges]
    return {
        "name": backend.name,
        "date": properties.last_update_date.isoformat(),
        "timing": {"dt": target.dt or 1e-9, **{key: getattr(target, key) for key in _TIMING}},
        "qubits": qubits,
        "gates": gates,
        "zz": zz,
    }


def snapshots() -> dict[str, Any]:
    from qiskit_ibm_runtime import fake_provider

    classes = [one for one in vars(fake_provider).values() if getattr(one, "props_filename", None)]
    return {one.backend_name: one for one in classes if "fractional" not in one.backend_name}


@cache
def snapshot(name: str) -> dict[str, Any]:
    known = snapshots()
    if name not in known:
        raise InputError(f"There is no device snapshot `{name}`. {suggest(name, known)}")
    with warnings.catch_warnings(action="ignore"):
        return describe(known[name]())


@dataclass(frozen=True)
class Calibration:
    """Equal by `key`, a digest of `facts`, so that it can key caches across tasks."""

    key: str
    facts: dict[str, Any] = field(compare=False, repr=False)

    @cached_property
    def gates(self) -> dict[tuple[str, tuple[int, ...]], tuple[float, float]]:
        """Each gate's error and duration."""
        return {(name, tuple(on)): (error, time) for name, on, error, time in self.facts["gates"]}

    def coherence(self, qubit: int) -> tuple[float, float]:
        known = self.facts["qubits"][qubit]
        t1 = known["t1"] or inf
        return t1, min(known["t2"] or inf, 2 * t1)

    def target(self, qubits: tuple[int, ...]) -> Target:
        """A chip of only these qubits, renumbered from 0."""
        place = {qubit: index for index, qubit in enumerate(qubits)}
        timing = self.facts["timing"]
        target = Target(num_qubits=len(qubits), **timing)
        standard = get_standard_gate_name_mapping()
        for wanted in _GATES:
            found = {
                tuple(place[qubit] for qubit in on): InstructionProperties(time, error)
                for (name, on), (error, time) in self.gates.items()
                if name == wanted and error < 1 and all(qubit in place for qubit in on)
            }
            if found:
                target.add_instruction(standard[wanted], found)
        readouts = {
            (place[qubit],): InstructionProperties(
                known["readout_time"], (known["zero_as_one"] + known["one_as_zero"]) / 2
            )
            for qubit, known in enumerate(self.facts["qubits"])
            if qubit in place
        }
        target.add_instruction(Measure(), readouts)
        target.add_instruction(Delay(Parameter("t")), dict.fromkeys(readouts))
        return target
