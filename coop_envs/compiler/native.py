"""Small operations for which Numba would not find the processor's quick way by itself.

Each is a plain Python function, which says what it means, with the LLVM code that replaces it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin

_WORD = ir.IntType(64)
LANES = 16  # of `add_products`


def compiles(function: Any, result: Any, *accepts: tuple[Any, ...]) -> Callable[[Any], Any]:
    """Make the decorated code generator the compiled form of `function`.

    With no `result` type, it returns the type of its first argument.
    """

    def register(generate: Any) -> Any:
        for kinds in accepts:
            lower_builtin(function, *kinds)(generate)

        def typer(*given: Any) -> Any:
            fits = any(all(map(isinstance, given, kinds)) for kinds in accepts)
            return signature(result or given[0], *map(types.unliteral, given)) if fits else None

        template = {"key": function, "generic": lambda self, given, named: typer(*given)}
        infer_global(function, types.Function(type("Native", (AbstractTemplate,), template)))
        return generate

    return register


def bytes_of(context: Any, builder: Any, kind: Any, value: Any) -> tuple[Any, Any]:
    """A contiguous array's address and length."""
    array = context.make_array(kind)(context, builder, value)
    return array.data, array.nitems


def check_fits(context: Any, builder: Any, stop: Any, length: Any) -> None:
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, builder.sub(stop, stop.type(1)), length)


def _vector_at(context: Any, builder: Any, kind: Any, value: Any, start: Any, size: int) -> Any:
    """The address of `size` items of an array, as one vector."""
    data, length = bytes_of(context, builder, kind, value)
    check_fits(context, builder, builder.add(start, _WORD(size)), length)
    vector = ir.VectorType(context.get_data_type(kind.dtype), size)
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def has_feature(context: Any, name: str) -> bool:
    return f"+{name}" in context.codegen().magic_tuple()[2].split(",")


def rarely(condition: bool) -> bool:
    """A condition that is seldom true, so that the other case gets the registers."""
    return condition


