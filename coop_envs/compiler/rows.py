"""Rows of eight small numbers, worked on all at once.

In plain Python a row is a NumPy array. Compiled, it is one SIMD register, so a rule about every
position in a line costs what it would for one. Rows take `+`, `*`, `&`, `|` and comparisons, with
other rows or with single numbers; a comparison gives ones and zeros.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from .jit import rule
from .native import bytes_of, check_fits, compiles, has_feature

ROW = 8


def row(values: np.ndarray) -> Any:
    """The values of an `int8` array of length `ROW`."""
    return values[:ROW].copy()


def pick(values: Any, indices: Any) -> Any:
    return values[indices]


def put(target: np.ndarray, start: int, values: Any, count: int) -> None:
    """Write the first `count` of a row's values into an `int8` array."""
    target[start : start + count] = values[:count]


def copy_bytes(target: np.ndarray, source: np.ndarray, start: Any, count: Any) -> None:
    """Copy `count` values from `source[start]` on to the start of `target`. Both are `int8`."""
    target[:count] = source[int(start) : int(start) + int(count)]


@rule
def copy_into(target: np.ndarray, source: np.ndarray) -> None:
    """Copy all of a contiguous `int8` array into one of the same size."""
    copy_bytes(target, source, 0, len(source))


_BYTE, _INDEX = ir.IntType(8), ir.IntType(32)
_LANES = 16  # the narrowest register; the upper half goes unused
_REGISTER = ir.VectorType(_BYTE, _LANES)
_WORDS = ir.VectorType(ir.IntType(64), 2)


class _RowType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Row")


_ROW = _RowType()


@register_model(_RowType)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row_type: Any) -> None:
        super().__init__(manager, row_type, _REGISTER)


def _as_register(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _ROW:
        return value
    byte = context.cast(builder, value, kind, types.int8)
    first = builder.insert_element(_REGISTER(ir.Undefined), byte, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, _LANES)(None))


@compiles(row, _ROW, (types.Array,))
def _row(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    data, length = bytes_of(context, builder, call.args[0], arguments[0])
    check_fits(context, builder, length.type(ROW), length)
    word = builder.load(builder.bitcast(data, _WORDS.element.as_pointer()), align=1)
    return builder.bitcast(builder.insert_element(_WORDS(None), word, _INDEX(0)), _REGISTER)


@compiles(pick, _ROW, (_RowType, _RowType))
def _pick(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    values, indices = arguments
    if has_feature(context, "ssse3"):
        shuffle = ir.FunctionType(_REGISTER, [_REGISTER, _REGISTER])
        name = "llvm.x86.ssse3.pshuf.b.128"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, shuffle, name), arguments
        )
    picked = _REGISTER(None)
    for lane in map(_INDEX, range(ROW)):
        index = builder.and_(builder.extract_element(indices, lane), _BYTE(ROW - 1))
        picked = builder.insert_element(picked, builder.extract_element(values, index), lane)
    return picked


@compiles(put, types.none, (types.Array, types.Integer, _RowType, types.Integer))
def _put(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    data, length = bytes_of(context, builder, call.args[0], arguments[0])
    start, count = (context.cast(builder, arguments[i], call.args[i], types.intp) for i in (1, 3))
    check_fits(context, builder, builder.add(start, count), length)
    word = builder.extract_element(builder.bitcast(arguments[2], _WORDS), _INDEX(0))
    source = cgutils.alloca_once_value(builder, word)
    cgutils.raw_memcpy(builder, builder.gep(data, [start]), source, count, 1)
    return context.get_dummy_value()


@compiles(copy_bytes, types.none, (types.Array, types.Array, types.Integer, types.Integer))
def _copy_bytes(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    target, room = bytes_of(context, builder, call.args[0], arguments[0])
    source, length = bytes_of(context, builder, call.args[1], arguments[1])
    start, count = (context.cast(builder, arguments[i], call.args[i], types.intp) for i in (2, 3))
    check_fits(context, builder, count, room)
    check_fits(context, builder, builder.add(start, count), length)
    cgutils.raw_memcpy(builder, target, builder.gep(source, [start]), count, 1)
    return context.get_dummy_value()


def _lane_by_lane(function: Any, instruction: str) -> None:
    scalars = (types.Integer, types.Boolean)
    pairs = [(_RowType, other) for other in (_RowType, *scalars)]

    @compiles(function, _ROW, *pairs, *((other, _RowType) for other in scalars))
    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        left, right = (
            _as_register(context, builder, *a) for a in zip(call.args, arguments, strict=True)
        )
        if hasattr(builder, instruction):
            return getattr(builder, instruction)(left, right)
        return builder.zext(builder.icmp_signed(instruction, left, right), _REGISTER)


for _function, _instruction in {
    operator.add: "add",
    operator.mul: "mul",
    operator.and_: "and_",
    operator.or_: "or_",
    operator.eq: "==",
    operator.ne: "!=",
    operator.lt: "<",
    operator.gt: ">",
    operator.ge: ">=",
}.items():
    _lane_by_lane(_function, _instruction)
