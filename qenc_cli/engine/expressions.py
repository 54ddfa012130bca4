"""Qiskit's parameter expressions as a tape of arithmetic, run and differentiated for all rows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from qiskit.circuit import Parameter, ParameterExpression

from qenc_cli.arrays import Array
from qenc_cli.engine.lanes import kernel
from qenc_cli.errors import InputError

_NAMES = "INPUT CONST ADD SUB MUL DIV POW SIN COS TAN ASIN ACOS ATAN EXP LOG ABS SIGN CONJ"
_CODES = {name: code for code, name in enumerate(_NAMES.split())}
INPUT, CONST, ADD, SUB, MUL, DIV, POW = range(7)
SIN, COS, TAN, ASIN, ACOS, ATAN, EXP, LOG, ABS, SIGN = range(7, 17)
_REVERSED = {"RSUB": SUB, "RDIV": DIV, "RPOW": POW}
_BLOCK = 128


class Tape:
    """Registers, each computed from earlier ones. Equal expressions share a register."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self._columns = {parameter: column for column, parameter in enumerate(parameters)}
        self._known: dict[tuple[int, float, int], int] = {}
        self._borrowed: list[tuple[int, ParameterExpression]] = []
        self.inputs = len(self._columns)
        self.steps: list[tuple[int, int, int]] = []
        self.constants: list[float] = []
        # For each register, the columns that it depends on, as a bit set.
        self.reads: list[int] = []

    def _emit(self, code: int, a: float, b: int, reads: int) -> int:
        register = self._known.setdefault((code, a, b), len(self.steps))
        if register == len(self.steps):
            self.steps.append((code, 0 if code == CONST else int(a), b))
            self.constants.append(a if code == CONST else 0.0)
            self.reads.append(reads)
        return register

    def constant(self, value: float) -> int:
        return self._emit(CONST, value, 0, 0)

    def apply(self, code: int, a: int, b: int) -> int:
        return self._emit(code, a, b, self.reads[a] | self.reads[b])

    def scaled(self, register: int, factor: float) -> int:
        if self.steps[register][0] == CONST:
            return self.constant(self.constants[register] * factor)
        return self.apply(MUL, register, self.constant(factor))

    def total(self, registers: Sequence[int]) -> int:
        varying = [register for register in registers if self.steps[register][0] != CONST]
        fixed = sum(self.constants[register] for register in registers)
        result = varying.pop() if varying and not fixed else self.constant(fixed)
        for register in varying:
            result = self.apply(ADD, result, register)
        return result

    def register(self, value: Any) -> int:
        if isinstance(value, Parameter):
            # A replay may still name a parameter that has cancelled out.
            if (column := self._columns.get(value)) is None:
                return self.constant(1.0)
            return self._emit(INPUT, column, 0, 1 << column)
        if not isinstance(value, ParameterExpression) or not value.parameters:
            return self.constant(_real(value))
        stack: list[int] = []
        # The replay is private to Qiskit, so `freeze` checks what we make of it.
        for step in value._qpy_replay:
            stack += [self.register(side) for side in (step.lhs, step.rhs) if side is not None]
            name = str(step.op).removeprefix("OpCode.")
            code = _REVERSED.get(name) or _CODES[name]
            b = stack.pop()
            a = stack.pop() if code <= POW else b
            stack.append(self.apply(code, *((b, a) if name in _REVERSED else (a, b))))
        self._borrowed.append((stack[-1], value))
        return stack[-1]

    def freeze(self, outputs: Sequence[int]) -> "Formulas":
        if self._borrowed:
            self._check_against_qiskit()
        return Formulas(self, outputs)

    def _check_against_qiskit(self) -> None:
        probe = 0.1 + 0.8 * (np.arange(1, self.inputs + 1) * 0.6180339887 % 1)
        bindings = dict(zip(self._columns, probe.tolist(), strict=True))
        ours = Formulas(self, [register for register, _ in self._borrowed]).unchecked(probe[None])
        for mine, (_, expression) in zip(ours[0].tolist(), self._borrowed, strict=True):
            if math.isfinite(mine):
                theirs = expression.bind_all({p: bindings[p] for p in expression.parameters})
                if abs(mine - theirs) > 1e-9 * (1 + abs(mine)):
                    raise InputError(f"qenc cannot evaluate the gate angle `{expression}`.")


def _real(value: Any) -> float:
    number = complex(value)
    if number.imag:
        raise InputError(f"A gate angle must be real, but one uses {number}.")
    return number.real


