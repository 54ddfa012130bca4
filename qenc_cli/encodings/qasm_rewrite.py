"""Rewrites an OpenQASM 3 syntax tree into one that Qiskit's importer reads as it is written.

A program that the importer reads rightly unaided keeps its gates and their arguments, because
stored hardware counts are keyed by them.
"""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from typing import Any

from openqasm3 import ast
from openqasm3.visitor import QASMTransformer
from qiskit.circuit.library import get_standard_gate_name_mapping

from qenc_cli.errors import InputError

MAX_ARRAY_LENGTH = 100_000
_CONSTANTS = ("pi", "π", "tau", "τ", "euler", "ℇ")


def rewrite(program: ast.Program) -> None:
    """Change `program` in place, or raise `InputError` where it cannot mean what it seems to."""
    _refuse_integer_division(program)
    _refuse_arguments_applied_twice(program)
    _ScalarInputs().visit(program)
    _GateArguments().visit(program)


def _walk(node: ast.QASMNode) -> Iterator[ast.QASMNode]:
    yield node
    for value in vars(node).values():
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.QASMNode):
                yield from _walk(child)


def _variables(node: ast.Expression) -> list[str]:
    names = [part.name for part in _walk(node) if isinstance(part, ast.Identifier)]
    return [name for name in names if name not in _CONSTANTS]


def _integer(node: ast.QASMNode) -> int | None:
    """The value of an expression of integer literals, as the importer works it out."""
    if isinstance(node, ast.IntegerLiteral):
        return node.value
    if isinstance(node, ast.UnaryExpression) and node.op.name == "-":
        value = _integer(node.expression)
        return None if value is None else -value
    if not isinstance(node, ast.BinaryExpression):
        return None
    right = _integer(node.rhs)
    left = None if right is None else _integer(node.lhs)
    if left is None or right is None:
        return None
    if node.op.name == "/":
        return left // right if right else None
    return {"+": left + right, "-": left - right, "*": left * right}.get(node.op.name)


def _refuse_integer_division(program: ast.Program) -> None:
    """`1/2` is 0 and `3/2` is 1, which nobody means in an angle or a power."""
    for gate in _walk(program):
        if isinstance(gate, ast.QuantumGate):
            for argument in gate.arguments:
                _check_divisions(argument, argument, gate.span.start_line)
        elif isinstance(gate, ast.QuantumPhase | ast.QuantumGateModifier) and gate.argument:
            _check_divisions(gate.argument, gate.argument, gate.span.start_line)


def _check_divisions(node: ast.Expression, term: ast.Expression, line: int) -> None:
    """`term` is the product of which `node` is a factor."""
    if isinstance(node, ast.UnaryExpression):
        _check_divisions(node.expression, term, line)
    if not isinstance(node, ast.BinaryExpression):
        return
    for side in (node.lhs, node.rhs):
        _check_divisions(side, term if node.op.name in ("*", "/") else side, line)
    numerator = _integer(node.lhs)
    denominator = _integer(node.rhs)
    if node.op.name != "/" or numerator is None or not denominator or not numerator % denominator:
        return
    quotient = numerator // denominator
    names = _variables(term)
    effect = f"input `{names[0]}` has no effect" if names and not quotient else "a fraction is lost"
    raise InputError(
        f"{effect} on line {line}, because `{numerator}/{denominator}` divides integers, which "
        f"gives {quotient} in OpenQASM 3. Write `{numerator}.0/{denominator}`"
    )


def _refuse_arguments_applied_twice(program: ast.Program) -> None:
    """Qiskit exports a custom gate called as `g(2*x)` with `2*x` in its body too, making 4x.

    Such a gate's arguments are named after the variables that it is called with.
    """
    standard = get_standard_gate_name_mapping()
    exported = {
        gate.name.name: [argument.name for argument in gate.arguments]
        for gate in program.statements
        if isinstance(gate, ast.QuantumGateDefinition)
        and gate.arguments
        and gate.name.name not in standard
        and all(qubit.name.startswith("_gate_q_") for qubit in gate.qubits)
    }
    for call in _walk(program):
        if isinstance(call, ast.QuantumGate) and (declared := exported.get(call.name.name)):
            given = [getattr(argument, "name", None) for argument in call.arguments]
            variables = {name for argument in call.arguments for name in _variables(argument)}
            if given != declared and variables == set(declared):
                raise InputError(
                    f"the gate `{call.name.name}` on line {call.span.start_line} gets reordered or "
                    "computed arguments, which Qiskit's export applies twice. Save the circuit as "
                    "QPY, or `decompose` that gate before exporting. If you wrote the call "
                    "yourself, rename the arguments in the gate's definition"
                )


