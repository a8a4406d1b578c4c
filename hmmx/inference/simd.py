"""Vectors of four float64 for kernels, with `+`, `-` and `*` lane by lane.

LLVM's own vectoriser gives up on loops as short as a row of states, and cannot vectorise `exp`.
These vectors compile on any processor. Nothing checks an index, so rows are `padded` first.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from hmmx.arrays import Array, floats

LANES = 4
_FLOATS = ir.VectorType(ir.DoubleType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(64), LANES)
_FUSE = ("contract",)  # naming a flag also keeps numba from allowing reassociation


def padded(table: Array, fill: float = 0.0) -> Array:
    """A [N, K] table with its rows filled up to whole vectors; itself if they are already."""
    width = table.shape[1]
    if width % LANES == 0:
        return floats(table)
    wider = np.full((len(table), width + -width % LANES), fill)
    wider[:, :width] = table
    return wider


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Vector")


_VECTOR = _Vector()
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _instruction(result: Any, emit: Callable[..., Any]) -> Any:
    """A kernel function of one value. `emit(builder, value)` writes its code."""
    return intrinsic(
        lambda _, a: (result(a), lambda context, builder, signature, args: emit(builder, *args))
    )


def _pairwise(emit: Callable[..., Any]) -> Any:
    """A kernel function of two vectors."""
    return intrinsic(
        lambda _, a, b: (_VECTOR(a, b), lambda _, builder, __, args: emit(builder, *args))
    )


def _operator(name: Any, emit: Callable[..., Any]) -> None:
    """Give an operator its meaning for two vectors."""
    type_callable(name)(lambda _: lambda a, b: _VECTOR if a == b == _VECTOR else None)
    lower_builtin(name, _Vector, _Vector)(lambda _, builder, __, args: emit(builder, *args))


def _address(context: Any, builder: Any, kinds: Any, args: Any) -> Any:
    table = context.make_array(kinds[0])(context, builder, args[0])
    index = [context.cast(builder, args[i], kinds[i], types.intp) for i in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, kinds[0], table, index)
    return builder.bitcast(pointer, _FLOATS.as_pointer())


def _load(_: Any, table: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, args), align=8)

    return _VECTOR(table, row, column), emit


def _store(_: Any, table: Any, row: Any, column: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _address(context, builder, signature.args, args), align=8)

    return types.void(table, row, column, vector), emit


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), LANES)(lanes))


def _splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_FLOATS(ir.Undefined), value, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * LANES)


def _add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b, flags=_FUSE)


def _subtract(builder: Any, a: Any, b: Any) -> Any:
    return builder.fsub(a, b, flags=_FUSE)


def _multiply(builder: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a, b, flags=_FUSE)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _across(combine: Callable[..., Any]) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        for lanes in ([2, 3, 0, 1], [1, 0, 3, 2]):
            vector = combine(builder, vector, _shuffle(builder, vector, lanes))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return _instruction(types.float64, emit)


EXP_CUTOFF = -500.0  # about 1e-217: far from the slow denormal numbers


def _exp(builder: Any, x: Any) -> Any:
    """2ⁿ·eʳ, where x = n·ln 2 + r. It is within two ulps, and zero below the cutoff or for NaN."""

    def every(value: float) -> Any:
        return _FLOATS([value] * LANES)

    def fused(a: Any, b: Any, c: Any) -> Any:
        return _add(builder, _multiply(builder, a, b), c)

    rounder = every(1.5 * 2**52)  # adding it leaves the nearest integer in the lowest bits
    shifted = fused(x, every(1 / math.log(2)), rounder)
    n = _subtract(builder, shifted, rounder)
    r = fused(n, every(-1.9082149292705877e-10), fused(n, every(-0.6931471803691238), x))
    square, even, odd = _multiply(builder, r, r), every(0.0), every(0.0)
    for power in range(12, -1, -2):  # Taylor's series, as two chains that run side by side
        even = fused(even, square, every(1 / math.factorial(power)))
        odd = fused(odd, square, every(1 / math.factorial(power + 1)))
    exponent = builder.shl(builder.bitcast(shifted, _INTEGERS), _INTEGERS([52] * LANES))
    bits = builder.add(builder.bitcast(fused(odd, r, even), _INTEGERS), exponent)
    kept = builder.fcmp_ordered(">", x, every(EXP_CUTOFF))
    return builder.select(kept, builder.bitcast(bits, _FLOATS), every(0.0))


load: Any = intrinsic(_load)  # load(table, row, column): that cell and the next three
store: Any = intrinsic(_store)  # store(table, row, column, vector)
splat = _instruction(_VECTOR, _splat)  # a float64 in every lane
exp = _instruction(_VECTOR, _exp)  # for lanes up to 700
maximum, minimum = _pairwise(_larger), _pairwise(_smaller)
total, largest, smallest = _across(_add), _across(_larger), _across(_smaller)
_operator(operator.add, _add)
_operator(operator.iadd, _add)
_operator(operator.sub, _subtract)
_operator(operator.mul, _multiply)