@compiles(rarely, types.boolean, (types.Boolean,))
def _rarely(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    bit = ir.IntType(1)
    kind = ir.FunctionType(bit, [bit, bit])
    expect = cgutils.get_or_insert_function(builder.module, kind, "llvm.expect.i1")
    return builder.call(expect, [arguments[0], bit(0)])


def local_copy(record: Any) -> Any:
    """A record on the stack, whose fields the compiler can treat as constants once they are set."""
    return record.copy()


@compiles(local_copy, None, (types.Record,))
def _local_copy(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    copy = cgutils.alloca_once(builder, context.get_data_type(call.args[0]))
    cgutils.raw_memcpy(builder, copy, arguments[0], _WORD(call.args[0].size), 1)
    return copy


def widener(scale: np.ndarray) -> Callable[[np.ndarray, np.ndarray, Any], None]:
    """A function that turns `len(scale)` bytes into scaled floats, in straight-line code."""
    size = len(scale)

    def widen(floats: np.ndarray, raw: np.ndarray, start: Any) -> None:
        floats[:size] = raw[start : start + size] * scale

    @compiles(widen, types.none, (types.Array, types.Array, types.Integer))
    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        floats = _vector_at(context, builder, call.args[0], arguments[0], _WORD(0), size)
        raw = _vector_at(context, builder, call.args[1], arguments[1], arguments[2], size)
        wide = ir.VectorType(ir.FloatType(), size)
        values = builder.sitofp(builder.load(raw, align=1), wide)
        builder.store(builder.fmul(values, wide(scale.tolist())), floats, align=4)
        return context.get_dummy_value()

    return widen


def add_products(sums: np.ndarray, at: Any, numbers: np.ndarray, starts: Any, factors: Any) -> None:
    """To `LANES` sums from `at` on, add as many numbers from each start, times its factor.

    There are one, two or four starts, whose products are first added in pairs. Numba knows no
    `float16`, so those come as `uint16`.
    """
    numbers = numbers.view(np.float16) if numbers.dtype == np.uint16 else numbers
    terms = [by * numbers[at + start :][:LANES] for start, by in zip(starts, factors, strict=True)]
    while len(terms) > 1:
        terms = list(map(np.add, terms[::2], terms[1::2]))
    sums[at : at + LANES] += terms[0]


@compiles(
    add_products, types.none, (types.Array, types.Integer, types.Array, *[types.UniTuple] * 2)
)
def _add_products(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    sums, at, numbers, starts, factors = arguments
    address, terms = _vector_at(context, builder, call.args[0], sums, at, LANES), []
    wide, first_lane = address.type.pointee, ir.VectorType(ir.IntType(32), LANES)(None)
    for start, by in zip(
        *(cgutils.unpack_tuple(builder, t) for t in (starts, factors)), strict=True
    ):
        row = _vector_at(context, builder, call.args[2], numbers, builder.add(at, start), LANES)
        lane = builder.insert_element(wide(None), by, ir.IntType(32)(0))
        values = builder.fpext(_as_floats(context, builder, builder.load(row, align=2)), wide)
        terms.append(builder.fmul(builder.shuffle_vector(lane, lane, first_lane), values))
    while len(terms) > 1:
        terms = list(map(builder.fadd, terms[::2], terms[1::2]))
    builder.store(builder.fadd(builder.load(address, align=4), terms[0]), address, align=4)
    return context.get_dummy_value()


def _as_floats(context: Any, builder: Any, lanes: Any) -> Any:
    """Without an instruction for finite halves, LLVM would call a library that may be missing."""
    if not isinstance(lanes.type.element, ir.IntType):
        return lanes
    if has_feature(context, "f16c"):
        return builder.bitcast(lanes, ir.VectorType(ir.HalfType(), LANES))
    words, floats = (ir.VectorType(kind, LANES) for kind in (ir.IntType(32), ir.FloatType()))
    moved = builder.shl(builder.sext(lanes, words), words([13] * LANES))
    bits = builder.and_(moved, words([0x8FFFE000] * LANES))
    return builder.fmul(builder.bitcast(bits, floats), floats([2.0**112] * LANES))


def prefetch(array: np.ndarray, index: Any) -> None:
    """Ask for an item to be brought into the cache, and go on without waiting."""


@compiles(prefetch, types.none, (types.Array, types.Integer))
def _prefetch(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    address = builder.gep(bytes_of(context, builder, call.args[0], arguments[0])[0], [arguments[1]])
    given = [builder.bitcast(address, cgutils.voidptr_t), *map(ir.IntType(32), (0, 3, 1))]
    kind = ir.FunctionType(ir.VoidType(), [each.type for each in given])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), given)
    return context.get_dummy_value()


def as_bits(flags: np.ndarray, start: int) -> Any:
    """Which of 64 numbers are above or below zero, as a `uint64`: the first is its lowest bit."""
    some = flags[start : start + 64]
    return np.packbits((some > 0) | (some < 0), bitorder="little").view("<u8")[0]


@compiles(as_bits, types.uint64, (types.Array, types.Integer))
def _as_bits(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    address = _vector_at(context, builder, call.args[0], arguments[0], arguments[1], 64)
    flags = builder.load(address, align=1)
    is_float = isinstance(call.args[0].dtype, types.Float)
    compare = builder.fcmp_ordered if is_float else builder.icmp_unsigned
    return builder.bitcast(compare("!=", flags, flags.type(None)), _WORD)


def ones(word: Any) -> int:
    """The number of set bits in a `uint64`."""
    return int(word).bit_count()


@compiles(ones, types.int64, (types.Integer,))
def _ones(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    return builder.ctpop(arguments[0])


def place_of_one(word: Any, skip: int) -> int:
    """Where the set bit after the first `skip` is in a `uint64`; 64 if there is none."""
    return ([place for place in range(64) if int(word) >> place & 1][skip:] or [64])[0]


@compiles(place_of_one, types.int64, (types.Integer, types.Integer))
def _place_of_one(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    word, skip = arguments
    if has_feature(context, "bmi2"):
        kind = ir.FunctionType(_WORD, [_WORD, _WORD])
        deposit = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.bmi.pdep.64")
        word = builder.call(deposit, [builder.shl(_WORD(1), builder.and_(skip, _WORD(63))), word])
    else:
        rest = cgutils.alloca_once_value(builder, word)
        with cgutils.for_range(builder, skip):
            bits = builder.load(rest)
            builder.store(builder.and_(bits, builder.sub(bits, _WORD(1))), rest)
        word = builder.load(rest)
    return builder.cttz(word, ir.IntType(1)(0))
