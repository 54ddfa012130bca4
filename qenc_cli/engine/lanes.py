"""A SIMD vector type for numba kernels: one amplitude of several rows at a time.

A value holds the real parts of its rows, then their imaginary parts. The work array's type sets the
width, so one kernel source serves both many rows (four at a time) and a single large state. Each
lane goes through the same operations at either width, so a row's result never depends on its
company. Noisy simulation uses the same values as plain vectors of reals.

All use of numba's internals is here, and pyproject.toml bounds its version.
numba checks only a kernel's own file for changes: after editing this one, delete `__pycache__`.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros as trailing_zeros
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from qenc_cli.arrays import Array

WIDE = 4
_DOUBLE = ir.DoubleType()
_INDEX = ir.IntType(32)

# Kernels allocate nothing, so reference counting (_nrt) would only slow their calls down.
inlined = njit(forceinline=True, error_model="numpy", _nrt=False)


def kernel(function: Callable[..., Any]) -> Any:
    """Compiled on first use, and cached if numba finds a folder that it may write to."""
    compiled = njit(nogil=True, error_model="numpy", _nrt=False)(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def workspace(length: int, wide: bool) -> Array:
    """Uninitialised room for `length` values, aligned to cache lines."""
    doubles = length * 2 * (WIDE if wide else 1)
    raw = np.empty(doubles + 8)
    skip = -raw.__array_interface__["data"][0] % 64 // 8
    aligned = raw[skip : skip + doubles]
    return aligned.reshape(length, 2 * WIDE) if wide else aligned.view(np.complex128)


class Lanes(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        self.vector = ir.VectorType(_DOUBLE, 2 * width)
        super().__init__(name=f"Lanes{width}")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _lanes_of(work: Any) -> Lanes:
    return Lanes(WIDE if work.ndim == 2 else 1)


def _address(context: Any, builder: Any, work_type: Any, work: Any, index: Any) -> Any:
    data = context.make_array(work_type)(context, builder, work).data
    return builder.gep(builder.bitcast(data, _lanes_of(work_type).vector.as_pointer()), [index])


def _halves(builder: Any, a: Any, b: Any, first: int, second: int) -> Any:
    """Two of the four halves (a.real, a.imag, b.real, b.imag), side by side."""
    width = a.type.count // 2
    picks = [half * width + lane for half in (first, second) for lane in range(width)]
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INDEX, 2 * width), picks))


def _broadcast(builder: Any, vector: Any, scalar: Any) -> Any:
    one = builder.insert_element(ir.Constant(vector, None), scalar, _INDEX(0))
    return builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(_INDEX, vector.count), None))


def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    signature = ir.FunctionType(a.type, [a.type] * 3)
    name = f"llvm.fmuladd.v{a.type.count}f64"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [a, b, c])


def _times_i(builder: Any, a: Any) -> Any:
    return _halves(builder, a, builder.fneg(a), 3, 0)


def _complex_product(builder: Any, a: Any, b: Any) -> Any:
    crossed = builder.fmul(_halves(builder, a, a, 1, 1), _times_i(builder, b))
    return _multiply_add(builder, _halves(builder, a, a, 0, 0), b, crossed)


@intrinsic
def width_of(_: Any, work: Any) -> Any:
    width = _lanes_of(work).width
    return types.intp(work), lambda context, *_: context.get_constant(types.intp, width)


@intrinsic
def load(_: Any, work: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, work, *args), align=8)

    return _lanes_of(work)(work, types.intp), emit


@intrinsic
def store(_: Any, work: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, work, *args[:2]), align=8)

    return types.void(work, types.intp, value), emit


def _lane_address(context: Any, builder: Any, work: Any, args: Any) -> Any:
    start = builder.bitcast(_address(context, builder, work, *args[:2]), _DOUBLE.as_pointer())
    return builder.gep(start, [args[2]])


@intrinsic
def peek(_: Any, work: Any, index: Any, lane: Any) -> Any:
    """One real of a stored value; imaginary parts start at lane `width_of(work)`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_lane_address(context, builder, work, args))

    return types.float64(work, types.intp, types.intp), emit


@intrinsic
def poke(_: Any, work: Any, index: Any, lane: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[3], _lane_address(context, builder, work, args))

    return types.void(work, types.intp, types.intp, types.float64), emit


@intrinsic
def lane_of(_: Any, value: Any, lane: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return types.float64(value, types.intp), emit


@intrinsic
def splat(_: Any, work: Any, real: Any, imaginary: Any) -> Any:
    """The same complex number for every row."""
    lanes = _lanes_of(work)

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        parts = [_broadcast(builder, lanes.vector, part) for part in args[1:]]
        return _halves(builder, parts[0], parts[1], 0, 2)

    return lanes(work, types.float64, types.float64), emit


def _unary(emit: Callable[[Any, Any], Any]) -> Any:
    return intrinsic(lambda _, a: (a(a), lambda _c, builder, _s, args: emit(builder, *args)))


conj = _unary(lambda builder, a: _halves(builder, a, builder.fneg(a), 0, 3))
times_i = _unary(_times_i)
# Both halves get the part, so that `real(a) * b` scales the complex number b.
real = _unary(lambda builder, a: _halves(builder, a, a, 0, 0))
imag = _unary(lambda builder, a: _halves(builder, a, a, 1, 1))


@intrinsic
def cmul(_: Any, a: Any, b: Any) -> Any:
    """The complex product; `*` multiplies lane by lane."""
    return a(a, a), lambda _c, builder, _s, args: _complex_product(builder, *args)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, lane by lane."""
    return a(a, a, a), lambda _c, builder, _s, args: _multiply_add(builder, *args)


def _define(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: a if isinstance(a, Lanes) and a == b else None)
    lower_builtin(symbol, Lanes, Lanes)(
        lambda _c, builder, _s, args: getattr(builder, instruction)(*args)
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
