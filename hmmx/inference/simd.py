"""Vectors of four float64 for kernels, with `+`, `-`, `*` and `/` lane by lane.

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


def whole_vectors(size: int) -> int:
    return size + -size % LANES


def aligned(n_rows: int, width: int) -> Array:
    """An empty table that begins on a cache line, so that no vector straddles two."""
    cells = np.empty(n_rows * width + 8)
    first = -cells.ctypes.data % 64 // 8
    return cells[first : first + n_rows * width].reshape(n_rows, width)


def padded(table: Array, fill: float = 0.0) -> Array:
    """A [N, K] table with its rows filled up to whole vectors; itself if they are already."""
    width = table.shape[1]
    if width % LANES == 0:
        return floats(table)
    wider = np.full((len(table), whole_vectors(width)), fill)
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


def _repeat(_: Any, table: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _address(context, builder, signature.args, args)
        return _splat(builder, builder.load(builder.bitcast(pointer, ir.DoubleType().as_pointer())))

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


def _first(builder: Any, vector: Any) -> Any:
    return builder.extract_element(vector, ir.IntType(32)(0))


def _add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b, flags=_FUSE)


def _subtract(builder: Any, a: Any, b: Any) -> Any:
    return builder.fsub(a, b, flags=_FUSE)


def _multiply(builder: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a, b, flags=_FUSE)


def _divide(builder: Any, a: Any, b: Any) -> Any:
    return builder.fdiv(a, b, flags=_FUSE)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _across(combine: Callable[..., Any]) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        for lanes in ([2, 3, 0, 1], [1, 0, 3, 2]):
            vector = combine(builder, vector, _shuffle(builder, vector, lanes))
        return _first(builder, vector)

    return _instruction(types.float64, emit)


_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest integer in the lowest bits
_EXP_CUTOFF = -500.0  # about 1e-217: far from the slow denormal numbers


def _every(value: float) -> Any:
    return (_INTEGERS if isinstance(value, int) else _FLOATS)([value] * LANES)


def _fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _add(builder, _multiply(builder, a, b), c)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    """By Estrin's scheme: its products run side by side, where Horner's wait for one another."""
    terms = [_every(value) for value in coefficients]
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        terms = [_fused(builder, odd, x, even) for even, odd in pairs] + terms[len(terms) & ~1 :]
        x = _multiply(builder, x, x)
    return terms[0]


def _exp(builder: Any, x: Any) -> Any:
    """2ⁿ·eʳ, where x = n·ln 2 + r. Good to a few ulps; zero below the cutoff or for NaN."""
    shifted = _fused(builder, x, _every(1 / math.log(2)), _every(_ROUNDER))
    n, r = _subtract(builder, shifted, _every(_ROUNDER)), x
    for part in (0.6931471803691238, 1.9082149292705877e-10):  # of ln 2; n times the first is exact
        r = _fused(builder, n, _every(-part), r)
    series = _polynomial(builder, r, [1 / math.factorial(power) for power in range(13)])
    exponent = builder.shl(builder.bitcast(shifted, _INTEGERS), _every(52))
    bits = builder.add(builder.bitcast(series, _INTEGERS), exponent)
    kept = builder.fcmp_ordered(">", x, _every(_EXP_CUTOFF))
    return builder.select(kept, builder.bitcast(bits, _FLOATS), _every(0.0))


def _log(builder: Any, x: Any) -> Any:
    """n·ln 2 + 2·artanh((m - 1) / (m + 1)), where x = 2ⁿ·m and m is between √½ and √2."""
    bits = builder.bitcast(x, _INTEGERS)
    exponent = builder.lshr(builder.sub(bits, _every(_bits(0.5**0.5))), _every(52))
    m = builder.bitcast(builder.sub(bits, builder.shl(exponent, _every(52))), _FLOATS)
    shifted = builder.bitcast(builder.add(exponent, _every(_bits(_ROUNDER))), _FLOATS)
    n = _subtract(builder, shifted, _every(_ROUNDER))
    z = _divide(builder, _subtract(builder, m, _every(1.0)), _add(builder, m, _every(1.0)))
    series = _polynomial(builder, _multiply(builder, z, z), [2 / odd for odd in range(1, 21, 2)])
    return _fused(builder, z, series, _multiply(builder, n, _every(math.log(2))))


def _bits(value: float) -> int:
    return int(np.float64(value).view(np.int64))


load: Any = intrinsic(_load)  # load(table, row, column): that cell and the next three
repeat: Any = intrinsic(_repeat)  # repeat(table, row, column): that cell in every lane
store: Any = intrinsic(_store)  # store(table, row, column, vector)
splat = _instruction(_VECTOR, _splat)  # a float64 in every lane
exp = _instruction(_VECTOR, _exp)  # for lanes up to 700
log = _instruction(_VECTOR, _log)  # for finite lanes from 1
lane = _instruction(types.float64, _first)  # the first one
maximum, minimum = _pairwise(_larger), _pairwise(_smaller)
total, largest, smallest = _across(_add), _across(_larger), _across(_smaller)
_operator(operator.add, _add)
_operator(operator.iadd, _add)
_operator(operator.sub, _subtract)
_operator(operator.mul, _multiply)
_operator(operator.truediv, _divide)
