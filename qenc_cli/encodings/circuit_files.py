"""Reading and writing circuits with free inputs, as OpenQASM 3 or QPY."""

import io
import re
from contextlib import redirect_stderr
from functools import lru_cache

from qiskit import qasm3, qpy
from qiskit.circuit import CircuitError, Parameter, ParameterVector, QuantumCircuit

from qenc_cli.config.base import CircuitSource
from qenc_cli.encodings.base import MAX_WIDTH
from qenc_cli.encodings.idle_qubits import without_idle_qubits
from qenc_cli.engine.structured.gates import Gates
from qenc_cli.errors import InputError

_DIGITS = re.compile(r"(\d+)")
_VERSION_2 = re.compile(r"\A(?:\s|//.*\n)*OPENQASM\s+2\b")
_EXPORT = (
    "Export it with `qasm3.dump` or `qpy.dump` before `assign_parameters`, so that each "
    "`Parameter` becomes an input"
)


def read_circuit(source: CircuitSource) -> tuple[QuantumCircuit, int, list[int]]:
    """The circuit, how many inputs the file declares, and which of them its parameters are."""
    circuit, names, used = read_named(source)
    return circuit, len(names), used


@lru_cache(64)
def read_named(source: CircuitSource) -> tuple[QuantumCircuit, list[str], list[int]]:
    """As `read_circuit`, but with the names of the inputs.

    A model stored in format 1 gets the circuit that it was trained on, faults included: from
    Qiskit's importer unaided, with OpenQASM inputs in the order declared and idle qubits kept.
    """
    path = source.path
    try:
        return _parse(source.contents, path.suffix.lower() == ".qpy", legacy=source.format == 1)
    except InputError as error:
        raise InputError(f"{path} cannot be used as a circuit: {str(error).rstrip('.')}.") from None
    # The three libraries behind this raise whatever they meet, with no common base.
    except Exception as error:  # noqa: BLE001
        cause = _syntax_error(error) or str(error).strip("'\"")
        has_function = re.search(rb"(sin|cos|tan|exp|log|abs|sqrt)\(|\*\*", source.contents)
        hint = " For functions or powers in angles, use QPY." if has_function else ""
        raise InputError(
            f"{path} cannot be used as a circuit: {cause.rstrip('.')}.{hint}"
        ) from None


def _syntax_error(error: BaseException) -> str | None:
    inner = next(iter(getattr(error.__cause__, "args", ())), None)
    token = getattr(inner, "offendingToken", None)
    return token and f"line {token.line} has an unexpected `{token.text}`"


def _parse(
    contents: bytes, is_qpy: bool, legacy: bool
) -> tuple[QuantumCircuit, list[str], list[int]]:
    if is_qpy:
        circuits = qpy.load(io.BytesIO(contents))
        if len(circuits) != 1:
            raise InputError(f"it must hold one circuit, but holds {len(circuits)}")
        circuit = circuits[0]
        names = _qpy_inputs(circuit)
    else:
        circuit, names = _from_qasm(contents.decode("utf-8-sig"), legacy)
    if not names and not legacy:
        raise InputError(f"it must have inputs, but its angles are bound already. {_EXPORT}")
    place = {parameter: names.index(parameter.name) for parameter in circuit.parameters}
    used = sorted(place.values())
    x = ParameterVector("x", len(used))
    renamed = with_parameters(circuit, {p: x[used.index(place[p])] for p in place})
    renamed.remove_final_measurements()
    if not legacy:
        renamed = without_idle_qubits(renamed)
    if renamed.num_qubits > MAX_WIDTH:
        raise InputError(f"it must use at most {MAX_WIDTH} qubits, but uses {renamed.num_qubits}")
    Gates(renamed).check()
    return renamed, names, used


def with_parameters(circuit: QuantumCircuit, targets: dict[Parameter, Parameter]) -> QuantumCircuit:
    try:
        return circuit.assign_parameters(targets)
    # Qiskit refuses to replace a parameter of the global phase by another of the same name.
    except CircuitError:
        interim = ParameterVector("interim", len(targets))
        detour = circuit.assign_parameters(dict(zip(targets, interim, strict=True)))
        return detour.assign_parameters(dict(zip(interim, targets.values(), strict=True)))


def _qpy_inputs(circuit: QuantumCircuit) -> list[str]:
    """A single vector declares all its elements; loose names count up as numbers do."""
    vectors = {getattr(parameter, "vector", None) for parameter in circuit.parameters}
    if len({vector and vector.name for vector in vectors}) == 1 and (vector := vectors.pop()):
        return [f"{vector.name}[{index}]" for index in range(len(vector))]
    return sorted((parameter.name for parameter in circuit.parameters), key=_natural_order)


def _natural_order(name: str) -> list[str]:
    return [part.zfill(12) if part.isdigit() else part for part in _DIGITS.split(name)]


def _by_number(names: list[str]) -> list[str]:
    """Names that differ only in their numbers count up, in the places that they hold together.

    Qiskit declares loose parameters alphabetically, which puts x10 before x2.
    """
    families: dict[str, list[str]] = {}
    for name in sorted(names, key=_natural_order, reverse=True):
        families.setdefault(_DIGITS.sub("0", name), []).append(name)
    return [families[_DIGITS.sub("0", name)].pop() for name in names]


def _from_qasm(text: str, legacy: bool) -> tuple[QuantumCircuit, list[str]]:
    import openqasm3
    from qiskit_qasm3_import import convert

    from qenc_cli.encodings.qasm_rewrite import rewrite

    if _VERSION_2.search(text):
        raise InputError(
            "it must be OpenQASM 3 or QPY, but is OpenQASM 2, which has no inputs: its angles are "
            f"bound already. {_EXPORT}"
        )
    # The parser prints each error as well as raising it.
    with redirect_stderr(io.StringIO()):
        program = openqasm3.parse(text)
    if not legacy:
        rewrite(program)
    names = [
        statement.identifier.name
        for statement in program.statements
        if isinstance(statement, openqasm3.ast.IODeclaration)
        and statement.io_identifier.name == "input"
    ]
    return convert(program), names if legacy else _by_number(names)


def to_qasm(circuit: QuantumCircuit, inputs: ParameterVector) -> str:
    """OpenQASM 3 that declares every input in order; Qiskit's export drops the unused ones."""
    lines = [line for line in qasm3.dumps(circuit).splitlines() if not line.startswith("input ")]
    declarations = [f"input float[64] _{inputs.name}_{index}_;" for index in range(len(inputs))]
    return "\n".join([*lines[:2], *declarations, *lines[2:], ""])
