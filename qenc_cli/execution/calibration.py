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
from qenc_cli.execution.chip_facts import USUAL_REP_DELAY, calibration_key

_GATES = ("rz", "sx", "x", "cz", "ecr", "cx")
# The oldest snapshots name the same pulses differently.
_OLD_NAMES = {"rz": "u1", "sx": "u2", "x": "u2"}
_TIMING = ("granularity", "min_length", "pulse_alignment", "acquire_alignment")
# A Heron of the free plan, which stands in for a machine that qenc knows nothing of.
_TYPICAL = "fake_kingston"


def qubit_facts(properties: Any, qubit: int, is_measurable: bool = True) -> dict[str, Any]:
    """A qubit's coherence and readout, from a backend's `properties()`."""
    known = {key: value for key, (value, _) in properties.qubit_property(qubit).items()}
    error = known.get("readout_error", 1.0) if is_measurable else 1.0
    return {
        "t1": known.get("T1"),
        "t2": known.get("T2"),
        "zero_as_one": known.get("prob_meas1_prep0", error) if error < 1 else 1.0,
        "one_as_zero": known.get("prob_meas0_prep1", error) if error < 1 else 1.0,
        "readout_time": known.get("readout_length", 0.0),
    }


def _between_shots(backend: Any) -> float:
    """The repetition delay, and the reset that comes before each shot."""
    resets = backend.target["reset"].values() if "reset" in backend.target else ()
    reset = max((gate.duration or 0.0 for gate in resets if gate), default=0.0)
    return reset + (getattr(backend.configuration(), "default_rep_delay", 0) or USUAL_REP_DELAY)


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
    qubits = [
        qubit_facts(properties, qubit, (qubit,) in target["measure"])
        for qubit in range(target.num_qubits)
    ]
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
        "between_shots": _between_shots(backend),
    }


def snapshots() -> dict[str, Any]:
    from qiskit_ibm_runtime import fake_provider

    chips = [kind for kind in vars(fake_provider).values() if getattr(kind, "props_filename", None)]
    return {chip.backend_name: chip for chip in chips if "fractional" not in chip.backend_name}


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

    @classmethod
    def of(cls, facts: dict[str, Any]) -> "Calibration":
        return cls(calibration_key(facts), facts)

    @property
    def between_shots(self) -> float:
        """The seconds that each shot takes beyond its circuit."""
        return self.facts.get("between_shots", USUAL_REP_DELAY)

    def working(self, qubits: tuple[int, ...]) -> set[tuple[str, tuple[int, ...]]]:
        """The gates and readouts on these qubits. A broken one is listed with an error of 1."""
        inside = set(qubits)
        gates = self.gates.items()
        readable = (qubit for qubit in qubits if self.readout_error(qubit) < 1)
        return {gate for gate, (error, _) in gates if error < 1 and inside.issuperset(gate[1])} | {
            ("measure", (qubit,)) for qubit in readable
        }

    def readout_error(self, qubit: int) -> float:
        known = self.facts["qubits"][qubit]
        return (known["zero_as_one"] + known["one_as_zero"]) / 2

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
            instructions = {
                tuple(place[qubit] for qubit in on): InstructionProperties(time, error)
                for (name, on), (error, time) in self.gates.items()
                if name == wanted and error < 1 and all(qubit in place for qubit in on)
            }
            if instructions:
                target.add_instruction(standard[wanted], instructions)
        readouts = {
            (place[qubit],): InstructionProperties(known["readout_time"], self.readout_error(qubit))
            for qubit, known in enumerate(self.facts["qubits"])
            if qubit in place
        }
        target.add_instruction(Measure(), readouts)
        target.add_instruction(Delay(Parameter("t")), dict.fromkeys(readouts))
        return target


def likeness(name: str) -> Calibration:
    """The snapshot of a live machine, or a typical one, for an estimate that needs no account."""
    twin = name.replace("ibm_", "fake_", 1)
    return Calibration.of(snapshot(twin if twin in snapshots() else _TYPICAL))
