"""Reading and writing circuits with free inputs, as OpenQASM 3 or QPY."""

import io
import re
from contextlib import redirect_stderr
from functools import lru_cache

from qiskit import qasm3, qpy
from qiskit.circuit import ParameterVector, QuantumCircuit

from qenc_cli.config.base import CircuitSource
from qenc_cli.engine.program import Program
from qenc_cli.errors import InputError

_DIGITS = re.compile(r"(\d+)")


@lru_cache(64)
def read_circuit(source: CircuitSource) -> tuple[QuantumCircuit, int, list[int]]:
    """The circuit, how many inputs the file declares, and which of them its parameters are."""
    path = source.path
    try:
        return _parse(source.contents, path.suffix.lower() == ".qpy")
    # The three libraries behind this raise whatever they meet, with no common base.
    except Exception as error:  # noqa: BLE001
        cause = _syntax_error(error) or str(error).strip("'\"")
        has_function = re.search(rb"sin\(|cos\(|\*\*", source.contents)
        hint = " For functions or powers in angles, use QPY." if has_function else ""
        raise InputError(
            f"{path} cannot be used as a circuit: {cause.rstrip('.')}.{hint}"
        ) from None


def _syntax_error(error: BaseException) -> str | None:
    inner = next(iter(getattr(error.__cause__, "args", ())), None)
    token = getattr(inner, "offendingToken", None)
    return token and f"line {token.line} has an unexpected `{token.text}`"


def _parse(contents: bytes, is_qpy: bool) -> tuple[QuantumCircuit, int, list[int]]:
    if is_qpy:
        circuits = qpy.load(io.BytesIO(contents))
        if len(circuits) != 1:
            raise InputError(f"it must hold one circuit, but holds {len(circuits)}")
        circuit = circuits[0]
        names = _qpy_inputs(circuit)
    else:
        circuit, names = _from_qasm(contents.decode("utf-8-sig"))
    place = {parameter: names.index(parameter.name) for parameter in circuit.parameters}
    used = sorted(place.values())
    x = ParameterVector("x", len(used))
    renamed = circuit.assign_parameters({p: x[used.index(place[p])] for p in place})
    renamed.remove_final_measurements()
    Program(renamed)
    return renamed, len(names), used


def _qpy_inputs(circuit: QuantumCircuit) -> list[str]:
    """A single vector declares all its elements; loose names count up as numbers do."""
    vectors = {getattr(parameter, "vector", None) for parameter in circuit.parameters}
    if len({vector and vector.name for vector in vectors}) == 1 and (vector := vectors.pop()):
        return [f"{vector.name}[{index}]" for index in range(len(vector))]
    return sorted(
        (parameter.name for parameter in circuit.parameters),
        key=lambda name: [
            part.zfill(12) if part.isdigit() else part for part in _DIGITS.split(name)
        ],
    )


def _from_qasm(text: str) -> tuple[QuantumCircuit, list[str]]:
    import openqasm3
    from qiskit_qasm3_import import convert

    # The parser prints each error as well as raising it.
    with redirect_stderr(io.StringIO()):
        program = openqasm3.parse(text)
    names = [
        statement.identifier.name
        for statement in program.statements
        if isinstance(statement, openqasm3.ast.IODeclaration)
        and statement.io_identifier.name == "input"
    ]
    return convert(program), names


def to_qasm(circuit: QuantumCircuit, inputs: ParameterVector) -> str:
    """OpenQASM 3 that declares every input in order; Qiskit's export drops the unused ones."""
    lines = [line for line in qasm3.dumps(circuit).splitlines() if not line.startswith("input ")]
    declarations = [f"input float[64] _{inputs.name}_{index}_;" for index in range(len(inputs))]
    return "\n".join([*lines[:2], *declarations, *lines[2:], ""])