class _ScalarInputs(QASMTransformer):
    """Makes every input a float: the importer takes no arrays, and multiplies no two angles."""

    def __init__(self) -> None:
        self._lengths: dict[str, int] = {}

    def visit_IODeclaration(self, node: ast.IODeclaration) -> list[ast.IODeclaration]:
        is_array = isinstance(node.type, ast.ArrayType)
        element = node.type.base_type if is_array else node.type
        if not isinstance(element, ast.FloatType | ast.AngleType):
            return [node]
        name = node.identifier.name
        names = [name]
        if is_array:
            length = _integer(node.type.dimensions[0]) or 0
            if len(node.type.dimensions) > 1 or not 0 < length <= MAX_ARRAY_LENGTH:
                raise InputError(
                    f"the input array `{name}` must have one dimension, written as a number from "
                    f"1 to {MAX_ARRAY_LENGTH:,}"
                )
            self._lengths[name] = length
            names = [f"{name}[{index}]" for index in range(length)]
        return [
            _changed(node, type=ast.FloatType(None), identifier=ast.Identifier(scalar))
            for scalar in names
        ]

    def visit_IndexExpression(self, node: ast.IndexExpression) -> ast.Expression:
        name = getattr(node.collection, "name", "")
        if name not in self._lengths:
            return node
        length = self._lengths[name]
        is_single = isinstance(node.index, list) and len(node.index) == 1
        index = _integer(node.index[0]) if is_single else None
        if index is None or not -length <= index < length:
            raise InputError(
                f"an index of `{name}` must be a number from 0 to {length - 1}, but that on line "
                f"{node.span.start_line} is not"
            )
        return _changed(node.collection, name=f"{name}[{index % length}]")


class _GateArguments(QASMTransformer):
    """Mends the importer's two faults with a custom gate's arguments.

    It binds them in alphabetical order, so they get names that sort as they are declared. And it
    types them as angles, which rules out products, so such an expression becomes a further
    argument: the caller, whose inputs are floats, works it out.
    """

    def __init__(self) -> None:
        # For each gate, the names of its declared arguments and the expressions of further ones.
        self._signatures: dict[str, tuple[list[str], list[ast.Expression]]] = {}

    def visit_QuantumGateDefinition(
        self, node: ast.QuantumGateDefinition
    ) -> ast.QuantumGateDefinition:
        gate = node.name.name
        renamed = {
            argument.name: _argument(gate, index) for index, argument in enumerate(node.arguments)
        }
        if len(renamed) < len(node.arguments):
            raise InputError(f"the arguments of the gate `{gate}` must differ in name")
        declared = [argument.name for argument in renamed.values()]
        lifted: list[ast.Expression] = []

        def lift(expression: ast.Expression) -> ast.Expression:
            if _imported_type(expression, declared):
                return expression
            if expression not in lifted:
                lifted.append(expression)
            return _argument(gate, len(declared) + lifted.index(expression))

        _map_angles(node, lambda expression: _substituted(expression, renamed))
        self.generic_visit(node)
        _map_angles(node, lift)
        node.arguments = [_argument(gate, index) for index in range(len(declared) + len(lifted))]
        self._signatures[gate] = (declared, lifted)
        return node

    def visit_QuantumGate(self, node: ast.QuantumGate) -> ast.QuantumGate:
        if node.name.name not in self._signatures:
            return node
        declared, lifted = self._signatures[node.name.name]
        if len(node.arguments) != len(declared):
            raise InputError(
                f"the gate `{node.name.name}` must get {len(declared)} arguments, but gets "
                f"{len(node.arguments)} on line {node.span.start_line}"
            )
        values = dict(zip(declared, map(_as_float, node.arguments), strict=True))
        node.arguments += [_substituted(expression, values) for expression in lifted]
        return node


def _map_angles(node: ast.QASMNode, change: Callable[[ast.Expression], ast.Expression]) -> None:
    for statement in _walk(node):
        if isinstance(statement, ast.QuantumGate):
            statement.arguments = [change(argument) for argument in statement.arguments]
        elif isinstance(statement, ast.QuantumPhase):
            statement.argument = change(statement.argument)


def _as_float(node: ast.Expression) -> ast.Expression:
    """An argument is an angle, so `u/2` must not become a division of integers."""
    value = _integer(node)
    return node if value is None else ast.FloatLiteral(float(value))


def _argument(gate: str, index: int) -> ast.Identifier:
    # No program can declare a name with a space, and Qiskit confuses nested gates' equal names.
    return ast.Identifier(f"{gate} {index:06}")


def _imported_type(node: ast.Expression, arguments: list[str]) -> str | None:
    """The importer's type for an expression in a gate's body; None if it finds none."""
    if isinstance(node, ast.Identifier):
        return "angle" if node.name in arguments else "float"
    if isinstance(node, ast.UnaryExpression):
        operand = _imported_type(node.expression, arguments)
        return None if operand == "ratio" else operand
    if not isinstance(node, ast.BinaryExpression):
        return "int" if isinstance(node, ast.IntegerLiteral) else "float"
    left = _imported_type(node.lhs, arguments)
    right = _imported_type(node.rhs, arguments)
    if left is None or right is None:
        return None
    if "angle" not in (left, right):
        return next(kind for kind in ("float", "int", "ratio") if kind in (left, right))
    if node.op.name == "/":
        return None if left != "angle" else "ratio" if right == "angle" else "angle"
    if node.op.name == "*":
        return None if left == right else "angle"
    return "angle" if {left, right} <= {"angle", "float"} else None


def _substituted(node: ast.Expression, values: Mapping[str, ast.Expression]) -> ast.Expression:
    if isinstance(node, ast.Identifier):
        return values.get(node.name, node)
    if isinstance(node, ast.UnaryExpression):
        return _changed(node, expression=_substituted(node.expression, values))
    if isinstance(node, ast.BinaryExpression):
        return _changed(
            node, lhs=_substituted(node.lhs, values), rhs=_substituted(node.rhs, values)
        )
    return node


def _changed(node: ast.QASMNode, **fields: Any) -> Any:
    """Unlike `dataclasses.replace`, this keeps the span by which errors name their line."""
    result = copy(node)
    vars(result).update(fields)
    return result