class Formulas:
    """Chosen registers of a tape, as a function of rows of parameter values."""

    def __init__(self, tape: Tape, outputs: Sequence[int]) -> None:
        self._code = (
            np.array(tape.steps, np.int64).reshape(-1, 3),
            np.array(tape.constants, float),
            np.array(outputs, np.int64),
        )
        self.size = len(outputs)

    def _scratch(self) -> Array:
        return np.empty((len(self._code[0]), _BLOCK))

    def unchecked(self, values: Array) -> Array:
        angles = np.empty((len(values), self.size))
        _evaluate(*self._code, values, self._scratch(), angles)
        return angles

    def __call__(self, values: Array) -> Array:
        angles = self.unchecked(values)
        if not math.isfinite(angles.sum()):
            row = values[np.argmin(np.isfinite(angles).all(axis=1))]
            raise InputError(f"Gate angles must be finite, but are not for the values {row}.")
        return angles

    def in_numpy(self) -> list[str]:
        """Each output as Python source, in `np` and the rows of parameter values `x`."""
        steps, constants, outputs = (part.tolist() for part in self._code)
        names = _NAMES.lower().split()

        def source(register: int) -> str:
            code, a, b = steps[register]
            if code == INPUT:
                return f"x[:, {a}]"
            if code == CONST:
                value = constants[register]
                return f"({value})" if value < 0 else str(value)
            if code <= POW:
                return f"({source(a)} {['+', '-', '*', '/', '**'][code - ADD]} {source(b)})"
            return f"np.{names[code]}({source(a)})"

        return list(map(source, outputs))

    def pull_back(self, values: Array, slopes: Array) -> Array:
        """The gradient in the parameters, from the gradient in the outputs."""
        gradient = np.zeros(values.shape)
        _differentiate(*self._code, values, self._scratch(), self._scratch(), slopes, gradient)
        return gradient


@kernel
def _unary(code: int, x: float) -> tuple[float, float]:
    """A function's value and derivative."""
    if code == SIN:
        return math.sin(x), math.cos(x)
    if code == COS:
        return math.cos(x), -math.sin(x)
    if code == TAN:
        return math.tan(x), 1 / math.cos(x) ** 2
    if code == ASIN:
        return math.asin(x), 1 / math.sqrt(1 - x * x)
    if code == ACOS:
        return math.acos(x), -1 / math.sqrt(1 - x * x)
    if code == ATAN:
        return math.atan(x), 1 / (1 + x * x)
    if code == EXP:
        return math.exp(x), math.exp(x)
    if code == LOG:
        return math.log(x), 1 / x
    if code == ABS:
        return abs(x), np.sign(x)
    if code == SIGN:
        return np.sign(x), 0.0
    return x, 1.0


@kernel
def _fill(
    steps: Array, constants: Array, values: Array, start: int, rows: int, registers: Array
) -> None:
    for i in range(len(steps)):
        code = steps[i, 0]
        a = steps[i, 1]
        b = steps[i, 2]
        if code == INPUT:
            for r in range(rows):
                registers[i, r] = values[start + r, a]
        elif code == CONST:
            for r in range(rows):
                registers[i, r] = constants[i]
        elif code <= SUB:
            sign = 1.0 if code == ADD else -1.0
            for r in range(rows):
                registers[i, r] = registers[a, r] + sign * registers[b, r]
        elif code == MUL:
            for r in range(rows):
                registers[i, r] = registers[a, r] * registers[b, r]
        elif code <= POW:
            for r in range(rows):
                registers[i, r] = (
                    registers[a, r] / registers[b, r]
                    if code == DIV
                    else registers[a, r] ** registers[b, r]
                )
        else:
            for r in range(rows):
                registers[i, r] = _unary(code, registers[a, r])[0]


@kernel
def _evaluate(
    steps: Array, constants: Array, outputs: Array, values: Array, registers: Array, angles: Array
) -> None:
    for start in range(0, len(values), _BLOCK):
        rows = min(_BLOCK, len(values) - start)
        _fill(steps, constants, values, start, rows, registers)
        for r in range(rows):
            for slot in range(len(outputs)):
                angles[start + r, slot] = registers[outputs[slot], r]


@kernel
def _differentiate(
    steps: Array,
    constants: Array,
    outputs: Array,
    values: Array,
    registers: Array,
    back: Array,
    slopes: Array,
    gradient: Array,
) -> None:
    for start in range(0, len(values), _BLOCK):
        rows = min(_BLOCK, len(values) - start)
        _fill(steps, constants, values, start, rows, registers)
        for i in range(len(steps)):
            for r in range(rows):
                back[i, r] = 0.0
        for slot in range(len(outputs)):
            for r in range(rows):
                back[outputs[slot], r] += slopes[start + r, slot]
        for i in range(len(steps) - 1, -1, -1):
            code = steps[i, 0]
            a = steps[i, 1]
            b = steps[i, 2]
            for r in range(rows):
                slope = back[i, r]
                if code == CONST or slope == 0:
                    continue
                if code == INPUT:
                    gradient[start + r, a] = slope
                    continue
                x = registers[a, r]
                y = registers[b, r]
                if code <= SUB:
                    back[a, r] += slope
                    back[b, r] += slope if code == ADD else -slope
                elif code == MUL:
                    back[a, r] += slope * y
                    back[b, r] += slope * x
                elif code == DIV:
                    back[a, r] += slope / y
                    back[b, r] -= slope * registers[i, r] / y
                elif code == POW:
                    back[a, r] += slope * y * x ** (y - 1)
                    back[b, r] += slope * registers[i, r] * math.log(x) if x > 0 else 0.0
                else:
                    back[a, r] += slope * _unary(code, x)[1]
